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

}  // namespace

void require_supported(const Settings& settings, const std::string& key, const Json& supported) {
  const Json& found = settings.value(key);
  if (!found.is_null() && found != supported) settings.refuse(key, json_text(supported) + ", which alone is supported");
}

void require_imagenet_statistics(const Settings& processor) {
  require_supported(processor, "image_mean", kMean);
  require_supported(processor, "image_std", kDeviation);
}

Filter read_pillow_filter(const Settings& processor) {
  if (processor.value("resample") == kPillowBicubic) return Filter::kBicubic;
  require_supported(processor, "resample", kPillowBilinear);
  return Filter::kBilinear;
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
      {{"resample", card.section("preprocessing").value("filter") == "bicubic" ? kPillowBicubic : kPillowBilinear},
       {"image_mean", kMean},
       {"image_std", kDeviation}});
  write_file(folder / kPreprocessorFile, json_text(processor, 2) + '\n');
  write_file(folder / kCardFile, json_text(config, 2) + '\n', /*durable=*/true);
}

}  // namespace detr
