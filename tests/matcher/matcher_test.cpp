#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/ops/rand.h>
#include <gmock/gmock.h>

#include <cmath>
#include <future>

#include "kernels/twins.h"
#include "tests/matcher/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/vector_targets.h"

namespace detr::test {
namespace {

void with_twins(const std::function<void()>& check) {
  select_twins(true);
  check();
  select_twins(false);
}

std::vector<MatcherBackend> backends() {
  MatcherBackend cpu = public_backend("cpu", at::kCPU);
  cpu.each_way = for_each_vector_target;
  MatcherBackend twin = public_backend("twin", at::kCPU);
  twin.each_way = with_twins;
  twin.random_problems = 25;
  return {cpu, twin, public_backend("gpu", at::kCUDA)};
}

INSTANTIATE_TEST_SUITE_P(Public, MatcherSuite, testing::ValuesIn(backends()), testing::PrintToStringParamName());

TEST(Match, EqualsItsTwoHalvesOnAnyNumberOfThreads) {
  at::manual_seed(0);
  const auto [logits, boxes, targets] = random_problem(125, 7, {20, 0, 70, 3, 130, 41, 8, 19});
  const int threads = at::get_num_threads();
  for (const int64_t copies : {1, 2}) {
    const Match halves = assign(cost_matrix(logits, boxes, targets), targets.counts, {copies});
    for (const int count : {1, 3, threads}) {
      at::set_num_threads(count);
      EXPECT_TRUE(match(logits, boxes, targets, {}, {copies}).query_of_target.equal(halves.query_of_target));
    }
  }
}

TEST(Match, ReadsStridedInputsAndRecordsNoGradient) {
  const auto [logits, boxes, targets] = random_problem(30, 7, {4, 9});
  const auto strided = [](const at::Tensor& tensor) { return tensor.mT().contiguous().mT(); };
  const at::Tensor cost = cost_matrix(strided(logits).requires_grad_(), strided(boxes),
                                      {strided(targets.labels), strided(targets.boxes), targets.counts});
  EXPECT_FALSE(cost.requires_grad());
  EXPECT_TRUE(cost.equal(cost_matrix(logits, boxes, targets)));
}

TEST(Match, RunsOnSeveralThreadsAtOnce) {
  const MatcherProblem problem = random_problem(60, 7, {20, 50});
  const auto solve = [&] { return match(problem.logits, problem.boxes, problem.targets).query_of_target; };
  const at::Tensor expected = solve();
  const auto repeat = [&] {
    bool same = true;
    for (int i = 0; i < 200; ++i) same &= solve().equal(expected);
    return same;
  };
  std::future<bool> other = std::async(std::launch::async, repeat);
  EXPECT_TRUE(repeat());
  EXPECT_TRUE(other.get());
}

TEST(Match, AddsMasksToCostsOfAnyLayout) {
  const auto [logits, boxes, targets] = random_problem(30, 7, {4, 9});
  const at::Tensor masks = at::rand({2, 2, 30, 21});
  const at::Tensor wanted = at::rand({2, 9, 21});
  const at::Tensor own = cost_matrix(logits, boxes, targets);
  const std::array others = {own.contiguous(), own.mT().contiguous().mT(), own.to(at::kDouble)};
  add_mask_costs(own, masks, wanted, targets.counts);
  for (const at::Tensor& other : others) {
    add_mask_costs(other, masks, wanted, targets.counts);
    EXPECT_TRUE(is_close(other, own, 1e-5));
  }
}

TEST(Match, SaysWhatIsWrongWithACall) {
  const MatcherProblem problem = random_problem(6, 3, {2, 1});
  const auto& [logits, boxes, targets] = problem;
  const auto says = [](const char* part) { return testing::ThrowsMessage<c10::ValueError>(testing::HasSubstr(part)); };
  EXPECT_THAT([&] { match(logits[0][0], boxes, targets); }, says("logits [..., batch, queries, classes]"));
  EXPECT_THAT([&] { match(logits, boxes[0], targets); }, says("boxes [2, 2, 6] x 4"));
  EXPECT_THAT([&] { match(logits, boxes, {targets.labels.to(at::kInt), targets.boxes, targets.counts}); },
              says("labels Long"));
  EXPECT_THAT([&] { match(logits, boxes, {targets.labels, targets.boxes, {}}); }, says("counts are missing"));
  EXPECT_THAT([&] { match(logits, boxes, targets, {ClassCost::kSoftmax, 0, 0, 0}); }, says("all 0"));
  EXPECT_THAT([&] { match(logits, boxes, targets, {.l1_weight = NAN}); }, says("weights of 0 or more"));
  EXPECT_THAT([&] { match(logits, boxes, targets, {}, {0}); }, says("at least 1 copy"));
  EXPECT_THAT([&] { assign(at::rand({2, 6, 1}), targets.counts); }, says("image 0 has a target count of 2"));
  const auto add_masks = [&](int64_t points, const MaskCostOptions& options) {
    add_mask_costs(at::rand({2, 6, 2}), at::rand({2, 6, 5}), at::rand({2, 2, points}), problem.targets.counts, options);
  };
  EXPECT_THAT([&] { add_masks(4, {}); }, says("found [2, 6, 5] and [2, 2, 4]"));
  EXPECT_THAT([&] { add_masks(5, {-1}); }, says("mask weights of 0 or more"));
}

}  // namespace
}  // namespace detr::test
