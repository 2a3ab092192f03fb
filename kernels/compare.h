// Compares an operation with its twin, forward and backward: for self-tests, tests and benchmarks.
#pragma once

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

#include <functional>
#include <vector>

namespace detr {

using Tensors = std::vector<at::Tensor>;
using Operation = std::function<at::Tensor(const Tensors&)>;

// The result, then the gradient of each input that is defined, dense and floating point.
Tensors value_and_gradients(const Operation& operation, const Tensors& inputs, const at::Tensor& result_grad);

// True if each pair differs by at most `tolerance` of the second's norm.
bool agree(const Tensors& found, const Tensors& expected, double tolerance);

// Inputs for a self-test: small whole numbers, so that sums are exact and both sides pick the same winners. A
// generator of its own leaves the caller's random numbers alone.
class WholeNumbers {
 public:
  WholeNumbers();
  at::Tensor between(int64_t least, int64_t most, at::IntArrayRef sizes, at::ScalarType type = at::kFloat);

 private:
  at::Generator generator_;
};

// Runs `operation` on `device` and `twin` on the CPU, whatever the caller's gradient mode.
bool agrees_on(c10::Device device, const Operation& operation, const Operation& twin, const Tensors& inputs,
               double tolerance = 1e-4);

}  // namespace detr
