// DETR as a whole: normalisation, padding, positions and heads, round the backbone and the transformer.
#include "detr/models/detr/network.h"

#include <cmath>
#include <numbers>

#include "detr/models/backbones/resnet_sizes.h"
#include "detr/models/detr/transformer.h"
#include "detr/models/layers/conv_norm.h"
#include "detr/models/layers/pixels.h"
#include "detr/runtime/shape_text.h"

namespace detr {
namespace {

constexpr double kTemperature = 10000;

// [B, rows * columns, width]
at::Tensor sine_positions(const at::Tensor& inside, int64_t width) {
  const at::TensorOptions floats = inside.options().dtype(at::kFloat);
  const at::Tensor periods = at::pow(kTemperature, at::arange(width / 4, floats) * (4 / static_cast<double>(width)));
  const auto turns = [&](int64_t axis) {
    const at::Tensor count = inside.cumsum(axis, at::kFloat);
    return count / (count.narrow(axis, -1, 1) + 1e-6);
  };
  const at::Tensor angles = (at::stack({turns(1), turns(2)}, -1) * (2 * std::numbers::pi)).unsqueeze(-1) / periods;
  return at::stack({angles.sin(), angles.cos()}, -1).view({inside.size(0), -1, width});
}

// Null for DETR's own.
std::shared_ptr<HeadModule> add_head(torch::nn::Module& owner, const DetrOptions& options, int64_t logits) {
  const MakeHead& make = *registered_heads().find(options.head);
  return make ? owner.register_module("head", make(options.width, logits)) : nullptr;
}

class Detr final : public Network {
 public:
  Detr(const DetrOptions& options, int64_t logits)
      : backbone_(register_module("backbone", make_backbone(options.backbone, options.dilation))),
        backbone_casts_(is_resnet(options.backbone)),
        transformer_(Scope(*this) / "transformer", options),
        projection_(Scope(*this) / "input_proj", {options.width, backbone_->channels(), 1, 1},
                    1 / std::sqrt(backbone_->channels()), 1 / std::sqrt(backbone_->channels())),
        head_(add_head(*this, options, logits)),
        label_(head_ ? Dense({}, {}) : Dense(Scope(*this) / "class_embed", options.width, logits)),
        queries_((Scope(*this) / "query_embed").parameter("weight", at::randn({options.queries, options.width}))),
        box_(head_ ? Perceptron(std::vector<Dense>())
                   : Perceptron(Scope(*this) / "bbox_embed", {options.width, options.width, options.width, 4})) {}

  [[nodiscard]] bool capturable() const override { return backbone_->capturable() && (!head_ || head_->capturable()); }

  std::vector<Predictions> forward(const Inputs& inputs) override {
    const at::Tensor map = features(inputs);
    const at::Tensor tokens = Dense(projection_.weight.flatten(1), projection_.bias)(tokens_of(map));
    const bool padded = inputs.extents.defined();
    const at::Tensor inside =
        padded ? inside_images(inputs.extents, inputs.images.sizes().slice(1), map.size(2), map.size(3))
               : map.new_ones({1, map.size(2), map.size(3)}, at::kBool);
    const at::Tensor decoded =
        transformer_.forward({tokens, sine_positions(inside, queries_.size(1)),
                              padded ? ~inside.flatten(1) : at::Tensor(), queries_, inputs.auxiliary});
    if (!head_) return {{label_(decoded), box_(decoded).sigmoid()}};
    const Outputs outputs = head_->forward(decoded);
    return {{outputs.logits, outputs.boxes}};
  }

 private:
  [[nodiscard]] at::Tensor features(const Inputs& inputs) const {
    const at::Tensor map =
        backbone_->forward(normalised_pixels(inputs, backbone_casts_ ? inputs.precision : at::kFloat));
    if (!map.defined() || map.dim() != 4 || map.size(0) != inputs.images.size(0) ||
        map.size(1) != backbone_->channels()) {
      throw InputError("the backbone: expected features [{}, {}, h, w], found {}.", inputs.images.size(0),
                       backbone_->channels(), shape_text(map));
    }
    return map.to(inputs.precision);
  }

  std::shared_ptr<BackboneModule> backbone_;
  bool backbone_casts_;  // a registered one is promised float32
  Transformer transformer_;
  Dense projection_;
  std::shared_ptr<HeadModule> head_;  // or else label_ and box_
  Dense label_;
  at::Tensor queries_;
  Perceptron box_;
};

}  // namespace

std::shared_ptr<Network> make_detr_network(const DetrOptions& options, int64_t logits) {
  return std::make_shared<Detr>(options, logits);
}

Registry<MakeHead>& registered_heads() {
  static Registry<MakeHead> heads("register_head", {{kDetrHead, nullptr}});
  return heads;
}

void register_head(const std::string& name, MakeHead make) { registered_heads().add(name, std::move(make)); }

}  // namespace detr
