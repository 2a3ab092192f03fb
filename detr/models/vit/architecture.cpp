// The architecture of the recipes `detector` and `segmenter`: a small DETR on DINOv2, for few images and little time.
#include <nlohmann/json.hpp>

#include "detr/config/defaults.h"
#include "detr/config/hub_files.h"
#include "detr/loss/masks.h"
#include "detr/loss/terms.h"
#include "detr/models/architectures.h"
#include "detr/models/hybrid/attention_layers.h"
#include "detr/models/hybrid/criterion.h"
#include "detr/models/hybrid/hub_config.h"
#include "detr/models/vit/network.h"

namespace detr {
namespace {

constexpr int kVitMaskStride = 4;

VitOptions read_vit_options(const Settings& model) {
  const int layers = model.integer("backbone_layers", 1, 40);
  const int heads = model.integer("heads", 1, 32);
  return {.backbone = {model.integer("backbone_width", DinoV2::kHeadWidth, 1536, DinoV2::kHeadWidth), layers,
                       read_sizes(model, "backbone_taps", 1, 8, layers)},
          .encoder_layers = model.integer("encoder_layers", 0, 24),
          .fine_width = model.integer("fine_width", 1, 1024),
          .queries = model.integer("queries", 1, 3000),
          .ensemble = model.integer("ensemble", 1, 8),
          .decoder = {.width = model.integer("width", heads, 1024, heads),
                      .heads = heads,
                      .layers = model.integer("decoder_layers", 0, 24),
                      .feed_forward = model.integer("feed_forward", 1, 8192),
                      .points = read_sizes(model, "points", 1, 1, 32)},
          .dropout = model.number("dropout", 0, 0.9),
          .repeat_iou = model.number("repeat_iou", 0, 1),
          .feature_norm = model.flag("feature_norm"),
          .int8 = model.flag("int8"),
          .masks = model.flag("masks")};
}

Traits describe_vit(const Settings& model) {
  const VitOptions options = read_vit_options(model);
  std::vector<std::string> class_layers;
  for (int i = 0; i < options.ensemble; ++i) {
    const std::string member = i == 0 ? "" : "members." + std::to_string(i) + ".";
    for (const char* part : {"fine", "coarse", "decoder"}) class_layers.push_back(member + part + ".classes");
  }
  return {.class_cost = ClassCost::kFocal,
          .clips_boxes = true,
          .queries = options.queries,
          .queries_setting = "model.queries",
          .prefers_bfloat16 = true,
          .class_layers = class_layers,
          .pretrained = published_dino(options.backbone.width),
          .needs_pretrained = true,
          .sized_by_init = true,
          .fields = options.masks ? std::vector<std::string>{kMaskField} : std::vector<std::string>(),
          .mask_stride = options.masks ? kVitMaskStride : 0,
          .size_step = DinoV2::kPatch};
}

// Of the last layer, at a grid of points in and round each target's box, so that a small object counts as much as a
// large.
Losses mask_losses_in_boxes(const Predictions& set, const Targets& targets, const Match& match,
                            const at::Tensor& per_pair, const MaskCostOptions& weights) {
  constexpr int64_t kGridSide = 20;
  constexpr double kGrowth = 1.2;
  const at::Tensor& masks = targets.fields.at(kMaskField);
  const at::Tensor& map = set.extras.at(kMaskMap);
  const at::Tensor query = match.query_of_target[-1];
  const at::Tensor logits = whole_mask_logits(chosen_rows(set.extras.at(kMaskQueries)[0], query.clamp_min(0)), map);
  const auto boxes = at::where(query.ge(0).unsqueeze(2), targets.boxes, 0.5).view({-1, 1, 1, 4}).chunk(2, 3);
  const at::Tensor offsets = anchor_boxes(kGridSide, kGridSide, 0, map.device()).narrow(1, 0, 2) - 0.5;
  const at::Tensor sizes = (boxes[1] * kGrowth) + (2.0 / static_cast<double>(std::min(map.size(2), map.size(3))));
  const at::Tensor grid = (at::addcmul(boxes[0], offsets, sizes) * 2) - 1;
  const auto sampled = [&](const at::Tensor& maps) {
    constexpr int64_t kBilinear = 0;
    constexpr int64_t kBorder = 1;
    return at::grid_sampler(maps.flatten(0, 1).unsqueeze(1), grid, kBilinear, kBorder, false)
        .view({query.size(0), query.size(1), -1});
  };
  return mask_losses(sampled(logits), sampled(masks.to(at::kFloat)) / 255, query.ge(0) * have_masks(masks) * per_pair,
                     weights);
}

// The decoder gives each target one query, and the dense head several, which teaches more.
class VitCriterion final : public Criterion {
 public:
  VitCriterion(const Settings& loss, LossOptions options)
      : options_(std::move(options)),
        label_(read_label_loss(loss)),
        dense_copies_(loss.integer("dense_copies", 1, 32)),
        dense_weight_(loss.number("dense_weight", 0, 1e3)),
        mask_weights_(read_mask_weights(loss)) {}

  [[nodiscard]] Losses losses(const std::vector<Predictions>& sets, const Targets& targets,
                              const StepCounts& counts) const override {
    const auto members = std::ranges::count(sets, false, &Predictions::auxiliary);
    Losses all;
    for (const Predictions& set : sets) {
      const int64_t copies = set.auxiliary ? dense_copies_ : 1;
      const at::Tensor per_pair = (counts.targets.clamp_min(1) * (copies * members)).reciprocal();
      const Match match = match_predictions(set, targets, options_, copies);
      all.add(named_layer_losses(layer_losses(set, pairing_of(match, targets), label_), per_pair, options_.cost),
              set.auxiliary ? "dense_" : "", set.auxiliary ? dense_weight_ : 1);
      all.add(term_losses(set, targets, match, options_, per_pair));
      if (set.extras.contains(kMaskMap) && targets.fields.contains(kMaskField))
        all.add(mask_losses_in_boxes(set, targets, match, per_pair, mask_weights_));
      all.add_failures(match);
    }
    return all;
  }

 private:
  LossOptions options_;
  LabelLoss label_;
  int dense_copies_;
  double dense_weight_;
  MaskCostOptions mask_weights_;
};

// Of a Dinov2Model, or of a classifier that holds one.
NamedTensors as_vit_backbone(const NamedTensors& published) {
  constexpr std::string_view kWithinClassifier = "dinov2.";
  NamedTensors own;
  for (const auto& [name, tensor] : published) {
    if (name.starts_with("classifier.") || name.ends_with("mask_token")) continue;
    own["backbone." + name.substr(name.starts_with(kWithinClassifier) ? kWithinClassifier.size() : 0)] = tensor;
  }
  return own;
}

Json no_card_for_dino(const PublishedWeights& weights) {
  if (!weights.in_hub_folder) return nullptr;
  const fs::path file = weights.file.parent_path() / kCardFile;
  const Settings config(read_json_object(file), file.string());
  require_supported(config, "hidden_act", "gelu");
  require_supported(config, "layer_norm_eps", 1e-6);
  warn_of_unused_dropout(config);
  if (config.has("hidden_size"))
    require_supported(config, "num_attention_heads", config.integer("hidden_size", 1, 1 << 16) / DinoV2::kHeadWidth);
  return nullptr;
}

}  // namespace

Architecture vit_architecture() {
  return {
      .name = "vit",
      .defaults = std::string(builtin_recipes().at("detector")),
      .describe = describe_vit,
      .network = [](const Settings& model,
                    int64_t classes) { return make_vit_network(read_vit_options(model), classes); },
      .criterion = [](const Settings& loss,
                      const LossOptions& options) { return std::make_shared<VitCriterion>(loss, options); },
      .converter = {.hub_types = {"dinov2"},
                    .recognises =
                        [](const NamedTensors& published) {
                          return as_vit_backbone(published).contains("backbone.encoder.layer.0.layer_scale1.lambda1");
                        },
                    .with_own_names = as_vit_backbone,
                    .card_of = no_card_for_dino}};
}

}  // namespace detr
