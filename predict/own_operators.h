// Our kernels that beat ONNX Runtime's own ways, as operators of the built-in models' graphs. They trust their inputs,
// so no other graph gets them. detr/onnx/own_rules.cpp writes the calls.
#pragma once

#include <functional>

#include "predict/onnx_session.h"

namespace detr {

struct OwnOperator {
  // Gives room for the one result, which is floats.
  using Allocate = std::function<float*(const std::vector<int64_t>& sizes)>;
  // Of one node. It is called from several threads at once.
  using Kernel = std::function<void(std::span<const OnnxTensor> inputs, const Allocate& allocate)>;

  const char* name;
  std::function<Kernel()> make;
};

const std::vector<OwnOperator>& own_operators();

}  // namespace detr
