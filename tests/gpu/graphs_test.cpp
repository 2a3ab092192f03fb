#include "detr/train/graphs.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/full.h>
#include <ATen/ops/ones_like.h>
#include <ATen/ops/rand_like.h>
#include <ATen/ops/zeros.h>

#include "tests/support/fake_recorder.h"
#include "tests/support/surroundings.h"
#include "tests/support/tensors.h"

namespace detr::test {
namespace {

TEST(Graphs, AShapeIsRecordedTheSecondTimeAndReplayedOnNewValues) {
  int recordings = 0;
  std::vector<float> seen;
  GraphCache cache(std::make_unique<FakeRecorder>(nullptr, [&] { ++recordings; }));
  const auto sum = [&](const std::vector<at::Tensor>& inputs) { seen.push_back(inputs[0].sum().item<float>()); };
  for (const float value : {1.F, 2.F, 3.F}) EXPECT_EQ(cache.run("sum", {at::full({1}, value)}, sum), value > 1);
  EXPECT_FALSE(cache.run("sum", {at::full({2}, 2.F)}, sum));
  EXPECT_FALSE(cache.run("other", {at::full({1}, 2.F)}, [&](const std::vector<at::Tensor>&) { seen.push_back(5); }));
  EXPECT_THAT(seen, testing::ElementsAre(1, 2, 3, 4, 5));
  EXPECT_EQ(recordings, 1);
}

TEST(Graphs, AFailedRecordingWarnsOnceFreesThePoolAndLosesNoWork) {
  const auto pool = std::make_shared<int>();
  int recordings = 0;
  int runs = 0;
  int replays = 0;
  GraphCache cache(std::make_unique<FakeRecorder>(pool, [&] { TORCH_CHECK(++recordings < 2, "spoilt"); }));
  EXPECT_THAT(warnings_of([&] {
                for (const int64_t size : {1, 1, 2, 2, 2, 1}) {
                  replays +=
                      cache.run("count", {at::full({size}, 1.F)}, [&](const std::vector<at::Tensor>&) { ++runs; }) ? 1
                                                                                                                   : 0;
                }
              }),
              testing::ElementsAre(testing::HasSubstr("spoilt")));
  EXPECT_EQ(runs, 6);
  EXPECT_EQ(replays, 1);
  EXPECT_EQ(pool.use_count(), 1);
}

// Random numbers, new memory and later graphs must all work after `fail` has been called in a capture.
void expect_recovery_from(const std::function<void(const at::Tensor&)>& fail) {
  const at::Tensor total = at::zeros({}, at::kCUDA);
  int calls = 0;
  const auto work = [&](const std::vector<at::Tensor>& inputs) {
    total.add_(inputs[0] + at::rand_like(total).floor());
    if (++calls == 2) fail(total);
  };
  for (const bool recorded : {false, true}) {
    GraphCache cache;
    for (int i = 0; i < 4; ++i) EXPECT_EQ(cache.run("add", {at::ones_like(total)}, work), recorded && i > 0);
  }
  EXPECT_EQ(total.item<float>(), 8);
}

TEST(GraphsOnGpu, GiveWayToDirectRunsIfTheWorkThrows) {
  if (!has_gpu()) GTEST_SKIP() << "needs a GPU";
  expect_recovery_from([](const at::Tensor&) { throw std::runtime_error("no such kernel"); });
}

TEST(GraphsOnGpu, GiveWayToDirectRunsIfTheWorkWaitsForTheDevice) {
  if (!has_gpu()) GTEST_SKIP() << "needs a GPU";
  expect_recovery_from([](const at::Tensor& total) { total.item<float>(); });
}

}  // namespace
}  // namespace detr::test
