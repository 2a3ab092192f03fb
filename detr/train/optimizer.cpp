#include "detr/train/optimizer.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/_foreach_copy.h>
#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>
#include <torch/csrc/autograd/autograd.h>

#include <algorithm>

#include "kernels/sizes.h"

namespace detr {
namespace {

constexpr double kEpsilon = 1e-8;

// Each tensor starts on a cache line, as it did on its own.
int64_t room_for(const at::Tensor& tensor) { return round_up(tensor.numel(), kMaxLanes); }

}  // namespace

at::Tensor gather_into_one(const std::vector<at::Tensor>& tensors) {
  int64_t total = 0;
  for (const at::Tensor& tensor : tensors) total += room_for(tensor);
  at::Tensor flat = at::zeros({total}, tensors.at(0).options());
  int64_t offset = 0;
  for (const at::Tensor& tensor : tensors) {
    TORCH_CHECK_VALUE(tensor.is_non_overlapping_and_dense(), "expected a dense parameter, found strides ",
                      tensor.strides());
    tensor.set_data(flat.as_strided(tensor.sizes(), tensor.strides(), offset).copy_(tensor.detach()));
    offset += room_for(tensor);
  }
  return flat;
}

AdamW::AdamW(const std::vector<at::Tensor>& parameters, const OptimizerOptions& options,
             const std::vector<at::Tensor>& backbone)
    : options_(options) {
  int64_t end = 0;
  const auto add_group = [&](const std::vector<at::Tensor>& tensors, double rate_share, bool decays) {
    const int64_t first = end;
    for (const at::Tensor& tensor : tensors) {
      if (decays != (options.decays_vectors || tensor.dim() > 1)) continue;
      parameters_.push_back(tensor);
      end += room_for(tensor);
    }
    if (end > first) groups_.push_back({first, end, rate_share, decays ? options.weight_decay : 0});
  };
  for (const bool decays : {true, false}) {
    add_group(parameters, 1, decays);
    add_group(backbone, options.backbone_share, decays);
  }
  values_ = gather_into_one(parameters_);
  gradients_ = at::zeros_like(values_);
  mean_ = at::zeros_like(values_);
  variance_ = at::zeros_like(values_);
  steps_ = at::zeros({}, values_.options());
  rate_ = at::zeros_like(steps_);
  for (const at::Tensor& parameter : parameters_) {
    gradient_views_.push_back(
        gradients_.as_strided(parameter.sizes(), parameter.strides(), parameter.storage_offset()));
  }
}

void AdamW::differentiate(const at::Tensor& loss) {
  const std::vector<at::Tensor> found = torch::autograd::grad({loss}, parameters_, {}, /*retain_graph=*/false,
                                                              /*create_graph=*/false, /*allow_unused=*/true);
  // A GPU copies a list in one launch, but only if every pair in it has the same layout.
  std::vector<at::Tensor> sources;
  std::vector<at::Tensor> targets;
  for (size_t i = 0; i < found.size(); ++i) {
    const at::Tensor& view = gradient_views_[i];
    if (!found[i].defined()) {
      view.zero_();
    } else if (found[i].strides() != view.strides()) {
      view.copy_(found[i]);
    } else {
      sources.push_back(found[i]);
      targets.push_back(view);
    }
  }
  if (!targets.empty()) at::_foreach_copy_(targets, sources);
}

AdamW::Outcome AdamW::step(const at::Tensor& loss, const at::Tensor& veto) {
  differentiate(loss);
  const at::Tensor norm = gradients_.dot(gradients_).sqrt();
  const at::Tensor skipped = veto | ~norm.lt(INFINITY);
  const at::Tensor skip_flag = skipped.to(at::kFloat);
  steps_.add_(1 - skip_flag);
  // The fused kernel divides gradients by this, which is all that clipping is.
  std::optional<at::Tensor> excess;
  if (options_.clip_norm > 0) excess = (norm / options_.clip_norm).clamp_min(1);

  for (const Group& group : groups_) {
    const auto part = [&](const at::Tensor& flat) { return flat.slice(0, group.first, group.last); };
    at::_fused_adamw_({part(values_)}, {part(gradients_)}, {part(mean_)}, {part(variance_)}, {}, {steps_},
                      rate_ * group.rate_share, options_.beta1, options_.beta2, group.weight_decay, kEpsilon,
                      /*amsgrad=*/false, /*maximize=*/false, excess, skip_flag);
  }
  return {norm, skipped};
}

}  // namespace detr
