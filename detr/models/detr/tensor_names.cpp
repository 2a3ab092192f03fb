#include "detr/models/detr/tensor_names.h"

#include <ATen/ops/cat.h>
#include <fmt/format.h>

#include <algorithm>

#include "detr/models/backbones/resnet_sizes.h"

namespace detr {
namespace {

// A part of a name. Names are wrapped in dots while they are changed, and begin with two.
struct Rule {
  std::string original, hub;
};

constexpr std::array<std::string_view, 3> kProjections = {".q_proj.", ".k_proj.", ".v_proj."};

std::vector<Rule> resnet_rules() {
  std::vector<Rule> rules = {{".body.conv1.", ".body.embedder.embedder.convolution."},
                             {".body.bn1.", ".body.embedder.embedder.normalization."},
                             {".downsample.0.", ".shortcut.convolution."},
                             {".downsample.1.", ".shortcut.normalization."}};
  for (int i = 0; i < 4; ++i) {
    rules.push_back({fmt::format(".layer{}.", i + 1), fmt::format(".encoder.stages.{}.layers.", i)});
    rules.push_back({fmt::format(".conv{}.", i + 1), fmt::format(".layer.{}.convolution.", i)});
    rules.push_back({fmt::format(".bn{}.", i + 1), fmt::format(".layer.{}.normalization.", i)});
  }
  return rules;
}

std::vector<Rule> detr_rules(bool decoder) {
  return {{"..backbone.0.body.", "..backbone.conv_encoder.model."},
          {"..input_proj.", "..input_projection."},
          {"..query_embed.", "..query_position_embeddings."},
          {"..class_embed.", "..class_labels_classifier."},
          {"..bbox_embed.", "..bbox_predictor."},
          {"..transformer.encoder.", "..encoder."},
          {"..transformer.decoder.", "..decoder."},
          {"coder.norm.", "coder.layernorm."},
          {".multihead_attn.", ".encoder_attn."},
          {".linear1.", ".fc1."},
          {".linear2.", ".fc2."},
          {".norm1.", ".self_attn_layer_norm."},
          {decoder ? ".norm3." : ".norm2.", ".final_layer_norm."},
          {".norm2.", ".encoder_attn_layer_norm."}};
}

bool has(std::string_view name, std::string_view part) { return name.find(part) != std::string_view::npos; }

std::string replaced(std::string name, std::string_view from, std::string_view to) {
  return has(name, from) ? name.replace(name.find(from), from.size(), to) : name;
}

// Of data-parallel training, Lightning and transformers.
std::string_view without_wrappers(std::string_view name) {
  while (name.starts_with("module.") || name.starts_with("model.") || name.starts_with("resnet.")) {
    name.remove_prefix(name.find('.') + 1);
  }
  return name;
}

std::string original_name(std::string_view given, bool classifier) {
  std::string name = fmt::format("..{}{}", classifier ? kResNetPrefix : "", given);
  // transformers 5 has these in memory.
  name = replaced(name, "..backbone.model.", "..backbone.0.body.");
  name = replaced(replaced(name, ".mlp.fc", ".fc"), ".o_proj.", ".out_proj.");
  for (const auto& rules : {detr_rules(has(name, "decoder.")), resnet_rules()}) {
    for (const Rule& rule : rules) name = replaced(name, rule.hub, rule.original);
  }
  return name.substr(2);
}

// If one of the three is missing or unlike the others they stay as they are, to be reported.
void join_projections(NamedTensors& tensors) {
  for (const auto& [name, query] : NamedTensors(tensors)) {
    if (!has(name, kProjections[0]) || query.dim() == 0) continue;
    std::vector<at::Tensor> parts;
    for (const std::string_view projection : kProjections) {
      const auto part = tensors.find(replaced(name, kProjections[0], projection));
      if (part != tensors.end() && part->second.sizes() == query.sizes()) parts.push_back(part->second);
    }
    if (parts.size() < kProjections.size()) continue;
    for (const std::string_view projection : kProjections) tensors.erase(replaced(name, kProjections[0], projection));
    tensors[replaced(name, kProjections[0], ".in_proj_")] = at::cat(parts);
  }
}

}  // namespace

NamedTensors with_original_names(const NamedTensors& tensors) {
  const bool classifier = std::ranges::any_of(tensors, [](const auto& item) {
    const std::string_view name = without_wrappers(item.first);
    return name.starts_with("layer1.") || name.starts_with("encoder.stages.");
  });
  NamedTensors renamed;
  for (const auto& [full_name, tensor] : tensors) {
    const std::string_view name = without_wrappers(full_name);
    const bool head = classifier && (name.starts_with("fc.") || name.starts_with("classifier."));
    if (!head && !name.ends_with("num_batches_tracked")) renamed[original_name(name, classifier)] = tensor;
  }
  join_projections(renamed);
  return renamed;
}

NamedTensors with_hub_names(const NamedTensors& tensors, BackboneNaming naming) {
  NamedTensors renamed;
  for (const auto& [original, tensor] : tensors) {
    std::string name = ".." + original;
    for (const auto& rules : {naming == BackboneNaming::kTransformers ? resnet_rules() : std::vector<Rule>(),
                              detr_rules(has(name, "decoder."))}) {
      for (const Rule& rule : rules) name = replaced(name, rule.original, rule.hub);
    }
    const bool head = original.starts_with("class_embed.") || original.starts_with("bbox_embed.");
    name.replace(0, 2, head ? "" : "model.");
    if (!has(name, ".in_proj_")) {
      renamed[name] = tensor;
      continue;
    }
    const std::vector<at::Tensor> parts = tensor.chunk(3);
    for (size_t i = 0; i < parts.size(); ++i) renamed[replaced(name, ".in_proj_", kProjections.at(i))] = parts[i];
  }
  return renamed;
}

}  // namespace detr
