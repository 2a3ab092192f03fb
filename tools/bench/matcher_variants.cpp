// `flat` and `padded` solve on the host, as their originals do, but with our solver in SciPy's place. So they
// differ only in how they build the costs.
#include "tools/bench/matcher_variants.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/cdist.h>
#include <ATen/ops/zeros.h>

#include "base/messages.h"
#include "matcher/boxes.h"

namespace detr::bench {
namespace {

// Past this, DETR's method needs more than a few gigabytes.
constexpr int64_t kMostFlatPairs = 50'000'000;

Variant in_two_steps(const std::function<at::Tensor()>& cost,
                     const std::function<at::Tensor(const at::Tensor&)>& solve) {
  return {cost, solve, [=] { return solve(cost()); }};
}

// [..., B, Q, all the batch's targets], from a list of targets for each image.
at::Tensor flat_cost(const Problem& problem, at::TensorList labels, at::TensorList target_boxes) {
  const CostOptions weights;
  const at::Tensor boxes = problem.boxes.to(at::kFloat).flatten(0, -2);
  const at::Tensor wanted = at::cat(target_boxes).to(at::kFloat);
  const at::Tensor probability = problem.logits.flatten(0, -2).softmax(-1, at::kFloat).index_select(1, at::cat(labels));
  const at::Tensor giou = box_overlap(box_corners(boxes).unsqueeze(1), box_corners(wanted)).giou;
  const at::Tensor cost = (weights.l1_weight * at::cdist(boxes, wanted, 1)) - (weights.class_weight * probability) -
                          (weights.giou_weight * giou);
  return cost.unflatten(0, problem.boxes.sizes().slice(0, problem.boxes.dim() - 1));
}

// Keeps each image's own block, and throws the rest away.
at::Tensor solve_flat(const at::Tensor& cost, const at::Tensor& counts, int64_t max_targets) {
  const at::Tensor host = cost.cpu();
  at::DimVector sizes(cost.sizes());
  sizes.back() = max_targets;
  const at::Tensor blocks = at::zeros(sizes);
  for (int64_t image = 0, first = 0; image < counts.size(0); ++image) {
    const int64_t count = counts.const_data_ptr<int64_t>()[image];
    blocks.select(-3, image).narrow(-1, 0, count).copy_(host.select(-3, image).narrow(-1, first, count));
    first += count;
  }
  return assign(blocks, counts).query_of_target;
}

std::optional<Variant> flat(const Problem& problem, const at::Tensor& counts) {
  const int64_t pairs = problem.boxes.numel() / 4 * counts.sum().item<int64_t>();
  if (pairs > kMostFlatPairs) {
    note("flat is left out at {} batch {}: it would compare {} pairs.", problem.workload, counts.size(0), pairs);
    return std::nullopt;
  }
  std::vector<at::Tensor> labels;
  std::vector<at::Tensor> boxes;
  for (int64_t image = 0; image < counts.size(0); ++image) {
    labels.push_back(problem.targets.labels[image].narrow(0, 0, counts[image].item<int64_t>()));
    boxes.push_back(problem.targets.boxes[image].narrow(0, 0, counts[image].item<int64_t>()));
  }
  return in_two_steps(
      [&problem, labels, boxes] { return flat_cost(problem, labels, boxes); },
      [&problem, counts](const at::Tensor& cost) { return solve_flat(cost, counts, problem.targets.labels.size(1)); });
}

}  // namespace

std::optional<Variant> make_variant(const std::string& name, const Problem& problem) {
  const at::Tensor host_counts = problem.targets.counts.cpu();
  if (name == "flat") return problem.focal || problem.mask_logits.defined() ? std::nullopt : flat(problem, host_counts);
  if (name == "padded") {
    return in_two_steps([&problem] { return problem.plain_cost(); },
                        [=](const at::Tensor& cost) { return assign(cost.cpu(), host_counts).query_of_target; });
  }
#ifndef DETR_WITH_DLIB
  if (name == "dlib") return std::nullopt;
#endif
  const AssignOptions options{.solver = name == "dlib" ? Solver::kDlib : Solver::kNative};
  const auto build = [&problem] { return problem.fused_cost(); };
  const auto solve = [&problem, options](const at::Tensor& cost) {
    return assign(cost, problem.targets.counts, options).query_of_target;
  };
  if (problem.mask_logits.defined()) return in_two_steps(build, solve);
  return Variant{
      build, solve, [&problem, options] {
        return match(problem.logits, problem.boxes, problem.targets, problem.costs(), options).query_of_target;
      }};
}

}  // namespace detr::bench
