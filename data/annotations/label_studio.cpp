#include <algorithm>
#include <charconv>
#include <set>

#include "base/text.h"
#include "data/annotations/brush_strokes.h"
#include "data/annotations/json_file.h"
#include "data/annotations/labelling_tools.h"
#include "data/annotations/losses.h"
#include "data/annotations/per_image.h"
#include "data/images/image.h"
#include "data/masks.h"

namespace detr {
namespace {

// Of /data/upload/7/NAME, /data/local-files/?d=NAME or any other address.
std::string path_in(std::string_view address) {
  const size_t local = address.find("?d=");
  address = local == std::string_view::npos ? address.substr(0, address.find('?')) : address.substr(local + 3);
  std::string path;
  for (size_t i = 0; i < address.size(); ++i) {
    uint8_t byte = 0;
    const char* digits = address.data() + i + 1;
    const bool escaped =
        address[i] == '%' && i + 2 < address.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    path += escaped ? static_cast<char>(byte) : address[i];
    i += escaped ? 2 : 0;
  }
  return path;
}

// The project's settings choose its key.
Sample image_of_task(const JsonEntry& task, const ImageFinder& finder) {
  Sample sample;
  for (const simdjson::dom::key_value_pair field : task.inner("data").value_or(task).object()) {
    std::string_view text;
    if (field.value.get(text) == simdjson::SUCCESS && is_image_name(path_in(text))) sample.name = path_in(text);
  }
  if (sample.name.empty()) task.refuse("data", "an object with the address of an image");
  sample.path = finder.find(sample.name);
  // An upload's name gets eight hexadecimal digits and a dash in front.
  const std::string name = base_name(sample.name);
  constexpr size_t kDigits = 8;
  if (sample.path.empty() && name.find_first_not_of("0123456789abcdef") == kDigits && name[kDigits] == '-') {
    sample.path = finder.find(name.substr(kDigits + 1));
  }
  return sample;
}

// The full export keeps a region's numbers under "value".
JsonEntry value_of(const JsonEntry& region) { return region.inner("value").value_or(region); }

std::vector<std::string> labels_of_region(const JsonEntry& region) {
  std::vector<std::string> labels;
  for (const simdjson::dom::key_value_pair field : value_of(region).object()) {
    simdjson::dom::array list;
    if (!field.key.ends_with("labels") || field.value.get(list) != simdjson::SUCCESS) continue;
    for (const simdjson::dom::element item : list) {
      if (std::string_view label; item.get(label) == simdjson::SUCCESS) labels.emplace_back(label);
    }
  }
  return labels;
}

Point of_percentages(Point point, const Sample& sample) {
  return {point.x * sample.width / 100, point.y * sample.height / 100};
}

// Of a polygon or an ellipse, and else empty.
Polygon outline_of_region(const JsonEntry& value, const Sample& sample) {
  const auto pixels = [&](Point point) { return of_percentages(point, sample); };
  if (value.has("radiusX")) {
    return outline_of_ellipse(pixels({value.number("x"), value.number("y")}),
                              pixels({value.number("radiusX"), value.number("radiusY")}),
                              value.has("rotation") ? value.number("rotation") : 0);
  }
  Polygon points = value.has("points") ? value.points("points") : Polygon();
  std::ranges::transform(points, points.begin(), pixels);
  return points;
}

// Its numbers are percentages of the image, and a rectangle turns about its first corner.
std::optional<Box> box_of_region(const JsonEntry& value, const Sample& sample) {
  const auto at = [&](const char* x, const char* y) {
    return of_percentages({value.number(x), value.number(y)}, sample);
  };
  const double degrees = value.has("rotation") ? value.number("rotation") : 0;
  if (value.has("points")) return bounds_of(outline_of_region(value, sample));
  if (value.has("radiusX")) return bounds_of_ellipse(at("x", "y"), at("radiusX", "radiusY"), degrees);
  if (!value.has("height")) return {};
  const Point corner = at("x", "y");
  const Point size = at("width", "height");
  return bounds_when_turned({corner.x, corner.y, size.x, size.y}, degrees, corner);
}

// Nothing if the task was skipped, or not yet labelled. Of several people's work, the ground truth or the last counts.
std::optional<std::vector<JsonEntry>> regions_of_task(const JsonEntry& task) {
  if (!task.inner("data")) {  // JSON-MIN
    std::vector<JsonEntry> regions;
    for (const simdjson::dom::key_value_pair field : task.object()) {
      if (field.value.at(0)["original_width"].error() != simdjson::SUCCESS) continue;
      std::ranges::copy(task.entries(field.key), std::back_inserter(regions));
    }
    return regions.empty() && !task.has("annotation_id") ? std::nullopt : std::optional(regions);
  }
  std::optional<JsonEntry> chosen;
  for (const JsonEntry& annotation : task.entries("annotations")) {
    if (!annotation.flag("was_cancelled") && !(chosen && chosen->flag("ground_truth"))) chosen = annotation;
  }
  return chosen ? std::optional(chosen->entries("result")) : std::nullopt;
}

void name_losses_of(const JsonEntry& region, BoxRepair& repair) {
  const JsonEntry value = value_of(region);
  if (!region.has("original_width")) {
    repair.pass_over(region.has("type") ? excerpt(region.text("type")) : "results with no region");
    return;
  }
  if (value.has("keypointlabels")) repair.pass_over("keypoints");
  pass_over_rest(
      value,
      {"x", "y", "width", "height", "points", "closed", "radiusX", "radiusY", "rle", "format", "labels",
       "rectanglelabels", "polygonlabels", "ellipselabels", "brushlabels", "keypointlabels", "original_width",
       "original_height", value.has("radiusX") ? "rotation" : "" /* which its outline keeps */},
      repair);
}

void add_region(Sample& sample, const JsonEntry& value, const std::vector<std::string>& labels, BoxRepair& repair,
                ClassIndex& classes, const std::function<std::string()>& where) {
  std::optional<Mask> painted;
  try {
    if (value.has("rle")) painted = read_brush_strokes(value, sample);
  } catch (const InputError& error) {
    repair.drop(where() + ": " + error.what());
    return;
  }
  const std::optional<Box> box = painted ? mask_bounds(*painted) : box_of_region(value, sample);
  if (!box || labels.empty()) {
    repair.drop(where() + (box ? " has no label." : " has no box."));
    return;
  }
  const auto mask = [&] { return painted ? painted : mask_of_polygons({outline_of_region(value, sample)}, sample); };
  for (const std::string& label : labels) add_object(sample, label, *box, repair, classes, where, mask);
}

void add_regions(Sample& sample, std::vector<JsonEntry> regions, const JsonEntry& task, BoxRepair& repair,
                 ClassIndex& classes) {
  for (const JsonEntry& region : regions) name_losses_of(region, repair);
  std::erase_if(regions, [](const JsonEntry& region) { return !region.has("original_width"); });  // choices, relations
  std::set<std::string> labelled;
  for (const JsonEntry& region : regions) {
    sample.width = region.side("original_width");
    sample.height = region.side("original_height");
    if (region.has("id") && !labels_of_region(region).empty()) labelled.insert(region.text("id"));
  }
  fill_in_size(sample);
  for (size_t i = 0; i < regions.size(); ++i) {
    const JsonEntry& region = regions[i];
    const auto where = [&] { return fmt::format("{}: region {}", task.place(), i + 1); };
    repair.attempt([&] {
      const std::vector<std::string> labels = labels_of_region(region);
      // A region's shape, label and text may each be an entry of their own.
      if (labels.empty() && region.has("id") && labelled.contains(region.text("id"))) return;
      add_region(sample, value_of(region), labels, repair, classes, where);
    });
  }
}

}  // namespace

Dataset read_label_studio(const Part& part, BoxRepair& repair) {
  const JsonFile file(part.files[0]);
  simdjson::dom::array tasks;
  if (file.root().get(tasks) != simdjson::SUCCESS) {
    throw InputError("{}: expected Label Studio's list of tasks.\nExport the project as JSON.", file.name());
  }
  const ImageFinder finder(part.images.folders, part.images.root);
  ClassIndex classes;
  Dataset dataset;
  size_t index = 0;
  for (const simdjson::dom::element item : tasks) {
    repair.attempt([&] {
      const JsonEntry task(file, "tasks", index++, item);
      const std::optional<std::vector<JsonEntry>> regions = regions_of_task(task);
      if (repair.names_losses() && task.inner("data")) {
        if (task.entries("annotations").size() > 1) repair.pass_over("a task's other annotations");
        if (task.object()["predictions"].at(0).error() == simdjson::SUCCESS) repair.pass_over("predictions");
      }
      if (!regions) return;
      Sample sample = image_of_task(task, finder);
      add_regions(sample, *regions, task, repair, classes);
      dataset.samples.push_back(std::move(sample));
    });
  }
  if (dataset.samples.size() < index) {
    note("{}: {} of its {} tasks give no labels, and are left out.", file.name(), index - dataset.samples.size(),
         index);
  }
  dataset.categories = classes.categories();
  return dataset;
}

}  // namespace detr
