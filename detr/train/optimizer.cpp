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

AdamW::AdamW(const std::vector<at::Tensor>& parameters, const OptimizerOptions& options,
             const std::vector<at::Tensor>& backbone, Group* processes)
    : options_(options),
      parameters_(arrange(parameters, backbone)),
      values_(gather_into_one(parameters_)),
      mean_(at::zeros_like(values_)),
      variance_(at::zeros_like(values_)),
      steps_(at::zeros({}, values_.options())),
      rate_(at::zeros_like(steps_)),
      gradients_(parameters_, values_, processes) {}

// In the order of the forward pass, as far as the parts allow.
std::vector<at::Tensor> AdamW::arrange(const std::vector<at::Tensor>& parameters,
                                       const std::vector<at::Tensor>& backbone) {
  std::vector<at::Tensor> arranged;
  int64_t end = 0;
  const auto add_part = [&](const std::vector<at::Tensor>& tensors, double rate_share, bool decays) {
    const int64_t first = end;
    for (const at::Tensor& tensor : tensors) {
      if (decays != (options_.decays_vectors || tensor.dim() > 1)) continue;
      arranged.push_back(tensor);
      end += room_for(tensor);
    }
    if (end > first) parts_.push_back({first, end, rate_share, decays ? options_.weight_decay : 0});
  };
  for (const bool decays : {false, true}) {
    add_part(backbone, options_.backbone_share, decays);
    add_part(parameters, 1, decays);
  }
  return arranged;
}

AdamW::Outcome AdamW::step(const at::Tensor& loss, const at::Tensor& veto) {
  add_gradients(loss, {});
  return update(veto);
}

AdamW::Outcome AdamW::update(const at::Tensor& veto) {
  const at::Tensor& gradients = gradients_.flat();
  const at::Tensor norm = gradients.dot(gradients).sqrt();
  const at::Tensor skipped = veto | ~norm.lt(INFINITY);
  const at::Tensor skip_flag = skipped.to(at::kFloat);
  steps_.add_(1 - skip_flag);
  // The fused kernel divides gradients by this, which is all that clipping is.
  std::optional<at::Tensor> excess;
  if (options_.clip_norm > 0) excess = (norm / options_.clip_norm).clamp_min(1);

  for (const Part& range : parts_) {
    const auto part = [&](const at::Tensor& flat) { return flat.slice(0, range.first, range.last); };
    at::_fused_adamw_({part(values_)}, {part(gradients)}, {part(mean_)}, {part(variance_)}, {}, {steps_},
                      rate_ * range.rate_share, options_.beta1, options_.beta2, range.weight_decay, kEpsilon,
                      /*amsgrad=*/false, /*maximize=*/false, excess, skip_flag);
  }
  return {norm, skipped};
}

}  // namespace detr
