// What the matcher's operations for padded targets and for lists share.
#pragma once

#include "matcher/launch.h"

namespace detr::python {

// The solvers index in 32 bits.
inline constexpr int64_t kLongestSide = int64_t{1} << 28;

// Checks the members of Python's Costs. Operations take them one by one, since torch is slow to pass a list.
CostOptions options_of(double class_weight, double l1_weight, double giou_weight, bool focal, double alpha,
                       double gamma);

// Checks the labels, and shares the problems among torch's threads.
void match_on_cpu(const matching::CostArgs& cost, const matching::SolveArgs& solve);

}  // namespace detr::python
