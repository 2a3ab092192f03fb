#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/randn.h>

#include "kernels/convolution/convolution.h"
#include "kernels/frozen_weights.h"
#include "kernels/linear_max/line_pool.h"
#include "kernels/shared_gradient.h"
#include "tests/kernels/suite.h"
#include "tests/support/steps.h"

namespace detr::test {
namespace {

at::Tensor channels_last(const at::Tensor& map) { return map.permute({0, 3, 1, 2}); }

// The inputs are the map, the weight, and perhaps a shortcut.
Operation convolving(decltype(&convolution) function, const ConvolutionOptions& options) {
  return [=](const Tensors& in) {
    ConvolutionOptions all = options;
    if (in.size() > 2) all.shortcut = in[2];
    return function(in[0], in[1], all);
  };
}

TEST_P(CpuKernelSuite, ConvolutionByWinogradEqualsLibtorchs) {
  constexpr std::array<std::array<int64_t, 2>, 3> kStrides = {{{1, 1}, {1, 2}, {2, 1}}};
  for (int round = 0; round < 3 + GetParam().rounds; ++round) {
    const int64_t in = int64_t{16} * random_.integer(1, 5);
    const int64_t out = int64_t{16} * random_.integer(1, 5);
    const int side = round < 3 ? 40 : 11;  // several blocks
    ConvolutionOptions options{kStrides.at(round % 3), 1};
    Tensors inputs = {channels_last(whole(
                          2, {2, random_.integer((side / 12) + 1, side), random_.integer((side / 12) + 1, side), in})),
                      channels_last(whole(2, {out, 3, 3, in})) / 16};
    if (random_.chance(0.3)) inputs = {inputs[0].contiguous(), inputs[1].contiguous()};
    if (random_.chance(0.5)) {
      inputs.push_back(whole(3, convolution_reference(inputs[0], inputs[1], options).sizes()));
      options.bias = whole(3, {out}) + (1.0 / 32);  // so that no sum is near to 0
      options.relu = true;
    }
    expect_like_twin(Kernel::kConvolution, convolving(convolution, options), convolving(convolution_reference, options),
                     inputs, 2e-3);
  }
}

TEST_P(CpuKernelSuite, ConvolutionOfAnImageEqualsLibtorchs) {
  for (int round = 0; round < GetParam().rounds; ++round) {
    const int kernel = random_.integer(1, 7);
    const int64_t stride = random_.integer(1, 4);
    const int64_t in = random_.integer(1, 4);
    const int64_t out = int64_t{16} * random_.integer(1, 4);
    const ConvolutionOptions options{{stride, stride},   random_.integer(0, kernel / 2), 1, whole(3, {out}), {},
                                     random_.chance(0.5)};
    const at::Tensor image = channels_last(whole(3, {2, random_.integer(kernel, 20), random_.integer(kernel, 30), in}));
    expect_like_twin(
        Kernel::kConvolution, [&](const Tensors& given) { return convolution(image, given[0], options); },
        [&](const Tensors& given) { return convolution_reference(image, given[0], options); },
        {whole(3, {out, in, kernel, kernel})});
  }
}

void expect_little_rounding_and_alike_on_any_threads(int64_t height, int64_t width) {
  SCOPED_TRACE(height);
  const Tensors inputs = {channels_last(at::randn({2, height, width, 64})),
                          channels_last(at::randn({64, 3, 3, 64})) / 24};
  const at::Tensor grad = at::randn({2, 64, height, width});
  const auto on_threads = [&](int count) {
    const auto threads = with_threads(count);
    return value_and_gradients(convolving(convolution, {.padding = 1}), inputs, grad);
  };
  const Tensors exact =
      value_and_gradients(convolving(convolution_reference, {.padding = 1}),
                          {inputs[0].to(at::kDouble), inputs[1].to(at::kDouble)}, grad.to(at::kDouble));
  const Tensors one = on_threads(1);
  const Tensors two = on_threads(2);
  const Tensors three = on_threads(3);
  for (size_t i = 0; i < exact.size(); ++i) {
    EXPECT_TRUE(one[i].equal(two[i]) && one[i].equal(three[i])) << i;
    EXPECT_LT(((one[i] - exact[i]).norm() / exact[i].norm()).item<double>(), 2e-6) << i;
  }
}

TEST_P(CpuKernelSuite, ConvolutionRoundsLittleAndAlikeOnAnyThreads) {
  expect_little_rounding_and_alike_on_any_threads(14, 30);  // the images share their sums
  expect_little_rounding_and_alike_on_any_threads(34, 62);  // two threads take an image each, and three share each
}

TEST_P(CpuKernelSuite, ASharedGradientIsTheSumOfAllReadersWhoeverTheyAre) {
  const Tensors inputs = {whole(2, {2, 16, 16, 16}), channels_last(whole(2, {16, 3, 3, 16})), whole(2, {16, 16}),
                          whole(2, {16})};
  const auto read = [](bool shared) -> Operation {
    return [shared](const Tensors& in) {
      const at::Tensor map = shared ? with_shared_gradient(in[0]) : in[0];
      const at::Tensor planes = shared ? with_shared_gradient(channels_last(map)) : channels_last(map);
      line_pool(map, in[2], in[3]);  // never differentiated
      return at::cat({line_pool(map, in[2], in[3]).flatten(), convolution(planes, in[1], {{2, 1}, 1}).flatten(),
                      planes.square().flatten(), convolution(planes, in[1], {{1, 2}, 1}).flatten(),
                      line_pool(map, in[2], in[3], in[0].select(1, 0)).flatten()});
    };
  };
  const at::Tensor grad = whole(1, read(false)(inputs).sizes());
  const Tensors expected = value_and_gradients(read(false), inputs, grad);
  const Tensors found = value_and_gradients(read(true), inputs, grad);
  for (size_t i = 0; i < expected.size(); ++i) EXPECT_TRUE(is_close(found[i], expected[i], 1e-4)) << i;
}

TEST(FrozenWeights, ArePackedOnceAndOthersEachTime) {
  const at::Tensor map = at::randn({1, 16, 5, 5});
  const at::Tensor frozen = channels_last(at::randn({16, 3, 3, 16}));
  const at::Tensor other = frozen.clone();
  const auto through = [&](const at::Tensor& weight) { return convolution(map, weight, {.padding = 1}); };
  const at::Tensor expected = through(frozen);
  FrozenWeights weights({frozen});
  {
    const FrozenWeights::Use use(&weights);
    for (const at::Tensor& weight : {frozen, other}) {
      EXPECT_TRUE(through(weight).equal(expected));
      weight.neg_();
    }
    EXPECT_TRUE(through(frozen).equal(expected));
    EXPECT_TRUE(through(other).equal(-expected));
    EXPECT_FALSE(through(frozen.transpose(2, 3)).equal(expected));
  }
  EXPECT_TRUE(through(frozen).equal(-expected));
}

}  // namespace
}  // namespace detr::test
