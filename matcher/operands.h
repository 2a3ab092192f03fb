// Turns checked tensors into the structs of launch.h, and keeps alive what those point to.
#pragma once

#include <ATen/EmptyTensor.h>
#include <ATen/ops/empty.h>

#include "kernels/sizes.h"
#include "matcher/launch.h"
#include "matcher/matcher.h"

namespace detr::matching {

// These two go round the dispatcher where they can: a small match takes only a few of its calls' time.
inline at::Tensor dense(const at::Tensor& tensor, at::ScalarType type) {
  return tensor.scalar_type() == type && tensor.is_contiguous() ? tensor : tensor.detach().to(type).contiguous();
}

inline at::Tensor allocate(at::IntArrayRef sizes, at::ScalarType type, c10::Device device) {
  if (device.is_cpu()) return at::detail::empty_cpu(sizes, type);
  return at::empty(sizes, at::TensorOptions(device).dtype(type));
}

// [..., B] of a tensor [..., B, Q, *].
inline at::IntArrayRef problem_sizes(const at::Tensor& tensor) { return tensor.sizes().slice(0, tensor.dim() - 2); }

inline Shape shape_of(const at::Tensor& tensor, int64_t max_targets) {
  return {c10::multiply_integers(problem_sizes(tensor)), tensor.size(-3), tensor.size(-2), max_targets};
}

class CostOperands {
 public:
  // Logits and boxes are brought to `type`: float, half or bfloat16.
  CostOperands(const at::Tensor& logits, const at::Tensor& boxes, const Targets& targets, const CostOptions& options,
               at::ScalarType type)
      : logits_(dense(logits, type)),
        boxes_(dense(boxes, type)),
        targets_{dense(targets.labels, at::kLong), dense(targets.boxes, at::kFloat), dense(targets.counts, at::kLong)},
        args_{.shape = shape_of(logits, targets.labels.size(1)),
              .classes = logits.size(-1),
              .options = options,
              .precision = precision_of(type),
              .logits = logits_.const_data_ptr(),
              .boxes = boxes_.const_data_ptr(),
              .target_labels = targets_.labels.const_data_ptr<int64_t>(),
              .target_boxes = targets_.boxes.const_data_ptr<float>(),
              .target_counts = targets_.counts.const_data_ptr<int64_t>()} {}

  [[nodiscard]] const CostArgs& args() const { return args_; }

  // Allocates the cost tensor [..., B, Q, T], and has `fill` write its rows.
  template <typename Fill>
  [[nodiscard]] at::Tensor build(const Fill& fill) const {
    const Shape& shape = args_.shape;
    const int64_t row_stride = round_up(shape.queries, kMaxLanes);
    at::DimVector sizes(problem_sizes(logits_));
    sizes.append({shape.max_targets, row_stride});
    const at::Tensor rows = allocate(sizes, at::kFloat, logits_.device());
    fill(CostRows<float>{rows.data_ptr<float>(), shape.max_targets * row_stride, row_stride});
    return rows.narrow(-1, 0, shape.queries).transpose(-1, -2);
  }

 private:
  static Precision precision_of(at::ScalarType type) {
    if (type == at::kHalf) return Precision::kHalf;
    return type == at::kBFloat16 ? Precision::kBFloat16 : Precision::kFloat;
  }

  at::Tensor logits_, boxes_;
  Targets targets_;
  CostArgs args_;
};

class MaskCostOperands {
 public:
  // `cost` has the layout that cost_matrix gives.
  MaskCostOperands(const at::Tensor& cost, const at::Tensor& logits, const at::Tensor& wanted, const at::Tensor& counts,
                   const MaskCostOptions& options)
      : logits_(dense(logits, at::kFloat)),
        wanted_(dense(wanted, at::kFloat)),
        counts_(dense(counts, at::kLong)),
        args_{shape_of(cost, cost.size(-1)),
              logits.size(-1),
              options,
              logits_.const_data_ptr<float>(),
              wanted_.const_data_ptr<float>(),
              counts_.const_data_ptr<int64_t>()},
        rows_{cost.data_ptr<float>(), cost.size(-1) * row_stride(cost), row_stride(cost)} {}

  static int64_t row_stride(const at::Tensor& cost) { return round_up(cost.size(-2), kMaxLanes); }

  // Whether the kernels can add to it.
  static bool suits(const at::Tensor& cost) {
    int64_t stride = row_stride(cost);
    bool fits = cost.scalar_type() == at::kFloat && cost.stride(-2) == 1;
    for (int64_t axis = cost.dim() - 1; axis >= 0; --axis) {
      if (axis == cost.dim() - 2) continue;
      fits &= cost.size(axis) == 1 || cost.stride(axis) == stride;
      stride *= cost.size(axis);
    }
    return fits && cost.numel() > 0;
  }

  [[nodiscard]] const MaskCostArgs& args() const { return args_; }
  [[nodiscard]] CostRows<float> rows() const { return rows_; }

 private:
  at::Tensor logits_, wanted_, counts_;
  MaskCostArgs args_;
  CostRows<float> rows_;
};

class SolveOperands {
 public:
  // `like` is [..., B, Q, *]: the logits or the costs.
  SolveOperands(const at::Tensor& like, const at::Tensor& counts, int64_t max_targets, int64_t copies)
      : counts_(dense(counts, at::kLong)) {
    at::DimVector sizes(problem_sizes(like));
    result_.failed = allocate(sizes, at::kBool, like.device());
    sizes.push_back(copies * max_targets);
    result_.query_of_target = allocate(sizes, at::kLong, like.device());
    args_ = {.shape = shape_of(like, max_targets),
             .copies = copies,
             .target_counts = counts_.const_data_ptr<int64_t>(),
             .query_of_target = result_.query_of_target.data_ptr<int64_t>(),
             .failed = result_.failed.data_ptr<bool>()};
  }

  [[nodiscard]] const SolveArgs& args() const { return args_; }
  [[nodiscard]] const Match& result() const { return result_; }

 private:
  at::Tensor counts_;
  Match result_;
  SolveArgs args_{};
};

// A cost tensor [..., B, Q, T] as the solvers read it. One from cost_matrix is not copied.
class CostView {
 public:
  explicit CostView(at::Tensor cost) : cost_(std::move(cost)) {
    if (cost_.scalar_type() != at::kFloat) cost_ = cost_.detach().to(at::kFloat);
    if (cost_.dim() > 3) cost_ = cost_.detach().flatten(0, -3);
    if (cost_.stride(1) != 1) cost_ = cost_.detach().transpose(1, 2).contiguous().transpose(1, 2);
  }

  [[nodiscard]] CostRows<const float> rows() const {
    return {cost_.const_data_ptr<float>(), cost_.stride(0), cost_.stride(2)};
  }

 private:
  at::Tensor cost_;
};

}  // namespace detr::matching
