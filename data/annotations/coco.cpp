#include "data/annotations/coco.h"

#include <numeric>
#include <set>
#include <unordered_map>

#include "base/text.h"
#include "base/unfinished.h"
#include "data/annotations/coco_masks.h"
#include "data/annotations/image_finder.h"
#include "data/annotations/json_file.h"
#include "data/annotations/json_list.h"
#include "data/annotations/json_lists.h"
#include "data/annotations/losses.h"
#include "data/images/image.h"

namespace detr {
namespace {

// Finds an id's place in its list. 7 and "7" are one id: exporters mix the two within a file.
class IdIndex {
 public:
  IdIndex() = default;

  template <typename Item>
  explicit IdIndex(const std::vector<Item>& items) {
    for (size_t i = 0; i < items.size(); ++i) add(items[i].id, static_cast<int>(i));
  }

  // False if the id is there already.
  bool add(const Id& id, int index) { return index_.emplace(canonical(id), index).second; }

  // -1 if it is not there.
  [[nodiscard]] int find(const Id& id) const {
    const auto entry = index_.find(canonical(id));
    return entry == index_.end() ? -1 : entry->second;
  }

 private:
  static Id canonical(const Id& id) {
    const auto* text = std::get_if<std::string>(&id);
    if (text == nullptr) return id;
    const int64_t number = std::strtoll(text->c_str(), nullptr, 10);
    return std::to_string(number) == *text ? Id(number) : id;
  }

  std::unordered_map<Id, int> index_;
};

template <typename Visit>
void for_each_entry(const JsonLists& file, std::string_view list, BoxRepair& repair, const Visit& visit) {
  const JsonFile& outline = file.outline();
  const auto visit_entry = [&](size_t index, simdjson::dom::element item) {
    repair.attempt([&] { visit(JsonEntry(outline, list, index, item)); });
  };
  if (file.for_each(list, visit_entry)) return;
  throw InputError(
      "{}: expected a COCO object with the lists \"images\", \"categories\" and \"annotations\", found {}.",
      outline.name(), outline.root().is_object() ? fmt::format("no list \"{}\"", list) : "no object");
}

std::optional<Mask> mask_of_entry(const JsonEntry& entry, const Sample& sample, bool checks_runs) try {
  return read_segmentation(entry, sample, checks_runs);
} catch (const InputError& error) {
  throw InputError("{}: {}\nFix or remove the entry.", entry.place(), error.what());
}

// pycocotools takes an empty list for none.
bool has_box(const JsonEntry& entry) {
  simdjson::dom::array numbers;
  return entry.object()["bbox"].get(numbers) == simdjson::SUCCESS ? numbers.size() > 0 : entry.has("bbox");
}

// Or else that of its mask.
Box box_of_entry(const JsonEntry& entry, const Sample& sample) {
  const std::optional<Mask> mask = has_box(entry) ? std::nullopt : mask_of_entry(entry, sample, true);
  return mask ? mask_bounds(*mask) : entry.box("bbox");
}

// CVAT keeps a box's turn about its centre apart.
Box upright_box(const JsonEntry& annotation, const Sample& sample, BoxRepair& repair) {
  const std::optional<JsonEntry> attributes = annotation.inner("attributes");
  double degrees = 0;
  const bool turned = attributes && attributes->object()["rotation"].get(degrees) == simdjson::SUCCESS;
  const Box box = box_of_entry(annotation, sample);
  if (turned && degrees != 0) repair.pass_over("rotation");
  repair.forms().count({box.x, box.y, box.w, box.h}, sample);
  return bounds_when_turned(box, turned ? degrees : 0);
}

// The images and categories, without objects.
Dataset read_lists(const JsonLists& file, BoxRepair& repair) {
  Dataset dataset;
  IdIndex images;
  for_each_entry(file, "images", repair, [&](const JsonEntry& image) {
    Sample sample{.id = image.id("id"), .width = image.side("width"), .height = image.side("height")};
    if (!images.add(sample.id, 0)) image.refuse("id", "unlike every other image's");
    if (image.has("file_name")) sample.name = image.text("file_name");
    if (image.has("split")) sample.split = parse_split(image.text("split")).value_or(Split::kNone);
    pass_over_rest(image, {"id", "file_name", "width", "height", "split"}, repair);
    dataset.samples.push_back(std::move(sample));
  });
  IdIndex categories;
  for_each_entry(file, "categories", repair, [&](const JsonEntry& category) {
    const Id id = category.id("id");
    if (!categories.add(id, 0)) category.refuse("id", "unlike every other category's");
    pass_over_rest(category, {"id", "name"}, repair);
    dataset.categories.push_back({id, std::string(trimmed(category.text(category.has("name") ? "name" : "id")))});
  });
  require_few_classes(dataset.categories.size(), file.outline().name());
  return dataset;
}

void locate_images(const JsonFile& file, ImagePlaces places, Dataset& dataset, BoxRepair& repair) {
  std::string_view noted;
  if (file.root()["info"]["image_folder"].get(noted) == simdjson::SUCCESS) {
    places.folders.insert(places.folders.begin(), fs::path(file.name()).parent_path() / noted);
  }
  const ImageFinder finder(places.folders, places.root);
  for (Sample& sample : dataset.samples) {
    repair.attempt([&] {
      sample.path = finder.find(sample.name);
      fill_in_size(sample);
    });
  }
}

int listed(const IdIndex& index, const JsonEntry& entry, std::string_view key, std::string_view expected) {
  const int found = index.find(entry.id(key));
  if (found < 0) entry.refuse(key, expected);
  return found;
}

// Indexes a detector's own image ids by where their file names are in the truth.
IdIndex images_by_name(const Dataset& own, const Dataset& truth) {
  const auto stem = [](const Sample& sample) { return fs::path(base_name(sample.name)).stem().string(); };
  std::unordered_map<std::string, int> by_stem;
  for (size_t i = 0; i < truth.samples.size(); ++i) {
    const auto [entry, added] = by_stem.emplace(stem(truth.samples[i]), static_cast<int>(i));
    if (!added) entry->second = -1;
  }
  const IdIndex by_id(truth.samples);
  IdIndex index;
  for (const Sample& sample : own.samples) {
    const auto entry = by_stem.find(stem(sample));
    const bool name_says_nothing =
        sample.name.empty() || by_stem.contains("") || (entry != by_stem.end() && entry->second < 0);
    if (name_says_nothing) {
      index.add(sample.id, by_id.find(sample.id));
    } else if (entry != by_stem.end()) {
      index.add(sample.id, entry->second);
    }
  }
  return index;
}

Detection detection_of(const JsonEntry& entry, const Dataset& truth, const IdIndex& images, const IdIndex& categories) {
  const int image = listed(images, entry, "image_id", "an image of the truth file");
  Detection found{box_of_entry(entry, truth.samples[image]), entry.number("score"),
                  categories.find(entry.id("category_id")), image};
  if (std::optional<Mask> mask = mask_of_entry(entry, truth.samples[image], /*checks_runs=*/false)) {
    if (!has_box(entry)) found.fields.emplace_back(kAreaField, mask_area(*mask));
    found.fields.emplace_back(kMaskField, std::move(*mask));
  }
  return found;
}

// Nothing unless the file is a long list of results with no fault.
std::optional<std::vector<Detection>> read_long_list(const fs::path& file, const Dataset& truth, const IdIndex& images,
                                                     const IdIndex& categories, int threads) {
  const JsonList list(file);
  std::vector<std::vector<Detection>> parts(list.parts());
  const bool read = list.read(threads, [&](size_t part, const JsonEntry& entry) {
    if (parts[part].emplace_back(detection_of(entry, truth, images, categories)).category < 0)
      entry.refuse("category_id", "known");
  });
  if (!read) return {};
  std::vector<Detection> detections;
  detections.reserve(std::transform_reduce(parts.begin(), parts.end(), size_t{0}, std::plus(), std::ranges::size));
  for (std::vector<Detection>& part : parts) std::ranges::move(part, std::back_inserter(detections));
  return detections;
}

}  // namespace

Dataset read_coco(const fs::path& file, BoxRepair& repair, const std::optional<ImagePlaces>& places) {
  require_finished(file);
  const JsonLists json(file);
  Dataset dataset = read_lists(json, repair);
  if (repair.names_losses() && !is_converted_coco(file)) {
    pass_over_rest(JsonEntry(json.outline(), "", 0, json.outline().root()), {"images", "categories", "annotations"},
                   repair);
  }
  if (places) locate_images(json.outline(), *places, dataset, repair);
  const IdIndex images(dataset.samples);
  const IdIndex categories(dataset.categories);
  for_each_entry(json, "annotations", repair, [&](const JsonEntry& entry) {
    Sample& sample = dataset.samples[listed(images, entry, "image_id", "an id in \"images\"")];
    const int category = listed(categories, entry, "category_id", "an id in \"categories\"");
    pass_over_rest(entry, {"id", "image_id", "category_id", "bbox", "area", "iscrowd", "segmentation"}, repair);
    const std::optional<Box> box =
        repair.check(upright_box(entry, sample, repair), sample, [&] { return entry.place(); });
    if (!box) return;
    require_room_for_object(sample, [&] { return entry.place(); });
    sample.objects.push_back(
        {*box, entry.has("area") ? entry.number("area") : box->w * box->h, category, entry.flag("iscrowd")});
    repair.add_mask(
        sample.objects.back(), [&] { return read_segmentation(entry, sample); }, [&] { return entry.place(); },
        entry.has("area"));
  });
  repair.require_form(BoxForm::kCornerAndSize, file.string());
  return dataset;
}

std::vector<Detection> read_coco_detections(const fs::path& file, const Dataset& truth, int threads) {
  IdIndex images(truth.samples);
  IdIndex categories(truth.categories);
  if (auto detections = read_long_list(file, truth, images, categories, threads)) return std::move(*detections);

  const JsonLists json(file);
  BoxRepair as_written(BadBoxes::kKeep);
  const bool bare = json.outline().root().is_array();
  if (!bare && json.outline().root()["images"].error() == simdjson::SUCCESS) {
    const Dataset own = read_lists(json, as_written);
    images = images_by_name(own, truth);
    categories = {};
    const std::vector<int> matches = match_categories(own.categories, truth);
    for (size_t i = 0; i < matches.size(); ++i) categories.add(own.categories[i].id, matches[i]);
  }

  std::vector<Detection> detections;
  std::set<Id> unknown;
  for_each_entry(json, bare ? "" : "annotations", as_written, [&](const JsonEntry& entry) {
    Detection detection = detection_of(entry, truth, images, categories);
    if (detection.category >= 0) {
      detections.push_back(std::move(detection));
    } else {
      unknown.insert(entry.id("category_id"));
    }
  });
  if (!unknown.empty()) {
    warn("{}: {} category ids, such as {}, are not in the truth. Their detections are not scored.", file.string(),
         unknown.size(), to_json_text(*unknown.begin()));
  }
  return detections;
}

}  // namespace detr
