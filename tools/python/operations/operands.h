// Checks and allocates the stable ABI's tensors, for kernels that take pointers.
#pragma once

#include <torch/csrc/stable/accelerator.h>
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

#include <algorithm>
#include <sstream>
#include <vector>

#include "kernels/cuda/stream.h"

namespace detr::python {

using torch::headeronly::ScalarType;
using torch::stable::Tensor;
using Tensors = std::vector<Tensor>;
using Sizes = torch::headeronly::IntHeaderOnlyArrayRef;

inline std::ostream& operator<<(std::ostream& out, Sizes sizes) {
  out << '[';
  for (size_t i = 0; i < sizes.size(); ++i) out << (i > 0 ? ", " : "") << sizes[i];
  return out << ']';
}

// Python knows our errors by their first word, since releases of torch give them different types.
template <typename... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  std::ostringstream text;
  ((text << "detr_cpp: ") << ... << parts);
  throw std::invalid_argument(text.str());
}

template <typename... Parts>
void require(bool holds, const Parts&... parts) {
  if (!holds) refuse(parts...);
}

inline Tensor dense(const Tensor& tensor, ScalarType type) {
  const Tensor typed = tensor.scalar_type() == type ? tensor : torch::stable::to(tensor, type);
  return typed.is_contiguous() ? typed : torch::stable::contiguous(typed);
}

inline Tensor operand(const char* name, const Tensor& tensor, Sizes sizes, ScalarType type, const Tensor& like) {
  require(tensor.sizes().equals(sizes), "expected ", name, " of shape ", sizes, ", found ", tensor.sizes());
  require(tensor.device() == like.device(), "expected every tensor on one device, and ", name, " is on another");
  require(type != ScalarType::Long || tensor.scalar_type() == type, "expected int64 ", name);
  return dense(tensor, type);
}

// On the device of `like`. torch::stable::new_empty looks its operation up by name, which takes as long as a match.
inline Tensor allocate(Sizes sizes, ScalarType type, const Tensor& like) {
  std::vector<int64_t> strides(sizes.size(), 1);
  for (size_t i = sizes.size(); i > 1; --i) strides[i - 2] = strides[i - 1] * std::max<int64_t>(sizes[i - 1], 1);
  int32_t device_type = 0;
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_device_type(like.get(), &device_type));
  AtenTensorHandle result = nullptr;
  TORCH_ERROR_CODE_CHECK(aoti_torch_empty_strided(std::ssize(strides), sizes.data(), strides.data(),
                                                  static_cast<int32_t>(torch::stable::detail::from(type)), device_type,
                                                  like.get_device_index(), &result));
  return Tensor(result);
}

// Calls work(i) for each i below `count`, on torch's threads.
template <typename Work>
void for_each_task(int64_t count, const Work& work) {
  torch::stable::parallel_for(0, count, 1, [&](int64_t first, int64_t last) {
    for (int64_t i = first; i < last; ++i) work(i);
  });
}

#ifdef USE_CUDA
template <typename Launch>
void on_device_of(const Tensor& tensor, const Launch& launch) {
  const torch::stable::accelerator::DeviceGuard guard(tensor.get_device_index());
  void* stream = nullptr;
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(tensor.get_device_index(), &stream));
  launch(static_cast<CudaStream>(stream));
}
#endif

}  // namespace detr::python
