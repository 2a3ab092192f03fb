// The matching cost on the CPU's vector units: one lane a query.
#include <algorithm>
#include <numbers>

#include "kernels/scratch.h"
#include "kernels/sizes.h"
#include "matcher/launch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matcher/cost_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace detr::matching::HWY_NAMESPACE {
namespace {

using namespace detr::vectors::HWY_NAMESPACE;

// Up to here a softmax runs across queries on transposed logits; past it, along each query's logits.
constexpr int64_t kFewClasses = 16;

// NaN where x is not finite, else 0. Added to a result, it carries a fault through Min, Max and Exp.
HWY_INLINE Vector fault_of(Vector x) { return hn::Sub(x, x); }

// For x <= 0, to within 2e-7, in half the operations of hn::Exp, which serves any x. The floor keeps products
// of the result clear of subnormal numbers, which are slow.
HWY_INLINE Vector exp_of(Vector x) {
  const Vector power = hn::Mul(hn::Max(x, hn::Set(d, -50.0F)), hn::Set(d, std::numbers::log2e_v<float>));
  // Adding this leaves the nearest whole number in the lowest bits.
  const Vector rounder = hn::Set(d, 0x1.8p23F);
  const Vector whole = hn::Add(power, rounder);
  const Vector rest = hn::Sub(power, hn::Sub(whole, rounder));
  Vector fraction = hn::Set(d, 0.0013264726F);  // a minimax fit of 2^rest
  // NOLINTNEXTLINE(modernize-use-std-numbers): the fit is near ln 2, not at it
  for (const float coefficient : {0.00967151272F, 0.0555073375F, 0.240222421F, 0.693146978F, 1.0F}) {
    fraction = hn::MulAdd(fraction, rest, hn::Set(d, coefficient));
  }
  return hn::BitCast(d, hn::Add(hn::BitCast(di, fraction), hn::ShiftLeft<23>(hn::BitCast(di, whole))));
}

// The class costs of one problem, computed for a class when a target first asks for it.
class ClassCosts {
 public:
  ClassCosts(const CostArgs& args, int64_t problem, int64_t count)
      : options_(args.options),
        logits_(static_cast<const float*>(args.logits) + (problem * args.shape.queries * args.classes)),
        queries_(args.shape.queries),
        padded_(round_up(queries_, kLanes)),
        classes_(args.classes) {
    static thread_local Scratch<float> floats;
    static thread_local Scratch<const float*> pointers;
    const int64_t most_rows = classes_ <= kFewClasses ? classes_ : std::min(classes_, count);
    largest_ = floats.reserve((most_rows + 2) * padded_);
    scale_ = largest_ + padded_;
    next_row_ = scale_ + padded_;
    row_of_class_ = pointers.reserve(classes_);
    std::fill_n(row_of_class_, classes_, nullptr);
    if (options_.class_cost == ClassCost::kFocal) return;
    if (classes_ <= kFewClasses) {
      softmax_across_queries();
    } else {
      normalise_each_query();
    }
  }

  // [Q padded], weighted.
  const float* of(int64_t label) {
    if (row_of_class_[label] != nullptr) return row_of_class_[label];
    float* row = transposed(label);
    for (int64_t q = 0; q < padded_; q += kLanes) {
      const Vector logit = hn::Load(d, row + q);
      const Vector cost = options_.class_cost == ClassCost::kFocal
                              ? focal(logit)
                              : hn::Mul(exp_of(hn::Sub(logit, hn::Load(d, largest_ + q))), hn::Load(d, scale_ + q));
      hn::Store(cost, d, row + q);
    }
    return row;
  }

 private:
  float* transposed(int64_t label) {
    float* row = next_row_;
    next_row_ += padded_;
    row_of_class_[label] = row;
    hn::Store(hn::Zero(d), d, row + padded_ - kLanes);
    const float* logit = logits_ + label;
    const int64_t stride = classes_;
#pragma GCC unroll 8
    for (int64_t q = 0; q < queries_; ++q) row[q] = logit[q * stride];
    return row;
  }

  void softmax_across_queries() {
    float* rows = next_row_;
    for (int64_t c = 0; c < classes_; ++c) transposed(c);
    const int64_t stride = padded_;
    const int64_t end = classes_ * stride;
    for (int64_t q = 0; q < stride; q += kLanes) {
      Vector largest = hn::Load(d, rows + q);
      for (int64_t at = q + stride; at < end; at += stride) largest = hn::Max(largest, hn::Load(d, rows + at));
      Vector sum = hn::Zero(d);
      for (int64_t at = q; at < end; at += stride) {
        const Vector logit = hn::Load(d, rows + at);
        const Vector power = exp_of(hn::Sub(logit, largest));
        hn::Store(power, d, rows + at);
        sum = hn::Add(sum, hn::Add(power, fault_of(logit)));
      }
      const Vector scale = hn::Div(hn::Set(d, -options_.class_weight), sum);
      for (int64_t at = q; at < end; at += stride) hn::Store(hn::Mul(hn::Load(d, rows + at), scale), d, rows + at);
    }
  }

  void normalise_each_query() {
    const int64_t last = classes_ - kLanes;  // the last vector overlaps the one before
    const auto repeated = hn::FirstN(d, round_up(classes_, kLanes) - classes_);
    hn::Store(hn::Zero(d), d, largest_ + padded_ - kLanes);
    hn::Store(hn::Zero(d), d, scale_ + padded_ - kLanes);
    // Two passes, so that a query's exponentials do not wait for its maximum.
    for (int64_t q = 0; q < queries_; ++q) {
      const float* logits = logits_ + (q * classes_);
      Vector largest = hn::LoadU(d, logits + last);
      for (int64_t c = 0; c < last; c += kLanes) largest = hn::Max(largest, hn::LoadU(d, logits + c));
      largest_[q] = hn::ReduceMax(d, largest);
    }
    for (int64_t q = 0; q < queries_; ++q) {
      const float* logits = logits_ + (q * classes_);
      const Vector tail = hn::LoadU(d, logits + last);
      const Vector largest = hn::Set(d, largest_[q]);
      Vector sum = hn::Add(hn::IfThenZeroElse(repeated, exp_of(hn::Sub(tail, largest))), fault_of(tail));
      for (int64_t c = 0; c < last; c += kLanes) {
        const Vector logit = hn::LoadU(d, logits + c);
        sum = hn::Add(sum, hn::Add(exp_of(hn::Sub(logit, largest)), fault_of(logit)));
      }
      scale_[q] = -options_.class_weight / hn::ReduceSum(d, sum);
    }
  }

  // Through -log(p) and -log(1 - p), which stay finite for any finite logit.
  [[nodiscard]] Vector focal(Vector logit) const {
    const Vector small = exp_of(hn::Neg(hn::Abs(logit)));
    // log(1 + small) is 2 atanh(ratio), whose series is short, as the ratio is at most a third.
    const Vector one = hn::Set(d, 1);
    const Vector both = hn::Div(one, hn::Mul(hn::Add(small, one), hn::Add(small, hn::Set(d, 2))));
    const Vector ratio = hn::Mul(hn::MulAdd(small, small, small), both);
    Vector series = hn::Set(d, 2.0F / 11);
#pragma GCC unroll 5
    for (const float coefficient : {2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2.0F})
      series = hn::MulAdd(series, hn::Mul(ratio, ratio), hn::Set(d, coefficient));
    const Vector soft = hn::Mul(series, ratio);
    const Vector if_present = hn::Add(hn::Max(hn::Neg(logit), hn::Zero(d)), soft);
    const Vector if_absent = hn::Add(hn::Max(logit, hn::Zero(d)), soft);
    const Vector likelier = hn::Mul(hn::Add(small, hn::Set(d, 2)), both);
    const auto to_the_gamma = [&](auto is_likelier, Vector minus_log) HWY_ATTR {
      if (options_.focal_gamma != 2) return exp_of(hn::Mul(hn::Set(d, -options_.focal_gamma), minus_log));
      const Vector chance = hn::IfThenElse(is_likelier, likelier, hn::Mul(likelier, hn::Max(small, hn::Set(d, 1e-7F))));
      return hn::Mul(chance, chance);
    };
    const Vector positive = hn::Mul(to_the_gamma(hn::Lt(logit, hn::Zero(d)), if_absent), if_present);
    const Vector negative = hn::Mul(to_the_gamma(hn::Ge(logit, hn::Zero(d)), if_present), if_absent);
    const float weight = options_.class_weight;
    return hn::MulAdd(hn::Set(d, weight * options_.focal_alpha), positive,
                      hn::NegMulAdd(hn::Set(d, weight * (1 - options_.focal_alpha)), negative, fault_of(logit)));
  }

  CostOptions options_;
  const float* logits_;
  int64_t queries_, padded_, classes_;
  float* largest_;  // [Q] each query's largest logit
  float* scale_;    // [Q] -class_weight over its softmax denominator
  float* next_row_;
  const float** row_of_class_;
};

// A vector of boxes in both forms, and their areas.
enum Field : uint8_t { kCx, kCy, kW, kH, kX0, kY0, kX1, kY1, kArea, kFields };

HWY_INLINE void derive_corners(Vector* box) {
  const Vector half = hn::Set(d, 0.5F);
  box[kX0] = hn::NegMulAdd(half, box[kW], box[kCx]);
  box[kY0] = hn::NegMulAdd(half, box[kH], box[kCy]);
  box[kX1] = hn::MulAdd(half, box[kW], box[kCx]);
  box[kY1] = hn::MulAdd(half, box[kH], box[kCy]);
  box[kArea] = hn::Mul(hn::Sub(box[kX1], box[kX0]), hn::Sub(box[kY1], box[kY0]));
}

// [Q / lanes, kFields, lanes]
const float* unpack_boxes(const float* boxes, int64_t queries) {
  static thread_local Scratch<float> buffer;
  float* unpacked = buffer.reserve(round_up(queries, kLanes) * kFields);
  float tail[4 * kLanes] = {};
  for (int64_t q = 0; q < queries; q += kLanes) {
    const float* source = boxes + (4 * q);
    if (q + kLanes > queries) {
      std::copy_n(source, 4 * (queries - q), tail);
      source = tail;
    }
    Vector box[kFields];
    hn::LoadInterleaved4(d, source, box[kCx], box[kCy], box[kW], box[kH]);
    derive_corners(box);
    for (int field = 0; field < kFields; ++field) hn::Store(box[field], d, unpacked + (q * kFields) + (field * kLanes));
  }
  return unpacked;
}

void target_row(const float* predicted, const float* class_cost, const float* target, const CostArgs& args,
                float* row) {
  Vector wanted[kFields];
  for (int field = kCx; field <= kH; ++field) wanted[field] = hn::Set(d, target[field]);
  derive_corners(wanted);
  const Vector l1_weight = hn::Set(d, args.options.l1_weight);
  const Vector giou_weight = hn::Set(d, args.options.giou_weight);
  const Vector smallest = hn::Set(d, kSmallestArea);
  const int64_t queries = args.shape.queries;

  for (int64_t q = 0; q < queries; q += kLanes) {
    Vector box[kFields];
    for (int field = 0; field < kFields; ++field)
      box[field] = hn::Load(d, predicted + (q * kFields) + (field * kLanes));
    const Vector l1 = hn::Add(hn::Add(hn::AbsDiff(box[kCx], wanted[kCx]), hn::AbsDiff(box[kCy], wanted[kCy])),
                              hn::Add(hn::AbsDiff(box[kW], wanted[kW]), hn::AbsDiff(box[kH], wanted[kH])));
    const Vector overlap_w = hn::Sub(hn::Min(box[kX1], wanted[kX1]), hn::Max(box[kX0], wanted[kX0]));
    const Vector overlap_h = hn::Sub(hn::Min(box[kY1], wanted[kY1]), hn::Max(box[kY0], wanted[kY0]));
    const Vector overlap = hn::Mul(hn::Max(overlap_w, hn::Zero(d)), hn::Max(overlap_h, hn::Zero(d)));
    const Vector hull = hn::Mul(hn::Sub(hn::Max(box[kX1], wanted[kX1]), hn::Min(box[kX0], wanted[kX0])),
                                hn::Sub(hn::Max(box[kY1], wanted[kY1]), hn::Min(box[kY0], wanted[kY0])));
    const Vector both = hn::Sub(hn::Add(box[kArea], wanted[kArea]), overlap);
    const Vector giou =
        hn::Sub(hn::Div(overlap, hn::Max(both, smallest)), hn::Div(hn::Sub(hull, both), hn::Max(hull, smallest)));
    hn::StoreU(hn::NegMulAdd(giou_weight, giou, hn::MulAdd(l1_weight, l1, hn::Load(d, class_cost + q))), d, row + q);
  }
}

void problem_cost(const CostArgs& args, int64_t problem, float* rows, int64_t row_stride) {
  const int64_t image = problem % args.shape.batch;
  const int64_t count = args.target_counts[image];
  const int64_t queries = args.shape.queries;
  if (count == 0 || queries == 0) return;
  ClassCosts class_costs(args, problem, count);
  const float* predicted = unpack_boxes(static_cast<const float*>(args.boxes) + (problem * queries * 4), queries);
  for (int64_t t = 0; t < count; ++t) {
    const int64_t target = (image * args.shape.max_targets) + t;
    target_row(predicted, class_costs.of(args.target_labels[target]), args.target_boxes + (4 * target), args,
               rows + (t * row_stride));
  }
}

}  // namespace
}  // namespace detr::matching::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detr::matching {

HWY_EXPORT(problem_cost);

void cost_cpu(const CostArgs& args, CostRows<float> cost, int64_t first, int64_t last) {
  for (int64_t problem = first; problem < last; ++problem) {
    float* rows = cost.values + (problem * cost.problem_stride);
    HWY_DYNAMIC_DISPATCH(problem_cost)(args, problem, rows, cost.row_stride);
    const int64_t count = args.target_counts[problem % args.shape.batch];
    std::fill(rows + (count * cost.row_stride), rows + (args.shape.max_targets * cost.row_stride), 0.0F);
  }
}

void match_cpu(const CostArgs& cost_args, const SolveArgs& solve_args, int64_t first, int64_t last) {
  static thread_local Scratch<float> buffer;
  const int64_t row_stride = round_up(cost_args.shape.queries, kMaxLanes);
  float* rows = buffer.reserve(cost_args.shape.max_targets * row_stride);
  for (int64_t problem = first; problem < last; ++problem) {
    HWY_DYNAMIC_DISPATCH(problem_cost)(cost_args, problem, rows, row_stride);
    solve_cpu(solve_args, {.values = rows, .problem_stride = 0, .row_stride = row_stride}, problem, problem + 1);
  }
}

}  // namespace detr::matching
#endif
