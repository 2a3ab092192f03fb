// COCO's JSON as text: a document tree of a million images would take gigabytes.
#include <algorithm>
#include <iterator>
#include <unordered_set>

#include "base/messages.h"
#include "base/text.h"
#include "base/unfinished.h"
#include "data/annotations/coco.h"
#include "data/data.h"

namespace detr {
namespace {

constexpr std::string_view kConvertedStart = R"({"info": {"description": "Converted by detr-cpp")";

// Writes a list with one entry a line.
class ListWriter {
 public:
  explicit ListWriter(std::string& text) : text_(&text) { *text_ += '['; }

  template <typename... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    *text_ += count_++ == 0 ? "\n" : ",\n";
    fmt::format_to(std::back_inserter(*text_), format, std::forward<Args>(args)...);
  }

  void close() { *text_ += "\n]"; }
  [[nodiscard]] int64_t count() const { return count_; }

 private:
  std::string* text_;
  int64_t count_ = 0;
};

std::string box_text(const Box& box) { return fmt::format("[{}, {}, {}, {}]", box.x, box.y, box.w, box.h); }

std::string segmentation_text(const Fields& fields) {
  const Mask* mask = find_mask(fields);
  return mask != nullptr ? R"(, "segmentation": )" + to_json_text(*mask) : "";
}

fs::path absolute_path(const fs::path& path) { return fs::absolute(path).lexically_normal(); }

// The deepest folder that holds every image found; empty if none was.
fs::path common_folder(const Dataset& dataset) {
  fs::path common;
  for (const Sample& sample : dataset.samples) {
    if (sample.path.empty()) continue;
    const fs::path folder = absolute_path(sample.path).parent_path();
    if (common.empty()) common = folder;
    while (std::ranges::mismatch(common, folder).in1 != common.end()) common = common.parent_path();
  }
  return common;
}

void write_images(std::string& text, const Dataset& dataset, const fs::path& folder) {
  const bool several_splits = std::ranges::any_of(
      dataset.samples, [&](const Sample& sample) { return sample.split != dataset.samples.front().split; });
  ListWriter list(text);
  for (const Sample& sample : dataset.samples) {
    const std::string name =
        sample.path.empty() ? sample.name : absolute_path(sample.path).lexically_relative(folder).string();
    list.add(R"({{"id": {}, "file_name": {}, "width": {}, "height": {}{}}})", to_json_text(sample.id),
             json_string(name), sample.width, sample.height,
             several_splits ? fmt::format(R"(, "split": "{}")", split_name(sample.split)) : "");
  }
  list.close();
}

// As the readers leave them; one made by hand may not be.
void require_unique_ids(const fs::path& file, const Dataset& dataset) {
  std::unordered_set<Id> ids;
  for (const Sample& sample : dataset.samples) {
    if (!ids.insert(sample.id).second) {
      throw InputError("{}: two images have the id {}.\nGive each its own.", file.string(), to_json_text(sample.id));
    }
  }
}

std::string coco_text(const fs::path& file, const Dataset& dataset) {
  require_unique_ids(file, dataset);
  const fs::path folder = common_folder(dataset);
  std::string text = std::string(kConvertedStart) + R"(, "format_version": 1)";
  if (!folder.empty()) {
    text += R"(, "image_folder": )" + json_string(fs::proximate(folder, absolute_path(file).parent_path()).string());
  }
  text += "},\n\"categories\": ";
  ListWriter categories(text);
  for (const Category& category : dataset.categories) {
    categories.add(R"({{"id": {}, "name": {}}})", to_json_text(category.id), json_string(category.name));
  }
  categories.close();

  text += ",\n\"images\": ";
  write_images(text, dataset, folder);

  text += ",\n\"annotations\": ";
  ListWriter annotations(text);
  for (const Sample& sample : dataset.samples) {
    for (const Object& object : sample.objects) {
      // From 1: pycocotools takes id 0 for "unmatched".
      annotations.add(R"({{"id": {}, "image_id": {}, "category_id": {}, "bbox": {}, "area": {}, "iscrowd": {:d}{}}})",
                      annotations.count() + 1, to_json_text(sample.id),
                      to_json_text(dataset.categories.at(object.category).id), box_text(object.box),
                      object.area > 0 ? object.area : object.box.w * object.box.h, object.crowd,
                      segmentation_text(object.fields));
    }
  }
  annotations.close();
  text += "}\n";
  return text;
}

}  // namespace

bool is_converted_coco(const fs::path& file) {
  return is_file(file) && read_start(file, kConvertedStart.size()) == kConvertedStart;
}

void write_coco(const fs::path& file, const Dataset& dataset) { write_file(file, coco_text(file, dataset)); }

void write_coco_files(const fs::path& folder, const std::map<std::string, Dataset>& files) {
  replace_files(folder, [&](const fs::path& staged) {
    for (const auto& [name, dataset] : files) write_file(staged / name, coco_text(folder / name, dataset));
  });
}

void write_coco_detections(const fs::path& file, const std::vector<Detection>& detections, const Dataset& dataset) {
  std::string text;
  ListWriter list(text);
  for (const Detection& detection : detections) {
    list.add(R"({{"image_id": {}, "category_id": {}, "bbox": {}, "score": {}{}}})",
             to_json_text(dataset.samples[detection.image].id), to_json_text(dataset.categories[detection.category].id),
             box_text(detection.box), detection.score, segmentation_text(detection.fields));
  }
  list.close();
  write_file(file, text += '\n');
}

}  // namespace detr
