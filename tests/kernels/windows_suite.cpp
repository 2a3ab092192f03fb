#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/max_pool2d.h>

#include "kernels/shared_gradient.h"
#include "kernels/windows/windows.h"
#include "tests/kernels/suite.h"
#include "tests/support/steps.h"

namespace detr::test {
namespace {

at::Tensor padded_to_keep_size(const at::Tensor& map, int64_t kernel) {
  return at::constant_pad_nd(map, {(kernel - 1) / 2, kernel / 2, (kernel - 1) / 2, kernel / 2});
}

TEST_P(CpuKernelSuite, WindowConvolutionEqualsLibtorchs) {
  for (int round = 0; round < GetParam().rounds; ++round) {
    const auto threads = with_threads(random_.integer(1, 3));
    const int64_t kernel = random_.pick(std::array{1, 1, 2, 3, 5});
    const int64_t stride = random_.integer(1, 2);
    const bool depthwise = round % 3 == 0;
    const int64_t height = random_.integer(1, 20);
    const int64_t width = round % 4 == 0 ? 110 : random_.integer(1, 12);  // several runs in a row
    Tensors inputs;
    int64_t in = 0;
    for (int map = depthwise ? 1 : random_.integer(1, 3); map > 0; --map) {
      inputs.push_back(whole(2, {2, height, width, random_.pick(std::array{1, 8, 16, 21, 32})}).permute({0, 3, 1, 2}));
      in += inputs.back().size(1);
    }
    const int64_t out = depthwise ? in : random_.integer(1, 70);
    const at::Tensor scale = whole(2, {out});
    const at::Tensor shift = whole(3, {out}) + 0.5;  // so that no sum is 0
    const Activation activation = random_.pick(std::array{Activation::kNone, Activation::kRelu, Activation::kRelu});
    const auto maps = std::ssize(inputs);
    // A gain of 0 hides the ReLU's values.
    inputs.insert(inputs.end(), {whole(2, {out, depthwise ? 1 : in, kernel, kernel}), whole(2, {1}), whole(2, {1})});
    const Operation operation = [&](const Tensors& given) {
      return window_convolution({given.begin(), given.begin() + maps}, given[maps], stride,
                                {scale, shift, {{}, activation, given[maps + 1], given[maps + 2]}});
    };
    const Operation expected = [&](const Tensors& given) {
      const at::Tensor joined = padded_to_keep_size(at::cat(at::TensorList(given).slice(0, maps), 1), kernel);
      const at::Tensor normed =
          (at::conv2d(joined, given[maps], {}, stride, at::IntArrayRef{0}, 1, depthwise ? in : 1) *
           scale.view({-1, 1, 1})) +
          shift.view({-1, 1, 1});
      return ((activation == Activation::kRelu ? normed.relu() : normed) * given[maps + 1]) + given[maps + 2];
    };
    SCOPED_TRACE(testing::Message() << "maps " << maps << ", kernel " << kernel << ", stride " << stride << ", gain "
                                    << inputs[maps + 1].item<float>() << ", bias " << inputs[maps + 2].item<float>());
    expect_like_twin(Kernel::kConvolution, operation, expected, inputs);
  }
}

TEST_P(CpuKernelSuite, WindowMaxEqualsLibtorchsAlsoInTies) {
  for (int round = 0; round < GetParam().rounds; ++round) {
    const auto threads = with_threads(random_.integer(1, 3));
    const int64_t kernel = random_.integer(2, 3);
    expect_like_twin(
        Kernel::kConvolution, [&](const Tensors& given) { return window_max(given[0], kernel); },
        [&](const Tensors& given) { return at::max_pool2d(padded_to_keep_size(given[0], kernel), kernel, 1); },
        {whole(2, {2, random_.integer(1, 40), random_.integer(1, 20), random_.integer(1, 120)})});
  }
}

TEST_P(CpuKernelSuite, WindowsAddToASharedGradient) {
  const Tensors inputs = {whole(2, {2, 9, 7, 16}).permute({0, 3, 1, 2}), whole(2, {5, 32, 1, 1})};
  const auto read = [](bool shared) -> Operation {
    return [shared](const Tensors& in) {
      const at::Tensor map = shared ? with_shared_gradient(in[0]) : in[0];
      return window_convolution({window_max(map, 2), map}, in[1], 1) + window_convolution({map, map}, in[1], 1);
    };
  };
  const at::Tensor grad = whole(1, {2, 5, 9, 7});
  const Tensors expected = value_and_gradients(read(false), inputs, grad);
  const Tensors found = value_and_gradients(read(true), inputs, grad);
  for (size_t i = 0; i < expected.size(); ++i) EXPECT_TRUE(found[i].equal(expected[i])) << i;
}

}  // namespace
}  // namespace detr::test
