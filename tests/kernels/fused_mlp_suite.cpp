#include <ATen/ops/eye.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/rand.h>

#include <cmath>

#include "kernels/fused_mlp/fused_mlp.h"
#include "tests/kernels/suite.h"

namespace detr::test {
namespace {

std::vector<MlpLayer> layers_of(const Tensors& in) {
  std::vector<MlpLayer> layers;
  for (size_t i = 1; i < in.size(); i += 2) layers.push_back({in[i], in[i + 1]});
  return layers;
}

std::vector<std::pair<MlpVariant, at::ScalarType>> variants_of(const KernelBackend& backend) {
  if (!backend.runs_cuda) return {{MlpVariant::kDefault, at::kFloat}};
  return {{MlpVariant::kNaive, at::kFloat},    {MlpVariant::kTiled, at::kFloat},
          {MlpVariant::kCublasLt, at::kFloat}, {MlpVariant::kTensorCore, at::kHalf},
          {MlpVariant::kTiled, at::kBFloat16}, {MlpVariant::kTensorCore, at::kBFloat16}};
}

TEST_P(KernelSuite, FusedMlpEqualsItsTwin) {
  const auto variants = variants_of(GetParam());
  for (int round = 0; round < GetParam().rounds; ++round) {
    const MlpVariant variant = variants[round % variants.size()].first;
    const at::ScalarType precision = variants[round % variants.size()].second;
    // Few weights are not 0, so that sums stay exact in bfloat16.
    const auto some = [&](at::IntArrayRef sizes, double share) {
      return whole(1, sizes).mul(at::rand(sizes).lt(share)).to(precision);
    };
    int64_t width = random_.integer(1, 40);
    Tensors inputs = {some({random_.integer(1, GetParam().runs_cuda ? 12 : 150), 2, width}, 1).transpose(0, 1)};
    for (int layer = random_.integer(2, 3); layer > 0; --layer) {
      const int64_t out = random_.chance(0.3) ? random_.integer(120, 256) : random_.integer(1, 40);
      inputs.push_back(some({width, out}, 4 / static_cast<double>(std::max(width, out))).t());
      inputs.push_back(random_.chance(0.8) ? some({out}, 1) : at::Tensor());
      width = out;
    }
    if (round % 7 == 3) inputs[0][0][0][0] = NAN;
    expect_like_twin(
        Kernel::kFusedMlp, [&](const Tensors& in) { return fused_mlp(in[0], layers_of(in), {.variant = variant}); },
        [](const Tensors& in) { return fused_mlp_reference(in[0], layers_of(in)); }, inputs,
        precision == at::kFloat ? 0 : 1e-2);
  }
}

// Through identity layers the result is the mask, and so is the gradient.
TEST_P(KernelSuite, FusedMlpDropsTheSameValuesForwardAndBackward) {
  for (const auto& choice : variants_of(GetParam())) {
    const MlpVariant variant = choice.first;
    const at::ScalarType precision = choice.second;
    const at::Tensor eye = on_device(at::eye(37, precision));
    const at::Tensor ones = on_device(at::ones({60, 37}, precision));
    const auto run = [&] {
      return value_and_gradients(
          [&](const Tensors& in) { return fused_mlp(in[0], {{eye}, {eye}, {eye}}, {0.5, variant}); }, {ones}, ones);
    };
    GetParam().each_way([&] {
      run();
      at::manual_seed(1);
      const Tensors found = run();
      EXPECT_TRUE(is_close(found[1], found[0], 0));
      EXPECT_TRUE(is_close(found[0], found[0].gt(0).mul(4), 0));
      EXPECT_NEAR(found[0].gt(0).sum().item<double>() / (60 * 37), 0.25, 0.04);
      EXPECT_FALSE(found[0][0].equal(found[0][1]) || run()[0].equal(found[0]));
      at::manual_seed(1);
      EXPECT_TRUE(run()[0].equal(found[0]));
    });
  }
}

TEST_P(KernelSuite, FusedMlpRunsWithoutGradients) {
  const Tensors in = {whole(2, {21, 9}), whole(2, {30, 9}), whole(2, {30}), whole(2, {3, 30}), whole(2, {3})};
  const c10::InferenceMode inference;
  GetParam().each_way([&] {
    const at::Tensor found =
        fused_mlp(on_device(in[0]), {{on_device(in[1]), on_device(in[2])}, {on_device(in[3]), on_device(in[4])}});
    EXPECT_TRUE(is_close(found, fused_mlp_reference(in[0], layers_of(in)), 0));
  });
}

}  // namespace
}  // namespace detr::test
