// The varifocal, L1 and GIoU losses on the CPU. One pass takes every logit as a negative, and the few matched ones are
// then put right.
#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/quality_loss/box_pair.h"
#include "kernels/quality_loss/launch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/quality_loss/cpu.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace detr::quality_kernel::HWY_NAMESPACE {
namespace {

using namespace detr::vectors::HWY_NAMESPACE;

// Few enough to be summed in float32.
constexpr int64_t kRun = 1024;

// -log(1 - score)
HWY_INLINE Vector surprise_if_absent(Vector logit) {
  return hn::Add(hn::Max(logit, hn::Zero(d)), hn::Log1p(d, exponential(hn::Neg(hn::Abs(logit)))));
}

HWY_INLINE Vector score_to_the(float gamma, Vector logit, Vector score) {
  if (gamma == 2) return hn::Mul(score, score);
  if (gamma == 1.5F) return hn::Mul(score, hn::Sqrt(score));
  return exponential(hn::Mul(hn::Set(d, -gamma), surprise_if_absent(hn::Neg(logit))));
}

HWY_INLINE Vector negative_loss(float gamma, Vector logit) {
  return hn::Mul(score_to_the(gamma, logit, sigmoid(logit)), surprise_if_absent(logit));
}

double negatives(const Problem& problem) {
  const int64_t count = problem.queries * problem.classes;
  double total = 0;
  for (int64_t first = 0; first < count; first += kRun) {
    Vector sum = hn::Zero(d);
    for (int64_t at = first; at < std::min(first + kRun, count); at += kLanes) {
      const Vector loss = negative_loss(problem.label.gamma, load_some(problem.logits + at, count - at));
      sum = hn::Add(sum, hn::IfThenElseZero(hn::FirstN(d, count - at), loss));
    }
    total += hn::ReduceSum(d, sum);
  }
  return total;
}

// Calls work(the query, the place of its logit, the boxes, the score's target, its weight).
template <typename Work>
void for_each_pair(const Problem& problem, const Work& work) {
  for (int64_t i = 0; i < problem.pairs; ++i) {
    const int64_t query = problem.query[i];
    if (query < 0) continue;
    const BoxPair boxes(problem.boxes + (4 * query), problem.wanted_boxes + (4 * i));
    const float target = problem.label.power == 1 ? boxes.iou() : std::pow(boxes.iou(), problem.label.power);
    work(query, (query * problem.classes) + problem.wanted_label[i], boxes, target,
         problem.label.weighs_by_quality ? target : 1.0F);
  }
}

void forward(const Problem& problem, float* sums) {
  std::array<double, kTerms> total = {problem.label.alpha * negatives(problem)};
  for_each_pair(problem, [&](int64_t, int64_t at, const BoxPair& boxes, float target, float weight) HWY_ATTR {
    const Vector logit = hn::Set(d, problem.logits[at]);
    total[kLabel] += weight * (hn::GetLane(surprise_if_absent(logit)) - (target * problem.logits[at]));
    total[kLabel] -= problem.label.alpha * hn::GetLane(negative_loss(problem.label.gamma, logit));
    total[kL1] += boxes.l1();
    total[kGiou] += 1 - boxes.giou();
  });
  for (int term = 0; term < kTerms; ++term) sums[term] = static_cast<float>(total[term]);
}

void backward(const Problem& problem, const float* factors, float* logits_grad, float* boxes_grad) {
  const int64_t count = problem.queries * problem.classes;
  const Vector factor = hn::Set(d, factors[kLabel] * problem.label.alpha);
  for (int64_t at = 0; at < count; at += kLanes) {
    const Vector logit = load_some(problem.logits + at, count - at);
    const Vector score = sigmoid(logit);
    store_some(hn::Mul(hn::Mul(factor, score), score_to_the(problem.label.gamma, logit, score)), logits_grad + at,
               count - at);
  }
  std::fill_n(boxes_grad, 4 * problem.queries, 0.0F);
  for_each_pair(problem, [&](int64_t query, int64_t at, const BoxPair& boxes, float target, float weight) HWY_ATTR {
    logits_grad[at] = factors[kLabel] * weight * (hn::GetLane(sigmoid(hn::Set(d, problem.logits[at]))) - target);
    boxes.write_gradient(factors[kL1], -factors[kGiou], boxes_grad + (4 * query));
  });
}

}  // namespace
}  // namespace detr::quality_kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detr::quality_kernel {

HWY_EXPORT(forward);
HWY_EXPORT(backward);

void forward_cpu(const Problem& problem, float* sums) { HWY_DYNAMIC_DISPATCH(forward)(problem, sums); }

void backward_cpu(const Problem& problem, const float* factors, float* logits_grad, float* boxes_grad) {
  HWY_DYNAMIC_DISPATCH(backward)(problem, factors, logits_grad, boxes_grad);
}

}  // namespace detr::quality_kernel
#endif
