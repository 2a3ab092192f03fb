#include "detr/models/axial/encoder.h"

#include "detr/models/axial/word_encoder.h"
#include "detr/models/layers/autocast.h"
#include "detr/models/layers/conv_norm.h"
#include "kernels/max_pool_backward/relu_max_pool.h"
#include "kernels/shared_gradient.h"

namespace detr {
namespace {

ConvNorm axial_conv_norm(Scope scope, ConvShape shape, Activation activation = Activation::kRelu) {
  ConvNorm made(scope, shape, activation, {.filters = FirstFilters::kConv2d});
  std::ignore = (scope / "norm").buffer("num_batches_tracked", at::zeros({}, at::kLong));  // stored models have it
  return made;
}

// Shrinks both axes by 4.
MapLayer axial_stem(Scope scope, int64_t channels, bool pools) {
  const MapLayer pool = [](const at::Tensor& map) { return relu_max_pool(map, {{2, 2}, {2, 2}}); };
  return in_turn(
      {pools ? in_turn({axial_conv_norm(scope / "patches", {1, channels, 4, 2}, Activation::kNone), pool})
             : axial_conv_norm(scope / "patches", {.in = 1, .out = channels, .kernel = 6, .stride = 4, .padding = 1}),
       axial_conv_norm(scope / "stem", {channels, channels, 3})});
}

// Shrinks one axis by 4 and keeps the other.
MapLayer axial_branch(Scope scope, const AxialOptions& options, int64_t down, int64_t across) {
  const auto layer = [&](const char* name, int64_t in, int64_t out) {
    return axial_conv_norm(scope / name, {.in = in, .out = out, .kernel = 3, .stride = down, .stride_across = across});
  };
  const int64_t middle = (options.stem_channels + options.branch_channels) / 2;
  return in_turn({layer("first", options.stem_channels, middle), layer("second", middle, options.branch_channels)});
}

// Lets each token see 15 others on either side.
MapLayer wide_context(Scope scope, int64_t width) {
  std::vector<MapLayer> blocks;
  for (const int64_t dilation : {1, 2, 4, 8})
    blocks.emplace_back(LineContext(scope / ("context" + std::to_string(blocks.size())), width, dilation));
  return in_turn(blocks);
}

}  // namespace

AxialEncoder make_axial_encoder(Scope scope, const AxialOptions& options) {
  const int64_t width = options.width;
  const MapLayer stem = axial_stem(scope, options.stem_channels, options.stem == "pool");
  const MapLayer tall_branch = axial_branch(scope / "tall", options, 1, 2);
  const MapLayer wide_branch = axial_branch(scope / "wide", options, 2, 1);
  const LinePool row_pool(scope / "row_pool", options.branch_channels, width, width);
  const CrossPool column_pool(scope / "column_pool", options.branch_channels, width, width);
  const MapLayer mix_rows = wide_context(scope / "rows", width);
  const MapLayer mix_columns = wide_context(scope / "columns", width);
  std::optional<WordEncoder> read_words;
  if (options.word_features > 0) read_words.emplace(scope / "words", options.word_features, width);

  return [=](const at::Tensor& ink, const WordTensors& words, at::ScalarType precision) -> Encoding {
    const auto convolved = [&](const MapLayer& layers, const at::Tensor& map) {
      const Autocast cast(map.device(), precision);
      return layers(map).to(at::kFloat);
    };
    const at::Tensor fine = with_shared_gradient(convolved(stem, ink));
    const at::Tensor tall = with_shared_gradient(convolved(tall_branch, fine).permute({0, 2, 3, 1}));
    const at::Tensor wide = with_shared_gradient(convolved(wide_branch, fine).permute({0, 3, 2, 1}).contiguous());
    WordTokens read;
    if (read_words && words.corners.defined()) read = (*read_words)(words, tall.size(1), wide.size(1));
    const auto plus = [](const at::Tensor& tokens, const at::Tensor& more) {
      return more.defined() ? tokens + more : tokens;
    };
    const at::Tensor rows = mix_rows(plus(row_pool(tall), read.rows));
    return {rows, mix_columns(plus(column_pool(wide, rows), read.columns)), fine.permute({0, 2, 3, 1}), tall, wide};
  };
}

}  // namespace detr
