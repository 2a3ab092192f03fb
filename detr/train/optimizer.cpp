#include "detr/train/optimizer.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>

#include <algorithm>
#include <map>

#include "detr/runtime/tasks.h"
#include "kernels/muon/muon.h"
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

Optimizer::Optimizer(const std::vector<at::Tensor>& parameters, const OptimizerOptions& options,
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
std::vector<at::Tensor> Optimizer::arrange(const std::vector<at::Tensor>& parameters,
                                           const std::vector<at::Tensor>& backbone) {
  std::vector<at::Tensor> arranged;
  int64_t end = 0;
  // Matrices of one shape lie side by side, so that one product serves them all.
  std::map<std::pair<int64_t, int64_t>, std::vector<at::Tensor>> matrices;
  std::vector<at::Tensor> others;
  for (const at::Tensor& tensor : parameters) {
    const bool for_muon = options_.muon_lr_scale > 0 && suits_muon(tensor);
    (for_muon ? matrices[{tensor.size(0), tensor.stride(0)}] : others).push_back(tensor);
  }
  for (const auto& [shape, tensors] : matrices) {
    const int64_t size = shape.first * shape.second;
    const int64_t last = end + (std::ssize(tensors) * size);
    const int64_t most = tensors[0].is_cpu() ? size : last - end;  // a CPU's threads take a matrix at a time
    arranged.insert(arranged.end(), tensors.begin(), tensors.end());
    while (end < last) {
      const int64_t first = std::exchange(end, std::min(end + most, last));
      muon_parts_.push_back({first, end, shape.first, shape.second});
    }
  }
  const auto add_part = [&](const std::vector<at::Tensor>& tensors, double lr_scale, bool decays) {
    const int64_t first = end;
    for (const at::Tensor& tensor : tensors) {
      if (decays != (options_.decay_biases_and_norms || tensor.dim() > 1)) continue;
      arranged.push_back(tensor);
      end += room_for(tensor);
    }
    if (end > first) parts_.push_back({first, end, lr_scale, decays ? options_.weight_decay : 0});
  };
  for (const bool decays : {false, true}) {
    add_part(backbone, options_.backbone_lr_scale, decays);
    add_part(others, 1, decays);
  }
  return arranged;
}

Optimizer::Outcome Optimizer::step(const at::Tensor& loss, const at::Tensor& veto) {
  add_gradients(loss, {});
  return update(veto);
}

Optimizer::Outcome Optimizer::update(const at::Tensor& veto) {
  const at::Tensor& gradients = gradients_.flat();
  const at::Tensor norm = gradients.dot(gradients).sqrt();
  const at::Tensor skipped = veto | ~norm.lt(INFINITY);
  const at::Tensor skip_flag = skipped.to(at::kFloat);
  const at::Tensor go = 1 - skip_flag;
  steps_.add_(go);
  // The fused kernel divides gradients by this, which is all that clipping is.
  std::optional<at::Tensor> excess;
  if (options_.clip_norm > 0) excess = (norm / options_.clip_norm).clamp_min(1);
  if (!muon_parts_.empty()) update_matrices(go, excess);

  for (const Part& range : parts_) {
    const auto part = [&](const at::Tensor& flat) { return flat.slice(0, range.first, range.last); };
    at::_fused_adamw_({part(values_)}, {part(gradients)}, {part(mean_)}, {part(variance_)}, {}, {steps_},
                      rate_ * range.lr_scale, options_.beta1, options_.beta2, range.weight_decay, kEpsilon,
                      /*amsgrad=*/false, /*maximize=*/false, excess, skip_flag);
  }
  return {norm, skipped};
}

void Optimizer::update_matrices(const at::Tensor& go, const std::optional<at::Tensor>& excess) {
  const MuonScalars scalars{rate_ * options_.muon_lr_scale, go, excess ? excess->reciprocal() : go,
                            options_.weight_decay};
  const auto update_part = [&](int64_t index) {
    const MuonPart& part = muon_parts_[index];
    const auto matrices = [&](const at::Tensor& flat) {
      return flat.slice(0, part.first, part.last).view({-1, part.rows, part.columns});
    };
    muon_update({matrices(values_), matrices(mean_), matrices(gradients_.flat())}, scalars);
  };
  if (values_.is_cpu()) {
    for_each_task(std::ssize(muon_parts_), update_part);
  } else {
    for (int64_t index = 0; index < std::ssize(muon_parts_); ++index) update_part(index);
  }
}

}  // namespace detr
