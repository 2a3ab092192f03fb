// The table model's small kernels, and Muon's, each against the libtorch operations that it stands for.
#include <ATen/TensorOperators.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/scalar_tensor.h>

#include "kernels/layer_norm/layer_norm.h"
#include "kernels/linear_max/line_pool.h"
#include "kernels/muon/muon.h"
#include "kernels/norm_relu/norm_relu.h"
#include "kernels/tokens/tokens.h"
#include "tests/kernels/suite.h"

namespace detr::test {
namespace {

Operation by_twin(const Operation& operation) {
  return [=](const Tensors& in) {
    select_twins(true);
    at::Tensor result = operation(in);
    select_twins(false);
    return result;
  };
}

TEST_P(CpuKernelSuite, LinePoolEqualsItsTwin) {
  const Operation pool = [](const Tensors& in) {
    return line_pool(in[0], in[1], in[2], in.size() > 3 ? in[3] : at::Tensor());
  };
  for (int round = 0; round < 2 * GetParam().rounds; ++round) {
    const int64_t points = random_.integer(1, 30);
    const int64_t in = int64_t{16} * random_.integer(1, 4);
    const int64_t out = int64_t{16} * random_.integer(1, 9);
    Tensors inputs = {whole(3, {2, random_.integer(1, 9), points, in}), whole(3, {out, in}), whole(3, {out})};
    if (round % 2 == 0) inputs.push_back(whole(3, {2, points, in}));
    expect_like_twin(Kernel::kLinearMax, pool, by_twin(pool), inputs);
  }
}

TEST_P(CpuKernelSuite, NormsOfTokensEqualLibtorchs) {
  const Operation by_layer = [](const Tensors& in) { return fused_layer_norm(in[0], in[1], in[2]); };
  const Operation by_group = [](const Tensors& in) { return group_norm_relu(in[0], in[1], in[2], 4); };
  for (int round = 0; round < GetParam().rounds; ++round) {
    const auto inputs_of = [&](int64_t width) {
      return Tensors{at::randn({3, random_.integer(3, 120), width}) + 3, at::randn({width}), at::randn({width})};
    };
    expect_like_twin(Kernel::kLayerNorm, by_layer, by_twin(by_layer), inputs_of(int64_t{16} * random_.integer(1, 9)));
    expect_like_twin(Kernel::kNormRelu, by_group, by_twin(by_group), inputs_of(int64_t{4} * random_.integer(1, 20)),
                     1e-3);
  }
}

TEST_P(CpuKernelSuite, GatheredTokensEqualTheirTwins) {
  for (int round = 0; round < GetParam().rounds; ++round) {
    const int64_t rows = random_.integer(1, 12);
    const int64_t channels = random_.integer(1, 50);
    const at::Tensor real = at::rand({2, rows, random_.integer(1, 6), 1}).lt(0.7).to(at::kFloat);
    const at::Tensor zones = (at::rand({2, 7, rows}) - 0.7).relu();
    const Operation neighbours = [reach = random_.integer(1, 8)](const Tensors& in) {
      return with_neighbours(in[0], reach);
    };
    const Operation surroundings = [&](const Tensors& in) { return with_surroundings(in[0], real); };
    const Operation means = [&](const Tensors& in) { return zone_means(zones, in[0]); };
    expect_like_twin(Kernel::kTokens, neighbours, by_twin(neighbours), {at::randn({2, rows, channels})});
    expect_like_twin(Kernel::kTokens, means, by_twin(means), {at::randn({2, rows, channels})});
    expect_like_twin(Kernel::kTokens, surroundings, by_twin(surroundings),
                     {at::randn({2, rows, real.size(2), channels})});
  }
}

TEST_P(CpuKernelSuite, PointersEqualTheirTwins) {
  for (int round = 0; round < GetParam().rounds; ++round) {
    const at::Tensor logits = at::randn({2, 2, 9, random_.integer(1, 50)});
    const at::Tensor expected = at::rand({2, 2, 9, 1});
    const at::Tensor reach = at::rand({2, 1, 9, 1}) + 0.1;
    const Operation favour = [&](const Tensors& in) { return favour_nearby(in[0], expected, reach); };
    const at::Tensor favoured = logits.clone();
    const at::Tensor best = by_twin(favour)({favoured});
    GetParam().each_way([&] {
      const at::Tensor own = logits.clone();
      EXPECT_TRUE(favour({own}).equal(best));
      EXPECT_TRUE(is_close(own, favoured, 1e-5));
    });
    const Operation mean = [&](const Tensors& in) { return mean_near_best(in[0], best, in[1]); };
    expect_like_twin(Kernel::kTokens, mean, by_twin(mean), {favoured, at::rand({2, 2, logits.size(3)})});
  }
}

TEST_P(CpuKernelSuite, MuonEqualsItsTwin) {
  const Operation update = [](const Tensors& in) {
    const MuonTensors own{in[0].clone(), in[1].clone(), in[2]};
    muon_update(own, {at::scalar_tensor(0.5), at::scalar_tensor(1), at::scalar_tensor(0.25), 0.1});
    return own.values + own.momentum;
  };
  for (int round = 0; round < GetParam().rounds; ++round) {
    const std::vector<int64_t> sizes = {2, random_.integer(16, 100), random_.integer(16, 100)};
    // Singular values that differ widely, and in every other round some that are 0.
    const Tensors inputs = {at::randn(sizes), at::randn(sizes) * (round % 2),
                            at::randn(sizes).cumsum(1) * at::rand({sizes[2]}).lt(0.5)};
    const at::Tensor expected = by_twin(update)(inputs);
    GetParam().each_way([&] { EXPECT_TRUE(is_close(update(inputs), expected, 2e-3)) << inputs[0].sizes(); });
  }
}

}  // namespace
}  // namespace detr::test
