#include "detr/models/hybrid/converter.h"

#include <ATen/ATen.h>

#include "base/messages.h"
#include "detr/config/model_card.h"
#include "detr/weights/tensor_files.h"

namespace detr {
namespace {

constexpr const char* kLabelEmbeddings = "denoising_class_embed.weight";
constexpr const char* kNoLabelEmbedding = "denoising_padding";

// Ours are those of transformers' files. It has others in memory, and two for each head.
std::string stored_name(std::string name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kInMemory = {
      {{".o_proj.", ".out_proj."},
       {".mlp.fc", ".fc"},
       {".mlp.layers.0.", ".fc1."},
       {".mlp.layers.1.", ".fc2."},
       {"encoder.aifi.", "encoder.encoder."},
       {".n_points_scale", ".num_points_scale"}}};
  while (name.starts_with("module.") || name.starts_with("model.")) name.erase(0, name.find('.') + 1);
  for (const auto& [theirs, ours] : kInMemory) {
    if (const size_t at = name.find(theirs); at != std::string::npos) name.replace(at, theirs.size(), ours);
  }
  return name.starts_with("class_embed.") || name.starts_with("bbox_embed.") ? "decoder." + name : name;
}

// transformers 5.0 ties each layer's head to the first one's, and stores only that.
void untie_heads(NamedTensors& tensors, const std::string& heads) {
  const auto head = [&](int layer) { return fmt::format("decoder.{}.{}.", heads, layer); };
  NamedTensors tied;
  for (const auto& [name, tensor] : tensors) {
    if (!name.starts_with("decoder." + heads)) continue;
    if (!name.starts_with(head(0))) return;
    tied[name] = tensor;
  }
  for (int layer = 1; tensors.contains(fmt::format("decoder.layers.{}.fc1.weight", layer)); ++layer) {
    for (const auto& [name, tensor] : tied) tensors[head(layer) + name.substr(head(0).size())] = tensor;
  }
}

NamedTensors with_hybrid_names(const NamedTensors& published) {
  NamedTensors own;
  for (const auto& [given, tensor] : published) {
    const std::string name = stored_name(given);
    const bool constant = name.ends_with("num_batches_tracked") || name.ends_with("num_points_scale") ||
                          name == "decoder.reg_scale" || name == "decoder.up";
    if (!constant) own[name] = tensor;
  }
  for (const char* heads : {"class_embed", "bbox_embed"}) untie_heads(own, heads);
  const auto joined = own.find(kLabelEmbeddings);
  if (joined != own.end() && joined->second.dim() == 2 && !own.contains(kNoLabelEmbedding)) {
    own[kNoLabelEmbedding] = joined->second.slice(0, -1);
    joined->second = joined->second.slice(0, 0, -1);
  }
  return own;
}

Json card_of_hybrid(const PublishedWeights& weights, const HubFamily& family) {
  if (!weights.in_hub_folder) {
    throw InputError(
        "{}: these tensors are a {} model's, but do not tell all its settings.\nGive the folder that "
        "transformers' save_pretrained writes.",
        weights.file.string(), family.architecture);
  }
  NamedTensors tensors;
  for (const auto& [name, tensor] : *weights.tensors) tensors[stored_name(name)] = tensor;
  const auto scores = tensors.find("enc_score_head.bias");
  if (scores == tensors.end() || scores->second.numel() == 0) {
    throw InputError(
        "{}: there is no tensor enc_score_head.bias, so this is not a whole model.\nCopy or download it again.",
        weights.file.string());
  }
  Json card = read_hybrid_card(weights.file.parent_path(), family, scores->second.numel());
  // A D-FINE predicts with these, whatever its config.json says.
  for (const auto& [key, name] :
       {std::pair{"edge_scale", "decoder.reg_scale"}, std::pair{"edge_reach", "decoder.up"}}) {
    if (tensors.contains(name) && tensors[name].numel() == 1)
      card["model"][key] = std::abs(tensors[name].item<double>());
  }
  return card;
}

void export_hybrid(const fs::path& folder, const HybridFiles& files, const Settings& card, NamedTensors own) {
  const Settings model = card.section("model");
  if (const auto padding = own.extract(kNoLabelEmbedding))
    own[kLabelEmbeddings] = at::cat({own[kLabelEmbeddings], padding.mapped()});
  files.add_constants(model, own);
  NamedTensors theirs;
  for (const auto& [name, tensor] : own) {
    theirs["model." + name] = tensor;
    constexpr std::string_view kMean = "running_mean";
    if (!name.ends_with(kMean) || (name.starts_with("backbone.") && model.flag("freeze_norms"))) continue;
    theirs["model." + name.substr(0, name.size() - kMean.size()) + "num_batches_tracked"] = at::zeros({}, at::kLong);
  }
  write_safetensors(folder / kWeightsFile, theirs);
  write_hybrid_card(folder, files.family, card);
}

}  // namespace

Converter hybrid_converter(const HybridFiles& files) {
  return {
      .hub_types = files.hub_types,
      .recognises =
          [files](const NamedTensors& published) { return with_hybrid_names(published).contains(files.own_tensor); },
      .with_own_names = with_hybrid_names,
      .card_of = [files](const PublishedWeights& weights) { return card_of_hybrid(weights, files.family); },
      .exports = [](const Settings& /*model*/) { return true; },
      .export_to_hub = [files](const fs::path& folder, const Settings& card,
                               const NamedTensors& own) { export_hybrid(folder, files, card, own); }};
}

void add_point_scales(const Settings& model, const std::string& name, NamedTensors& tensors) {
  std::vector<float> scales;
  for (const size_t points : model.value("points")) scales.insert(scales.end(), points, 1 / static_cast<float>(points));
  for (int i = 0; i < model.value("decoder_layers"); ++i)
    tensors[fmt::format("decoder.layers.{}.encoder_attn.{}", i, name)] = at::tensor(scales);
}

}  // namespace detr
