// The operations that are fused only on the CPU.
#include <ATen/TensorOperators.h>
#include <ATen/ops/batch_norm.h>
#include <ATen/ops/eye.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/zeros.h>

#include "kernels/attention/attention.h"
#include "kernels/fused_mlp/fused_mlp.h"
#include "kernels/norm_relu/norm_relu.h"
#include "kernels/residual/residual.h"
#include "tests/kernels/suite.h"

namespace detr::test {
namespace {

TEST_P(CpuKernelSuite, AttentionEqualsItsTwin) {
  for (int round = 0; round < GetParam().rounds; ++round) {
    const int64_t keys = random_.integer(1, 80);
    AttentionOptions options{random_.integer(1, 3)};
    const int64_t width = options.heads * random_.integer(1, 40);
    if (random_.chance(0.5)) {
      options.mask = at::zeros({2, 1, 1, keys}).masked_fill_(at::rand({2, 1, 1, keys}).lt(0.4), -INFINITY);
      options.mask.select(3, keys / 2).zero_();
    }
    const auto through = [&](auto function) {
      return [=](const Tensors& in) {
        return function(in[0], in[1].narrow(2, 0, width), in[1].narrow(2, width, width), options);
      };
    };
    expect_like_twin(Kernel::kAttention, through(attention), through(attention_reference),
                     {at::randn({2, random_.integer(1, 110), width}) * 3, at::randn({2, keys, 2 * width})});
  }
}

// The same seed drops the same values.
template <typename Function>
Operation seeded(Function function) {
  return [=](const Tensors& in) {
    at::manual_seed(1);
    return function(in);
  };
}

TEST_P(CpuKernelSuite, AttentionDropsTheSameWeightsForwardAndBackward) {
  const Tensors inputs = {at::randn({3, 70, 20}), at::randn({3, 20, 20}), at::randn({3, 20, 20})};
  const Operation fused = seeded([](const Tensors& in) { return attention(in[0], in[1], in[2], {1, 0.25}); });
  const at::Tensor kept = fused({inputs[0], inputs[1], at::eye(20).expand({3, -1, -1})}).ne(0).to(at::kFloat);
  EXPECT_NEAR(kept.mean().item<float>(), 0.75, 0.03);
  EXPECT_FALSE(kept[0].equal(kept[1]));
  const Operation twin = [&](const Tensors& in) {
    return ((in[0].matmul(in[1].mT()) / std::sqrt(20)).softmax(-1) * kept / 0.75).matmul(in[2]);
  };
  expect_like_twin(Kernel::kAttention, fused, twin, inputs);
}

TEST_P(CpuKernelSuite, AddDroppedDropsTheSameValuesForwardAndBackward) {
  const Tensors inputs = {at::randn({7, 9999}), at::randn({9999, 7}).t()};
  const Operation fused = seeded([](const Tensors& in) { return add_dropped(in[0], in[1], 0.1); });
  const at::Tensor kept = fused({inputs[0] * 0, inputs[1]}).ne(0).to(at::kFloat);
  EXPECT_NEAR(kept.mean().item<float>(), 0.9, 0.005);
  expect_like_twin(Kernel::kResidual, fused, [&](const Tensors& in) { return in[0] + (in[1] * kept / 0.9); }, inputs);
}

TEST_P(CpuKernelSuite, NormReluEqualsLibtorchsAndKeepsItsStatistics) {
  for (int round = 0; round < GetParam().rounds; ++round) {
    const int64_t channels = random_.integer(1, 70);
    const at::Tensor before = at::rand({channels});
    RunningStatistics ours;
    RunningStatistics theirs;
    const Operation fused = [&](const Tensors& in) {
      ours = {before - 1, before.clone()};
      return norm_relu(in[0], in[1], in[2], ours);
    };
    const Operation twin = [&](const Tensors& in) {
      theirs = {before - 1, before.clone()};
      return at::batch_norm(in[0], in[1], in[2], theirs.mean, theirs.variance, true, 0.1, 1e-5, false).relu();
    };
    const at::Tensor map = at::randn({3, random_.integer(2, 12), random_.integer(1, 12), channels}) + 5;
    expect_like_twin(Kernel::kNormRelu, fused, twin,
                     {map.permute({0, 3, 1, 2}), at::randn({channels}), at::randn({channels})});
    EXPECT_TRUE(ours.mean.allclose(theirs.mean, 1e-5, 1e-6));
    EXPECT_TRUE(ours.variance.allclose(theirs.variance, 1e-5, 1e-6));
  }
}

TEST_P(CpuKernelSuite, NormsEqualLibtorchsWithEachActivationAShortcutAndAnAffine) {
  for (int round = 0; round < 12; ++round) {
    const int64_t channels = random_.integer(2, 40);
    const auto activation = static_cast<Activation>(round % 3);
    const bool measures = round % 2 == 0;
    const at::Tensor scale = at::randn({channels});
    const at::Tensor shift = at::randn({channels});
    // Joined to another map, so that the gradient comes as a slice.
    const Operation fused = [&](const Tensors& in) {
      const AfterNorm after{in[1], activation, in[2], in[3]};
      return at::cat({in[0], measures ? norm_relu(in[0], scale, shift, {scale * 0, scale * 0}, after)
                                      : constant_norm_relu(in[0], scale, shift, after)},
                     1);
    };
    const Operation twin = [&](const Tensors& in) {
      at::Tensor x =
          at::batch_norm(in[0], scale, shift, scale * 0, (scale * 0) + (1 - 1e-5), measures, 0.1, 1e-5, false) + in[1];
      if (activation != Activation::kNone) x = activation == Activation::kRelu ? x.relu() : x * x.sigmoid();
      return at::cat({in[0], (x * in[2]) + in[3]}, 1);
    };
    const at::Tensor map =
        at::randn({2, random_.integer(2, 12), random_.integer(1, 12), channels}).permute({0, 3, 1, 2});
    const auto channels_last = [](const Operation& operation) {
      return [=](const Tensors& in) { return operation(in).permute({0, 2, 3, 1}); };
    };
    expect_like_twin(Kernel::kNormRelu, channels_last(fused), channels_last(twin),
                     {map, at::randn(map.sizes()), at::randn({1}), at::randn({1})}, 1e-3);
  }
}

TEST_P(CpuKernelSuite, AttentionKeepsGroupsApart) {
  const at::Tensor groups = at::randint(-1, 4, {71}, at::kFloat);
  const Operation fused = [&](const Tensors& in) {
    return attention(in[0], in[1], in[2], {.heads = 2, .groups = groups});
  };
  const Tensors inputs = {at::randn({2, 71, 24}), at::randn({2, 71, 24}), at::randn({2, 71, 24})};
  expect_like_twin(
      Kernel::kAttention, fused,
      [&](const Tensors& in) { return attention_reference(in[0], in[1], in[2], {.heads = 2, .groups = groups}); },
      inputs);
  const at::Tensor changed = fused({inputs[0], inputs[1], inputs[2] + groups.eq(2).unsqueeze(1)}).ne(fused(inputs));
  EXPECT_TRUE(changed.any(2).any(0).equal(groups.eq(2)));
}

TEST_P(CpuKernelSuite, LinearEqualsItsTwin) {
  for (int round = 0; round < GetParam().rounds; ++round) {
    const int64_t in = random_.integer(1, 70);
    const int64_t out = random_.integer(1, round == 0 ? 2048 : 70);
    expect_like_twin(
        Kernel::kFusedMlp, [](const Tensors& all) { return fused_linear(all[0], all[1], all[2]); },
        [](const Tensors& all) { return all[0].matmul(all[1].t()) + all[2]; },
        {whole(3, {2, random_.integer(1, 110), in}), whole(3, {out, in}), whole(3, {out})});
  }
}

}  // namespace
}  // namespace detr::test
