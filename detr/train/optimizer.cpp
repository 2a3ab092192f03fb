#include "detr/train/optimizer.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>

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

AdamW::AdamW(const std::vector<at::Tensor>& parameters, const OptimizerOptions& options) : options_(options) {
  const auto decays = [](const at::Tensor& parameter) { return parameter.dim() > 1; };
  std::vector<at::Tensor> ordered = parameters;
  std::ranges::stable_partition(ordered, decays);
  values_ = gather_into_one(ordered);
  gradients_ = at::zeros_like(values_);
  mean_ = at::zeros_like(values_);
  variance_ = at::zeros_like(values_);
  steps_ = at::zeros({}, values_.options());
  for (const at::Tensor& parameter : ordered) {
    parameter.mutable_grad() =
        gradients_.as_strided(parameter.sizes(), parameter.strides(), parameter.storage_offset());
    if (decays(parameter)) decaying_ += room_for(parameter);
  }
}

AdamW::Outcome AdamW::step(double learning_rate, const at::Tensor& veto) {
  const at::Tensor norm = gradients_.dot(gradients_).sqrt();
  const at::Tensor skipped = veto | ~norm.lt(INFINITY);
  const at::Tensor skip_flag = skipped.to(at::kFloat);
  steps_.add_(1 - skip_flag);
  // The fused kernel divides gradients by this, which is all that clipping is.
  std::optional<at::Tensor> excess;
  if (options_.clip_norm > 0) excess = (norm / options_.clip_norm).clamp_min(1);

  const auto update = [&](int64_t first, int64_t last, double weight_decay) {
    if (first == last) return;
    const auto part = [&](const at::Tensor& flat) { return flat.slice(0, first, last); };
    at::_fused_adamw_({part(values_)}, {part(gradients_)}, {part(mean_)}, {part(variance_)}, {}, {steps_},
                      learning_rate, options_.beta1, options_.beta2, weight_decay, kEpsilon, /*amsgrad=*/false,
                      /*maximize=*/false, excess, skip_flag);
  };
  update(0, decaying_, options_.weight_decay);
  update(decaying_, values_.numel(), 0);
  gradients_.zero_();
  return {norm, skipped};
}

}  // namespace detr
