#include "detr/model/axial_encoder.h"

#include <torch/nn/modules/batchnorm.h>
#include <torch/nn/modules/conv.h>

#include "detr/model/layers.h"
#include "detr/model/word_encoder.h"
#include "kernels/max_pool_backward/module.h"
#include "kernels/norm_relu/norm_relu.h"

namespace detr {
namespace {

constexpr int64_t kNormGroups = 8;

// Convolution, batch norm and ReLU, channels last.
struct ConvBlockImpl : nn::Module {
  ConvBlockImpl(int64_t in, int64_t out, torch::ExpandingArray<2> stride, int64_t kernel = 3)
      : conv(register_module("conv",
                             nn::Conv2d(nn::Conv2dOptions(in, out, kernel).stride(stride).padding(1).bias(false)))),
        norm(register_module("norm", nn::BatchNorm2d(out))) {
    conv->weight.set_data(
        conv->weight.detach().to(conv->weight.options(), false, true, at::MemoryFormat::ChannelsLast));
  }

  at::Tensor before_relu(const at::Tensor& x) { return norm(conv(x)); }

  at::Tensor forward(const at::Tensor& x) {
    if (!is_training()) return before_relu(x).relu_();
    return norm_relu(conv(x), norm->weight, norm->bias, {norm->running_mean, norm->running_var});
  }

  nn::Conv2d conv;
  nn::BatchNorm2d norm;
};
TORCH_MODULE(ConvBlock);

// Two blocks that shrink one axis by 4 and keep the other.
struct BranchImpl : nn::Module {
  BranchImpl(int64_t in, int64_t out, torch::ExpandingArray<2> stride)
      : first(register_module("first", ConvBlock(in, (in + out) / 2, stride))),
        second(register_module("second", ConvBlock((in + out) / 2, out, stride))) {}

  at::Tensor forward(const at::Tensor& x) { return second(first(x)); }

  ConvBlock first, second;
};
TORCH_MODULE(Branch);

// A residual dilated convolution over tokens [B, N, width], written as one matrix product.
struct ContextImpl : nn::Module {
  ContextImpl(int64_t width, int64_t dilation)
      : reach(dilation),
        mix(register_module("mix", Linear(3 * width, width))),
        norm(register_module("norm", nn::GroupNorm(kNormGroups, width))) {}

  at::Tensor forward(const at::Tensor& tokens) {
    const int64_t count = tokens.size(1);
    const at::Tensor padded = at::constant_pad_nd(tokens, {0, 0, reach, reach});
    const at::Tensor mixed = mix(at::cat({padded.narrow(1, 0, count), tokens, padded.narrow(1, 2 * reach, count)}, -1));
    // Seen as a channels-last image, the tokens need no transpose.
    return tokens + norm(mixed.unsqueeze(1).permute({0, 3, 1, 2})).permute({0, 2, 3, 1}).squeeze(1).relu();
  }

  int64_t reach;
  Linear mix;
  nn::GroupNorm norm;
};
TORCH_MODULE(Context);

// A token for each line of a map: the strongest responses along it, its mean, and then its neighbours.
struct LineEncoderImpl : nn::Module {
  LineEncoderImpl(int64_t channels, int64_t width)
      : probe(register_module("probe", LinearMax(channels, width))),
        merge(register_module("merge", Linear(width + channels, width))) {
    for (const int64_t dilation : {1, 2, 4, 8}) {
      context.emplace_back(register_module("context" + std::to_string(context.size()), Context(width, dilation)));
    }
  }

  // From [B, lines, points, channels].
  at::Tensor pool(const at::Tensor& sets) { return merge(at::cat({probe(sets), sets.mean(2)}, -1)); }

  at::Tensor forward(at::Tensor tokens) {
    for (Context& block : context) tokens = block(tokens);
    return tokens;
  }

  LinearMax probe;
  Linear merge;
  std::vector<Context> context;
};
TORCH_MODULE(LineEncoder);

class Encoder final : public AxialEncoder {
 public:
  Encoder(int64_t stem, int64_t branch, int64_t width, bool pools, int64_t word_features)
      : patches_(register_module("patches", pools ? ConvBlock(1, stem, 2, 4) : ConvBlock(1, stem, 4, 6))),
        stem_(register_module("stem", ConvBlock(stem, stem, 1))),
        tall_(register_module("tall", Branch(stem, branch, kHalveWidth))),
        wide_(register_module("wide", Branch(stem, branch, kHalveHeight))),
        rows_(register_module("rows", LineEncoder(branch, width))),
        columns_(register_module("columns", LineEncoder(branch, width))),
        coarse_(register_module("coarse", ConvBlock(branch, branch, kHalveHeight))),
        from_rows_(register_module("from_rows", Linear(width, branch))),
        from_columns_(register_module("from_columns", Linear(width, branch))),
        mix_(register_module("mix", Branch(branch, branch, 1))) {
    if (pools) pool_ = register_module("pool", ReluMaxPool(PoolOptions{{2, 2}, {2, 2}}));
    if (word_features > 0) words_ = register_module("words", WordEncoder(word_features, width));
  }

  Encoding forward(const at::Tensor& ink, const WordBatch* words) override {
    const at::Tensor stem = stem_(pool_ ? pool_(patches_->before_relu(ink)) : patches_(ink));
    const at::Tensor tall = tall_(stem);
    at::Tensor rows = rows_->pool(tall.permute({0, 2, 3, 1}));
    at::Tensor columns = columns_->pool(wide_(stem).permute({0, 3, 2, 1}));
    if (words_ && words != nullptr && words->max_words > 0) words_(*words, rows, columns);
    rows = rows_(rows);
    columns = columns_(columns);

    // Each place of the map hears from its row and its column: that is how a cell knows that it spans.
    const at::Tensor crossing = from_rows_(rows.unflatten(1, {-1, 2}).mean(2)).unsqueeze(2) +
                                from_columns_(columns.unflatten(1, {-1, 4}).mean(2)).unsqueeze(1);
    const at::Tensor grid = coarse_(tall) + crossing.permute({0, 3, 1, 2});
    return {rows, columns, grid + mix_(grid)};
  }

 private:
  static constexpr std::array<int64_t, 2> kHalveWidth = {1, 2};
  static constexpr std::array<int64_t, 2> kHalveHeight = {2, 1};

  ConvBlock patches_, stem_;
  Branch tall_, wide_;
  LineEncoder rows_, columns_;
  ConvBlock coarse_;
  Linear from_rows_, from_columns_;
  Branch mix_;
  ReluMaxPool pool_{nullptr};
  WordEncoder words_{nullptr};
};

}  // namespace

std::shared_ptr<AxialEncoder> make_axial_encoder(const AxialOptions& options) {
  return std::make_shared<Encoder>(options.stem_channels, options.branch_channels, options.width,
                                   options.stem == "pool", options.word_features);
}

}  // namespace detr
