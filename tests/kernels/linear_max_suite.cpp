#include <ATen/ops/ones.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/tensor.h>

#include <cmath>

#include "kernels/linear_max/linear_max.h"
#include "tests/kernels/suite.h"

namespace detr::test {
namespace {

at::Tensor fused(const Tensors& in) { return linear_max(in[0], in[1], in[2], in[3]); }
at::Tensor twin(const Tensors& in) { return linear_max_reference(in[0], in[1], in[2], in[3]); }

TEST_P(KernelSuite, LinearMaxEqualsItsTwin) {
  for (int round = 0; round < GetParam().rounds; ++round) {
    const int64_t sets = random_.integer(1, 5);
    const int64_t count = random_.integer(1, 70);
    const int64_t in = random_.integer(1, 70);
    const int64_t out = random_.integer(1, 70);
    const std::array points = {whole(3, {2, sets, count, in}), whole(3, {2, count, sets, in}).transpose(1, 2),
                               whole(3, {2, 1, count, in}), whole(3, {2, sets, in, count}).mT()};
    const at::Tensor mask = at::rand({2, sets, count}).lt(at::rand({2, sets, 1}).sub(0.2));
    expect_like_twin(Kernel::kLinearMax, fused, twin,
                     {points.at(round % 4), whole(3, {out, in}), random_.chance(0.7) ? whole(3, {out}) : at::Tensor(),
                      random_.chance(0.7) ? mask : at::Tensor()});
  }
}

TEST_P(KernelSuite, LinearMaxTakesTheFirstOfTiesAndANanAndGivesZeroForAnEmptySet) {
  const at::Tensor points = at::tensor({1.F, 5.F, 5.F, 1.F, NAN, 3.F, 1.F, NAN, 3.F, 7.F, 8.F, 9.F}).view({4, 3, 1});
  const at::Tensor mask = at::tensor({1, 1, 1, 1, 1, 1, 1, 0, 1, 0, 0, 0}).view({4, 3}).to(at::kBool);
  GetParam().each_way([&] {
    const Tensors found = value_and_gradients(
        fused, {on_device(points), on_device(at::ones({1, 1})), on_device(at::ones({1})), on_device(mask)},
        on_device(at::ones({4, 1})));
    EXPECT_TRUE(is_close(found[0].flatten(), at::tensor({6.F, NAN, 4.F, 0.F}), 0));
    EXPECT_TRUE(is_close(found[1].flatten(), at::tensor({0, 1, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0}), 0));
    EXPECT_TRUE(is_close(linear_max(on_device(at::ones({2, 0, 1})), on_device(at::ones({1, 1}))).flatten(),
                         at::tensor({0, 0}), 0));
  });
}

}  // namespace
}  // namespace detr::test
