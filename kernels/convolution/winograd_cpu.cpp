// 3 x 3 convolutions on the CPU's vector units. The backward pass is the adjoint of each of the forward one's stages.
#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/convolution/launch.h"
#include "kernels/convolution/transforms.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution/winograd_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace detr::convolution_kernel::HWY_NAMESPACE {
namespace {

using namespace detr::vectors::HWY_NAMESPACE;

// Unrolled, so that the matrix's zeros and ones cost nothing.
template <const auto& kMatrix, typename Load, typename Store>
HWY_INLINE void transform_line(const Load& load, const Store& store) {
  constexpr int64_t kRows = kMatrix.size();
  constexpr int64_t kColumns = kMatrix[0].size();
  Vector given[kColumns];
#pragma GCC unroll 6
  for (int64_t j = 0; j < kColumns; ++j) given[j] = load(j);
#pragma GCC unroll 6
  for (int64_t i = 0; i < kRows; ++i) {
    Vector sum = hn::Zero(d);
    bool begun = false;
#pragma GCC unroll 6
    for (int64_t j = kColumns - 1; j >= 0; --j) {
      const float factor = kMatrix[i][j];
      if (factor == 0) continue;
      if (begun) {
        sum = hn::MulAdd(given[j], hn::Set(d, factor), sum);
      } else {
        sum = factor == 1 ? given[j] : hn::Mul(given[j], hn::Set(d, factor));
      }
      begun = true;
    }
    store(i, sum);
  }
}

// Of a tile of vectors, which load(y, x) gives and store(y, x, vector) takes.
template <const auto& kDown, const auto& kAcross, typename Load, typename Store>
HWY_INLINE void transform_tile(const Load& load, const Store& store) {
  constexpr int64_t kRows = kDown.size();
  constexpr int64_t kColumns = kAcross[0].size();
  Vector half[kRows][kColumns];
  for (int64_t x = 0; x < kColumns; ++x) {
    transform_line<kDown>([&](int64_t y) HWY_ATTR { return load(y, x); },
                          [&](int64_t y, Vector value) HWY_ATTR { half[y][x] = value; });
  }
#pragma GCC unroll 6
  for (int64_t y = 0; y < kRows; ++y) {
    transform_line<kAcross>([&](int64_t x) HWY_ATTR { return half[y][x]; },
                            [&](int64_t x, Vector value) HWY_ATTR { store(y, x, value); });
  }
}

template <bool kBoth, const auto& kMatrix, const auto& kOtherwise, typename Load, typename Store>
HWY_INLINE void transform(const Load& load, const Store& store) {
  if constexpr (kBoth) {
    transform_tile<kMatrix, kMatrix>(load, store);
  } else {
    transform_tile<kMatrix, kOtherwise>(load, store);
  }
}

// Walks over the slots, and gives the pixels of each in a map.
template <bool kBoth, bool kOfInput>
class Slots {
 public:
  static constexpr int64_t kHigh = kOfInput ? 6 : 4;
  static constexpr int64_t kWide = kBoth ? kHigh : 1;
  using Pixels = std::array<std::array<float*, kWide>, kHigh>;

  Slots(const Winograd& shape, int64_t first)
      : shape_(shape),
        width_(kOfInput ? shape.width : shape.out_width()),
        in_strip_(shape.strip_slots() * (kOfInput ? shape.stride : 1)),
        slot_(first % in_strip_),
        image_(first / in_strip_ / divide_up(shape.height, 4)),
        top_(first / in_strip_ % divide_up(shape.height, 4) * 4) {}

  void advance() {
    if (++slot_ < in_strip_) return;
    slot_ = 0;
    top_ += 4;
    if (top_ < shape_.height) return;
    top_ = 0;
    ++image_;
  }

  // Those that are not in the map are `outside`.
  // NOLINTNEXTLINE(readability-non-const-parameter): a result's pixels are written to
  [[nodiscard]] HWY_INLINE Pixels pixels(const Map& map, float* outside) const {
    constexpr int64_t kMargin = kOfInput ? 1 : 0;
    Pixels found;
    for (int64_t j = 0; j < kWide; ++j) {
      const int64_t x = (slot_ * (kBoth ? 4 : 1)) + j - kMargin;
      const bool inside = map.values != nullptr && image_ < shape_.images && x >= 0 && x < width_;
      for (int64_t i = 0; i < kHigh; ++i) {
        const int64_t y = top_ + i - kMargin;
        found[i][j] = inside && y >= 0 && y < shape_.height ? map.at(image_, y, x) : outside;
      }
    }
    return found;
  }

 private:
  Winograd shape_;
  int64_t width_, in_strip_, slot_, image_, top_;
};

// A pixel to read in place of one outside, and one to write.
struct Outside {
  explicit Outside(const Winograd& shape) : zeros(std::max(shape.in, shape.out)), waste(zeros.size()) {}

  std::vector<float> zeros, waste;
};

template <bool kBoth>
constexpr int64_t point_of(int64_t y, int64_t x) {
  return kBoth ? (6 * y) + x : y;
}

// Of the block's input slots in `range`.
template <bool kBoth>
void transform_inputs(const Winograd& shape, const Map input, const Block& block, Range range) {
  Outside outside(shape);
  Slots<kBoth, true> slots(shape, (block.first * shape.stride) + range.first);
  const int64_t plane = shape.input_plane(block.count);
  for (int64_t slot = range.first; slot < range.last; ++slot, slots.advance()) {
    const auto pixels = slots.pixels(input, outside.zeros.data());
    float* to = block.inputs + (slot * shape.input_stride());
    for (int64_t c = 0, channels = shape.in; c < channels; c += kLanes) {
      transform<kBoth, kInputTransform, kOnePixel>(
          [&](int64_t y, int64_t x) HWY_ATTR { return hn::LoadU(d, pixels[y][x] + c); },
          [&](int64_t y, int64_t x, Vector value)
              HWY_ATTR { hn::Store(value, d, to + (point_of<kBoth>(y, x) * plane) + c); });
    }
  }
}

// Element (k, column) of a matrix of `depth` rows, as `multiply` takes it.
int64_t packed_at(int64_t k, int64_t column, int64_t depth) {
  return (column / kPanel * depth * kPanel) + (k * kPanel) + (column % kPanel);
}

// The matrix of a point is [depth, out] forward, and [out, depth] backward.
template <bool kBoth>
void transform_filters(const Winograd& shape, const Map filters, bool for_backward, float* transformed, Range range) {
  const int64_t plane = shape.filter_plane();
  const int64_t in = shape.in;
  const int64_t depth = shape.depth();
  if (for_backward) {
    for (int64_t filter = range.first, out = shape.out; filter < range.last; ++filter) {
      for (int64_t c = 0; c < in; c += kLanes) {
        transform<kBoth, kFilterTransform, kThreeTaps>(
            [&](int64_t y, int64_t x) HWY_ATTR { return hn::LoadU(d, filters.at(filter, y, x) + c); },
            [&](int64_t y, int64_t x, Vector value) HWY_ATTR {
              hn::Store(
                  value, d,
                  transformed + (point_of<kBoth>(y, x) * plane) + packed_at(filter, kBoth ? c : (x * in) + c, out));
            });
      }
    }
    return;
  }
  std::array<Scratch<float>, 9> buffers;
  for (int64_t first = range.first; first < range.last; first += kPanel) {
    const int64_t count = std::min(kPanel, range.last - first);
    std::array<const float*, 9> taps{};
    for (int i = 0; i < 9; ++i)
      taps[i] = pack(filters.at(first, i / 3, i % 3), in, count, 1, filters.item, buffers[i]).values;
    float* panel = transformed + packed_at(0, first, depth);
    for (int64_t at = 0; at < in * kPanel; at += kLanes) {
      transform<kBoth, kFilterTransform, kThreeTaps>(
          [&](int64_t y, int64_t x) HWY_ATTR { return hn::Load(d, taps[(3 * y) + x] + at); },
          [&](int64_t y, int64_t x, Vector value) HWY_ATTR {
            hn::Store(value, d, panel + (point_of<kBoth>(y, x) * plane) + (kBoth ? 0 : x * in * kPanel) + at);
          });
    }
  }
}

template <bool kBoth>
void forward(const Winograd& shape, const Map& input, const float* transformed, const Epilogue epilogue,
             const Map result, const Block& block) {
  transform_inputs<kBoth>(shape, input, block, {0, shape.input_slots(block.count)});
  const int64_t plane = shape.output_plane(block.count);
  for (int64_t point = 0; point < shape.points(); ++point) {
    multiply({block.inputs + (point * shape.input_plane(block.count)), shape.stride * shape.input_stride(), 1},
             {transformed + (point * shape.filter_plane()), kPanel, shape.depth() * kPanel}, block.count, shape.depth(),
             shape.out, StoreIn{{block.outputs + (point * plane), shape.output_stride()}});
  }
  Outside outside(shape);
  const float* bias = epilogue.bias != nullptr ? epilogue.bias : outside.zeros.data();
  const Vector floor = hn::Set(d, epilogue.relu ? 0 : -INFINITY);
  Slots<kBoth, false> slots(shape, block.first);
  for (int64_t slot = 0; slot < block.count; ++slot, slots.advance()) {
    const auto pixels = slots.pixels(result, outside.waste.data());
    const auto shortcut = slots.pixels(epilogue.shortcut, outside.zeros.data());
    const float* from = block.outputs + (slot * shape.output_stride());
    for (int64_t c = 0, channels = shape.out; c < channels; c += kLanes) {
      transform<kBoth, kOutputTransform, kOnePixel>(
          [&](int64_t y, int64_t x) HWY_ATTR { return hn::Load(d, from + (point_of<kBoth>(y, x) * plane) + c); },
          [&](int64_t y, int64_t x, Vector sum) HWY_ATTR {
            const Vector value = hn::Add(hn::Add(sum, hn::LoadU(d, bias + c)), hn::LoadU(d, shortcut[y][x] + c));
            hn::StoreU(hn::IfThenZeroElse(hn::Lt(value, floor), value), d, pixels[y][x] + c);
          });
    }
  }
}

template <bool kBoth>
void start_backward(const Winograd& shape, const Backward& args, const Block& block, Range range) {
  const int64_t last = range.last == block.count ? shape.input_slots(block.count) : range.last * shape.stride;
  transform_inputs<kBoth>(shape, args.input, block, {range.first * shape.stride, last});
  Outside outside(shape);
  Slots<kBoth, false> slots(shape, block.first + range.first);
  const int64_t plane = shape.output_plane(block.count);
  for (int64_t slot = range.first; slot < range.last; ++slot, slots.advance()) {
    const auto pixels = slots.pixels(args.result_grad, outside.zeros.data());
    float* to = block.outputs + (slot * shape.output_stride());
    for (int64_t c = 0, channels = shape.out; c < channels; c += kLanes) {
      transform<kBoth, kOutputAdjoint, kOnePixel>(
          [&](int64_t y, int64_t x) HWY_ATTR { return hn::LoadU(d, pixels[y][x] + c); },
          [&](int64_t y, int64_t x, Vector value)
              HWY_ATTR { hn::Store(value, d, to + (point_of<kBoth>(y, x) * plane) + c); });
    }
  }
}

// The inputs' gradients take the place of the inputs.
void multiply_backward(const Winograd& shape, const Backward& args, const Block& block, Range points) {
  for (int64_t point = points.first; point < points.last; ++point) {
    const Rows inputs{block.inputs + (point * shape.input_plane(block.count)), shape.stride * shape.input_stride()};
    const Rows grads{block.outputs + (point * shape.output_plane(block.count)), shape.output_stride()};
    const Rows sums{args.transformed_grad + (point * shape.filter_plane()), shape.depth()};
    const auto sum_over_slots = [&](const auto& finish) {
      multiply({grads.values, 1, grads.stride}, {inputs.values, inputs.stride, kPanel}, shape.out, block.count,
               shape.depth(), finish);
    };
    block.first == args.first_slot ? sum_over_slots(StoreIn{sums}) : sum_over_slots(AddTo{sums});
    if (args.transformed == nullptr) continue;

    const auto sum_over_filters = [&](const auto& finish) {
      multiply({grads.values, grads.stride, 1},
               {args.transformed + (point * shape.filter_plane()), kPanel, shape.out * kPanel}, block.count, shape.out,
               shape.depth(), finish);
    };
    if (shape.both_axes) {
      sum_over_filters(StoreIn{inputs});
    } else {  // the rows overlap
      std::fill_n(inputs.values, shape.input_slots(block.count) * shape.in, 0.0F);
      sum_over_filters(AddTo{inputs});
    }
  }
}

template <bool kBoth>
void finish_backward(const Winograd& shape, const Map input_grad, const Block& block, Range vectors) {
  Outside outside(shape);
  Slots<kBoth, true> slots(shape, block.first * shape.stride);
  const int64_t plane = shape.input_plane(block.count);
  for (int64_t slot = 0, count = shape.input_slots(block.count); slot < count; ++slot, slots.advance()) {
    const auto pixels = slots.pixels(input_grad, outside.waste.data());
    const float* from = block.inputs + (slot * shape.input_stride());
    for (int64_t c = vectors.first * kMaxLanes; c < vectors.last * kMaxLanes; c += kLanes) {
      transform<kBoth, kInputAdjoint, kOnePixel>(
          [&](int64_t y, int64_t x) HWY_ATTR { return hn::Load(d, from + (point_of<kBoth>(y, x) * plane) + c); },
          [&](int64_t y, int64_t x, Vector value)
              HWY_ATTR { hn::StoreU(hn::Add(value, hn::LoadU(d, pixels[y][x] + c)), d, pixels[y][x] + c); });
    }
  }
}

template <bool kBoth>
void restore_filters(const Winograd& shape, const float* transformed_grad, const Map filters_grad, Range range) {
  const int64_t plane = shape.filter_plane();
  for (int64_t filter = range.first, in = shape.in; filter < range.last; ++filter) {
    const float* from = transformed_grad + (filter * shape.depth());
    for (int64_t c = 0; c < in; c += kLanes) {
      transform<kBoth, kFilterAdjoint, kThreeTaps>(
          [&](int64_t y, int64_t x)
              HWY_ATTR { return hn::Load(d, from + (point_of<kBoth>(y, x) * plane) + (kBoth ? 0 : x * in) + c); },
          [&](int64_t y, int64_t x, Vector value)
              HWY_ATTR { hn::StoreU(value, d, filters_grad.at(filter, y, x) + c); });
    }
  }
}

// Highway dispatches to functions, and not to templates.

void transform_any_filters(const Winograd& shape, const Map& filters, bool for_backward, float* transformed,
                           Range range) {
  (shape.both_axes ? transform_filters<true> : transform_filters<false>)(shape, filters, for_backward, transformed,
                                                                         range);
}

void any_forward(const Winograd& shape, const Map& input, const float* transformed, const Epilogue& epilogue,
                 const Map& result, const Block& block) {
  (shape.both_axes ? forward<true> : forward<false>)(shape, input, transformed, epilogue, result, block);
}

void start_any_backward(const Winograd& shape, const Backward& args, const Block& block, Range slots) {
  (shape.both_axes ? start_backward<true> : start_backward<false>)(shape, args, block, slots);
}

void finish_any_backward(const Winograd& shape, const Backward& args, const Block& block, Range vectors) {
  (shape.both_axes ? finish_backward<true> : finish_backward<false>)(shape, args.input_grad, block, vectors);
}

void restore_any_filters(const Winograd& shape, const float* transformed_grad, const Map& filters_grad, Range range) {
  (shape.both_axes ? restore_filters<true> : restore_filters<false>)(shape, transformed_grad, filters_grad, range);
}

}  // namespace
}  // namespace detr::convolution_kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detr::convolution_kernel {

HWY_EXPORT(transform_any_filters);
HWY_EXPORT(any_forward);
HWY_EXPORT(start_any_backward);
HWY_EXPORT(multiply_backward);
HWY_EXPORT(finish_any_backward);
HWY_EXPORT(restore_any_filters);

void transform_filters_cpu(const Winograd& shape, const Map& filters, bool for_backward, float* transformed,
                           Range range) {
  HWY_DYNAMIC_DISPATCH(transform_any_filters)(shape, filters, for_backward, transformed, range);
}

void forward_cpu(const Winograd& shape, const Map& input, const float* transformed, const Epilogue& epilogue,
                 const Map& result, const Block& block) {
  HWY_DYNAMIC_DISPATCH(any_forward)(shape, input, transformed, epilogue, result, block);
}

void start_backward_cpu(const Winograd& shape, const Backward& args, const Block& block, Range slots) {
  HWY_DYNAMIC_DISPATCH(start_any_backward)(shape, args, block, slots);
}

void multiply_backward_cpu(const Winograd& shape, const Backward& args, const Block& block, Range points) {
  HWY_DYNAMIC_DISPATCH(multiply_backward)(shape, args, block, points);
}

void finish_backward_cpu(const Winograd& shape, const Backward& args, const Block& block, Range vectors) {
  HWY_DYNAMIC_DISPATCH(finish_any_backward)(shape, args, block, vectors);
}

void restore_filters_cpu(const Winograd& shape, const float* transformed_grad, const Map& filters_grad, Range range) {
  HWY_DYNAMIC_DISPATCH(restore_any_filters)(shape, transformed_grad, filters_grad, range);
}

}  // namespace detr::convolution_kernel
#endif
