#include "detr/zoo/stored_model.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "base/text.h"
#include "detr/models/detr/hub_config.h"
#include "detr/models/detr/published.h"
#include "detr/models/detr/tensor_names.h"
#include "detr/zoo/builtin.h"

namespace detr {
namespace {

constexpr const char* kExpected =
    "Expected builtin, a run of `detr train`, a model folder, a Hugging Face folder, hf:OWNER/NAME or a .pth file.";

bool has_any(const NamedTensors& tensors, const std::string& prefix) {
  const auto first = tensors.lower_bound(prefix);
  return first != tensors.end() && first->first.starts_with(prefix);
}

bool is_backbone(const NamedTensors& tensors) {
  return !tensors.empty() &&
         std::ranges::all_of(tensors, [](const auto& item) { return item.first.starts_with(kBackbonePrefix); });
}

int rows_of(const Checkpoint& stored, const std::string& name, int64_t dimension = 0) {
  const auto found = stored.tensors.find(name);
  if (found == stored.tensors.end() || found->second.dim() != 2 || found->second.numel() == 0) {
    throw InputError("{}: there is no matrix {}, so this is not a whole DETR or Table Transformer.\n{}",
                     stored.file.string(), name, kExpected);
  }
  return static_cast<int>(std::min<int64_t>(found->second.size(dimension), 1 << 30));
}

DetrOptions options_shown_by(const Checkpoint& stored, const StoredWeights& notes) {
  const auto count = [&](const std::string& prefix) {
    int found = 0;
    for (int i = 0; i < 100; ++i) found = has_any(stored.tensors, fmt::format("{}{}.", prefix, i)) ? i + 1 : found;
    return found;
  };
  const int depth = count(std::string(kBackbonePrefix) + "layer3.");
  std::string backbone = depth > 2 ? "resnet34" : "resnet18";
  if (has_any(stored.tensors, std::string(kBackbonePrefix) + "layer1.0.bn3."))
    backbone = depth > 6 ? "resnet101" : "resnet50";
  // The published dilated files, such as detr-r50-dc5-f0fb7ef5.pth, say so only by name.
  const bool named_dilated = lower_case(stored.file.filename().string()).find("dc5") != std::string::npos;
  return {.backbone = backbone,
          .dilation = notes.dilation.value_or(named_dilated),
          .width = rows_of(stored, "query_embed.weight", 1),
          .heads = static_cast<int>(notes.heads.value_or(8)),
          .encoder_layers = count("transformer.encoder.layers."),
          .decoder_layers = count("transformer.decoder.layers."),
          .feed_forward = rows_of(stored, "transformer.encoder.layers.0.linear1.weight"),
          .queries = rows_of(stored, "query_embed.weight"),
          .norm_first = has_any(stored.tensors, "transformer.encoder.norm."),
          .dropout = 0.1};
}

ModelCard guess_card(const fs::path& file, const DetrOptions& options, int64_t classes) {
  const bool version_1_1 = file.filename().string().find("v1.1") != std::string::npos;
  if (const std::optional<Published> published = published_like(options, classes, version_1_1)) {
    note("Taking {} as {}{}, with its class names; images get {}.", file.string(), published->title,
         options.dilation ? ", dilated" : "", describe(published->resizing));
    return {options, published->resizing, numbered(published->classes)};
  }
  note("{} names no classes, so its {} are called by number; images get {}.", file.string(), classes,
       describe(usual_resizing(options)));
  std::vector<std::string> names;
  while (std::ssize(names) < classes) names.push_back(std::to_string(names.size()));
  return {options, usual_resizing(options), numbered(names)};
}

StoredWeights index_any(std::string_view bytes, const fs::path& file) {
  if (is_pth(bytes)) return index_pth(bytes, file.string());
  if (bytes.size() > 8 && bytes[8] == '{') return index_safetensors(bytes, file.string());
  if (bytes.starts_with("version https://git-lfs")) {
    throw InputError("{}: this is Git LFS's pointer to the weights.\nRun `git lfs pull`.", file.string());
  }
  throw InputError("{}: its {} bytes are neither safetensors nor a PyTorch checkpoint.\nCopy or download it again.",
                   file.string(), bytes.size());
}

// DETR's tensors, in a file that a Hugging Face config.json describes if `described`.
Checkpoint read_foreign(const fs::path& file, bool described) {
  constexpr int kMostClasses = 100000;
  std::string bytes = read_bytes(file);
  const StoredWeights stored = index_any(bytes, file);
  if (stored.members) std::string().swap(bytes);  // or the weights would be in memory three times
  Checkpoint checkpoint{.file = file, .tensors = with_original_names(tensors_of(stored))};
  if (is_backbone(checkpoint.tensors)) return checkpoint;
  if (!stored.card.empty() && !described) {
    checkpoint.card = parse_model_card(parse_json_object(stored.card, file.string()), file.string());
    return checkpoint;
  }
  const DetrOptions options = options_shown_by(checkpoint, stored);
  const int classes = std::min(rows_of(checkpoint, "class_embed.weight") - 1, kMostClasses);
  const bool timm_names = std::ranges::none_of(
      stored.tensors, [](const auto& item) { return item.first.find(".embedder.") != std::string::npos; });
  const ModelCard card =
      described ? read_hub_card(file.parent_path(), options, classes, timm_names) : guess_card(file, options, classes);
  checkpoint.card = parse_model_card(to_json(card), file.string());  // holds every size to its limits
  return checkpoint;
}

Checkpoint read_folder(const fs::path& folder) {
  const fs::path card_file = folder / kCardFile;
  const Json config = read_json_object(card_file);
  const bool foreign = config.contains("model_type") || config.contains("pretrained_cfg");
  if (!foreign) {
    return {folder / kWeightsFile, parse_model_card(config, card_file.string()),
            read_safetensors(folder / kWeightsFile)};
  }
  if (config.contains("model_type")) {
    std::ignore = Settings(config, card_file.string()).choice("model_type", {"detr", "table-transformer", "resnet"});
  }
  const bool older = !is_file(folder / kWeightsFile) && is_file(folder / kOlderWeightsFile);
  return read_foreign(folder / (older ? kOlderWeightsFile : kWeightsFile), true);
}

}  // namespace

Checkpoint read_checkpoint(const fs::path& path) {
  if (path == kBuiltinModel) {
    return {path, parse_model_card(parse_json_object(builtin_card(), kBuiltinModel), kBuiltinModel),
            tensors_of(index_safetensors(builtin_weights(), kBuiltinModel))};
  }
  if (is_file(path)) {
    const fs::path name = path.filename();
    const bool in_folder = (name == kCardFile || name == kWeightsFile || name == kOlderWeightsFile) &&
                           is_file(path.parent_path() / kCardFile);
    return in_folder ? read_folder(path.parent_path()) : read_foreign(path, false);
  }
  const fs::path folder = is_file(path / "model" / kCardFile) ? path / "model" : path;
  if (is_file(folder / kCardFile)) return read_folder(folder);
  throw InputError("{}: {}.\n{}", path.string(),
                   is_folder(path) ? "there is no model in this folder" : "there is no such folder or file", kExpected);
}

void copy_all(const Checkpoint& stored, const NamedTensors& own) {
  constexpr size_t kShown = 8;
  std::vector<std::string> faults;
  for (const auto& [name, tensor] : own) {
    const auto entry = stored.tensors.find(name);
    if (entry == stored.tensors.end()) {
      faults.push_back(name + " is missing");
    } else if (entry->second.sizes() != tensor.sizes()) {
      faults.push_back(c10::str(name, " is ", entry->second.sizes(), ", not ", tensor.sizes()));
    } else if (!entry->second.isfinite().all().item<bool>()) {
      faults.push_back(name + " holds NaN or infinity");
    } else {
      tensor.detach().copy_(entry->second);
    }
  }
  for (const auto& [name, tensor] : stored.tensors) {
    if (!own.contains(name)) faults.push_back(name + " has no place in the model");
  }
  if (faults.empty()) return;
  const size_t count = faults.size();
  faults.resize(std::min(count, kShown));
  throw InputError("{}: {} tensors do not fit the model:\n{}\n{}", stored.file.string(), count, fmt::join(faults, "\n"),
                   stored.card ? "Restore the whole checkpoint, with any config.json that was saved beside it."
                               : "Set model.backbone to this ResNet: resnet18, resnet34, resnet50 or resnet101.");
}

}  // namespace detr
