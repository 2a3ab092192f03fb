#include <cmath>

#include "kernels/layer_norm/launch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/layer_norm/cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace detr::layer_norm_kernel::HWY_NAMESPACE {
namespace {

using namespace detr::vectors::HWY_NAMESPACE;

void forward(const Rows& rows, const float* bias, float* result) {
  const auto [count, width, input, weight, statistics] = rows;
  const float share = 1 / static_cast<float>(width);
  for (int64_t r = 0; r < count; ++r, result += width) {
    const float* row = input + (r * width);
    Vector sum = hn::Zero(d);
    for (int64_t c = 0; c < width; c += kLanes) sum = hn::Add(sum, hn::LoadU(d, row + c));
    const Vector mean = hn::Mul(hn::SumOfLanes(d, sum), hn::Set(d, share));
    Vector squares = hn::Zero(d);
    for (int64_t c = 0; c < width; c += kLanes) {
      const Vector centred = hn::Sub(hn::LoadU(d, row + c), mean);
      squares = hn::MulAdd(centred, centred, squares);
    }
    const float inverse = 1 / std::sqrt((hn::ReduceSum(d, squares) * share) + kEpsilon);
    statistics[2 * r] = hn::GetLane(mean);
    statistics[(2 * r) + 1] = inverse;
    for (int64_t c = 0; c < width; c += kLanes) {
      const Vector normed = hn::Mul(hn::Sub(hn::LoadU(d, row + c), mean), hn::Set(d, inverse));
      hn::StoreU(hn::MulAdd(normed, hn::LoadU(d, weight + c), hn::LoadU(d, bias + c)), d, result + c);
    }
  }
}

void backward(const Rows& rows, const float* result_grad, float* input_grad, float* parameter_grads) {
  const auto [count, width, input, weight, statistics] = rows;
  const Vector share = hn::Set(d, 1 / static_cast<float>(width));
  float* bias_grad = parameter_grads + width;
  for (int64_t r = 0; r < count; ++r, result_grad += width, input_grad += width) {
    const Vector mean = hn::Set(d, statistics[2 * r]);
    const Vector inverse = hn::Set(d, statistics[(2 * r) + 1]);
    const auto normed = [&, row = input + (r * width)](int64_t c)
                            HWY_ATTR { return hn::Mul(hn::Sub(hn::LoadU(d, row + c), mean), inverse); };
    Vector offset = hn::Zero(d);
    Vector slope = hn::Zero(d);
    for (int64_t c = 0; c < width; c += kLanes) {
      const Vector grad = hn::LoadU(d, result_grad + c);
      const Vector weighted = hn::Mul(grad, normed(c));
      offset = hn::MulAdd(grad, hn::LoadU(d, weight + c), offset);
      slope = hn::MulAdd(weighted, hn::LoadU(d, weight + c), slope);
      hn::StoreU(hn::Add(weighted, hn::LoadU(d, parameter_grads + c)), d, parameter_grads + c);
      hn::StoreU(hn::Add(grad, hn::LoadU(d, bias_grad + c)), d, bias_grad + c);
    }
    offset = hn::Mul(hn::SumOfLanes(d, offset), share);
    slope = hn::Mul(hn::SumOfLanes(d, slope), share);
    for (int64_t c = 0; c < width; c += kLanes) {
      const Vector grad =
          hn::MulSub(hn::LoadU(d, result_grad + c), hn::LoadU(d, weight + c), hn::MulAdd(normed(c), slope, offset));
      hn::StoreU(hn::Mul(grad, inverse), d, input_grad + c);
    }
  }
}

}  // namespace
}  // namespace detr::layer_norm_kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detr::layer_norm_kernel {

HWY_EXPORT(forward);
HWY_EXPORT(backward);

void forward_cpu(const Rows& rows, const float* bias, float* result) {
  HWY_DYNAMIC_DISPATCH(forward)(rows, bias, result);
}

void backward_cpu(const Rows& rows, const float* result_grad, float* input_grad, float* parameter_grads) {
  HWY_DYNAMIC_DISPATCH(backward)(rows, result_grad, input_grad, parameter_grads);
}

}  // namespace detr::layer_norm_kernel
#endif
