// The layers that make and mix the tokens of one axis, and small pieces that the model's parts share.
#pragma once

#include "detr/models/layers/dense.h"
#include "kernels/linear_max/line_pool.h"
#include "kernels/norm_relu/norm_relu.h"
#include "kernels/tokens/tokens.h"

namespace detr {

inline Perceptron two_layers(Scope scope, int64_t in, int64_t hidden, int64_t out) {
  return Perceptron({Dense(scope / "first", in, hidden), Dense(scope / "second", hidden, out)});
}

// A class's first score is about 0.02, so that thousands of empty queries do not swamp the first steps.
inline Dense class_layer(Scope scope, int64_t width, int64_t classes) {
  return Dense(scope, width, classes).with_bias(-4);
}

// The centres of `count` equal parts of 0..1.
inline at::Tensor centres(int64_t count, const at::Tensor& like) {
  const double half = 0.5 / static_cast<double>(count);
  return at::linspace(half, 1 - half, count, like.options());
}

// A residual dilated convolution over tokens [B, N, width], written as one matrix product.
struct LineContext {
  static constexpr int64_t kNormGroups = 8;

  LineContext(Scope scope, int64_t width, int64_t dilation)
      : reach(dilation), mix(scope / "mix", 3 * width, width), norm(scope / "norm", width) {}

  at::Tensor operator()(const at::Tensor& tokens) const {
    return tokens + group_norm_relu(mix(with_neighbours(tokens, reach)), norm.weight, norm.bias, kNormGroups);
  }

  int64_t reach;
  Dense mix;
  TokenNorm norm;
};

// A token for each line of a map [B, lines, points, channels]: the strongest responses along it, and its mean.
struct LinePool {
  LinePool(Scope scope, int64_t channels, int64_t probes, int64_t width)
      : probe(scope / "probe", channels, probes), merge(scope / "merge", probes + channels, width) {}

  at::Tensor operator()(const at::Tensor& map, const at::Tensor& hint = {}) const {
    return merge(line_pool(map, probe.weight, probe.bias, hint));
  }

  Dense probe, merge;
};

// The same, after each point has heard from the tokens that cross there. So a column can overlook a caption, and a row
// can tell which of its cells are filled.
struct CrossPool {
  CrossPool(Scope scope, int64_t channels, int64_t probes, int64_t width)
      : norm(scope / "norm", width),
        hint(scope / "hint", width, channels),
        pool(scope / "pool", channels, probes, width) {}

  at::Tensor operator()(const at::Tensor& map, const at::Tensor& crossing) const {
    return pool(map, hint(norm(crossing.unflatten(1, {map.size(2), -1}).mean(2))));
  }

  TokenNorm norm;
  Dense hint;
  LinePool pool;
};

}  // namespace detr
