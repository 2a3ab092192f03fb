// A network's first convolution on the CPU's vector units.
#include <cmath>
#include <vector>

#include "kernels/convolution/launch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution/patches_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace detr::convolution_kernel::HWY_NAMESPACE {
namespace {

using namespace detr::vectors::HWY_NAMESPACE;

// The image's rows under one row of the result, column by column. Each patch is then a run of it.
class Band {
 public:
  explicit Band(const Patches& shape)
      : shape_(shape), column_(shape.kernel * shape.in), values_((shape.width + (2 * shape.padding)) * column_) {}

  const float* read(int64_t row) {
    const int64_t rows = shape_.out_side(shape_.height);
    for (int64_t i = 0; i < shape_.kernel; ++i) {
      const int64_t y = (row % rows * shape_.stride) + i - shape_.padding;
      for (int64_t c = 0; c < shape_.in; ++c) {
        constexpr float kPadding = 0;
        const bool inside = y >= 0 && y < shape_.height;
        const float* from = inside ? shape_.image.at(row / rows, y, 0) + c : &kPadding;
        const int64_t step = inside ? shape_.image.across : 0;
        float* to = values_.data() + (shape_.padding * column_) + (i * shape_.in) + c;
#pragma GCC unroll 4
        for (int64_t x = 0; x < shape_.width; ++x) to[x * column_] = from[x * step];
      }
    }
    return values_.data();
  }

  [[nodiscard]] int64_t patch_stride() const { return shape_.stride * column_; }
  [[nodiscard]] int64_t patch_size() const { return shape_.kernel * column_; }

 private:
  Patches shape_;
  int64_t column_;
  std::vector<float> values_;
};

void forward(const Patches& shape, const float* filters, const Epilogue& epilogue, float* result, Range rows) {
  Band band(shape);
  const int64_t columns = shape.out_side(shape.width);
  const std::vector<float> zeros(shape.out);
  const float* bias = epilogue.bias != nullptr ? epilogue.bias : zeros.data();
  const float floor = epilogue.relu ? 0 : -INFINITY;
  for (int64_t row = rows.first; row < rows.last; ++row) {
    float* pixels = result + (row * columns * shape.out);
    multiply({band.read(row), band.patch_stride(), 1}, {filters, shape.out, kPanel}, columns, band.patch_size(),
             shape.out, [floor, bias, out = Rows{pixels, shape.out}](Vector sum, int64_t x, int64_t channel) HWY_ATTR {
               const Vector value = hn::Add(sum, hn::LoadU(d, bias + channel));
               hn::Store(hn::IfThenZeroElse(hn::Lt(value, hn::Set(d, floor)), value), d, out.at(x) + channel);
             });
  }
}

void add_filters_grad(const Patches& shape, const float* result_grad, float* filters_grad, Range rows) {
  Band band(shape);
  const int64_t columns = shape.out_side(shape.width);
  for (int64_t row = rows.first; row < rows.last; ++row) {
    multiply({band.read(row), 1, band.patch_stride()}, {result_grad + (row * columns * shape.out), shape.out, kPanel},
             band.patch_size(), columns, shape.out, AddTo{{filters_grad, shape.out}});
  }
}

}  // namespace
}  // namespace detr::convolution_kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detr::convolution_kernel {

HWY_EXPORT(forward);
HWY_EXPORT(add_filters_grad);

void forward_cpu(const Patches& shape, const float* filters, const Epilogue& epilogue, float* result, Range rows) {
  HWY_DYNAMIC_DISPATCH(forward)(shape, filters, epilogue, result, rows);
}

void add_filters_grad_cpu(const Patches& shape, const float* result_grad, float* filters_grad, Range rows) {
  HWY_DYNAMIC_DISPATCH(add_filters_grad)(shape, result_grad, filters_grad, rows);
}

}  // namespace detr::convolution_kernel
#endif
