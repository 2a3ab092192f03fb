#include "detr/zoo/stored_model.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "base/unfinished.h"
#include "detr/zoo/architectures.h"
#include "predict/builtin.h"

namespace detr {
namespace {

constexpr const char* kExpected =
    "Expected builtin, builtin-pages, builtin-layout, a run of `detr train`, a model folder, a Hugging Face folder, "
    "hf:OWNER/NAME, or a .pth or .onnx file.";

StoredWeights index_any(std::string_view bytes, const fs::path& file) {
  if (is_pth(bytes)) return index_pth(bytes, file.string());
  if (bytes.size() > 8 && bytes[8] == '{') return index_checked_safetensors(bytes, file.string());
  if (bytes.starts_with("version https://git-lfs")) {
    throw InputError("{}: this is Git LFS's pointer to the weights.\nRun `git lfs pull`.", file.string());
  }
  throw InputError("{}: its {} bytes are neither safetensors nor a PyTorch checkpoint.\nCopy or download it again.",
                   file.string(), bytes.size());
}

const Converter& converter_for_hub(const Settings& config) {
  std::vector<std::string> types;
  std::map<std::string, const Converter*> converters;
  for (const Architecture* architecture : all_architectures()) {
    for (const std::string& type : architecture->converter.hub_types) {
      if (converters.emplace(type, &architecture->converter).second) types.push_back(type);
    }
  }
  return *converters.at(config.choice("model_type", types));
}

const Converter& converter_for_tensors(const NamedTensors& tensors, const fs::path& file) {
  for (const Architecture* architecture : all_architectures()) {
    const Converter& converter = architecture->converter;
    if (converter.recognises && converter.recognises(tensors)) return converter;
  }
  throw InputError("{}: its {} tensors are not those of a DETR, or of another model that this program knows.\n{}",
                   file.string(), tensors.size(), kExpected);
}

Settings arguments_in(const StoredWeights& stored, const fs::path& file) {
  Json arguments = Json::object();
  if (stored.dilation) arguments["dilation"] = *stored.dilation;
  if (stored.heads) arguments["heads"] = *stored.heads;
  return {arguments, file.string()};
}

// A file of tensors, alone or in a Hugging Face folder. Without a `converter`, the tensors' names choose one.
Checkpoint read_foreign(const fs::path& file, bool in_hub_folder, const Converter* converter = nullptr) {
  std::string bytes = read_bytes(file);
  const StoredWeights stored = index_any(bytes, file);
  if (stored.members) std::string().swap(bytes);  // or the weights would be in memory three times
  const NamedTensors tensors = tensors_of(stored);
  if (!stored.card.empty() && !in_hub_folder) {
    const ModelCard card = parse_model_card(parse_json_object(stored.card, file.string()), file.string());
    const auto& with_own_names = card.model.architecture->converter.with_own_names;
    return {file, card, with_own_names ? with_own_names(tensors) : tensors};
  }
  if (converter == nullptr) converter = &converter_for_tensors(tensors, file);
  Checkpoint checkpoint{.file = file, .tensors = converter->with_own_names(tensors)};
  const Json card = converter->card_of({file, &tensors, arguments_in(stored, file), in_hub_folder});
  if (!card.is_null()) checkpoint.card = parse_model_card(card, file.string());  // holds every size to its limits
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
  const Converter* converter =
      config.contains("model_type") ? &converter_for_hub({config, card_file.string()}) : nullptr;
  const bool older = !is_file(folder / kWeightsFile) && is_file(folder / kOlderWeightsFile);
  return read_foreign(folder / (older ? kOlderWeightsFile : kWeightsFile), true, converter);
}

constexpr std::array kModelFiles = {kCardFile, kWeightsFile, kOlderWeightsFile};

// Of a run, a model's folder, or a file in that. Empty for any other path.
fs::path model_folder_of(const fs::path& path) {
  fs::path folder = path;
  for (const char* name : {kPreviousFolder, kBestFolder}) {
    if (is_file(path / name / kCardFile)) folder = path / name;
  }
  if (is_file(path) && std::ranges::count(kModelFiles, path.filename()) > 0) folder = fs::absolute(path).parent_path();
  return is_file(folder / kCardFile) ? folder : fs::path();
}

void warn_if_unfinished(const fs::path& path, const fs::path& folder) {
  const fs::path previous = path / kPreviousFolder;
  if (folder == previous) warn("{} has no model of its own yet, so the one that it replaces is used.", path.string());
  if (!is_file(folder / kUnfinishedFile)) return;
  warn("{} is the model of a run that has not finished.\n`detr train --resume` goes on with it.{}", folder.string(),
       is_file(previous / kCardFile) && folder != previous ? " The model before it is " + previous.string() : "");
}

}  // namespace

bool is_part_of_model(const fs::path& file, const fs::path& path) {
  const auto is_same = [&](const fs::path& other) {
    std::error_code absent;
    return fs::equivalent(file, other, absent);
  };
  const fs::path folder = model_folder_of(path);
  return folder.empty() ? is_same(path)
                        : std::ranges::any_of(kModelFiles, [&](const char* name) { return is_same(folder / name); });
}

Checkpoint read_checkpoint(const fs::path& path) {
  if (const std::optional<BuiltinModel> builtin = builtin_model(path.string())) {
    return {path, parse_model_card(parse_json_object(builtin->card, path), path),
            tensors_of(index_safetensors(builtin->weights, path))};
  }
  require_finished(is_folder(path / "model") ? path / "model" : path);
  if (const fs::path folder = model_folder_of(path); !folder.empty()) {
    warn_if_unfinished(path, folder);
    Checkpoint checkpoint = read_folder(folder);
    if (is_file(folder / kTrainedOnFile)) checkpoint.trained_on = read_bytes(folder / kTrainedOnFile);
    return checkpoint;
  }
  if (is_file(path) && extension_of(path) == ".onnx")
    throw InputError("{}: an ONNX model can only predict.\nGive the run or the folder that it was exported from.",
                     path.string());
  if (is_file(path)) return read_foreign(path, false);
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
                               : "Set model.backbone to this ResNet: resnet18, resnet34, resnet50 or resnet101. For a "
                                 "DINOv2, set model.backbone_width and model.backbone_layers.");
}

}  // namespace detr
