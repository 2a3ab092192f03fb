// DETR as a whole: normalisation, padding, positions and heads, round the backbone and the transformer.
#include <cmath>
#include <numbers>

#include "detr/config/registry.h"
#include "detr/model/custom.h"
#include "detr/models/backbones/resnet.h"
#include "detr/models/detr/transformer.h"
#include "detr/models/layers/pixels.h"
#include "kernels/fused_mlp/fused_mlp.h"

namespace detr {
namespace {

constexpr double kTemperature = 10000;

MlpLayer make_linear(Scope scope, int64_t in, int64_t out, bool convolution = false) {
  const double bound = 1 / std::sqrt(in);
  const at::Tensor weight = convolution ? at::empty({out, in, 1, 1}) : at::empty({out, in});
  return {scope.parameter("weight", weight.uniform_(-bound, bound)),
          scope.parameter("bias", at::empty({out}).uniform_(-bound, bound))};
}

// [B, rows * columns, width]
at::Tensor sine_places(const at::Tensor& inside, int64_t width) {
  const at::TensorOptions floats = inside.options().dtype(at::kFloat);
  const at::Tensor periods = at::pow(kTemperature, at::arange(width / 4, floats) * (4 / static_cast<double>(width)));
  const auto turns = [&](int64_t axis) {
    const at::Tensor count = inside.cumsum(axis, at::kFloat);
    return count / (count.narrow(axis, -1, 1) + 1e-6);
  };
  const at::Tensor angles = (at::stack({turns(1), turns(2)}, -1) * (2 * std::numbers::pi)).unsqueeze(-1) / periods;
  return at::stack({angles.sin(), angles.cos()}, -1).view({inside.size(0), -1, width});
}

std::optional<ResNet> make_resnet(torch::nn::Module& owner, const DetrOptions& options) {
  if (registered_backbones().find(options.backbone) != nullptr) return std::nullopt;
  return ResNet(Scope(owner) / "backbone" / 0 / "body", options.backbone, options.dilation);
}

// Null where `make` is.
template <typename Make, typename... Sizes>
auto add_custom(torch::nn::Module& owner, const std::string& name, const Make* make, Sizes... sizes) {
  return make != nullptr ? owner.register_module(name, (*make)(sizes...)) : nullptr;
}

class Detr final : public Network {
 public:
  Detr(const DetrOptions& options, int64_t classes)
      : resnet_(make_resnet(*this, options)),
        backbone_(add_custom(*this, "backbone", registered_backbones().find(options.backbone))),
        transformer_(Scope(*this) / "transformer", options),
        projection_(make_linear(Scope(*this) / "input_proj", resnet_ ? resnet_->channels() : backbone_->channels(),
                                options.width, true)),
        logits_(classes + 1),
        head_(add_custom(*this, "head", registered_heads().find(options.head), options.width, logits_)),
        label_(head_ ? MlpLayer() : make_linear(Scope(*this) / "class_embed", options.width, logits_)),
        queries_((Scope(*this) / "query_embed").parameter("weight", at::randn({options.queries, options.width}))) {
    for (int i = 0; i < 3 && !head_; ++i) {
      box_.push_back(make_linear(Scope(*this) / "bbox_embed" / "layers" / i, options.width, i < 2 ? options.width : 4));
    }
  }

  void fold_constants() override {
    if (resnet_) resnet_->fold_constants();
    normalised_.move_to(queries_.device());
  }

  std::vector<Predictions> forward(const Inputs& inputs) override {
    const at::ScalarType type = inputs.precision;
    const at::Tensor map = features(inputs);
    const at::Tensor tokens = fused_linear(map.permute({0, 2, 3, 1}).flatten(1, 2),
                                           projection_.weight.flatten(1).to(type), projection_.bias.to(type));
    const bool padded = inputs.extents.defined();
    const at::Tensor inside =
        padded ? inside_images(inputs.extents, inputs.images.sizes().slice(1), map.size(2), map.size(3))
               : map.new_ones({1, map.size(2), map.size(3)}, at::kBool);
    const at::Tensor decoded =
        transformer_.forward({tokens, sine_places(inside, queries_.size(1)), padded ? ~inside.flatten(1) : at::Tensor(),
                              queries_, is_training(), inputs.all_layers});
    if (head_) return {checked(head_->forward(decoded), "the head", map.size(0), logits_)};
    return {{at::linear(decoded, label_.weight, label_.bias), fused_mlp(decoded, box_).sigmoid()}};
  }

 private:
  [[nodiscard]] at::Tensor features(const Inputs& inputs) const {
    if (resnet_) return resnet_->forward(normalised_(inputs, inputs.precision));
    const at::Tensor map = backbone_->forward(normalised_(inputs, at::kFloat));
    if (!map.defined() || map.dim() != 4 || map.size(0) != inputs.images.size(0) ||
        map.size(1) != backbone_->channels()) {
      throw InputError("the backbone: expected features [{}, {}, h, w], found {}.", inputs.images.size(0),
                       backbone_->channels(), shape_text(map));
    }
    return map.to(inputs.precision);
  }

  std::optional<ResNet> resnet_;
  std::shared_ptr<BackboneModule> backbone_;  // if there is no ResNet
  Transformer transformer_;
  MlpLayer projection_;
  int64_t logits_;
  std::shared_ptr<HeadModule> head_;  // or else the next two
  MlpLayer label_;
  std::vector<MlpLayer> box_;
  at::Tensor queries_;
  Normaliser normalised_;
};

}  // namespace

std::shared_ptr<Network> make_detr_network(const DetrOptions& options, int64_t classes) {
  return std::make_shared<Detr>(options, classes);
}

}  // namespace detr
