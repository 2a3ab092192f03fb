#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <gtest/gtest.h>

namespace detr::test {

inline bool has_gpu() { return at::detail::getCUDAHooks().deviceCount() > 0; }

// Within `tolerance`, both absolute and relative. A NaN is close only to a NaN.
inline testing::AssertionResult is_close(const at::Tensor& found, const at::Tensor& expected, double tolerance) {
  if (found.sizes() != expected.sizes()) {
    return testing::AssertionFailure() << "expected " << expected.sizes() << ", found " << found.sizes();
  }
  const at::Tensor a = found.detach().to(at::kCPU, at::kDouble);
  const at::Tensor b = expected.detach().to(at::kCPU, at::kDouble);
  if (a.allclose(b, tolerance, tolerance, /*equal_nan=*/true)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the largest difference is " << a.sub(b).abs().max().item<double>();
}

}  // namespace detr::test
