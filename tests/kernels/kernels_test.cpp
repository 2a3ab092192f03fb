#include <ATen/Parallel.h>
#include <ATen/ops/randn.h>
#include <gmock/gmock.h>

#include "kernels/fused_mlp/fused_mlp.h"
#include "kernels/linear_max/linear_max.h"
#include "kernels/max_pool_backward/relu_max_pool.h"
#include "kernels/sparse_linear/sparse_linear.h"
#include "tests/kernels/suite.h"
#include "tests/support/vector_targets.h"

namespace detr::test {
namespace {

INSTANTIATE_TEST_SUITE_P(Public, KernelSuite,
                         testing::Values(KernelBackend{"cpu", at::kCPU, false, 60, for_each_vector_target},
                                         KernelBackend{"gpu", at::kCUDA, true, 60}),
                         testing::PrintToStringParamName());

INSTANTIATE_TEST_SUITE_P(Public, CpuKernelSuite,
                         testing::Values(KernelBackend{"cpu", at::kCPU, false, 30, for_each_vector_target}),
                         testing::PrintToStringParamName());

// Large enough to be shared out among threads.
void expect_repeatable(const Operation& operation, const Operation& twin, const Tensors& inputs, bool on_any_threads) {
  const at::Tensor result_grad = at::randn(twin(inputs).sizes());
  const auto on = [&](int threads) {
    const int before = at::get_num_threads();
    at::set_num_threads(threads);
    Tensors found = value_and_gradients(operation, inputs, result_grad);
    at::set_num_threads(before);
    return found;
  };
  EXPECT_TRUE(agree(on(3), on(on_any_threads ? 1 : 3), 0));
  EXPECT_TRUE(agree(on(3), value_and_gradients(twin, inputs, result_grad), 1e-2));
}

TEST(Kernels, RepeatBitForBit) {
  at::manual_seed(0);
  expect_repeatable([](const Tensors& in) { return linear_max(in[0], in[1]); },
                    [](const Tensors& in) { return linear_max_reference(in[0], in[1]); },
                    {at::randn({200, 40, 64}), at::randn({64, 64})}, true);
  constexpr PoolOptions kPool{{3, 3}, {2, 2}, {1, 1}};
  expect_repeatable([&](const Tensors& in) { return relu_max_pool(in[0], kPool); },
                    [&](const Tensors& in) { return relu_max_pool_reference(in[0], kPool); },
                    {at::randn({2, 32, 64, 96})}, true);
  expect_repeatable([](const Tensors& in) { return fused_mlp(in[0], {{in[1], in[2]}, {in[3]}}); },
                    [](const Tensors& in) { return fused_mlp_reference(in[0], {{in[1], in[2]}, {in[3]}}); },
                    {at::randn({700, 64}), at::randn({96, 64}), at::randn({96}), at::randn({8, 96})}, false);
  expect_repeatable([](const Tensors& in) { return sparse_linear(in[0], in[1]); },
                    [](const Tensors& in) { return sparse_linear_reference(in[0], in[1]); },
                    {at::randn({600, 300}).sub(1.5).relu().to_sparse(), at::randn({300, 64})}, false);
}

TEST(Kernels, ANearlyFullSparseInputIsMultipliedInSeveralBlocks) {
  expect_repeatable([](const Tensors& in) { return sparse_linear(in[0], in[1]); },
                    [](const Tensors& in) { return sparse_linear_reference(in[0], in[1]); },
                    {at::randn({150, 40000}).sub(0.5).relu().to_sparse(), at::randn({40000, 3})}, false);
}

TEST(Kernels, SayWhatIsWrongWithACall) {
  const auto says = [](const char* part) { return testing::ThrowsMessage<c10::ValueError>(testing::HasSubstr(part)); };
  const at::Tensor points = at::randn({2, 5, 3});
  const at::Tensor weight = at::randn({4, 3});
  EXPECT_THAT([&] { linear_max(points[0], weight); }, says("points [sets, N, in]"));
  EXPECT_THAT([&] { linear_max(points, weight.t()); }, says("weight [out, 3]"));
  EXPECT_THAT([&] { linear_max(points, weight, weight[0]); }, says("bias [4]"));
  EXPECT_THAT([&] { linear_max(points, weight, {}, at::randn({2, 5})); }, says("Bool mask"));
  EXPECT_THAT([&] { fused_mlp(points, {{weight}}); }, says("2 or 3 layers"));
  EXPECT_THAT([&] { fused_mlp(points, {{weight}, {weight}}); }, says("layer 1 to have a weight [out, 4]"));
  EXPECT_THAT([&] { fused_mlp(points, {{weight}, {weight.t().to(at::kDouble)}}); }, says("found double"));
  EXPECT_THAT([&] { fused_mlp(points, {{weight}, {weight.t()}}, {1}); }, says("dropout"));
  EXPECT_THAT([&] { sparse_linear(weight, weight.t()); }, says("sparse COO or CSR"));
  EXPECT_THAT([&] { sparse_linear(weight.to_sparse(), weight); }, says("weight [3, out]"));
  EXPECT_THAT([&] { relu_max_pool(points, {{2, 2}, {2, 2}}); }, says("[B, C, H, W]"));
  EXPECT_THAT([&] { relu_max_pool(points.unsqueeze(0), {{2, 2}, {0, 2}}); }, says("stride from 1"));
  EXPECT_THAT([&] { relu_max_pool(points.unsqueeze(0), {{2, 4}, {1, 1}}); }, says("does not fit"));
}

TEST(SparseWorkspace, GrowsAndIsReused) {
  SparseWorkspace workspace;
  const at::Tensor first = workspace.reserve(at::kCPU, 100);
  EXPECT_TRUE(workspace.reserve(at::kCPU, 40).is_same(first));
  EXPECT_GE(workspace.reserve(at::kCPU, 1000).numel(), 1000);
}

}  // namespace
}  // namespace detr::test
