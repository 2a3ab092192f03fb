// DETR as a whole: normalisation, padding, positions and heads, round the backbone and the transformer.
#include <cmath>
#include <numbers>

#include "detr/model/network.h"
#include "detr/model/resnet.h"
#include "detr/model/transformer.h"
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

// bool [B, rows, columns]: whether the pixel that nearest-neighbour shrinking takes from `size` is the image's own.
at::Tensor inside_images(const at::Tensor& extents, at::IntArrayRef size, int64_t rows, int64_t columns) {
  const auto along = [&](int axis, int64_t count) {
    const float step = static_cast<float>(size[axis]) / static_cast<float>(count);
    return at::arange(count, extents.options().dtype(at::kFloat)).mul_(step).floor_() < extents.narrow(1, axis, 1);
  };
  return along(0, rows).unsqueeze(2) & along(1, columns).unsqueeze(1);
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

class Detr final : public Network {
 public:
  Detr(const DetrOptions& options, int64_t classes)
      : backbone_(Scope(*this) / "backbone" / 0 / "body", options.backbone, options.dilation),
        transformer_(Scope(*this) / "transformer", options),
        projection_(make_linear(Scope(*this) / "input_proj", backbone_.channels(), options.width, true)),
        label_(make_linear(Scope(*this) / "class_embed", options.width, classes + 1)),
        queries_((Scope(*this) / "query_embed").parameter("weight", at::randn({options.queries, options.width}))) {
    for (int i = 0; i < 3; ++i) {
      box_.push_back(make_linear(Scope(*this) / "bbox_embed" / "layers" / i, options.width, i < 2 ? options.width : 4));
    }
  }

  void fold_constants() override {
    backbone_.fold_constants();
    const at::Tensor deviation = at::tensor({0.229F, 0.224F, 0.225F}, queries_.device());  // ImageNet's
    pixel_scale_ = (255 * deviation).reciprocal();
    pixel_shift_ = -at::tensor({0.485F, 0.456F, 0.406F}, queries_.device()) / deviation;
  }

  std::vector<Predictions> forward(const Inputs& inputs) override {
    const at::ScalarType type = inputs.precision;
    const at::Tensor map = backbone_.forward(normalised(inputs).permute({0, 3, 1, 2}));
    const at::Tensor tokens = fused_linear(map.permute({0, 2, 3, 1}).flatten(1, 2),
                                           projection_.weight.flatten(1).to(type), projection_.bias.to(type));
    const bool padded = inputs.extents.defined();
    const at::Tensor inside =
        padded ? inside_images(inputs.extents, inputs.images.sizes().slice(1), map.size(2), map.size(3))
               : map.new_ones({1, map.size(2), map.size(3)}, at::kBool);
    const at::Tensor decoded =
        transformer_.forward({tokens, sine_places(inside, queries_.size(1)), padded ? ~inside.flatten(1) : at::Tensor(),
                              queries_, is_training(), inputs.all_layers});
    return {{at::linear(decoded, label_.weight, label_.bias), fused_mlp(decoded, box_).sigmoid()}};
  }

 private:
  // The padding is 0 after normalising.
  [[nodiscard]] at::Tensor normalised(const Inputs& inputs) const {
    const at::Tensor& pixels = inputs.images;
    if (pixels.is_floating_point()) return pixels.to(inputs.precision);
    at::Tensor result = at::empty_like(pixels, inputs.precision);
    at::addcmul_out(result, pixel_shift_, pixels, pixel_scale_);
    if (!inputs.extents.defined()) return result;
    const at::Tensor inside = inside_images(inputs.extents, pixels.sizes().slice(1), pixels.size(1), pixels.size(2));
    return result.masked_fill_(~inside.unsqueeze(-1), 0);
  }

  ResNet backbone_;
  Transformer transformer_;
  MlpLayer projection_, label_;
  std::vector<MlpLayer> box_;
  at::Tensor queries_, pixel_scale_, pixel_shift_;
};

}  // namespace

std::shared_ptr<Network> make_detr_network(const DetrOptions& options, int64_t classes) {
  return std::make_shared<Detr>(options, classes);
}

}  // namespace detr
