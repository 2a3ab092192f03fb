// The matcher as torch operations, through libtorch's stable ABI, so that one build serves 2.10 and later.
#include <torch/csrc/stable/accelerator.h>
#include <torch/csrc/stable/library.h>

#include "kernels/sizes.h"
#include "matcher/threads.h"
#include "tools/python/operations/operands.h"

namespace detr::python {
namespace {

using matching::CostRows;
using Match = std::tuple<Tensor, Tensor>;

template <typename Work>
void for_each_problem(const matching::Shape& shape, const Work& work) {
  matching::share_problems(shape, work, torch::stable::get_num_threads,
                           [](int64_t threads, const auto& body) { torch::stable::parallel_for(0, threads, 1, body); });
}

#ifdef USE_CUDA
template <typename Launch>
void on_device_of(const Tensor& tensor, const Launch& launch) {
  const torch::stable::accelerator::DeviceGuard guard(tensor.get_device_index());
  void* stream = nullptr;
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(tensor.get_device_index(), &stream));
  launch(static_cast<CudaStream>(stream));
}
#endif

CostOptions options_of(const std::vector<double>& weights, const std::vector<double>& focal) {
  require(weights.size() == 3 && (focal.empty() || focal.size() == 2),
          "expected the class, L1 and GIoU weights, and either no focal settings or alpha and gamma");
  CostOptions options{ClassCost::kSoftmax, static_cast<float>(weights[0]), static_cast<float>(weights[1]),
                      static_cast<float>(weights[2])};
  if (focal.empty()) return options;
  options.class_cost = ClassCost::kFocal;
  options.focal_alpha = static_cast<float>(focal[0]);
  options.focal_gamma = static_cast<float>(focal[1]);
  return options;
}

// [..., B, T, Q rounded up to whole vectors]
Tensor cost_rows(const CostOperands& cost) {
  const matching::Shape& shape = cost.problems.shape;
  const int64_t stride = round_up(shape.queries, kMaxLanes);
  Tensor result = torch::stable::new_empty(cost.problems.counts, cost.problems.with({shape.max_targets, stride}),
                                           ScalarType::Float);
  const CostRows<float> rows{result.mutable_data_ptr<float>(), shape.max_targets * stride, stride};
#ifdef USE_CUDA
  if (result.is_cuda()) {
    on_device_of(result, [&](CudaStream stream) { matching::cost_cuda(cost.args, rows, stream); });
    return result;
  }
#endif
  for_each_problem(shape, [&](int64_t first, int64_t last) { matching::cost_cpu(cost.args, rows, first, last); });
  return result;
}

// `costs` is contiguous, and [..., B, T, Q or more].
Match solve(const Problems& problems, const Tensor& costs, int64_t copies) {
  const SolveOperands found(problems, copies);
  const int64_t stride = costs.size(costs.dim() - 1);
  const CostRows<const float> rows{costs.const_data_ptr<float>(), problems.shape.max_targets * stride, stride};
#ifdef USE_CUDA
  if (costs.is_cuda()) {
    const Tensor workspace =
        torch::stable::new_empty(costs, {matching::solve_cuda_workspace(problems.shape, copies)}, ScalarType::Int);
    on_device_of(costs, [&](CudaStream stream) {
      matching::solve_cuda(found.args, rows, workspace.numel() > 0 ? workspace.mutable_data_ptr<int32_t>() : nullptr,
                           stream);
    });
    return {found.query_of_target, found.failed};
  }
#endif
  for_each_problem(problems.shape,
                   [&](int64_t first, int64_t last) { matching::solve_cpu(found.args, rows, first, last); });
  return {found.query_of_target, found.failed};
}

Tensor cost_matrix(const Tensor& logits, const Tensor& boxes, const Tensor& labels, const Tensor& target_boxes,
                   const Tensor& counts, const std::vector<double>& weights, const std::vector<double>& focal) {
  const CostOperands cost(logits, boxes, labels, target_boxes, counts, options_of(weights, focal));
  Tensor rows = cost_rows(cost);
  return torch::stable::transpose(torch::stable::narrow(rows, -1, 0, cost.problems.shape.queries), -1, -2);
}

Match assign(const Tensor& cost, const Tensor& counts, int64_t copies) {
  const Problems problems("costs", cost, counts, cost.dim() > 0 ? sizes_of(cost).back() : 0);
  return solve(problems, dense(torch::stable::transpose(cost, -1, -2), ScalarType::Float), copies);
}

Match match(const Tensor& logits, const Tensor& boxes, const Tensor& labels, const Tensor& target_boxes,
            const Tensor& counts, const std::vector<double>& weights, const std::vector<double>& focal,
            int64_t copies) {
  const CostOperands cost(logits, boxes, labels, target_boxes, counts, options_of(weights, focal));
  if (!logits.is_cpu()) return solve(cost.problems, cost_rows(cost), copies);
  const SolveOperands found(cost.problems, copies);
  for_each_problem(cost.problems.shape,
                   [&](int64_t first, int64_t last) { matching::match_cpu(cost.args, found.args, first, last); });
  return {found.query_of_target, found.failed};
}

template <typename Library>
void implement(Library& library) {
  library.impl("cost_matrix", TORCH_BOX(&cost_matrix));
  library.impl("assign", TORCH_BOX(&assign));
  library.impl("match", TORCH_BOX(&match));
}

}  // namespace

STABLE_TORCH_LIBRARY(detr_matcher, library) {
  library.def(
      "cost_matrix(Tensor logits, Tensor boxes, Tensor labels, Tensor target_boxes, Tensor counts, float[] weights, "
      "float[] focal) -> Tensor");
  library.def("assign(Tensor cost, Tensor counts, int copies) -> (Tensor, Tensor)");
  library.def(
      "match(Tensor logits, Tensor boxes, Tensor labels, Tensor target_boxes, Tensor counts, float[] weights, "
      "float[] focal, int copies) -> (Tensor, Tensor)");
}

STABLE_TORCH_LIBRARY_IMPL(detr_matcher, CPU, library) { implement(library); }
#ifdef USE_CUDA
STABLE_TORCH_LIBRARY_IMPL(detr_matcher, CUDA, library) { implement(library); }
#endif

}  // namespace detr::python
