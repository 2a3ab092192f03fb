#include "matcher/matcher.h"

#include <ATen/Parallel.h>

#include "kernels/twins.h"
#include "matcher/checks.h"
#include "matcher/device.h"
#include "matcher/operands.h"
#include "matcher/reference.h"
#include "matcher/threads.h"

namespace detr {
namespace {

using matching::CostOperands;
using matching::CostRows;
using matching::Shape;
using matching::SolveOperands;

template <typename Work>
void for_each_problem(const Shape& shape, const Work& work) {
  matching::share_problems(shape, work, at::get_num_threads,
                           [](int64_t threads, const auto& body) { at::parallel_for(0, threads, 1, body); });
}

#ifdef DETR_WITH_CUDA
bool uses_cuda_kernels(c10::Device device) {
  static SelfTest self_test("matcher", matching::kernels_agree_with_twins);
  return device.is_cuda() && choose_path(Kernel::kMatcher, device, self_test) == Path::kCuda;
}
#endif

at::Tensor checked_cost(const at::Tensor& logits, const at::Tensor& boxes, const Targets& targets,
                        const CostOptions& options) {
#ifdef DETR_WITH_CUDA
  if (uses_cuda_kernels(logits.device())) return matching::cost_on_device(logits, boxes, targets, options);
#endif
  if (!logits.is_cpu() || twin_selected(Kernel::kMatcher))
    return matching::padded_cost(logits, boxes, targets, options);
  const CostOperands operands(logits, boxes, targets, options, at::kFloat);
  return operands.build([&](CostRows<float> rows) {
    for_each_problem(operands.args().shape,
                     [&](int64_t first, int64_t last) { matching::cost_cpu(operands.args(), rows, first, last); });
  });
}

auto host_solver([[maybe_unused]] Solver solver) {
#ifdef DETR_WITH_DLIB
  if (solver == Solver::kDlib) return &matching::solve_dlib;
#else
  TORCH_CHECK_VALUE(solver != Solver::kDlib,
                    "matcher: this build has no dlib. Choose the native solver, or build with DETR_WITH_DLIB=ON.");
#endif
  return &matching::solve_cpu;
}

Match assign_on_host(const at::Tensor& cost, const at::Tensor& counts, const AssignOptions& options) {
  const auto solve = host_solver(options.solver);
  const matching::CostView view(cost);
  const CostRows<const float> rows = view.rows();
  const SolveOperands operands(cost, counts, cost.size(-1), options.copies);
  for_each_problem(operands.args().shape,
                   [&](int64_t first, int64_t last) { solve(operands.args(), rows, first, last); });
  return operands.result();
}

Match checked_assign(const at::Tensor& cost, const at::Tensor& counts, const AssignOptions& options) {
  if (cost.is_cpu()) return assign_on_host(cost, counts, options);
#ifdef DETR_WITH_CUDA
  if (options.solver == Solver::kNative && uses_cuda_kernels(cost.device())) {
    return matching::assign_on_device(cost, counts, options.copies);
  }
#endif
  const at::Tensor host_cost = cost.cpu();
  const at::Tensor host_counts = counts.cpu();
  matching::check_assign_arguments(host_cost, host_counts);
  const Match found = assign_on_host(host_cost, host_counts, options);
  return {found.query_of_target.to(cost.device()), found.failed.to(cost.device())};
}

}  // namespace

at::Tensor cost_matrix(const at::Tensor& logits, const at::Tensor& boxes, const Targets& targets,
                       const CostOptions& options) {
  matching::check_cost_arguments(logits, boxes, targets, options);
  return checked_cost(logits, boxes, targets, options);
}

void add_mask_costs(const at::Tensor& cost, const at::Tensor& logits, const at::Tensor& wanted,
                    const at::Tensor& counts, const MaskCostOptions& options) {
  matching::check_mask_arguments(cost, logits, wanted, counts, options);
  const bool suits = matching::MaskCostOperands::suits(cost);
#ifdef DETR_WITH_CUDA
  if (suits && uses_cuda_kernels(cost.device())) {
    matching::add_mask_costs_on_device(cost, logits, wanted, counts, options);
    return;
  }
#endif
  if (!suits || !cost.is_cpu() || twin_selected(Kernel::kMatcher)) {
    cost.detach().add_(matching::padded_mask_cost(logits, wanted, counts, options));
    return;
  }
  const matching::MaskCostOperands operands(cost, logits, wanted, counts, options);
  Shape work = operands.args().shape;
  work.queries *=
      divide_up(operands.args().points, kMaxLanes);  // a vector of points costs about what a pair of boxes does
  for_each_problem(work, [&](int64_t first, int64_t last) {
    matching::add_mask_costs_cpu(operands.args(), operands.rows(), first, last);
  });
}

Match assign(const at::Tensor& cost, const at::Tensor& counts, const AssignOptions& options) {
  matching::check_assign_arguments(cost, counts);
  matching::check_assign_options(options, cost.size(-2), cost.size(-1));
  return checked_assign(cost, counts, options);
}

Match match(const at::Tensor& logits, const at::Tensor& boxes, const Targets& targets, const CostOptions& cost_options,
            const AssignOptions& assign_options) {
  matching::check_cost_arguments(logits, boxes, targets, cost_options);
  matching::check_assign_options(assign_options, logits.size(-2), targets.labels.size(1));
  if (!logits.is_cpu() || assign_options.solver != Solver::kNative || twin_selected(Kernel::kMatcher)) {
    return checked_assign(checked_cost(logits, boxes, targets, cost_options), targets.counts, assign_options);
  }
  const CostOperands cost(logits, boxes, targets, cost_options, at::kFloat);
  const SolveOperands solve(logits, targets.counts, targets.labels.size(1), assign_options.copies);
  for_each_problem(cost.args().shape,
                   [&](int64_t first, int64_t last) { matching::match_cpu(cost.args(), solve.args(), first, last); });
  return solve.result();
}

}  // namespace detr
