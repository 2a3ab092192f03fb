// The masks' part of the matching cost, on the CPU's vector units. A point's cross-entropy is softplus(x) - x * wanted,
// so only two sums of products depend on the target, and each logit's exponential is taken once.
#include <vector>

#include "kernels/scratch.h"
#include "matcher/launch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matcher/masks_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace detr::matching::masks::HWY_NAMESPACE {
namespace {

using namespace detr::vectors::HWY_NAMESPACE;

// log(1 + x), for x from 0 to 1.
HWY_INLINE Vector log_of_one_plus(Vector x) {
  const Vector ratio = hn::Div(x, hn::Add(x, hn::Set(d, 2)));
  const Vector square = hn::Mul(ratio, ratio);
  Vector series = hn::Set(d, 2.0F / 11);
#pragma GCC unroll 5
  for (const float factor : {2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2.0F})
    series = hn::MulAdd(series, square, hn::Set(d, factor));
  return hn::Mul(series, ratio);
}

struct QuerySums {
  float softplus, chances;
};

// `chances` gets the logits' sigmoids, and zeros up to a whole vector.
QuerySums sum_query(const float* logits, int64_t points, float* chances) {
  Vector softplus = hn::Zero(d);
  Vector total = hn::Zero(d);
  for (int64_t i = 0; i < points; i += kLanes) {
    const auto real = hn::FirstN(d, std::min(points - i, kLanes));
    const Vector x = load_some(logits + i, points - i);
    const Vector small = exponential(hn::Neg(hn::Abs(x)));
    const Vector one = hn::Set(d, 1);
    const Vector chance =
        hn::IfThenElseZero(real, hn::Div(hn::IfThenElse(hn::Lt(x, hn::Zero(d)), small, one), hn::Add(one, small)));
    hn::Store(chance, d, chances + i);
    total = hn::Add(total, chance);
    softplus = hn::Add(softplus, hn::IfThenElseZero(real, hn::Add(hn::Max(x, hn::Zero(d)), log_of_one_plus(small))));
  }
  return {hn::ReduceSum(d, softplus), hn::ReduceSum(d, total)};
}

void add_problem(const MaskCostArgs& args, CostRows<float> cost, int64_t problem) {
  static thread_local Scratch<float> buffer;
  const int64_t points = args.points;
  const int64_t image = problem % args.shape.batch;
  const int64_t count = args.target_counts[image];
  const float* wanted = args.wanted + (image * args.shape.max_targets * points);
  float* chances = buffer.reserve(round_up(points, kMaxLanes) + count);
  float* areas = chances + round_up(points, kMaxLanes);
  for (int64_t t = 0; t < count; ++t) {
    Vector area = hn::Zero(d);
    for (int64_t i = 0; i < points; i += kLanes) area = hn::Add(area, load_some(wanted + (t * points) + i, points - i));
    areas[t] = hn::ReduceSum(d, area);
  }
  const float per_point = args.options.mask_weight / static_cast<float>(points);
  for (int64_t query = 0; query < args.shape.queries && count > 0; ++query) {
    const float* logits = args.logits + (((problem * args.shape.queries) + query) * points);
    const QuerySums sums = sum_query(logits, points, chances);
    for (int64_t t = 0; t < count; ++t) {
      Vector of_logits = hn::Zero(d);
      Vector of_chances = hn::Zero(d);
      for (int64_t i = 0; i < points; i += kLanes) {
        const Vector inside = load_some(wanted + (t * points) + i, points - i);
        of_logits = hn::MulAdd(load_some(logits + i, points - i), inside, of_logits);
        of_chances = hn::MulAdd(hn::Load(d, chances + i), inside, of_chances);
      }
      const float dice = ((2 * hn::ReduceSum(d, of_chances)) + 1) / (sums.chances + areas[t] + 1);
      cost.values[(problem * cost.problem_stride) + (t * cost.row_stride) + query] +=
          (per_point * (sums.softplus - hn::ReduceSum(d, of_logits))) + (args.options.dice_weight * (1 - dice));
    }
  }
}

}  // namespace
}  // namespace detr::matching::masks::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detr::matching {
namespace masks {

HWY_EXPORT(add_problem);

void add_costs(const MaskCostArgs& args, CostRows<float> cost, int64_t problem) {
  HWY_DYNAMIC_DISPATCH(add_problem)(args, cost, problem);
}

}  // namespace masks

void add_mask_costs_cpu(const MaskCostArgs& args, CostRows<float> cost, int64_t first, int64_t last) {
  for (int64_t problem = first; problem < last; ++problem) masks::add_costs(args, cost, problem);
}

}  // namespace detr::matching
#endif
