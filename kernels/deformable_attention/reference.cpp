#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/grid_sampler.h>

#include "kernels/deformable_attention/deformable_attention.h"

namespace detr {

at::Tensor deformable_attention_reference(const at::Tensor& value, const at::Tensor& locations,
                                          const at::Tensor& weights, const std::vector<SampledLevel>& levels) {
  constexpr int64_t kBilinear = 0;
  constexpr int64_t kZerosOutside = 0;
  std::vector<int64_t> tokens;
  std::vector<int64_t> points;
  for (const SampledLevel& level : levels) {
    tokens.push_back(level.height * level.width);
    points.push_back(level.points);
  }
  const auto maps = value.permute({0, 2, 3, 1}).flatten(0, 1).split_with_sizes(tokens, 2);
  const auto grids = ((locations * 2) - 1).transpose(1, 2).flatten(0, 1).split_with_sizes(points, 2);
  std::vector<at::Tensor> samples;
  samples.reserve(levels.size());
  for (size_t i = 0; i < levels.size(); ++i) {
    samples.push_back(at::grid_sampler(maps[i].unflatten(2, {levels[i].height, levels[i].width}), grids[i], kBilinear,
                                       kZerosOutside, /*align_corners=*/false));
  }
  const at::Tensor sums = (at::cat(samples, 3) * weights.transpose(1, 2).flatten(0, 1).unsqueeze(1)).sum(3);
  return sums.unflatten(0, {value.size(0), value.size(2)}).flatten(1, 2).transpose(1, 2).contiguous();
}

}  // namespace detr
