#pragma once

#include "matcher/matcher.h"

namespace detr::matching {

// cost_matrix in plain ATen, by the method of facebookresearch/detr PR 606: the twin of the cost kernels.
at::Tensor padded_cost(const at::Tensor& logits, const at::Tensor& boxes, const Targets& targets,
                       const CostOptions& options);

// What add_mask_costs adds.
at::Tensor padded_mask_cost(const at::Tensor& logits, const at::Tensor& wanted, const at::Tensor& counts,
                            const MaskCostOptions& options);

}  // namespace detr::matching
