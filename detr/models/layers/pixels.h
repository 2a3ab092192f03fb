// From a padded batch of RGB bytes to what the colour models take.
#pragma once

#include "detr/model/network.h"

namespace detr {

// bool [B, rows, columns]: whether the pixel that nearest-neighbour shrinking takes from `size` is the image's own.
inline at::Tensor inside_images(const at::Tensor& extents, at::IntArrayRef size, int64_t rows, int64_t columns) {
  const auto along = [&](int axis, int64_t count) {
    const float step = static_cast<float>(size[axis]) / static_cast<float>(count);
    return at::arange(count, extents.options().dtype(at::kFloat)).mul_(step).floor_() < extents.narrow(1, axis, 1);
  };
  return along(0, rows).unsqueeze(2) & along(1, columns).unsqueeze(1);
}

class Normaliser {
 public:
  void move_to(at::Device device) {
    const at::Tensor deviation = at::tensor({0.229F, 0.224F, 0.225F}, device);  // ImageNet's
    scale_ = (255 * deviation).reciprocal();
    shift_ = -at::tensor({0.485F, 0.456F, 0.406F}, device) / deviation;
  }

  // [B, 3, H, W], channels last, and 0 in the padding.
  at::Tensor operator()(const Inputs& inputs, at::ScalarType type) const {
    const at::Tensor& pixels = inputs.images;
    if (pixels.is_floating_point()) return pixels.to(type).permute({0, 3, 1, 2});
    at::Tensor result = at::empty_like(pixels, type);
    at::addcmul_out(result, shift_, pixels, scale_);
    if (inputs.extents.defined()) {
      const at::Tensor inside = inside_images(inputs.extents, pixels.sizes().slice(1), pixels.size(1), pixels.size(2));
      result.masked_fill_(~inside.unsqueeze(-1), 0);
    }
    return result.permute({0, 3, 1, 2});
  }

 private:
  at::Tensor scale_, shift_;
};

}  // namespace detr
