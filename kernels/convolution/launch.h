// What the convolutions' kernels take: pointers and sizes, no torch.
#pragma once

#include <algorithm>

#include "kernels/sizes.h"

namespace detr::convolution_kernel {

// The strides of [items, down, across, channels], whose channels are contiguous. An item is an image, or a filter.
struct Map {
  float* values;  // null for none
  int64_t item, down, across;

  [[nodiscard]] float* at(int64_t index, int64_t y, int64_t x) const {
    return values + (index * item) + (y * down) + (x * across);
  }
};

// What is done to a sum before it is stored.
struct Epilogue {
  const float* bias;  // or null
  Map shortcut;
  bool relu;
};

// A 3 x 3 convolution with a padding of 1, by Winograd's F(4, 3): four outputs take 6 products and not 12. That is done
// down the image, and may be done across it too. The work is cut into slots, each four outputs high. A slot is four
// wide if both axes are transformed; otherwise it is one wide, and a spare one ends each strip in place of padding.
struct Winograd {
  int64_t images, height, width, in, out;  // the channels are multiples of kMaxLanes
  int64_t stride;                          // across; down it is 1
  bool both_axes;

  [[nodiscard]] int64_t points() const { return both_axes ? 36 : 6; }
  [[nodiscard]] int64_t depth() const { return both_axes ? in : 3 * in; }
  [[nodiscard]] int64_t out_width() const { return divide_up(width, stride); }
  [[nodiscard]] int64_t strip_slots() const { return both_axes ? divide_up(width, 4) : out_width() + 1; }
  [[nodiscard]] int64_t slots() const { return images * divide_up(height, 4) * strip_slots(); }

  // Whether the filters' sums are small beside an image's work.
  [[nodiscard]] bool learns_by_image() const { return both_axes && slots() >= images * std::max(in, out) * 2; }

  // How many of `count` slots a block takes. It reads all the filters, so it is worth more cache where they are large.
  [[nodiscard]] int64_t block_slots(int64_t count) const {
    const int64_t most = both_axes ? std::clamp<int64_t>(in * 3 / 8, 24, 144) : 72;  // the fastest measured
    return round_up(divide_up(count, divide_up(count, most)), 6);
  }

  // In floats. Strides are odd numbers of cache lines where they can be, so that rows do not share a few cache sets.
  [[nodiscard]] int64_t filter_plane() const {
    return (round_up(depth(), kFilterGroup) * round_up(out, kFilterGroup)) + kMaxLanes;
  }
  [[nodiscard]] int64_t input_stride() const { return both_axes ? in | kMaxLanes : in; }
  [[nodiscard]] int64_t output_stride() const { return out | kMaxLanes; }
  [[nodiscard]] int64_t input_slots(int64_t count) const { return both_axes ? count : (stride * (count - 1)) + 3; }
  [[nodiscard]] int64_t input_plane(int64_t count) const { return (input_slots(count) * input_stride()) | kMaxLanes; }
  [[nodiscard]] int64_t output_plane(int64_t count) const { return (count * output_stride()) | kMaxLanes; }

  static constexpr int64_t kFilterGroup = 2 * kMaxLanes;
};

// Some consecutive slots, and room for their transforms: a plane of each for every point.
struct Block {
  int64_t first, count;
  float* inputs;
  float* outputs;
};

struct Range {
  int64_t first, last;
};

// `transformed` has a filter_plane for every point. A range of filters begins at a multiple of kFilterGroup.
void transform_filters_cpu(const Winograd& shape, const Map& filters, bool for_backward, float* transformed,
                           Range range);
void forward_cpu(const Winograd& shape, const Map& input, const float* transformed, const Epilogue& epilogue,
                 const Map& result, const Block& block);

struct Backward {
  Map input, result_grad;
  Map input_grad;            // added to
  const float* transformed;  // null without an input_grad
  float* transformed_grad;   // the block at first_slot writes it, and the others add to it
  int64_t first_slot;
};

// A block's three stages, in order. Each can be shared out: by slots, by points, and by vectors of kMaxLanes channels.
void start_backward_cpu(const Winograd& shape, const Backward& args, const Block& block, Range slots);
void multiply_backward_cpu(const Winograd& shape, const Backward& args, const Block& block, Range points);
void finish_backward_cpu(const Winograd& shape, const Backward& args, const Block& block, Range vectors);
void restore_filters_cpu(const Winograd& shape, const float* transformed_grad, const Map& filters_grad, Range range);

// A convolution of an image with few channels, as one product for each row of the result. The rows are numbered across
// the images, and the result is contiguous.
struct Patches {
  Map image;
  int64_t height, width, in, out;  // `out` is a multiple of kMaxLanes
  int64_t kernel, stride, padding;

  [[nodiscard]] int64_t out_side(int64_t side) const { return ((side + (2 * padding) - kernel) / stride) + 1; }
};

// The filters are [across, down, in, out].
void forward_cpu(const Patches& shape, const float* filters, const Epilogue& epilogue, float* result, Range rows);
void add_filters_grad_cpu(const Patches& shape, const float* result_grad, float* filters_grad, Range rows);

}  // namespace detr::convolution_kernel
