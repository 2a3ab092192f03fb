// From a batch of bytes to what networks take.
#pragma once

#include "detr/network.h"

namespace detr {

inline constexpr std::array kImageNetMean = {0.485F, 0.456F, 0.406F};
inline constexpr std::array kImageNetDeviation = {0.229F, 0.224F, 0.225F};

// bool [B, rows, columns]: whether the pixel that nearest-neighbour shrinking takes from `size` is the image's own.
at::Tensor inside_images(const at::Tensor& extents, at::IntArrayRef size, int64_t rows, int64_t columns);

// Images::pixels, channels last. Images that are floats are taken to be normalised already.
at::Tensor normalised_pixels(const Inputs& inputs, at::ScalarType type);

// With each side the nearest multiple of `step`.
at::Tensor stretched_to_multiples(const at::Tensor& pixels, int64_t step);

}  // namespace detr
