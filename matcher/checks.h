// The matcher's argument checks. Each throws c10::ValueError, and reads values only of CPU tensors.
#pragma once

#include "matcher/matcher.h"

namespace detr::matching {

void check_cost_arguments(const at::Tensor& logits, const at::Tensor& boxes, const Targets& targets,
                          const CostOptions& options);
void check_assign_arguments(const at::Tensor& cost, const at::Tensor& counts);
void check_mask_arguments(const at::Tensor& cost, const at::Tensor& logits, const at::Tensor& wanted,
                          const at::Tensor& counts, const MaskCostOptions& options);
void check_assign_options(const AssignOptions& options, int64_t queries, int64_t max_targets);

}  // namespace detr::matching
