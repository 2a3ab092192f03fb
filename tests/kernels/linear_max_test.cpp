#include "kernels/linear_max/linear_max.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/tensor.h>

#include <cmath>

#include "data/base/random.h"
#include "tests/support/tensors.h"
#include "tests/support/vector_targets.h"

namespace detr::test {
namespace {

struct Inputs {
  at::Tensor points, weight, bias, mask, result_grad;
};

// The result, then the gradient of each input that there is.
std::vector<at::Tensor> forward_and_backward(decltype(linear_max)* op, const Inputs& inputs) {
  const auto leaf = [](const at::Tensor& tensor) {
    return tensor.defined() ? tensor.detach().requires_grad_() : tensor;
  };
  const std::array leaves = {leaf(inputs.points), leaf(inputs.weight), leaf(inputs.bias)};
  std::vector<at::Tensor> outputs = {op(leaves[0], leaves[1], leaves[2], inputs.mask)};
  outputs[0].backward(inputs.result_grad);
  for (const at::Tensor& tensor : leaves) {
    if (tensor.defined()) outputs.push_back(tensor.grad());
  }
  return outputs;
}

Inputs random_inputs(Random& random) {
  const int64_t sets = random.integer(1, 9);
  const int64_t points = random.integer(1, 30);
  const int64_t in = random.integer(1, 70);
  const int64_t out = random.integer(1, 70);
  return {random.chance(0.5) ? at::randn({2, sets, points, in}) : at::randn({2, points, sets, in}).transpose(1, 2),
          at::randn({out, in}), random.chance(0.7) ? at::randn({out}) : at::Tensor(),
          random.chance(0.6) ? at::rand({2, sets, points}).lt(random.uniform(0, 1)) : at::Tensor(),
          at::randn({2, sets, out})};
}

TEST(LinearMax, EqualsItsTwinForwardAndBackward) {
  at::manual_seed(0);
  Random random{0};
  for (int round = 0; round < 60; ++round) {
    const Inputs inputs = random_inputs(random);
    const std::vector<at::Tensor> expected = forward_and_backward(linear_max_reference, inputs);
    for_each_vector_target([&] {
      const std::vector<at::Tensor> found = forward_and_backward(linear_max, inputs);
      for (size_t i = 0; i < expected.size(); ++i) {
        EXPECT_TRUE(is_close(found[i], expected[i], 1e-4)) << "output " << i << " of round " << round;
      }
    });
  }
}

TEST(LinearMax, BitsDoNotDependOnThreads) {
  const Inputs inputs{at::randn({200, 40, 64}), at::randn({64, 64}), at::randn({64}), {}, at::randn({200, 64})};
  const std::vector<at::Tensor> expected = forward_and_backward(linear_max, inputs);
  const int threads = at::get_num_threads();
  at::set_num_threads(threads == 1 ? 3 : 1);
  const std::vector<at::Tensor> found = forward_and_backward(linear_max, inputs);
  at::set_num_threads(threads);
  for (size_t i = 0; i < expected.size(); ++i) EXPECT_TRUE(found[i].equal(expected[i])) << "output " << i;
}

TEST(LinearMax, TheFirstOfTiedPointsWinsAndAnEmptySetGivesZero) {
  const at::Tensor points = at::tensor({1.F, 5.F, 5.F, 9.F, 2.F, 3.F, 4.F, 5.F}).view({2, 4, 1});
  const at::Tensor mask = at::tensor({1, 1, 1, 0, 0, 0, 0, 0}).view({2, 4}).to(at::kBool);
  const auto found =
      forward_and_backward(linear_max, {points, at::ones({1, 1}), at::ones({1}), mask, at::ones({2, 1})});
  EXPECT_TRUE(is_close(found[0].flatten(), at::tensor({6, 0}), 0));
  EXPECT_TRUE(is_close(found[1].flatten(), at::tensor({0, 1, 0, 0, 0, 0, 0, 0}), 0));
}

TEST(LinearMax, ANanWinsUnlessItIsMasked) {
  const at::Tensor points = at::tensor({1.F, NAN, 3.F, 1.F, NAN, 3.F}).view({2, 3, 1});
  const at::Tensor mask = at::tensor({1, 1, 1, 1, 0, 1}).view({2, 3}).to(at::kBool);
  for_each_vector_target([&] {
    EXPECT_TRUE(is_close(linear_max(points, at::ones({1, 1}), {}, mask).flatten(), at::tensor({NAN, 3.F}), 0));
  });
}

TEST(LinearMax, RefusesWrongShapes) {
  EXPECT_THROW(linear_max(at::rand({2, 3}), at::rand({4, 3})), c10::ValueError);
  EXPECT_THROW(linear_max(at::rand({2, 5, 3}), at::rand({4, 2})), c10::ValueError);
  EXPECT_THROW(linear_max(at::rand({2, 5, 3}), at::rand({4, 3}), at::rand({3})), c10::ValueError);
  EXPECT_THROW(linear_max(at::rand({2, 5, 3}), at::rand({4, 3}), {}, at::rand({2, 5})), c10::ValueError);
}

}  // namespace
}  // namespace detr::test
