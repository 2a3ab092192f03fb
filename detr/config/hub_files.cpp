#include "detr/config/hub_files.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/messages.h"

namespace detr {
namespace {

constexpr const char* kOurCard = "detr_cpp";
constexpr std::array kMean = {0.485, 0.456, 0.406};
constexpr std::array kDeviation = {0.229, 0.224, 0.225};
constexpr int kPillowBilinear = 2, kPillowBicubic = 3;
constexpr int kUsualLongSide = 1333;

int side_or(const Settings& size, const char* key, int otherwise) {
  return size.has(key) ? size.integer(key, 32, 8192) : otherwise;
}

// Only the sides. Where a size has several forms, transformers takes the first of these.
Resizing read_hub_size(const Settings& processor) {
  if (!processor.value("size").is_object()) {
    return {side_or(processor, "size", 0), side_or(processor, "max_size", kUsualLongSide)};
  }
  const Settings size = processor.section("size");
  if (size.has("shortest_edge") || size.has("longest_edge")) {
    return {side_or(size, "shortest_edge", 0), side_or(size, "longest_edge", kUsualLongSide)};
  }
  if (!size.has("max_height"))
    return {.height = size.integer("height", 64, 8192), .width = size.integer("width", 64, 8192)};
  const int height = size.integer("max_height", 32, 8192);
  const int width = size.integer("max_width", 32, 8192);
  return {.long_side = std::max(height, width), .max_height = height, .max_width = width};
}

}  // namespace

void require_supported(const Settings& settings, const std::string& key, const Json& supported) {
  const Json& found = settings.value(key);
  if (!found.is_null() && found != supported) settings.refuse(key, json_text(supported) + ", which alone is supported");
}

void require_imagenet_statistics(const Settings& processor) {
  require_supported(processor, "image_mean", kMean);
  require_supported(processor, "image_std", kDeviation);
}

Resizing read_hub_resizing(const Settings& processor, Resizing usual, bool usually_pads) {
  for (const char* key : {"do_resize", "do_rescale"}) require_supported(processor, key, true);
  require_supported(processor, "rescale_factor", 1.0 / 255);
  Resizing resizing = processor.has("size") ? read_hub_size(processor) : usual;
  resizing.margin = usual.margin;
  resizing.rounding = Rounding::kTransformers;
  resizing.filter = processor.value("resample") == kPillowBicubic ? Filter::kBicubic : Filter::kBilinear;
  if (resizing.filter == Filter::kBilinear) require_supported(processor, "resample", kPillowBilinear);
  if (!processor.has("pad_size") || !(processor.has("do_pad") ? processor.flag("do_pad") : usually_pads))
    return resizing;

  const int height = processor.section("pad_size").integer("height", 64, 8192);
  const int width = processor.section("pad_size").integer("width", 64, 8192);
  if (resizing.long_side == 0 && (height != resizing.height || width != resizing.width)) {
    processor.refuse("pad_size", "the height and width of \"size\", to which images are stretched");
  }
  resizing.height = height;
  resizing.width = width;
  return resizing;
}

Json hub_resizing_json(const Resizing& resizing) {
  const Json input = {{"height", resizing.height}, {"width", resizing.width}};
  Json processor = {{"size", input},
                    {"resample", resizing.filter == Filter::kBicubic ? kPillowBicubic : kPillowBilinear}};
  const auto limit = [&](int own) { return own > 0 ? own : resizing.long_side; };
  if (resizing.short_side > 0) {
    processor["size"] = {{"shortest_edge", resizing.short_side}, {"longest_edge", resizing.long_side}};
  } else if (resizing.long_side > 0) {
    processor["size"] = {{"max_height", limit(resizing.max_height)}, {"max_width", limit(resizing.max_width)}};
  }
  if (resizing.pads()) processor.update({{"do_pad", true}, {"pad_size", input}});
  return processor;
}

std::vector<std::string> read_class_names(const Settings& config, int64_t classes) {
  std::vector<std::string> names;
  const bool given = !config.value("id2label").is_null();
  names.reserve(classes);
  for (int64_t id = 0; id < classes; ++id) {
    names.push_back(given ? config.section("id2label").text(std::to_string(id)) : fmt::format("LABEL_{}", id));
  }
  return names;
}

std::optional<Json> own_card_within(const Settings& config, const std::string& architecture,
                                    const std::vector<std::string>& classes) {
  if (!config.json().contains(kOurCard)) return {};
  const Settings ours(config.value(kOurCard), config.source());
  card_version(ours);
  if (ours.value("architecture") != architecture ||
      !std::ranges::equal(read_classes(ours), classes, {}, &Category::name))
    return {};
  return std::optional<Json>(std::in_place, ours.json());
}

void write_hub_files(const fs::path& folder, Json config, const Settings& card, Json processor) {
  const std::vector<Category> classes = read_classes(card);
  for (size_t i = 0; i < classes.size(); ++i) {
    config["id2label"][std::to_string(i)] = classes[i].name;
    config["label2id"][classes[i].name] = i;
  }
  config[kOurCard] = card.json();
  processor.update(
      hub_resizing_json(std::get<Resizing>(read_preprocessing(card.section("preprocessing"), ImageKind::kColour))));
  processor.update({{"image_mean", kMean}, {"image_std", kDeviation}});
  write_file(folder / kPreprocessorFile, json_text(processor, 2) + '\n');
  write_file(folder / kCardFile, json_text(config, 2) + '\n', /*durable=*/true);
}

}  // namespace detr
