#include <ATen/ops/rand.h>
#include <ATen/ops/randn.h>

#include <cmath>

#include "kernels/deformable_attention/deformable_attention.h"
#include "tests/kernels/suite.h"

namespace detr::test {
namespace {

TEST_P(KernelSuite, DeformableAttentionEqualsItsTwin) {
  for (int round = 0; round < GetParam().rounds; ++round) {
    std::vector<SampledLevel> levels(random_.integer(1, 4));
    int64_t tokens = 0;
    int64_t points = 0;
    for (SampledLevel& level : levels) {
      level = {random_.integer(1, 9), random_.integer(1, 9), random_.integer(1, 3)};
      tokens += level.height * level.width;
      points += level.points;
    }
    const int64_t heads = random_.integer(1, 3);
    const int64_t queries = random_.integer(1, 4);
    // A third of the points lie outside, and some far outside.
    const at::Tensor locations = at::rand({2, queries, heads, points, 2}).sub(0.1).mul(round % 4 == 3 ? 9 : 1.2);
    expect_like_twin(
        Kernel::kDeformableAttention,
        [&](const Tensors& in) { return deformable_attention(in[0], in[1], in[2], levels); },
        [&](const Tensors& in) { return deformable_attention_reference(in[0], in[1], in[2], levels); },
        {at::randn({2, heads, tokens, random_.integer(1, 40)}).transpose(1, 2), locations,
         at::randn({2, queries, heads, points})});
  }
}

TEST_P(KernelSuite, DeformableAttentionReadsNothingForALocationThatIsNotFiniteAndPassesThatOn) {
  GetParam().each_way([] {
    const auto sampled_at = [](double place) {
      const at::Tensor one = on_device(at::rand({1, 1, 1, 1}).fill_(1));
      return deformable_attention(one.expand({1, 6, 1, 1}), one.unsqueeze(4).repeat({1, 1, 1, 1, 2}).fill_(place), one,
                                  {{2, 3, 1}})
          .item<float>();
    };
    EXPECT_EQ(sampled_at(0.5), 1);
    EXPECT_EQ(sampled_at(1e30), 0);
    EXPECT_TRUE(std::isnan(sampled_at(NAN)));
    EXPECT_TRUE(std::isnan(sampled_at(-INFINITY)));
  });
}

}  // namespace
}  // namespace detr::test
