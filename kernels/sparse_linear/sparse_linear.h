// Public API.
#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <mutex>

namespace detr {

// Memory that cuSPARSE works in: one growing buffer for each device and stream, so that no two wait for each
// other. Safe to use from several threads.
class SparseWorkspace {
 public:
  // At least `bytes`, for the current stream of `device`.
  at::Tensor reserve(c10::Device device, int64_t bytes);

 private:
  std::mutex mutex_;
  std::map<std::pair<int, const void*>, at::Tensor> buffers_;
};

// input * weight + bias, where few of the inputs are not 0.
//
//   input   [rows, in], sparse COO or CSR. Entries may come in any order, and repeated ones add up
//   weight  [in, out]: a row for each input, unlike a linear layer's
//   bias    [out], or undefined
//   result  [rows, out]
//
// The weight's gradient is a dense tensor in which only the rows that `input` names are computed. The input takes
// no gradient, and the backward pass cannot be differentiated again.
//
// float32 runs the fused kernel; other types run the ATen twin. On the CPU, results repeat bit for bit, and an
// index out of range throws c10::ValueError, as a wrong shape or type does anywhere. On a GPU, where nothing
// waits for the device, such an index makes a row of the result NaN.
at::Tensor sparse_linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias = {},
                         SparseWorkspace* workspace = nullptr);

// The same in plain ATen, through a dense copy of the input.
at::Tensor sparse_linear_reference(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias = {});

}  // namespace detr
