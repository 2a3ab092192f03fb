// A dense head proposes a box at every token of two maps. The best that are distinct become the queries of a small
// decoder, which corrects their scores and boxes.
#include "detr/models/vit/network.h"

#include "detr/loss/masks.h"
#include "detr/models/hybrid/attention_layers.h"
#include "detr/models/layers/conv_norm.h"
#include "detr/models/layers/pixels.h"
#include "detr/models/vit/consensus.h"
#include "detr/models/vit/feature_cache.h"

namespace detr {
namespace {

constexpr double kFirstLogit = -5;

// A proposal that overlaps a better one by more than this starts as a repeat.
constexpr double kSameObject = 0.6;

// A map's tokens, and a box and logits at each.
struct DenseLevel {
  at::Tensor tokens, logits, boxes;
  at::Tensor merit;  // the best logit, lowered where a neighbour has a better one
};

class DenseHead {
 public:
  DenseHead(Scope scope, int64_t width, int64_t classes, double anchor_side)
      : anchor_side_(anchor_side),
        classes_(Dense(scope / "classes", width, classes).with_bias(kFirstLogit)),
        boxes_(Dense(scope / "boxes", width, 4).with_zeros()) {}

  [[nodiscard]] DenseLevel operator()(const at::Tensor& map) const {
    constexpr double kLargestGrowth = 4;
    constexpr double kNoPeak = 20;
    const at::Tensor tokens = tokens_of(map);
    const at::Tensor logits = classes_(tokens).to(at::kFloat);
    const auto anchors = anchor_boxes(map.size(2), map.size(3), anchor_side_, map.device()).chunk(2, 1);
    const auto moves = boxes_(tokens).to(at::kFloat).chunk(2, 2);
    const at::Tensor sizes = moves[1].clamp_max(kLargestGrowth).exp() * anchor_side_;
    const at::Tensor best = logits.detach().amax(2).view({-1, 1, map.size(2), map.size(3)});
    return {tokens, logits, at::cat({at::addcmul(anchors[0], moves[0], sizes.detach(), 0.25), sizes}, 2),
            best.sub(best.lt(at::max_pool2d(best, 3, 1, 1)).to(at::kFloat), kNoPeak).flatten(1)};
  }

 private:
  double anchor_side_;
  Dense classes_, boxes_;
};

// [B, Q, 1]: 1 for a box that repeats an earlier one, and else 0.
at::Tensor repeats(const at::Tensor& boxes) {
  return overlap_beyond(boxes, kSameObject).tril_(-1).amax(2, /*keepdim=*/true).gt(0).to(at::kFloat);
}

// Masks learn only in and near their boxes, and so end half a cell outside them. `logits` are [B, Q, h, w].
at::Tensor within_boxes(const at::Tensor& logits, const at::Tensor& boxes) {
  constexpr double kLogitsACell = 4;
  const auto inside = [&](int64_t axis, int64_t cells) {
    const at::Tensor middles = (at::arange(cells, boxes.options()) + 0.5) / cells;
    return ((((boxes.narrow(2, 2 + axis, 1) / 2) - (middles - boxes.narrow(2, axis, 1)).abs()) * cells) + 0.5) *
           kLogitsACell;
  };
  return logits.minimum(inside(0, logits.size(3)).unsqueeze(2)).minimum(inside(1, logits.size(2)).unsqueeze(3));
}

struct MaskHead {
  ConvNorm map;
  Perceptron queries;
};

// All that follows the backbone.
class Member {
 public:
  Member(Scope scope, const VitOptions& options, int64_t channels, int64_t classes, int64_t width, int64_t fine)
      : options_(options),
        projection_(scope / "projection", {channels, width}, Activation::kRelu),
        enlarging_(scope / "fine" / "enlarging", width, 4 * fine),
        pixels_(scope / "fine" / "pixels", {3, fine, kFinePatch, kFinePatch, false, 1, /*padding=*/0},
                Activation::kRelu),
        fine_layer_(scope / "fine" / "layer", {fine, fine, 3}, Activation::kRelu),
        fine_queries_(scope / "fine" / "queries", fine, width),
        fine_head_(scope / "fine", fine, classes, 0.05),
        coarse_head_(scope / "coarse", width, classes, 0.15),
        query_norm_(scope / "decoder" / "query_norm", width),
        positions_(scope / "decoder" / "positions", {4, width, width}) {
    for (int i = 0; i < options.encoder_layers; ++i)
      encoder_.emplace_back(scope / "encoder" / i, ConvShape{width, width, 3}, Activation::kRelu);
    for (int i = 0; i < options.decoder.layers; ++i) {
      layers_.push_back({{scope / "decoder" / "layers" / i, options.decoder},
                         Dense(scope / "decoder" / "classes" / i, width, classes).with_zeros(),
                         Perceptron(scope / "decoder" / "boxes" / i, {width, width, 4}).ending_in_zeros()});
    }
    if (options.masks) {
      masks_.emplace(ConvNorm(scope / "masks" / "map", {fine, fine, 3}, Activation::kRelu),
                     Perceptron(scope / "masks" / "queries", {width, width, fine + 1}).ending_in_zeros());
    }
  }

  // The decoder's set, and in training the dense head's.
  [[nodiscard]] std::vector<Predictions> operator()(const at::Tensor& features, const at::Tensor& pixels,
                                                    bool for_loss) const {
    at::Tensor coarse = projection_(features);
    for (const ConvNorm& layer : encoder_) coarse = layer(coarse, coarse);
    const at::Tensor fine = fine_layer_(pixels_(pixels, enlarged(coarse)));

    const std::array levels = {fine_head_(fine), coarse_head_(coarse)};
    const auto joined = [&](at::Tensor DenseLevel::* field) {
      return at::cat({levels[0].*field, levels[1].*field}, 1);
    };
    const Predictions dense{joined(&DenseLevel::logits), joined(&DenseLevel::boxes), /*auxiliary=*/true};
    const at::Tensor merit = joined(&DenseLevel::merit);
    const at::Tensor chosen = std::get<1>(merit.topk(std::min<int64_t>(options_.queries, merit.size(1)), 1));

    const int64_t fine_count = levels[0].tokens.size(1);
    const at::Tensor tokens = at::where(chosen.lt(fine_count).unsqueeze(2),
                                        fine_queries_(chosen_rows(levels[0].tokens, chosen.clamp_max(fine_count - 1))),
                                        chosen_rows(levels[1].tokens, (chosen - fine_count).clamp_min(0)));
    const at::Tensor boxes = chosen_rows(dense.boxes.detach(), chosen);
    Queries queries{query_norm_(tokens), boxes};
    Predictions answer = decode(queries, chosen_rows(dense.logits.detach(), chosen).add(repeats(boxes), kRepeatPenalty),
                                Memory({coarse}, options_.decoder.points));
    if (masks_ && for_loss) {
      answer.extras = {{kMaskQueries, masks_->queries(queries.tokens).unsqueeze(0)}, {kMaskMap, masks_->map(fine)}};
    } else if (masks_) {
      answer.extras[kMaskField] =
          within_boxes(whole_mask_logits(masks_->queries(queries.tokens), masks_->map(fine)), queries.boxes)
              .unsqueeze(0);
    }
    if (!for_loss) return {answer};
    return {answer, dense};
  }

 private:
  static constexpr int64_t kFinePatch = DinoV2::kPatch / 2;

  struct Layer {
    DeformableLayer decode;
    Dense classes;
    Perceptron moves;
  };

  // Each token gives four of the fine map's.
  [[nodiscard]] at::Tensor enlarged(const at::Tensor& map) const {
    return enlarging_(map.permute({0, 2, 3, 1}))
        .unflatten(3, {2, 2, -1})
        .transpose(2, 3)
        .flatten(1, 2)
        .flatten(2, 3)
        .permute({0, 3, 1, 2});
  }

  [[nodiscard]] Predictions decode(Queries& queries, const at::Tensor& proposed, const Memory& memory) const {
    if (layers_.empty()) return {proposed.unsqueeze(0), queries.boxes.unsqueeze(0)};
    std::vector<at::Tensor> logits;
    std::vector<at::Tensor> boxes;
    for (const Layer& layer : layers_) {
      queries.tokens = layer.decode(queries, positions_(queries.boxes), memory);
      const auto box = queries.boxes.chunk(2, 2);
      const auto moves = (layer.moves(queries.tokens).to(at::kFloat) / 4).chunk(2, 2);
      logits.push_back(proposed + layer.classes(queries.tokens));
      boxes.push_back(at::cat({at::addcmul(box[0], moves[0], box[1]), box[1] * moves[1].clamp_max(1).exp()}, 2));
      queries.boxes = boxes.back().detach();
    }
    return {at::stack(logits), at::stack(boxes)};
  }

  VitOptions options_;
  ConvNorm projection_;
  std::vector<ConvNorm> encoder_;
  Dense enlarging_;
  ConvNorm pixels_, fine_layer_;
  Dense fine_queries_;
  DenseHead fine_head_, coarse_head_;
  TokenNorm query_norm_;
  Perceptron positions_;
  std::vector<Layer> layers_;
  std::optional<MaskHead> masks_;
};

// A few of DINOv2's channels vary twenty times as much as most, and would drown the rest. Training too divides by the
// running statistics, since those of a few images say as much about the scene.
class FeatureNorm {
 public:
  FeatureNorm(Scope scope, int64_t channels)
      : mean_(scope.buffer("running_mean", at::zeros({channels}))),
        variance_(scope.buffer("running_var", at::ones({channels}))) {}

  void follow(const at::Tensor& features) const {
    constexpr double kMomentum = 0.05;
    constexpr int64_t kEveryNthToken = 13;
    const at::Tensor tokens = tokens_of(features.detach()).slice(1, 0, {}, kEveryNthToken).flatten(0, 1).to(at::kFloat);
    mean_.lerp_(tokens.mean(0), kMomentum);
    variance_.lerp_((tokens - mean_).square().mean(0), kMomentum);
  }

  // Times `kept`, in the same pass.
  [[nodiscard]] at::Tensor operator()(const at::Tensor& features, const at::Tensor& kept) const {
    constexpr double kLeastVariance = 1e-3;
    const at::Tensor scale = (variance_ + kLeastVariance).rsqrt().view({1, -1, 1, 1}) * kept;
    return at::addcmul(-mean_.view({1, -1, 1, 1}) * scale, features, scale);
  }

 private:
  at::Tensor mean_, variance_;
};

// Its members learn apart, and from few images they make different mistakes.
class VitDetector final : public Network {
 public:
  VitDetector(const VitOptions& options, int64_t classes)
      : options_(options), backbone_(register_module("backbone", std::make_shared<DinoV2>(options.backbone))) {
    for (int i = 0; i < options.ensemble; ++i) {
      members_.emplace_back(i == 0 ? Scope(*this) : Scope(*this) / "members" / i, options, backbone_->channels(),
                            classes, options.decoder.width, options.fine_width);
    }
    if (options.feature_norm) norm_.emplace(Scope(*this) / "feature_norm", backbone_->channels());
  }

  [[nodiscard]] bool capturable() const override { return true; }
  void fold_constants() override {
    Network::fold_constants();
    cache_.clear();
  }

  std::vector<Predictions> forward(const Inputs& inputs) override {
    if (is_training()) has_trained_ = true;
    const at::Tensor pixels = stretched_to_multiples(normalised_pixels({inputs.images}, at::kFloat), DinoV2::kPatch);
    const at::Tensor features = features_of(inputs, pixels);
    const bool for_loss = inputs.targets != nullptr;
    std::vector<Predictions> sets;
    if (norm_ && is_training()) norm_->follow(features);
    at::Tensor shown;
    for (const Member& member : members_) {
      if (is_training() || sets.empty()) shown = for_a_member(features);  // only their dropout differs
      std::ranges::move(member(shown, pixels, for_loss), std::back_inserter(sets));
    }
    if (for_loss || (sets.size() == 1 && options_.repeat_iou == 1)) return sets;
    return {consensus_of(sets, options_.repeat_iou)};
  }

 private:
  [[nodiscard]] at::Tensor for_a_member(const at::Tensor& features) const {
    if (!norm_) return at::feature_dropout(features, options_.dropout, is_training());
    const at::Tensor all = at::ones({is_training() ? features.size(0) : 1, features.size(1), 1, 1}, features.options());
    return (*norm_)(features, at::dropout(all, options_.dropout, is_training()));
  }

  at::Tensor features_of(const Inputs& inputs, const at::Tensor& pixels) {
    const at::Tensor& images = inputs.images;
    const bool frozen = backbone_->is_frozen();
    if ((!frozen && at::GradMode::is_enabled()) || inputs.exact || !images.is_cpu() || images.is_floating_point())
      return backbone_->forward(pixels);
    const bool in_int8 = options_.int8 && (frozen || !has_trained_) && DinoV2::runs_in_int8(pixels);
    // Within a run, the validation images come again too.
    FeatureCache::Use use = is_training() ? FeatureCache::Use::kTraining : FeatureCache::Use::kValidation;
    if (!has_trained_ || !frozen || !inputs.comes_again) use = FeatureCache::Use::kLast;
    const auto backbone = [&](int64_t image) {
      return in_int8 ? backbone_->forward_in_int8(pixels.narrow(0, image, 1))
                     : backbone_->forward(pixels.narrow(0, image, 1));
    };
    return cache_.maps_of(images, backbone, use);
  }

  VitOptions options_;
  std::shared_ptr<DinoV2> backbone_;
  std::optional<FeatureNorm> norm_;
  FeatureCache cache_;
  bool has_trained_ = false;
  std::vector<Member> members_;
};

}  // namespace

std::shared_ptr<Network> make_vit_network(const VitOptions& options, int64_t classes) {
  return std::make_shared<VitDetector>(options, classes);
}

}  // namespace detr
