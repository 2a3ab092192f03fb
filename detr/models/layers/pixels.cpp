#include "detr/models/layers/pixels.h"

namespace detr {
namespace {

// Filled in place, since a CUDA graph cannot copy from the host.
template <typename ValueOf>
at::Tensor by_channel(const at::Tensor& like, const ValueOf& value_of) {
  at::Tensor values = like.new_empty({3}, at::kFloat);
  for (int i = 0; i < 3; ++i) values[i].fill_(value_of(i));
  return values;
}

}  // namespace

at::Tensor inside_images(const at::Tensor& extents, at::IntArrayRef size, int64_t rows, int64_t columns) {
  const auto along = [&](int axis, int64_t count) {
    const float step = static_cast<float>(size[axis]) / static_cast<float>(count);
    return at::arange(count, extents.options().dtype(at::kFloat)).mul_(step).floor_() < extents.narrow(1, axis, 1);
  };
  return along(0, rows).unsqueeze(2) & along(1, columns).unsqueeze(1);
}

at::Tensor normalised_pixels(const Inputs& inputs, at::ScalarType type) {
  const at::Tensor& pixels = inputs.images;
  if (pixels.dim() == 3) {
    const at::Tensor ink = pixels.is_floating_point() ? pixels : pixels.to(at::kFloat).mul_(-1.0 / 255).add_(1);
    return ink.to(type).unsqueeze(-1).permute({0, 3, 1, 2});
  }
  if (pixels.is_floating_point()) return pixels.to(type).permute({0, 3, 1, 2});
  const at::Tensor scale = by_channel(pixels, [](int i) { return 1 / (255 * kImageNetDeviation.at(i)); });
  const at::Tensor shift = by_channel(pixels, [](int i) { return -kImageNetMean.at(i) / kImageNetDeviation.at(i); });
  at::Tensor result = at::empty_like(pixels, type);
  at::addcmul_out(result, shift, pixels, scale);
  if (inputs.extents.defined()) {
    const at::Tensor inside = inside_images(inputs.extents, pixels.sizes().slice(1), pixels.size(1), pixels.size(2));
    result.masked_fill_(~inside.unsqueeze(-1), 0);
  }
  return result.permute({0, 3, 1, 2});
}

at::Tensor stretched_to_multiples(const at::Tensor& pixels, int64_t step) {
  const auto nearest = [&](int axis) { return std::max<int64_t>((pixels.size(axis) + (step / 2)) / step, 1) * step; };
  if (nearest(2) == pixels.size(2) && nearest(3) == pixels.size(3)) return pixels;
  return at::upsample_bilinear2d(pixels, {nearest(2), nearest(3)}, /*align_corners=*/false);
}

Images normalised(const Inputs& inputs) {
  const at::Tensor pixels = normalised_pixels(inputs, at::kFloat);
  const at::IntArrayRef size = pixels.sizes().slice(2);
  if (inputs.extents.defined()) return {pixels, ~inside_images(inputs.extents, size, size[0], size[1])};
  return {pixels, pixels.new_zeros({pixels.size(0), size[0], size[1]}, at::kBool)};
}

}  // namespace detr
