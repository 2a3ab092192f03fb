#include "detr/models/axial/encoder.h"

#include <torch/nn/modules/batchnorm.h>
#include <torch/nn/modules/conv.h>

#include "detr/models/axial/line_layers.h"
#include "detr/models/axial/word_encoder.h"
#include "detr/runtime/tasks.h"
#include "kernels/convolution/convolution.h"
#include "kernels/frozen_weights.h"
#include "kernels/max_pool_backward/module.h"
#include "kernels/norm_relu/norm_relu.h"
#include "kernels/shared_gradient.h"

namespace detr {
namespace {

// Convolution, batch norm and ReLU, channels last.
struct ConvBlockImpl : nn::Module {
  ConvBlockImpl(int64_t in, int64_t out, torch::ExpandingArray<2> stride, int64_t kernel = 3)
      : conv(register_module("conv",
                             nn::Conv2d(nn::Conv2dOptions(in, out, kernel).stride(stride).padding(1).bias(false)))),
        norm(register_module("norm", nn::BatchNorm2d(out))) {
    conv->weight.set_data(
        conv->weight.detach().to(conv->weight.options(), false, true, at::MemoryFormat::ChannelsLast));
  }

  at::Tensor forward(const at::Tensor& x, at::ScalarType precision, bool relu = true) {
    ConvolutionOptions options{{conv->options.stride()->at(0), conv->options.stride()->at(1)}, 1};
    const RunningStatistics running = statistics();
    if (!is_training() && precision == at::kFloat) {
      const auto scale = [&] { return norm->weight * (running.variance + running.epsilon).rsqrt(); };
      const auto weight = [&] { return conv->weight * scale().view({-1, 1, 1, 1}); };
      options.bias = FrozenWeights::kept_or_made(norm->bias, Derived::kFolded,
                                                 [&] { return norm->bias.addcmul(running.mean, scale(), -1); });
      options.relu = relu;
      return convolution(x, FrozenWeights::kept_or_made(conv->weight, Derived::kFolded, weight), options);
    }
    const at::Tensor sums = convolution(x.to(precision), conv->weight.to(precision), options).to(at::kFloat);
    if (is_training() && relu) return norm_relu(sums, norm->weight, norm->bias, running);
    at::Tensor normed = at::batch_norm(sums, norm->weight, norm->bias, running.mean, running.variance, is_training(),
                                       running.momentum, running.epsilon, /*cudnn_enabled=*/true);
    return relu ? normed.relu_() : normed;
  }

  // When threads train on parts of a batch, the first one's statistics are kept.
  [[nodiscard]] RunningStatistics statistics() const {
    if (!is_training() || current_task == 0) return {norm->running_mean, norm->running_var};
    return {at::zeros_like(norm->running_mean), at::ones_like(norm->running_var)};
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

  at::Tensor forward(const at::Tensor& x, at::ScalarType precision) { return second(first(x, precision), precision); }

  ConvBlock first, second;
};
TORCH_MODULE(Branch);

// Lets each token see 15 others on either side.
struct WideContextImpl : nn::Module {
  explicit WideContextImpl(int64_t width) {
    for (const int64_t dilation : {1, 2, 4, 8}) {
      blocks.emplace_back(register_module("context" + std::to_string(blocks.size()), Context(width, dilation)));
    }
  }

  at::Tensor forward(at::Tensor tokens) {
    for (Context& block : blocks) tokens = block(tokens);
    return tokens;
  }

  std::vector<Context> blocks;
};
TORCH_MODULE(WideContext);

class Encoder final : public AxialEncoder {
 public:
  Encoder(int64_t stem, int64_t branch, int64_t width, bool pools, int64_t word_features)
      : patches_(register_module("patches", pools ? ConvBlock(1, stem, 2, 4) : ConvBlock(1, stem, 4, 6))),
        stem_(register_module("stem", ConvBlock(stem, stem, 1))),
        tall_(register_module("tall", Branch(stem, branch, kHalveWidth))),
        wide_(register_module("wide", Branch(stem, branch, kHalveHeight))),
        row_pool_(register_module("row_pool", LinePool(branch, width, width))),
        column_pool_(register_module("column_pool", CrossPool(branch, width, width))),
        rows_(register_module("rows", WideContext(width))),
        columns_(register_module("columns", WideContext(width))) {
    if (pools) pool_ = register_module("pool", ReluMaxPool(PoolOptions{{2, 2}, {2, 2}}));
    if (word_features > 0) words_ = register_module("words", WordEncoder(word_features, width));
  }

  Encoding forward(const at::Tensor& ink, const WordTensors& words, at::ScalarType precision) override {
    const at::Tensor stem = with_shared_gradient(
        stem_(pool_ ? pool_(patches_(ink, precision, /*relu=*/false)) : patches_(ink, precision), precision));
    const at::Tensor tall = with_shared_gradient(tall_(stem, precision).permute({0, 2, 3, 1}));
    const at::Tensor wide = with_shared_gradient(wide_(stem, precision).permute({0, 3, 2, 1}).contiguous());
    WordTokens read;
    if (words_ && words.corners.defined()) read = words_(words, tall.size(1), wide.size(1));
    const auto plus = [](const at::Tensor& tokens, const at::Tensor& more) {
      return more.defined() ? tokens + more : tokens;
    };
    const at::Tensor rows = rows_(plus(row_pool_(tall), read.rows));
    const at::Tensor columns = columns_(plus(column_pool_(wide, rows), read.columns));
    return {rows, columns, stem.permute({0, 2, 3, 1}), tall, wide};
  }

 private:
  static constexpr std::array<int64_t, 2> kHalveWidth = {1, 2};
  static constexpr std::array<int64_t, 2> kHalveHeight = {2, 1};

  ConvBlock patches_, stem_;
  Branch tall_, wide_;
  LinePool row_pool_;
  CrossPool column_pool_;
  WideContext rows_, columns_;
  ReluMaxPool pool_{nullptr};
  WordEncoder words_{nullptr};
};

}  // namespace

std::shared_ptr<AxialEncoder> make_axial_encoder(const AxialOptions& options) {
  return std::make_shared<Encoder>(options.stem_channels, options.branch_channels, options.width,
                                   options.stem == "pool", options.word_features);
}

}  // namespace detr
