#include "detr/models/rfdetr/network.h"

#include <cmath>
#include <numbers>

#include "detr/loss/masks.h"
#include "detr/models/hybrid/attention_layers.h"
#include "detr/models/layers/conv_norm.h"
#include "detr/models/layers/pixels.h"

namespace detr {
namespace {

at::Tensor channels_normed(const at::Tensor& map, const TokenNorm& norm, double epsilon) {
  return at::layer_norm(map.permute({0, 2, 3, 1}).to(at::kFloat), {map.size(1)}, norm.weight, norm.bias, epsilon)
      .permute({0, 3, 1, 2});
}

// A convolution, a layer norm and SiLU.
MapLayer projector_layer(Scope scope, ConvShape shape, double epsilon) {
  const double bound = 1 / std::sqrt(shape.in * shape.kernel * shape.kernel);
  const at::Tensor filters =
      (scope / "conv")
          .parameter("weight", at::empty({shape.out, shape.in, shape.kernel, shape.kernel}).uniform_(-bound, bound));
  return [=, norm = TokenNorm(scope / "bn", shape.out)](const at::Tensor& map) {
    return at::silu(channels_normed(at::conv2d(map, filters, {}, 1, shape.padding), norm, epsilon));
  };
}

// From the backbone's taps to the one map that the decoder reads: YOLOv8's C2f block.
MapLayer make_projector(Scope scope, const ProjectorOptions& options, int64_t in, int64_t out) {
  const int64_t inner = options.inner_width;
  const auto layer = [&](Scope own, ConvShape shape) { return projector_layer(own, shape, options.epsilon); };
  const MapLayer first = layer(scope / 0 / "cv1", {in, 2 * inner});
  std::vector<MapLayer> blocks;
  for (int i = 0; i < options.blocks; ++i) {
    const Scope block = scope / 0 / "m" / i;
    blocks.push_back(in_turn({layer(block / "cv1", {inner, inner, 3}), layer(block / "cv2", {inner, inner, 3})}));
  }
  const MapLayer last = layer(scope / 0 / "cv2", {(2 + options.blocks) * inner, out});
  return [=, norm = TokenNorm(scope / 1, out)](const at::Tensor& map) {
    std::vector<at::Tensor> parts = first(map).chunk(2, 1);
    for (const MapLayer& block : blocks) parts.push_back(block(parts.back()));
    return channels_normed(last(at::cat(parts, 1)), norm, 1e-6);
  };
}

// `moves` shift a box by shares of its size, and scale it by their exponentials.
at::Tensor moved_boxes(const at::Tensor& boxes, const at::Tensor& moves) {
  const auto box = boxes.chunk(2, -1);
  const auto by = moves.to(at::kFloat).chunk(2, -1);
  return at::cat({at::addcmul(box[0], by[0], box[1]), by[1].exp() * box[1]}, -1);
}

// [..., 4 * count]: for cy, cx, w and h, the sine and the cosine of ever longer waves.
at::Tensor waves_of_boxes(const at::Tensor& boxes, int64_t count) {
  const at::Tensor places = at::arange(count, boxes.options());
  const at::Tensor wave = (places / 2).floor();
  const at::Tensor rates = (wave * (-2 * std::log(1e4) / static_cast<double>(count))).exp() * (2 * std::numbers::pi);
  const at::Tensor phases = (places - (wave * 2)) * (std::numbers::pi / 2);
  const auto sides = boxes.split_with_sizes({1, 1, 2}, -1);
  return at::addcmul(phases, at::cat({sides[1], sides[0], sides[2]}, -1).unsqueeze(-1), rates).sin().flatten(-2);
}

Dense rare_classes(Scope scope, int64_t width, int64_t classes) {
  return Dense(scope, width, classes).with_bias(-std::log(99.0));  // a score of 0.01
}

Perceptron box_moves(Scope scope, int64_t width) {
  return Perceptron(scope, {width, width, width, 4}).ending_in_zeros();
}

struct RfQueries {
  at::Tensor logits, boxes, tokens;
};

// A group's own choice among the tokens.
class Proposer {
 public:
  Proposer(Scope scope, int group, int64_t width, int64_t classes)
      : layer_(scope / "enc_output" / group, width, width),
        norm_(scope / "enc_output_norm" / group, width),
        classes_(rare_classes(scope / "enc_out_class_embed" / group, width, classes)),
        moves_(box_moves(scope / "enc_out_bbox_embed" / group, width)) {}

  // The best `count`, in order. All tokens are scored, but only those go through the heads with gradients.
  [[nodiscard]] RfQueries operator()(const at::Tensor& tokens, const at::Tensor& anchors, int64_t count) const {
    at::Tensor chosen;
    {
      const at::NoGradGuard no_gradients;
      const at::Tensor scores = classes_(norm_(layer_(tokens))).amax(2).to(at::kFloat);
      chosen = std::get<1>(scores.masked_fill(anchors_at_edge(anchors).squeeze(1), -INFINITY).topk(count, 1));
    }
    const at::Tensor described = norm_(layer_(chosen_rows(tokens, chosen)));
    return {classes_(described),
            moved_boxes(chosen_rows(anchors.expand({tokens.size(0), -1, -1}), chosen), moves_(described)), described};
  }

 private:
  Dense layer_;
  TokenNorm norm_;
  Dense classes_;
  Perceptron moves_;
};

class RfDetr final : public Network {
 public:
  RfDetr(const RfDetrOptions& options, int64_t classes, int64_t width)
      : options_(options),
        backbone_(register_module("backbone", std::make_shared<DinoV2>(options.backbone))),
        projector_(make_projector(Scope(*this) / "projector", options.projector, backbone_->channels(), width)),
        queries_((Scope(*this) / "queries")
                     .parameter("weight", at::constant_pad_nd(
                                              at::randn({int64_t{options.groups} * options.queries, width}), {0, 4}))),
        positions_(decoder() / "ref_point_head", {2 * width, width, width}),
        last_norm_(decoder() / "norm", width),
        classes_(rare_classes(Scope(*this) / "class_embed", width, classes)),
        moves_(box_moves(Scope(*this) / "bbox_embed", width)) {
    for (int i = 0; i < options.groups; ++i) proposers_.emplace_back(Scope(*this) / "transformer", i, width, classes);
    for (int i = 0; i < options.decoder.layers; ++i) layers_.emplace_back(decoder() / "layers" / i, options.decoder);
    if (options.masks)
      masks_.emplace(Scope(*this) / "segmentation_head", *options.masks, width, options.decoder.layers);
  }

  [[nodiscard]] bool capturable() const override { return true; }

  std::vector<Predictions> forward(const Inputs& inputs) override {
    const bool trains = inputs.targets != nullptr;
    const int64_t groups = trains ? options_.groups : 1;
    const int64_t width = options_.decoder.width;
    const at::Tensor pixels = in_whole_windows(inputs.images);
    at::Tensor map = projector_(backbone_->forward(pixels));
    const Memory memory({map}, options_.decoder.points);
    if (masks_) map = masks_->enlarged(map, pixels);
    const RfQueries proposals = propose(memory, groups);
    const int64_t count = proposals.boxes.size(2);

    // A query belongs to a rank: it has its first token, and its own move of the box that is proposed there.
    const auto own = queries_.unflatten(0, {options_.groups, -1})
                         .slice(0, 0, groups)
                         .slice(1, 0, count)
                         .split_with_sizes({width, 4}, 2);
    const at::Tensor boxes = moved_boxes(proposals.boxes.detach(), own[1]);
    const at::Tensor positions = positions_(waves_of_boxes(boxes, width / 2)).flatten(0, 1);
    Queries queries{own[0].expand({boxes.size(0), -1, -1, -1}).flatten(0, 1), boxes.flatten(1, 2)};

    std::vector<Predictions> sets;
    const auto add_set = [&](const RfQueries& found, bool auxiliary) {
      Predictions set{found.logits.transpose(0, 1), found.boxes.transpose(0, 1), auxiliary};
      if (masks_ && trains) {
        set.extras = {{kMaskQueries, masks_->queries(found.tokens, /*of_layer=*/!sets.empty()).transpose(0, 1)},
                      {kMaskMap, map}};
      } else if (masks_) {
        set.extras[kMaskField] =
            whole_mask_logits(masks_->queries(found.tokens.squeeze(1), /*of_layer=*/true), map).unsqueeze(0);
      }
      sets.push_back(std::move(set));
    };
    if (trains) add_set(proposals, /*auxiliary=*/true);
    for (const DeformableLayer& layer : layers_) {
      queries.tokens = layer(queries, positions, memory);
      if (masks_) map = masks_->refined(map, &layer - layers_.data());
      const bool is_last = &layer == &layers_.back();
      if (!trains && !is_last) continue;
      const at::Tensor normed = last_norm_(queries.tokens).unflatten(0, {-1, groups});
      add_set({classes_(normed), moved_boxes(boxes, moves_(normed)), normed}, !is_last);
    }
    return sets;
  }

 private:
  Scope decoder() { return Scope(*this) / "transformer" / "decoder"; }

  [[nodiscard]] at::Tensor in_whole_windows(const at::Tensor& images) const {
    return stretched_to_multiples(normalised_pixels({images}, at::kFloat),
                                  options_.backbone.patch * options_.backbone.windows);
  }

  // [B, groups, Q, ...]
  [[nodiscard]] RfQueries propose(const Memory& memory, int64_t groups) const {
    constexpr double kAnchorSide = 0.05;
    const at::Tensor anchors =
        anchor_boxes(memory.levels[0].height, memory.levels[0].width, kAnchorSide, memory.tokens.device());
    std::vector<at::Tensor> logits;
    std::vector<at::Tensor> boxes;
    std::vector<at::Tensor> tokens;
    for (int64_t i = 0; i < groups; ++i) {
      const RfQueries found =
          proposers_[i](memory.tokens, anchors, std::min<int64_t>(options_.queries, anchors.size(0)));
      logits.push_back(found.logits);
      boxes.push_back(found.boxes);
      tokens.push_back(found.tokens);
    }
    return {at::stack(logits, 1), at::stack(boxes, 1), masks_ ? at::stack(tokens, 1) : at::Tensor()};
  }

  RfDetrOptions options_;
  std::shared_ptr<DinoV2> backbone_;
  MapLayer projector_;
  at::Tensor queries_;  // [groups * queries, width + 4]
  Perceptron positions_;
  TokenNorm last_norm_;
  Dense classes_;
  Perceptron moves_;
  std::vector<Proposer> proposers_;
  std::vector<DeformableLayer> layers_;
  std::optional<RfMaskHead> masks_;
};

}  // namespace

std::shared_ptr<Network> make_rfdetr_network(const RfDetrOptions& options, int64_t classes) {
  return std::make_shared<RfDetr>(options, classes, options.decoder.width);
}

}  // namespace detr
