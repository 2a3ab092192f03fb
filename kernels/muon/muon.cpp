#include "kernels/muon/muon.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/linalg_vector_norm.h>

#include <cmath>

#include "kernels/cuda/stream.h"
#include "kernels/muon/launch.h"
#include "kernels/sizes.h"
#include "kernels/twins.h"

namespace detr {
namespace {

using namespace muon_kernel;

// Thinner matrices are heads, and taller ones are tables of which a step touches a few rows.
constexpr int64_t kShortestSide = 16;
constexpr int64_t kMostRows = 1024;

// The root mean square of AdamW's usual step, at a rate of 1.
constexpr double kAdamStep = 0.2;

// Brings the singular values of each of [count, rows, columns] near to 1, and keeps the singular vectors.
at::Tensor orthogonalised(const at::Tensor& matrices) {
  if (matrices.size(1) > matrices.size(2)) return orthogonalised(matrices.mT()).mT();
  const at::Tensor norms =
      at::linalg_vector_norm(matrices, 2, at::IntArrayRef{1, 2}, /*keepdim=*/true).add_(kLeastNorm);
  at::Tensor x = (matrices / norms).to(computes_bfloat16(matrices.device()) ? at::kBFloat16 : at::kFloat).contiguous();
  for (int round = 0; round < kRounds; ++round) {
    const at::Tensor gram = x.bmm(x.mT());
    const at::Tensor factor = gram.baddbmm(gram, gram, kCubic, kQuintic);
    factor.diagonal(0, 1, 2).add_(kLinear);
    x = factor.bmm(x);
  }
  return x.to(at::kFloat);
}

}  // namespace

bool suits_muon(const at::Tensor& parameter) {
  if (parameter.dim() < 2 || parameter.numel() == 0 || parameter.numel() % kMaxLanes != 0) return false;
  const int64_t rows = parameter.size(0);
  const int64_t columns = parameter.numel() / rows;
  return parameter.stride(0) == columns && std::min(rows, columns) >= kShortestSide && rows <= kMostRows;
}

void muon_update(const MuonTensors& tensors, const MuonScalars& scalars) {
  const auto& [values, momentum, gradients] = tensors;
  const auto& [rate, go, gradient_scale, weight_decay] = scalars;
  const double size = kAdamStep * std::sqrt(std::max(values.size(1), values.size(2)));
  if (runs_on_cpu(Kernel::kMuon, values)) {
    const double step = *rate.const_data_ptr<float>();
    for (int64_t i = 0; i < values.size(0) && *go.const_data_ptr<float>() != 0; ++i) {
      const int64_t first = i * values.stride(0);
      update_cpu({values.size(1), values.size(2), values.data_ptr<float>() + first, momentum.data_ptr<float>() + first,
                  gradients.const_data_ptr<float>() + first, *gradient_scale.const_data_ptr<float>(),
                  static_cast<float>(1 - (step * weight_decay)), static_cast<float>(step * size)});
    }
    return;
  }
  const at::Tensor scaled = gradients.mul(gradient_scale * go).nan_to_num_(0, 0, 0);
  momentum.lerp_(scaled, go * (1 - kMomentum));
  const at::Tensor step = rate * go;
  values.mul_(1 - (step * weight_decay)).addcmul_(orthogonalised(scaled.lerp(momentum, kMomentum)), step, -size);
}

}  // namespace detr
