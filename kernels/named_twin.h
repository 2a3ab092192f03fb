#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/record_function.h>

namespace detr {

// Runs a kernel's twin under the kernel's name, so that an export to ONNX can take it as one operation.
template <typename Twin>
at::Tensor named_twin(const char* name, const std::vector<c10::IValue>& arguments, const Twin& twin) {
  RECORD_FUNCTION(name, arguments);
  const std::vector<c10::IValue> results = {twin()};
  RECORD_OUTPUTS(results);
  return results[0].toTensor();
}

}  // namespace detr
