#include "detr/models/axial/decoder.h"

#include <torch/nn/init.h>

#include <cmath>

#include "detr/models/axial/line_layers.h"
#include "kernels/attention/attention.h"

namespace detr {
namespace {

constexpr int64_t kPointerWidth = 32;

// An edge is expected within about this share of its box's size of where it was.
constexpr double kEdgeReach = 0.15;
constexpr double kThinnestBox = 1e-3;

struct SelfAttentionImpl : nn::Module {
  SelfAttentionImpl(int64_t width, int64_t head_count)
      : heads(head_count),
        in(register_module("in", Linear(width, 3 * width))),
        out(register_module("out", Linear(width, width))) {
    const double bound = std::sqrt(1.5 / static_cast<double>(width));  // Xavier's
    nn::init::uniform_(in->weight, -bound, bound);
    for (Linear* layer : {&in, &out}) nn::init::zeros_((*layer)->bias);
  }

  at::Tensor forward(const at::Tensor& x) {
    const std::vector<at::Tensor> parts = in(x).chunk(3, -1);
    return out(attention(parts[0], parts[1], parts[2], {heads}));
  }

  int64_t heads;
  Linear in, out;
};
TORCH_MODULE(SelfAttention);

// In place of cross-attention: each token reads its own line of the map again, and then its neighbours.
struct RereadImpl : nn::Module {
  RereadImpl(int64_t channels, int64_t width, int64_t dilation)
      : pool(register_module("pool", CrossPool(channels, width / 2, width))),
        context(register_module("context", Context(width, dilation))) {}

  at::Tensor forward(const at::Tensor& tokens, const at::Tensor& map, const at::Tensor& crossing) {
    return context(tokens + pool(map, crossing));
  }

  CrossPool pool;
  Context context;
};
TORCH_MODULE(Reread);

struct Edges {
  at::Tensor centre, size;  // [B, Q]
  at::Tensor logits;        // [B, 2, Q, tokens]
};

// A box's two edges on one axis, each a distribution over that axis's tokens.
struct PointerImpl : nn::Module {
  explicit PointerImpl(int64_t width)
      : query(register_module("query", mlp(width, width, 2 * kPointerWidth))),
        key(register_module("key", Linear(width, 2 * (kPointerWidth + 1)))) {}

  Edges forward(const at::Tensor& x, const at::Tensor& tokens, const at::Tensor& centre, const at::Tensor& size) {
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

  FusedMlp query;
  Linear key;
};
TORCH_MODULE(Pointer);

class Layer final : public AxialDecoderLayer {
 public:
  Layer(int64_t channels, int64_t width, int64_t heads, int64_t classes, int64_t dilation)
      : rows_(register_module("rows", Reread(channels, width, dilation))),
        columns_(register_module("columns", Reread(channels, width, dilation))),
        self_norm_(register_module("self_norm", layer_norm(width))),
        feed_norm_(register_module("feed_norm", layer_norm(width))),
        head_norm_(register_module("head_norm", layer_norm(width))),
        self_attention_(register_module("self_attention", SelfAttention(width, heads))),
        feed_forward_(register_module("feed_forward", mlp(width, 2 * width, width))),
        label_(register_module("label", class_layer(width, classes))),
        x_pointer_(register_module("x_pointer", Pointer(width))),
        y_pointer_(register_module("y_pointer", Pointer(width))) {}

  Queries forward(const Queries& queries, const at::Tensor& reference, const Encoding& encoding) override {
    const std::array counts = {encoding.rows.size(1), encoding.columns.size(1)};
    const std::vector<at::Tensor> before = queries.content.split_with_sizes(counts, 1);
    const at::Tensor rows = rows_(before[0], encoding.tall, before[1]);
    at::Tensor x = at::cat({rows, columns_(before[1], encoding.wide, rows)}, 1);
    x = x + self_attention_(self_norm_(x) + reference);
    x = x + feed_forward_(feed_norm_(x));

    const at::Tensor head = head_norm_(x);
    const std::vector<at::Tensor> tokens = head.split_with_sizes(counts, 1);
    const std::vector<at::Tensor> box = queries.boxes.detach().unbind(-1);
    const Edges across = x_pointer_(head, tokens[1], box[0], box[2]);
    const Edges down = y_pointer_(head, tokens[0], box[1], box[3]);
    return {x, at::stack({across.centre, down.centre, across.size, down.size}, -1), label_(head), across.logits,
            down.logits};
  }

 private:
  Reread rows_, columns_;
  FusedLayerNorm self_norm_, feed_norm_, head_norm_;
  SelfAttention self_attention_;
  FusedMlp feed_forward_;
  Linear label_;
  Pointer x_pointer_, y_pointer_;
};

}  // namespace

std::shared_ptr<AxialDecoderLayer> make_axial_decoder_layer(const AxialOptions& options, int64_t classes, int index) {
  // The last layer looks at the nearest neighbours, among which one query must win.
  const int64_t dilation = index + 1 == options.decoder_layers ? 1 : 3;
  return std::make_shared<Layer>(options.branch_channels, options.width, options.heads, classes, dilation);
}

}  // namespace detr
