#include "detr/train/muon.h"

#include <ATen/Context.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/linalg_vector_norm.h>

#include <cmath>

#include "kernels/cuda/stream.h"
#include "kernels/sizes.h"

namespace detr {
namespace {

// Thinner matrices are heads, and taller ones are tables of which a step touches a few rows.
constexpr int64_t kShortestSide = 16;
constexpr int64_t kMostRows = 1024;

// The odd polynomial that the authors chose for its slope at 0.
constexpr double kLinear = 3.4445;
constexpr double kCubic = -4.7750;
constexpr double kQuintic = 2.0315;
constexpr int kRounds = 4;

constexpr double kMomentum = 0.95;

// The root mean square of AdamW's usual step, at a rate of 1.
constexpr double kAdamStep = 0.2;

bool has_fast_bfloat16(at::Device device) {
#ifdef __x86_64__
  if (device.is_cpu()) return at::hasMKLDNN() && __builtin_cpu_supports("avx512bf16");
#endif
  return computes_bfloat16(device);
}

// Brings the singular values of each of [count, rows, columns] near to 1, and keeps the singular vectors.
at::Tensor orthogonalised(const at::Tensor& matrices) {
  if (matrices.size(1) > matrices.size(2)) return orthogonalised(matrices.mT()).mT();
  const at::Tensor norms = at::linalg_vector_norm(matrices, 2, at::IntArrayRef{1, 2}, /*keepdim=*/true).add_(1e-12);
  at::Tensor x = (matrices / norms).to(has_fast_bfloat16(matrices.device()) ? at::kBFloat16 : at::kFloat).contiguous();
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

void muon_update(const MuonTensors& tensors, const at::Tensor& rate, const at::Tensor& go, double weight_decay) {
  const auto& [values, momentum, gradients] = tensors;
  momentum.lerp_(gradients, go * (1 - kMomentum));
  const at::Tensor direction = orthogonalised(gradients.lerp(momentum, kMomentum));
  const at::Tensor step = rate * go;
  const double size = kAdamStep * std::sqrt(std::max(values.size(1), values.size(2)));
  values.mul_(1 - (step * weight_decay)).addcmul_(direction, step, -size);
}

}  // namespace detr
