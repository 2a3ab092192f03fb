// The layers that make and mix the tokens of one axis.
#pragma once

#include "detr/models/layers/layers.h"
#include "kernels/linear_max/line_pool.h"
#include "kernels/linear_max/module.h"
#include "kernels/norm_relu/norm_relu.h"
#include "kernels/tokens/tokens.h"

namespace detr {

// A residual dilated convolution over tokens [B, N, width], written as one matrix product.
struct ContextImpl : nn::Module {
  static constexpr int64_t kNormGroups = 8;

  ContextImpl(int64_t width, int64_t dilation)
      : reach(dilation),
        mix(register_module("mix", Linear(3 * width, width))),
        norm(register_module("norm", nn::GroupNorm(kNormGroups, width))) {}

  at::Tensor forward(const at::Tensor& tokens) {
    return tokens + group_norm_relu(mix(with_neighbours(tokens, reach)), norm->weight, norm->bias, kNormGroups);
  }

  int64_t reach;
  Linear mix;
  nn::GroupNorm norm;
};
TORCH_MODULE(Context);

// A token for each line of a map [B, lines, points, channels]: the strongest responses along it, and its mean.
struct LinePoolImpl : nn::Module {
  LinePoolImpl(int64_t channels, int64_t probes, int64_t width)
      : probe(register_module("probe", LinearMax(channels, probes))),
        merge(register_module("merge", Linear(probes + channels, width))) {}

  at::Tensor forward(const at::Tensor& map, const at::Tensor& hint = {}) {
    return merge(line_pool(map, probe->weight, probe->bias, hint));
  }

  LinearMax probe;
  Linear merge;
};
TORCH_MODULE(LinePool);

// The same, after each point has heard from the tokens that cross there. So a column can overlook a caption, and a row
// can tell which of its cells are filled.
struct CrossPoolImpl : nn::Module {
  CrossPoolImpl(int64_t channels, int64_t probes, int64_t width)
      : norm(register_module("norm", layer_norm(width))),
        hint(register_module("hint", Linear(width, channels))),
        pool(register_module("pool", LinePool(channels, probes, width))) {}

  at::Tensor forward(const at::Tensor& map, const at::Tensor& crossing) {
    const at::Tensor at_points = crossing.unflatten(1, {map.size(2), -1}).mean(2);
    return pool(map, hint(norm(at_points)));
  }

  FusedLayerNorm norm;
  Linear hint;
  LinePool pool;
};
TORCH_MODULE(CrossPool);

}  // namespace detr
