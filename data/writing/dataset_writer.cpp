// Whole data sets, in the layouts that CVAT and Label Studio import.
#include <algorithm>

#include "base/messages.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/unfinished.h"
#include "base/unicode.h"
#include "data/annotations/shapes.h"
#include "data/annotations/voc.h"
#include "data/annotations/yolo.h"
#include "data/data.h"
#include "data/images/depth.h"
#include "data/images/image.h"
#include "data/images/mask_pictures.h"
#include "data/words/words.h"

namespace detr {
namespace {

constexpr std::array kAllSplits = {Split::kNone, Split::kTrain, Split::kVal, Split::kTest};

// In bytes. File systems take 255, and a stem gets a number and an ending such as "_words.json".
constexpr size_t kLongestStem = 235;

// CVAT's name for images in no split.
std::string subset_name(Split split) { return split == Split::kNone ? "default" : std::string(split_name(split)); }

std::string stem_of_image(const Sample& sample) { return fs::path(sample.name).stem().string(); }

// Every tool shows a JPEG or a PNG, but they differ on one that EXIF turns.
std::string ending_if_fit_to_copy(const Sample& sample) {
  if (sample.path.empty() || (sample.source && white_of(sample) == 0)) return {};
  const std::string start = read_start(sample.path, 8);
  if (!is_jpeg(start) && !is_png(start)) return {};
  const std::optional<ImageHeader> header = read_image_header(sample.path);
  if (!header || header->orientation != 1 || header->width != sample.width || header->height != sample.height)
    return {};
  return is_jpeg(start) ? ".jpg" : ".png";
}

void drop_crowds(Dataset& dataset, const fs::path& folder) {
  size_t crowds = 0;
  for (Sample& sample : dataset.samples) {
    crowds += std::erase_if(sample.objects, [](const Object& object) { return object.crowd; });
  }
  if (crowds > 0)
    warn("{}: {} crowd regions are left out, since only COCO's format has them.", folder.string(), crowds);
}

// CVAT takes whole numbers for ids, and a class of id 0 for none.
void write_coco_layout(const NewFolder& folder, Dataset dataset) {
  const auto is_taken = [](const Category& category) { return category.id.index() == 0 && category.id > Id(0); };
  if (!std::ranges::all_of(dataset.categories, is_taken)) {
    for (int64_t id = 0; Category& category : dataset.categories) category.id = ++id;
  }
  for (int64_t id = 0; Sample& sample : dataset.samples) sample.id = ++id;
  for (const Split split : kAllSplits) {
    if (!has_split(dataset, split)) continue;
    write_coco(folder.claim(fmt::format("annotations/instances_{}.json", subset_name(split))), select(dataset, split));
  }
}

int64_t count_masks(const Sample& sample) {
  return std::ranges::count_if(sample.objects,
                               [](const Object& object) { return find_mask(object.fields) != nullptr; });
}

void write_voc_layout(const NewFolder& folder, const Dataset& dataset) {
  int64_t masks = 0;
  for (const Sample& sample : dataset.samples) masks += count_masks(sample);
  if (masks > 0)
    warn("not carried over: masks ({}), which VOC's XML cannot hold.\nFor those, write COCO or YOLO.", masks);
  std::map<Split, std::string> lists;
  for (const Sample& sample : dataset.samples) {
    folder.write("Annotations/" + stem_of_image(sample) + ".xml", voc_text(sample, dataset.categories));
    lists[sample.split] += stem_of_image(sample) + '\n';
  }
  for (const auto& [split, list] : lists) folder.write("ImageSets/Main/" + subset_name(split) + ".txt", list);
  std::string names = "# label:color_rgb:parts:actions\n";
  for (const Category& category : dataset.categories) names += single_spaced(category.name) + ":::\n";
  folder.write("labelmap.txt", names);
}

fs::path yolo_folder(const char* top, Split split) {
  return split == Split::kNone ? top : fs::path(top) / split_name(split);
}

// Ultralytics insists on the keys train and val. Where there is no validation split, it gets the tenth that `train`
// would hold out.
std::string describe_splits(const NewFolder& folder, const Dataset& dataset) {
  std::map<Split, std::string> sources = {{Split::kTrain, ""}, {Split::kVal, ""}};
  for (const Split split : {Split::kTrain, Split::kVal, Split::kTest}) {
    if (has_split(dataset, split)) sources[split] = yolo_folder("images", split);
  }
  if (!has_split(dataset, Split::kVal) && (has_split(dataset, Split::kNone) || has_split(dataset, Split::kTrain))) {
    Dataset divided = dataset;
    hold_out_validation(divided);
    std::map<Split, std::string> lists;
    for (size_t i = 0; i < dataset.samples.size(); ++i) {
      const Sample& sample = dataset.samples[i];
      lists[divided.samples[i].split] += ("." / yolo_folder("images", sample.split) / sample.name).string() + '\n';
    }
    lists.try_emplace(Split::kVal, lists[Split::kTrain]);  // of a single image
    for (const Split split : {Split::kTrain, Split::kVal}) {
      sources[split] = fmt::format("{}{}.txt", kUltralyticsLists, split_name(split));
      folder.write(sources[split], lists[split]);
    }
  }
  std::string description;
  for (const auto& [split, source] : sources) description += fmt::format("{}: {}\n", split_name(split), source);
  return description;
}

// Empty if it has no mask, or one with no pixel.
Polygon yolo_outline(const Object& object, const Sample& sample) {
  const Mask* mask = find_mask(object.fields);
  if (mask == nullptr) return {};
  const Polygon outline = outline_of(*mask);
  // Ultralytics refuses an image whose labels reach past it.
  const auto is_outside = [&](Point point) {
    return std::min({point.x, point.y, sample.width - point.x, sample.height - point.y}) < 0;
  };
  return std::ranges::any_of(outline, is_outside) ? outline_of(mask_of_runs(mask->width, mask->height, runs_of(*mask)))
                                                  : outline;
}

// Ultralytics takes every line of a file for a polygon if one is. So a box then becomes one, and `rectangles` counts
// it.
std::string yolo_lines(const Sample& sample, int64_t& rectangles) {
  const bool as_polygons = count_masks(sample) > 0;
  std::string lines;
  for (const Object& object : sample.objects) {
    const Box& box = object.box;
    Polygon pairs = as_polygons ? yolo_outline(object, sample)
                                : Polygon{{box.x + (box.w / 2), box.y + (box.h / 2)}, {box.w, box.h}};
    if (pairs.empty()) {
      pairs = outline_of_box(box);
      ++rectangles;
    }
    lines += std::to_string(object.category);
    for (const auto [x, y] : pairs) lines += fmt::format(" {:.8f} {:.8f}", x / sample.width, y / sample.height);
    lines += '\n';
  }
  return lines;
}

// Ultralytics reads data.yaml, Label Studio classes.txt, and CVAT obj.names.
void write_yolo_layout(const NewFolder& folder, const Dataset& dataset) {
  int64_t rectangles = 0;
  for (const Sample& sample : dataset.samples)
    folder.write(yolo_folder("labels", sample.split) / (stem_of_image(sample) + ".txt"),
                 yolo_lines(sample, rectangles));
  if (rectangles > 0) {
    warn(
        "{}: {} objects have no mask, and get their box for one, since a YOLO file cannot mix boxes and polygons.\n"
        "Give them masks, or write COCO.",
        folder.path().string(), rectangles);
  }
  std::string description = describe_splits(folder, dataset) + "names:\n";
  std::string names;
  for (size_t i = 0; i < dataset.categories.size(); ++i) {
    description += fmt::format("  {}: {}\n", i, json_string(dataset.categories[i].name));
    names += single_spaced(dataset.categories[i].name) + '\n';
  }
  folder.write("data.yaml", description);
  for (const char* file : {"classes.txt", "obj.names"}) folder.write(file, names);
}

}  // namespace

bool is_unfinished(const fs::path& folder) { return has_unfinished_mark(folder); }

DatasetWriter::DatasetWriter(fs::path folder, DatasetFormat format, std::vector<Category> categories)
    : folder_(std::make_shared<NewFolder>(std::move(folder))), format_(format), categories_(std::move(categories)) {}

fs::path DatasetWriter::place(const std::string& name, Split split) {
  fs::path base = name.substr(name.find_last_of("/\\") + 1);
  if (is_image_name(base)) base = base.stem();
  std::string wanted = single_spaced(as_utf8(base.string()));
  if (wanted.empty() || wanted.starts_with('.')) wanted.insert(0, "image");  // a hidden file would be passed over
  for (std::u32string codes = code_points(wanted.substr(0, 2 * kLongestStem)); wanted.size() > kLongestStem;) {
    codes.pop_back();
    wanted = single_spaced(utf8_of(codes));
  }
  std::string stem = wanted;
  // Some file systems ignore case.
  while (!uses_of_stem_.emplace(lower_case(stem), 1).second) {
    stem = fmt::format("{}-{}", wanted, ++uses_of_stem_[lower_case(wanted)]);
  }
  const fs::path images = format_ == DatasetFormat::kVoc
                              ? "JPEGImages"
                              : yolo_folder("images", format_ == DatasetFormat::kYolo ? split : Split::kNone);
  for (const char* ending : {".png", ".jpg"}) folder_->claim(images / (stem + ending));
  folder_->claim(images / ".." / "words" / (stem + "_words.json"));
  return folder_->path() / images / stem;
}

Sample DatasetWriter::store(const fs::path& place, Sample sample, const cv::Mat& pixels,
                            const std::vector<Word>& words) {
  if (pixels.empty()) fill_in_size(sample);
  const std::string ending = pixels.empty() ? ending_if_fit_to_copy(sample) : "";
  const fs::path file = fs::path(place).concat(ending.empty() ? ".png" : ending);
  // The image comes last: one that is there without labels would be taken to have no objects.
  if (!words.empty()) write_words(words_file_of(file), words);
  if (ending.empty()) {
    const cv::Mat image = pixels.empty() ? read_image(sample) : in_colour(pixels, Colour::kBgr, sample.name);
    sample.width = image.cols;
    sample.height = image.rows;
    write_image(file, image);
  } else {
    write_file(file, read_bytes(sample.path));
  }
  sample.name = file.filename().string();
  sample.path = file.string();
  sample.source = nullptr;
  return sample;
}

void DatasetWriter::add_file(const std::string& name, std::string_view bytes) const { folder_->write(name, bytes); }

void DatasetWriter::finish(std::vector<Sample> samples, bool all) const {
  Dataset dataset{categories_, std::move(samples)};
  if (format_ == DatasetFormat::kCoco) {
    write_coco_layout(*folder_, std::move(dataset));
  } else {
    drop_crowds(dataset, folder_->path());
    (format_ == DatasetFormat::kVoc ? write_voc_layout : write_yolo_layout)(*folder_, dataset);
  }
  if (all) folder_->finish();
}

void write_dataset(const fs::path& folder, const Dataset& dataset, DatasetFormat format, int threads) {
  const bool has_splits = std::ranges::any_of(dataset.samples, [](const Sample& s) { return s.split != Split::kNone; });
  std::vector<Sample> samples = dataset.samples;
  for (Sample& sample : samples) {
    if (sample.path.empty() && !sample.source) {
      throw InputError("the image \"{}\" is annotated but was not found, so it cannot be copied.", sample.name);
    }
    if (has_splits && sample.split == Split::kNone) sample.split = Split::kTrain;  // as `train` takes it
  }
  const auto deep = std::ranges::count_if(
      samples, [](const Sample& sample) { return white_of(sample) > 0 && ending_if_fit_to_copy(sample).empty(); });
  if (deep > 0) warn("not carried over: more than 8 bits a channel, in {} images that are no plain PNG files.", deep);
  DatasetWriter writer(folder, format, dataset.categories);
  std::vector<fs::path> places;
  places.reserve(samples.size());
  for (const Sample& sample : samples) places.push_back(writer.place(sample.name, sample.split));
  parallel_each(samples.size(), threads_or_cores(threads), [&](size_t i) {
    const fs::path words = words_file_of(samples[i].path);
    samples[i] =
        DatasetWriter::store(places[i], samples[i], {}, is_file(words) ? read_words(words) : std::vector<Word>());
  });
  writer.finish(std::move(samples));
}

}  // namespace detr
