#include "detr/models/axial/decoder.h"

#include <cmath>

#include "detr/models/axial/line_layers.h"
#include "detr/models/layers/attention.h"

namespace detr {
namespace {

constexpr int64_t kPointerWidth = 32;

// An edge is expected within about this share of its box's size of where it was.
constexpr double kEdgeReach = 0.15;
constexpr double kThinnestBox = 1e-3;

// In place of cross-attention: each token reads its own line of the map again, and then its neighbours.
struct Reread {
  Reread(Scope scope, int64_t channels, int64_t width, int64_t dilation)
      : pool(scope / "pool", channels, width / 2, width), context(scope / "context", width, dilation) {}

  at::Tensor operator()(const at::Tensor& tokens, const at::Tensor& map, const at::Tensor& crossing) const {
    return context(tokens + pool(map, crossing));
  }

  CrossPool pool;
  LineContext context;
};

struct Edges {
  at::Tensor centre, size;  // [B, Q]
  at::Tensor logits;        // [B, 2, Q, tokens]
};

// A box's two edges on one axis, each a distribution over that axis's tokens.
struct EdgePointer {
  EdgePointer(Scope scope, int64_t width)
      : query(two_layers(scope / "query", width, width, 2 * kPointerWidth)),
        key(scope / "key", width, 2 * (kPointerWidth + 1)) {}

  Edges operator()(const at::Tensor& x, const at::Tensor& tokens, const at::Tensor& centre,
                   const at::Tensor& size) const {
    const int64_t count = tokens.size(1);
    const double pitch = 1 / static_cast<double>(count);
    const at::Tensor positions = centres(count, centre);
    // For each kind of edge a token has a key, and a shift that says where within the token that edge lies.
    const std::vector<at::Tensor> key_and_shift =
        key(tokens).unflatten(-1, {2, -1}).permute({0, 2, 3, 1}).split_with_sizes({kPointerWidth, 1}, 2);
    const at::Tensor asked = query(x).unflatten(-1, {2, -1}).transpose(1, 2) / std::sqrt(kPointerWidth);

    const at::Tensor before = at::stack({centre.sub(size, 0.5), centre.add(size, 0.5)}, 1).unsqueeze(-1);
    const at::Tensor reach = ((kEdgeReach * size) + pitch).unsqueeze(1).unsqueeze(-1);
    const at::Tensor logits = asked.matmul(key_and_shift[0]);
    const at::Tensor best = favour_nearby(logits, before, reach);

    // The mean over the best token and its two neighbours: a second, distant peak must not pull the edge.
    const at::Tensor exact = positions.add(key_and_shift[1].squeeze(2).tanh(), pitch);
    const std::vector<at::Tensor> edge = mean_near_best(logits, best, exact).unbind(1);
    const at::Tensor extent = (edge[1] - edge[0]).clamp_min(kThinnestBox);
    return {edge[0].add(extent, 0.5), extent, logits};
  }

  Perceptron query;
  Dense key;
};

}  // namespace

AxialDecoderLayer make_axial_decoder_layer(Scope scope, const AxialOptions& options, int64_t classes, int index) {
  const int64_t width = options.width;
  // The last layer looks at the nearest neighbours, among which one query must win.
  const int64_t dilation = index + 1 == options.decoder_layers ? 1 : 3;
  const Reread read_rows(scope / "rows", options.branch_channels, width, dilation);
  const Reread read_columns(scope / "columns", options.branch_channels, width, dilation);
  const TokenNorm self_norm(scope / "self_norm", width);
  const TokenNorm feed_norm(scope / "feed_norm", width);
  const TokenNorm head_norm(scope / "head_norm", width);
  Attention attend{{Dense(scope / "self_attention" / "in", width, 3 * width)},
                   Dense(scope / "self_attention" / "out", width, width).with_bias(0),
                   options.heads};
  attend.in[0].with_xavier_weights();
  const Perceptron feed_forward = two_layers(scope / "feed_forward", width, 2 * width, width);
  const Dense label = class_layer(scope / "label", width, classes);
  const EdgePointer x_pointer(scope / "x_pointer", width);
  const EdgePointer y_pointer(scope / "y_pointer", width);

  return [=](const LineQueries& queries, const at::Tensor& reference, const Encoding& encoding) -> LineQueries {
    const std::array counts = {encoding.rows.size(1), encoding.columns.size(1)};
    const std::vector<at::Tensor> before = queries.content.split_with_sizes(counts, 1);
    const at::Tensor rows = read_rows(before[0], encoding.tall, before[1]);
    at::Tensor x = at::cat({rows, read_columns(before[1], encoding.wide, rows)}, 1);
    const at::Tensor placed = self_norm(x) + reference;
    x = x + attend(placed, placed, placed);
    x = x + feed_forward(feed_norm(x));

    const at::Tensor head = head_norm(x);
    const std::vector<at::Tensor> tokens = head.split_with_sizes(counts, 1);
    const std::vector<at::Tensor> box = queries.boxes.detach().unbind(-1);
    const Edges across = x_pointer(head, tokens[1], box[0], box[2]);
    const Edges down = y_pointer(head, tokens[0], box[1], box[3]);
    return {x, at::stack({across.centre, down.centre, across.size, down.size}, -1), label(head), across.logits,
            down.logits};
  };
}

}  // namespace detr
