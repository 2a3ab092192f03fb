#include "detr/loss/layer_losses.h"
#include "tests/kernels/suite.h"

namespace detr::test {
namespace {

TEST_P(CpuKernelSuite, LayerLossesEqualTheirTwin) {
  for (int round = 0; round < GetParam().rounds; ++round) {
    const int64_t queries = random_.integer(3, 40);
    const int64_t classes = random_.integer(1, 50);
    const int64_t pairs = random_.integer(0, 3);
    // In eighths, edges often tie, and some boxes have no area.
    const auto boxes = [&](at::IntArrayRef sizes) {
      return round % 2 == 0 ? at::rand(sizes) : at::randint(0, 6, sizes, at::kFloat) / 8;
    };
    const at::Tensor query = at::rand({3, 2, queries}).argsort(int64_t{2}).narrow(2, 0, pairs);
    const Pairing pairing{query.masked_fill(at::rand(query.sizes()).lt(0.3), -1),
                          at::randint(classes, {2, pairs}, at::kLong), boxes({2, pairs, 4}) + 0.125};
    const LabelLoss label = std::array{kVarifocal, kMatchabilityAware, LabelLoss{0.5F, 0.7F, 1, true}}.at(round % 3);
    expect_like_twin(
        Kernel::kQualityLoss, [&](const Tensors& in) { return layer_losses({in[0], in[1]}, pairing, label); },
        [&](const Tensors& in) { return layer_losses_reference({in[0], in[1]}, pairing, label); },
        {at::randn({3, 2, queries, classes}) * (round % 4 == 0 ? 40 : 3), boxes({3, 2, queries, 4})});
  }
}

}  // namespace
}  // namespace detr::test
