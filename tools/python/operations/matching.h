#pragma once

#include "tools/python/operations/operands.h"

namespace detr::python {

// The solvers index in 32 bits.
inline constexpr int64_t kLongestSide = int64_t{1} << 28;

// query_of_target and failed.
using Match = std::tuple<Tensor, Tensor>;

// The arguments of detr_cpp.ops.match, with the members of its Costs one by one: torch is slow to pass a list.
Match match(const Tensor& logits, const Tensor& boxes, const Tensor& labels, const Tensor& target_boxes,
            const Tensor& counts, double class_weight, double l1_weight, double giou_weight, bool focal, double alpha,
            double gamma, int64_t copies);

}  // namespace detr::python
