#include <ATen/ATen.h>

#include "kernels/int8_encoder/launch.h"
#include "tests/kernels/suite.h"

namespace detr::test {
namespace {

constexpr float kEncoderEpsilon = 1e-6F;

// It multiplies the size of its inputs by about `gain`.
struct FloatMatrix {
  FloatMatrix(int64_t rows, int64_t depth, double gain)
      : weight(at::randn({rows, depth}) * gain / std::sqrt(depth)), bias(at::randn({rows}) * gain / 10) {}

  at::Tensor operator()(const at::Tensor& x) const { return at::linear(x, weight, bias); }

  [[nodiscard]] int8_kernel::Matrix in_int8() const {
    return int8_kernel::quantized(weight.const_data_ptr<float>(), bias.const_data_ptr<float>(), weight.size(0),
                                  weight.size(1));
  }

  at::Tensor weight, bias;
};

// With a gain of 0 one half adds nothing, and so cannot hide the other's error.
struct FloatLayer {
  FloatLayer(int64_t width, double attention_gain, double feed_forward_gain)
      : query_key_value(3 * width, width, 1.4),
        mix(width, width, attention_gain),
        widen(2 * width, width, 1),
        narrow(width, 2 * width, feed_forward_gain) {}

  at::Tensor operator()(at::Tensor x) const {
    const auto normed = [&] { return at::layer_norm(x, {x.size(1)}, {}, {}, kEncoderEpsilon); };
    const at::Tensor in = query_key_value(normed()).view({x.size(0), 3, -1, int8_kernel::kHeadWidth}).movedim(0, 2);
    x = x + mix(at::scaled_dot_product_attention(in[0], in[1], in[2]).transpose(0, 1).flatten(1));
    return x + narrow(at::gelu(widen(normed())));
  }

  FloatMatrix query_key_value, mix, widen, narrow;
};

void first_to_last(int64_t count, const std::function<void(int64_t)>& work) {
  for (int64_t i = 0; i < count; ++i) work(i);
}

at::Tensor encoded_in_int8(const std::vector<FloatLayer>& layers, const std::vector<int64_t>& taps,
                           const at::Tensor& tokens, const int8_kernel::ForEach& for_each = first_to_last) {
  std::vector<int8_kernel::Layer> rounded;
  rounded.reserve(layers.size());
  for (const auto& [query_key_value, mix, widen, narrow] : layers)
    rounded.push_back({query_key_value.in_int8(), mix.in_int8(), widen.in_int8(), narrow.in_int8()});
  const at::Tensor tapped = at::full({std::ssize(taps), tokens.size(0), tokens.size(1)}, NAN);
  int8_kernel::encode_cpu({rounded, taps, tokens.size(0), tokens.size(1), kEncoderEpsilon,
                           tokens.const_data_ptr<float>(), tapped.data_ptr<float>()},
                          for_each);
  return tapped;
}

// Of the token that is worst off, as a share of what the layers add to a token on average.
double worst_error(const at::Tensor& found, const at::Tensor& expected, const at::Tensor& input) {
  return ((found - expected).norm(2, 1).max() / (expected - input).norm(2, 1).mean()).item<double>();
}

void on_each_target_with_int8(const KernelBackend& backend, const std::function<void()>& check) {
  backend.each_way([&] {
    if (int8_kernel::is_available()) check();
  });
}

// The counts lie round the sizes of a vector, a panel and a block of keys.
TEST_P(CpuKernelSuite, EachHalfOfAnInt8LayerIsNearItsFloatTwin) {
  if (!int8_kernel::is_available()) GTEST_SKIP() << "needs AVX2";
  for (const int64_t count : {1, 2, 7, 16, 17, 47, 48, 49, 127, 128, 129, 257}) {
    const int64_t width = int8_kernel::kHeadWidth * random_.integer(1, 2);
    const at::Tensor tokens = (at::randn({count, width}) + at::randn({count, 1})) * (at::rand({count, 1}) + 0.5);
    for (const bool attends : {true, false}) {
      const FloatLayer layer(width, attends ? 1 : 0, attends ? 0 : 1);
      const at::Tensor expected = layer(tokens);
      on_each_target_with_int8(GetParam(), [&] {
        EXPECT_LT(worst_error(encoded_in_int8({layer}, {1}, tokens)[0], expected, tokens), attends ? 0.15 : 0.04)
            << count << " tokens of " << width;
      });
    }
  }
}

TEST_P(CpuKernelSuite, TheInt8EncoderGivesEachTapWhateverTheOrderOfItsTasks) {
  if (!int8_kernel::is_available()) GTEST_SKIP() << "needs AVX2";
  const at::Tensor tokens = at::randn({101, 128});
  const std::vector<FloatLayer> layers = {{128, 0.3, 0.5}, {128, 0.3, 0.5}, {128, 0.3, 0.5}, {128, 0.3, 0.5}};
  const auto last_to_first = [](int64_t count, const std::function<void(int64_t)>& work) {
    while (count > 0) work(--count);
  };
  on_each_target_with_int8(GetParam(), [&] {
    const at::Tensor found = encoded_in_int8(layers, {3, 1}, tokens);
    EXPECT_LT(worst_error(found[0], layers[2](layers[1](layers[0](tokens))), tokens), 0.06);
    EXPECT_LT(worst_error(found[1], layers[0](tokens), tokens), 0.06);
    EXPECT_TRUE(found.equal(encoded_in_int8(layers, {3, 1}, tokens, last_to_first)));
  });
}

// As a blank picture's nearly are. They have no range to take a scale from.
TEST_P(CpuKernelSuite, TheInt8EncoderTakesTokensThatAreAllAlike) {
  if (!int8_kernel::is_available()) GTEST_SKIP() << "needs AVX2";
  const FloatLayer layer(64, 1, 1);
  for (const at::Tensor& tokens : {at::zeros({50, 64}), at::randn({1, 64}).repeat({50, 1})}) {
    on_each_target_with_int8(GetParam(), [&] {
      EXPECT_LT(worst_error(encoded_in_int8({layer}, {1}, tokens)[0], layer(tokens), tokens), 0.04);
    });
  }
}

}  // namespace
}  // namespace detr::test
