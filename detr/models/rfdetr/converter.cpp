#include "detr/models/rfdetr/converter.h"

#include <ATen/ATen.h>

#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "detr/config/model_card.h"
#include "detr/models/rfdetr/hub_config.h"
#include "detr/weights/tensor_files.h"

namespace detr {
namespace {

// A part of a tensor's name in transformers' files, which keep Roboflow's names, and in ours.
struct RfDetrName {
  std::string_view theirs, ours;
};

constexpr std::array<RfDetrName, 2> kRfDetrPrefixes = {
    {{"backbone.0.encoder.encoder.", "backbone."}, {"backbone.0.projector.stages.0.", "projector."}}};

constexpr std::string_view kRfDetrLayers = "transformer.decoder.layers.";
constexpr std::array<RfDetrName, 6> kRfDetrLayerParts = {{{".norm1.", ".self_attn_layer_norm."},
                                                          {".norm2.", ".encoder_attn_layer_norm."},
                                                          {".norm3.", ".final_layer_norm."},
                                                          {".cross_attn.", ".encoder_attn."},
                                                          {".linear1.", ".fc1."},
                                                          {".linear2.", ".fc2."}}};

// We keep the two as one, so that --init takes the same rows of both.
constexpr const char* kQueryTokens = "query_feat.weight";
constexpr const char* kQueryMoves = "refpoint_embed.weight";
constexpr const char* kWholeQueries = "queries.weight";

NamedTensors rfdetr_renamed(const NamedTensors& tensors, std::string_view RfDetrName::* from,
                            std::string_view RfDetrName::* to) {
  NamedTensors renamed;
  for (const auto& [given, tensor] : tensors) {
    std::string name = given;
    for (const RfDetrName& prefix : kRfDetrPrefixes) {
      if (given.starts_with(prefix.*from)) name.replace(0, (prefix.*from).size(), prefix.*to);
    }
    for (const RfDetrName& part : kRfDetrLayerParts) {
      const size_t at = name.find(part.*from);
      if (name.starts_with(kRfDetrLayers) && at != std::string::npos) name.replace(at, (part.*from).size(), part.*to);
    }
    renamed[name] = tensor;
  }
  return renamed;
}

// Calls work(their one name, our three) for the weights and the biases that each layer's self-attention begins with.
template <typename Work>
void for_each_in_projection(const NamedTensors& tensors, const Work& work) {
  for (int layer = 0;; ++layer) {
    const std::string attention = fmt::format("{}{}.self_attn.", kRfDetrLayers, layer);
    if (!tensors.contains(attention + "out_proj.weight")) return;
    for (const char* kind : {"weight", "bias"}) {
      work(attention + "in_proj_" + kind,
           std::array{attention + "q_proj." + kind, attention + "k_proj." + kind, attention + "v_proj." + kind});
    }
  }
}

// What is misshapen keeps its name, under which loading then refuses it.
NamedTensors with_rfdetr_names(const NamedTensors& published) {
  NamedTensors own = rfdetr_renamed(published, &RfDetrName::theirs, &RfDetrName::ours);
  own.erase("backbone.embeddings.mask_token");
  for_each_in_projection(own, [&](const std::string& joined, const auto& parts) {
    if (!own.contains(joined) || own[joined].dim() == 0) return;
    const std::vector<at::Tensor> thirds = own.extract(joined).mapped().tensor_split(3);
    for (size_t i = 0; i < parts.size(); ++i) own[parts.at(i)] = thirds[i];
  });
  const auto rows = [&](const char* name) {
    return own.contains(name) && own[name].dim() == 2 ? own[name].size(0) : 0;
  };
  if (rows(kQueryTokens) > 0 && rows(kQueryTokens) == rows(kQueryMoves))
    own[kWholeQueries] = at::cat({own.extract(kQueryTokens).mapped(), own.extract(kQueryMoves).mapped()}, 1);
  return own;
}

Json card_of_rfdetr(const PublishedWeights& weights) {
  const NamedTensors& tensors = *weights.tensors;
  const std::string file = weights.file.string();
  if (!weights.in_hub_folder) {
    throw InputError(
        "{}: these tensors are an RF-DETR's, but do not tell all its settings.\nGive the folder that transformers' "
        "save_pretrained writes.",
        file);
  }
  const auto scores = tensors.find("transformer.enc_out_class_embed.0.bias");
  if (scores == tensors.end() || scores->second.numel() == 0) {
    throw InputError(
        "{}: there is no tensor transformer.enc_out_class_embed.0.bias.\nGive a whole model, saved by save_pretrained "
        "in its original format.",
        file);
  }
  return read_rfdetr_card(weights.file.parent_path(), scores->second.numel(),
                          tensors.contains("segmentation_head.bias"));
}

void export_rfdetr(const fs::path& folder, const Settings& card, const NamedTensors& own) {
  write_rfdetr_card(folder, card);
  NamedTensors theirs = rfdetr_renamed(own, &RfDetrName::ours, &RfDetrName::theirs);
  const auto take = [&](const std::string& name) { return theirs.extract(name).mapped(); };
  for_each_in_projection(own, [&](const std::string& joined, const auto& parts) {
    theirs[joined] = at::cat({take(parts[0]), take(parts[1]), take(parts[2])});
  });
  const at::Tensor queries = take(kWholeQueries);
  theirs[kQueryTokens] = queries.slice(1, 0, -4).contiguous();
  theirs[kQueryMoves] = queries.slice(1, -4).contiguous();
  write_safetensors(folder / kWeightsFile, theirs);
}

}  // namespace

Converter rfdetr_converter() {
  return {.hub_types = {"rf_detr"},
          .recognises =
              [](const NamedTensors& published) {
                return published.contains("backbone.0.encoder.encoder.embeddings.cls_token");
              },
          .with_own_names = with_rfdetr_names,
          .card_of = card_of_rfdetr,
          .exports = [](const Settings& /*model*/) { return true; },
          .export_to_hub = export_rfdetr};
}

}  // namespace detr
