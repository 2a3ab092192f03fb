// The matcher's CUDA kernels behind tensors. Arguments are already checked.
#pragma once

#include "matcher/matcher.h"

namespace detr::matching {

at::Tensor cost_on_device(const at::Tensor& logits, const at::Tensor& boxes, const Targets& targets,
                          const CostOptions& options);
void add_mask_costs_on_device(const at::Tensor& cost, const at::Tensor& logits, const at::Tensor& wanted,
                              const at::Tensor& counts, const MaskCostOptions& options);
Match assign_on_device(const at::Tensor& cost, const at::Tensor& counts, int64_t copies);

// Runs the kernels on small problems, and compares them with ATen's costs and the CPU's solver.
bool kernels_agree_with_twins(c10::Device device);

}  // namespace detr::matching
