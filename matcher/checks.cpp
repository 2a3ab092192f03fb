#include "matcher/checks.h"

#include <cmath>

namespace detr::matching {
namespace {

// The solvers index in 32 bits.
constexpr int64_t kLongestSide = int64_t{1} << 28;

void check_counts(const at::Tensor& counts, int64_t batch, int64_t max_targets, c10::Device device) {
  TORCH_CHECK_VALUE(counts.defined(), "matcher: the target counts are missing");
  TORCH_CHECK_VALUE(counts.dim() == 1 && counts.size(0) == batch && counts.scalar_type() == at::kLong,
                    "matcher: expected target counts Long [", batch, "], found ", counts.scalar_type(), " ",
                    counts.sizes());
  TORCH_CHECK_VALUE(counts.device() == device, "matcher: expected target counts on ", device, ", found them on ",
                    counts.device());
  if (!counts.is_cpu()) return;
  const auto count = counts.accessor<const int64_t, 1>();
  for (int64_t image = 0; image < batch; ++image) {
    TORCH_CHECK_VALUE(count[image] >= 0 && count[image] <= max_targets, "matcher: image ", image,
                      " has a target count of ", count[image], "; expected 0 to ", max_targets);
  }
}

void check_labels(const Targets& targets, int64_t classes) {
  if (!targets.labels.is_cpu()) return;
  const auto count = targets.counts.accessor<const int64_t, 1>();
  const auto labels = targets.labels.accessor<const int64_t, 2>();
  for (int64_t image = 0; image < count.size(0); ++image) {
    for (int64_t t = 0; t < count[image]; ++t) {
      const int64_t label = labels[image][t];
      TORCH_CHECK_VALUE(label >= 0 && label < classes, "matcher: target ", t, " of image ", image, " has label ", label,
                        "; expected 0 to ", classes - 1);
    }
  }
}

void check_cost_options(const CostOptions& options) {
  for (const float weight : {options.class_weight, options.l1_weight, options.giou_weight}) {
    TORCH_CHECK_VALUE(std::isfinite(weight) && weight >= 0, "matcher: expected cost weights of 0 or more, found ",
                      weight);
  }
  TORCH_CHECK_VALUE(options.class_weight + options.l1_weight + options.giou_weight > 0,
                    "matcher: the class, L1 and GIoU weights are all 0. Give at least one a value.");
  TORCH_CHECK_VALUE(options.focal_alpha >= 0 && options.focal_alpha <= 1 && options.focal_gamma >= 0 &&
                        std::isfinite(options.focal_gamma),
                    "matcher: expected focal alpha from 0 to 1 and gamma of 0 or more, found ", options.focal_alpha,
                    " and ", options.focal_gamma);
}

}  // namespace

void check_cost_arguments(const at::Tensor& logits, const at::Tensor& boxes, const Targets& targets,
                          const CostOptions& options) {
  check_cost_options(options);
  for (const at::Tensor* tensor : {&logits, &boxes, &targets.labels, &targets.boxes}) {
    TORCH_CHECK_VALUE(tensor->defined(), "matcher: needs logits, boxes, target labels and target boxes");
    TORCH_CHECK_VALUE(tensor->device() == logits.device(), "matcher: expected every tensor on ", logits.device(),
                      ", found one on ", tensor->device());
  }
  const int64_t rank = logits.dim();
  TORCH_CHECK_VALUE(rank >= 3 && logits.size(-1) > 0 && logits.is_floating_point(),
                    "matcher: expected floating-point logits [..., batch, queries, classes], found ",
                    logits.scalar_type(), " ", logits.sizes());
  const at::IntArrayRef leading = logits.sizes().slice(0, rank - 1);
  TORCH_CHECK_VALUE(boxes.dim() == rank && boxes.sizes().slice(0, rank - 1) == leading && boxes.size(-1) == 4 &&
                        boxes.is_floating_point(),
                    "matcher: expected floating-point boxes ", leading, " x 4, found ", boxes.scalar_type(), " ",
                    boxes.sizes());
  const int64_t batch = logits.size(-3);
  TORCH_CHECK_VALUE(
      targets.labels.dim() == 2 && targets.labels.size(0) == batch && targets.labels.scalar_type() == at::kLong,
      "matcher: expected target labels Long [", batch, ", targets], found ", targets.labels.scalar_type(), " ",
      targets.labels.sizes());
  const int64_t max_targets = targets.labels.size(1);
  TORCH_CHECK_VALUE(targets.boxes.sizes().equals({batch, max_targets, 4}) && targets.boxes.is_floating_point(),
                    "matcher: expected floating-point target boxes [", batch, ", ", max_targets, ", 4], found ",
                    targets.boxes.scalar_type(), " ", targets.boxes.sizes());
  check_counts(targets.counts, batch, max_targets, logits.device());
  check_labels(targets, logits.size(-1));
}

void check_assign_arguments(const at::Tensor& cost, const at::Tensor& counts) {
  TORCH_CHECK_VALUE(cost.defined(), "matcher: the costs are missing");
  TORCH_CHECK_VALUE(cost.dim() >= 3 && cost.is_floating_point(),
                    "matcher: expected floating-point costs [..., batch, queries, targets], found ", cost.scalar_type(),
                    " ", cost.sizes());
  check_counts(counts, cost.size(-3), cost.size(-1), cost.device());
}

void check_mask_arguments(const at::Tensor& cost, const at::Tensor& logits, const at::Tensor& wanted,
                          const at::Tensor& counts, const MaskCostOptions& options) {
  check_assign_arguments(cost, counts);
  for (const float weight : {options.mask_weight, options.dice_weight}) {
    TORCH_CHECK_VALUE(std::isfinite(weight) && weight >= 0, "matcher: expected mask weights of 0 or more, found ",
                      weight);
  }
  TORCH_CHECK_VALUE(
      logits.defined() && wanted.defined() && logits.device() == cost.device() && wanted.device() == cost.device(),
      "matcher: expected the masks' logits and targets, on ", cost.device());
  const at::IntArrayRef leading = cost.sizes().slice(0, cost.dim() - 1);
  TORCH_CHECK_VALUE(logits.dim() == cost.dim() && logits.sizes().slice(0, leading.size()) == leading &&
                        logits.size(-1) > 0 && wanted.sizes().equals({cost.size(-3), cost.size(-1), logits.size(-1)}),
                    "matcher: for costs ", cost.sizes(), ", expected the masks' logits ", leading,
                    " x points and targets [", cost.size(-3), ", ", cost.size(-1), ", points]; found ", logits.sizes(),
                    " and ", wanted.sizes());
}

void check_assign_options(const AssignOptions& options, int64_t queries, int64_t max_targets) {
  TORCH_CHECK_VALUE(options.copies >= 1, "matcher: expected at least 1 copy of each target, found ", options.copies);
  TORCH_CHECK_VALUE(queries <= kLongestSide && max_targets <= kLongestSide / options.copies,
                    "matcher: expected at most ", kLongestSide, " queries and as many copies of targets, found ",
                    queries, " and ", options.copies, " x ", max_targets);
}

}  // namespace detr::matching
