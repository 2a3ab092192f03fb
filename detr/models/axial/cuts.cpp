#include "detr/models/axial/cuts.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/scalar_tensor.h>
#include <ATen/ops/where.h>

namespace detr {
namespace {

constexpr double kLeastScore = 0.25;

// Two edges are one cut if they are within this share of the smaller box.
constexpr double kSameCut = 0.35;

constexpr int64_t kFewestQueries = 8;
constexpr int64_t kMostQueries = 256;

// Past every real cut.
constexpr double kNoCut = 2;

}  // namespace

Bands find_bands(const at::Tensor& scores, const at::Tensor& centres, const at::Tensor& sizes, bool fixed_shapes) {
  const int64_t tokens = scores.size(1);
  // Both counts are worked out in tensors, so that an export to ONNX can follow them to item(). This one is the host's.
  const at::Tensor all = at::scalar_tensor(tokens, at::kLong);
  const at::Tensor most = all.minimum(all.floor_divide(3) + kFewestQueries).clamp_max(kMostQueries);
  const int64_t count = fixed_shapes ? *most.const_data_ptr<int64_t>() : most.item<int64_t>();
  const auto [best, queries] = scores.nan_to_num(0).topk(count);
  const at::Tensor centre = centres.gather(1, queries);
  const at::Tensor size = sizes.gather(1, queries);

  // Best first, so that a stronger edge is an earlier one.
  const at::Tensor edges =
      at::cat({centre.sub(size, 0.5).unsqueeze(2), centre.add(size, 0.5).unsqueeze(2)}, 2).flatten(1);
  const auto of_edges = [&](const at::Tensor& values) { return values.unsqueeze(2).expand({-1, -1, 2}).flatten(1); };
  const at::Tensor score = of_edges(best);
  const at::Tensor reach = of_edges(size.mul(kSameCut).clamp_min_(1 / static_cast<double>(tokens)));
  const at::Tensor near =
      (edges.unsqueeze(2) - edges.unsqueeze(1)).abs_() < reach.unsqueeze(2).minimum(reach.unsqueeze(1));
  const at::Tensor kept = score.gt(kLeastScore) & ~near.tril(-1).any(-1);

  const at::Tensor votes = near * score.pow(3).unsqueeze(1);
  const at::Tensor agreed = (votes * edges.unsqueeze(1)).sum(-1) / votes.sum(-1);
  const at::Tensor cuts = std::get<0>(at::where(kept, agreed.clamp(0, 1), kNoCut).nan_to_num_(kNoCut).sort(-1));
  const int64_t bands = fixed_shapes ? count : (kept.sum(1).max() - 1).clamp(2, count).item<int64_t>();
  const at::Tensor to = cuts.narrow(1, 1, bands);
  return {cuts.narrow(1, 0, bands).clamp_max(1), to.clamp_max(1), to.lt(kNoCut)};
}

}  // namespace detr
