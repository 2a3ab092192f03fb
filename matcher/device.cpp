#include "matcher/device.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/tensor.h>
#include <c10/core/DeviceGuard.h>

#include "matcher/operands.h"
#include "matcher/reference.h"

namespace detr::matching {

at::Tensor cost_on_device(const at::Tensor& logits, const at::Tensor& boxes, const Targets& targets,
                          const CostOptions& options) {
  const c10::DeviceGuard guard(logits.device());
  const at::ScalarType type = logits.scalar_type();
  const bool read_as_is = boxes.scalar_type() == type && (type == at::kHalf || type == at::kBFloat16);
  const CostOperands operands(logits, boxes, targets, options, read_as_is ? type : at::kFloat);
  return operands.build(
      [&](CostRows<float> rows) { cost_cuda(operands.args(), rows, current_stream(logits.device())); });
}

void add_mask_costs_on_device(const at::Tensor& cost, const at::Tensor& logits, const at::Tensor& wanted,
                              const at::Tensor& counts, const MaskCostOptions& options) {
  const c10::DeviceGuard guard(cost.device());
  const MaskCostOperands operands(cost, logits, wanted, counts, options);
  add_mask_costs_cuda(operands.args(), operands.rows(), current_stream(cost.device()));
}

Match assign_on_device(const at::Tensor& cost, const at::Tensor& counts, int64_t copies) {
  const c10::DeviceGuard guard(cost.device());
  const CostView view(cost);
  const SolveOperands operands(cost, counts, cost.size(-1), copies);
  const int64_t words = solve_cuda_workspace(operands.args().shape, copies);
  const at::Tensor workspace = words > 0 ? allocate({words}, at::kInt, cost.device()) : at::Tensor();
  solve_cuda(operands.args(), view.rows(), words > 0 ? workspace.data_ptr<int32_t>() : nullptr,
             current_stream(cost.device()));
  return operands.result();
}

bool kernels_agree_with_twins(c10::Device device) {
  // A generator of its own leaves the caller's random numbers alone.
  const at::Generator generator = at::detail::createCPUGenerator(1);
  const auto uniform = [&](at::IntArrayRef sizes) { return at::rand(sizes, generator, at::kFloat); };
  const Targets targets{at::randint(7, {3, 90}, generator, at::kLong), uniform({3, 90, 4}),
                        at::tensor(at::IntArrayRef{20, 0, 90})};
  const Targets moved{targets.labels.to(device), targets.boxes.to(device), targets.counts.to(device)};

  for (const at::ScalarType type : {at::kFloat, at::kHalf, at::kBFloat16}) {
    const at::Tensor logits = uniform({3, 70, 7}).mul(8).sub(4).to(type);
    const at::Tensor boxes = uniform({3, 70, 4}).to(type);
    for (const ClassCost class_cost : {ClassCost::kSoftmax, ClassCost::kFocal}) {
      const at::Tensor cost = cost_on_device(logits.to(device), boxes.to(device), moved, {class_cost});
      if (!cost.cpu().allclose(padded_cost(logits, boxes, targets, {class_cost}), 1e-4, 1e-4)) return false;
    }
  }

  const at::Tensor masks = uniform({3, 9, 50}).mul(8).sub(4);
  const at::Tensor wanted = uniform({3, 90, 50});
  const at::Tensor of_masks = cost_on_device(masks.to(device), uniform({3, 9, 4}).to(device), moved, {}).zero_();
  add_mask_costs_on_device(of_masks, masks.to(device), wanted.to(device), moved.counts, {});
  if (!of_masks.cpu().allclose(padded_mask_cost(masks, wanted, targets.counts, {}), 1e-4, 1e-4)) return false;

  // Sums of these costs are exact, so the totals must be equal whichever way ties fall.
  const at::Tensor cost = at::randint(1000, {3, 70, 90}, generator, at::kFloat);
  const auto total = [&](const Match& found) {
    const at::Tensor query = found.query_of_target.cpu().unsqueeze(1);
    return cost.add(1).gather(1, query.clamp_min(0)).mul(query.ge(0)).sum(-1);
  };
  return total(assign_on_device(cost.to(device), moved.counts, 1)).equal(total(assign(cost, targets.counts)));
}

}  // namespace detr::matching
