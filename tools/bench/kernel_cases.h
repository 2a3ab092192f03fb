// The shapes at which the fused operations are timed, and what each is compared with.
#pragma once

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "kernels/compare.h"

namespace detr::bench {

struct KernelVariant {
  std::string name;
  Operation operation;
  Tensors inputs;
};

struct KernelSetup {
  // The first is "aten", whose results the others must equal. ATen's other ways have names that begin so.
  std::vector<KernelVariant> variants;
  double flops = 0;  // forward and backward; 0 for an operation that memory bounds
  bool has_gradients = true;
  bool rounds_coarsely = false;  // within, though its result is float32
};

struct KernelCase {
  std::string name;
  std::string group;  // "headline", "model", or the key of `shape` that a sweep varies
  Json shape;
  KernelSetup (*set_up)(const Json& shape, c10::Device device);
};

std::vector<KernelCase> kernel_cases(c10::Device device);

}  // namespace detr::bench
