#include "tests/matcher/suite.h"

#include <ATen/Context.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/full.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <cmath>
#include <set>

#include "base/random.h"
#include "detr/weights/tensor_files.h"
#include "kernels/sizes.h"
#include "matcher/reference.h"
#include "tests/support/files.h"
#include "tests/support/tensors.h"

namespace detr::test {

MatcherProblem MatcherProblem::to(c10::Device device) const {
  return {logits.to(device),
          boxes.to(device),
          {targets.labels.to(device), targets.boxes.to(device), targets.counts.to(device)}};
}

MatcherProblem random_problem(int64_t queries, int64_t classes, const std::vector<int64_t>& counts) {
  const int64_t batch = std::ssize(counts);
  const int64_t most = std::ranges::max(counts);
  const at::Tensor padding = at::arange(most) >= at::tensor(counts).unsqueeze(1);
  return {3 * at::randn({2, batch, queries, classes}),
          at::rand({2, batch, queries, 4}),
          {at::randint(classes, {batch, most}, at::kLong).masked_fill(padding, int64_t{1} << 40),
           at::rand({batch, most, 4}).masked_fill(padding.unsqueeze(-1), NAN), at::tensor(counts)}};
}

MatcherBackend public_backend(const std::string& name, c10::DeviceType device) {
  return {
      .name = name,
      .cost =
          [=](const at::Tensor& logits, const at::Tensor& boxes, const Targets& targets, const CostOptions& options) {
            const MatcherProblem moved = MatcherProblem{logits, boxes, targets}.to(device);
            return cost_matrix(moved.logits, moved.boxes, moved.targets, options).cpu();
          },
      .assign =
          [=](const at::Tensor& cost, const at::Tensor& counts, int64_t copies) {
            const Match found = assign(cost.to(device), counts.to(device), {copies});
            return Match{found.query_of_target.cpu(), found.failed.cpu()};
          },
      .add_masks =
          [=](const at::Tensor& cost, const at::Tensor& logits, const at::Tensor& wanted, const at::Tensor& counts,
              const MaskCostOptions& options) {
            // With its strides, by which a kernel is chosen.
            const at::Tensor moved =
                cost.new_empty_strided(cost.sizes(), cost.strides(), cost.options().device(device)).copy_(cost);
            add_mask_costs(moved, logits.to(device), wanted.to(device), counts.to(device), options);
            cost.copy_(moved);
          },
      .needs_gpu = device == at::kCUDA,
      .flags_bad_targets = device == at::kCUDA};
}

void MatcherSuite::SetUp() {
  if (GetParam().needs_gpu && !has_gpu()) GTEST_SKIP() << "needs a GPU";
  at::manual_seed(0);
}

namespace {

// A build for a GPU host may lack dlib. There the oracle is the CPU's solver, which CI holds to dlib.
#ifdef DETR_WITH_DLIB
constexpr Solver kOracle = Solver::kDlib;
#else
constexpr Solver kOracle = Solver::kNative;
#endif

// The total cost of one image's match, after checking that it is a whole and valid one.
double total_cost(const at::Tensor& cost, const at::Tensor& query_of_target, int64_t count, int64_t copies) {
  const auto costs = cost.accessor<float, 2>();
  const auto queries = query_of_target.accessor<int64_t, 1>();
  std::set<int64_t> used;
  double total = 0;
  for (int64_t i = 0; i < queries.size(0); ++i) {
    if (queries[i] == -1) continue;
    const int64_t target = i % cost.size(1);
    if (target >= count || queries[i] < 0 || queries[i] >= cost.size(0) || !used.insert(queries[i]).second) {
      ADD_FAILURE() << "target " << i << " has query " << queries[i];
      return NAN;
    }
    total += costs[queries[i]][target];
  }
  EXPECT_EQ(std::ssize(used), std::min(cost.size(0), count * copies));
  return total;
}

void expect_total_of(const Match& best, const Match& found, const at::Tensor& cost, const at::Tensor& counts,
                     int64_t copies, double tolerance) {
  EXPECT_FALSE(found.failed.any().item<bool>());
  for (int64_t image = 0; image < cost.size(0); ++image) {
    const auto count = counts[image].item<int64_t>();
    EXPECT_NEAR(total_cost(cost[image], found.query_of_target[image], count, copies),
                total_cost(cost[image], best.query_of_target[image], count, copies), tolerance)
        << "image " << image << " of " << cost.sizes() << " with " << copies << " copies";
  }
}

enum class Costs : uint8_t { kUniform, kTied, kAllEqual, kCrowded, kProduct };

at::Tensor random_costs(Costs kind, int64_t batch, int64_t queries, int64_t targets) {
  const std::vector<int64_t> sizes = {batch, queries, targets};
  switch (kind) {
    case Costs::kUniform:
      return at::randn(sizes);
    case Costs::kTied:
      return at::randint(-2, 3, sizes, at::kFloat);
    case Costs::kAllEqual:
      return at::full(sizes, -0.75);
    case Costs::kCrowded:  // every target likes the same queries
      return at::rand({batch, queries, 1}) + (0.05 * at::rand(sizes));
    case Costs::kProduct:  // the longest augmenting paths
      return at::rand({batch, queries, 1}) * at::rand({batch, 1, targets});
  }
  return {};
}

TEST_P(MatcherSuite, AgreesWithTableTransformer) {
  const fs::path file = shared_file("reference/matcher_and_loss.safetensors");
  if (!is_file(file)) GTEST_SKIP() << "needs " << file;
  const NamedTensors stored = read_safetensors(file);
  GetParam().each_way([&] {
    for (const std::string name : {"untrained.", "trained.", "one_empty.", "more_targets_than_queries."}) {
      SCOPED_TRACE(name);
      const auto get = [&](const char* key) { return stored.at(name + key); };
      const Targets targets{get("target_labels"), get("target_boxes"), get("target_counts")};
      const at::Tensor cost = GetParam().cost(get("logits"), get("boxes"), targets, {});
      const at::Tensor padding = at::arange(cost.size(-1)) >= targets.counts.view({-1, 1, 1});
      EXPECT_TRUE(is_close(cost, get("cost").masked_fill(padding, 0), 1e-5));
      expect_total_of({get("query_of_target")}, GetParam().assign(cost, targets.counts, 1), get("cost"), targets.counts,
                      1, 1e-5);
    }
  });
}

TEST_P(MatcherSuite, CostsEqualTheTwins) {
  GetParam().each_way([&] {
    for (const auto& [queries, classes] : {std::pair(1, 1), {7, 7}, {33, 16}, {16, 17}, {40, 92}}) {
      const auto [logits, boxes, targets] = random_problem(queries, classes, {11, 0, 1});
      for (const CostOptions& options :
           {CostOptions{}, {ClassCost::kFocal, 2, 0, 1, 0.4F, 1.5F}, {ClassCost::kSoftmax, 0, 1, 0}}) {
        EXPECT_TRUE(is_close(GetParam().cost(logits, boxes, targets, options),
                             matching::padded_cost(logits, boxes, targets, options), 1e-5))
            << queries << " queries, " << classes << " classes";
      }
    }
  });
}

TEST_P(MatcherSuite, ComputesInFloat32WhateverTheInput) {
  const auto [logits, boxes, targets] = random_problem(20, 7, {5, 3});
  for (const auto& [logit_type, box_type] : {std::pair(at::kHalf, at::kHalf),
                                             {at::kBFloat16, at::kBFloat16},
                                             {at::kBFloat16, at::kFloat},
                                             {at::kDouble, at::kDouble}}) {
    const at::Tensor cost = GetParam().cost(logits.to(logit_type), boxes.to(box_type), targets, {});
    EXPECT_EQ(cost.scalar_type(), at::kFloat);
    EXPECT_TRUE(is_close(cost, matching::padded_cost(logits.to(logit_type), boxes.to(box_type), targets, {}), 1e-5));
  }
}

TEST_P(MatcherSuite, CostsOfEmptyBoxesAndHugeLogitsAreFinite) {
  const auto [logits, boxes, targets] = random_problem(9, 3, {4});
  boxes.zero_();
  targets.boxes.zero_();
  for (const ClassCost class_cost : {ClassCost::kSoftmax, ClassCost::kFocal}) {
    const at::Tensor cost = GetParam().cost(logits * 1e4, boxes, targets, {class_cost});
    EXPECT_TRUE(cost.isfinite().all().item<bool>());
    EXPECT_TRUE(is_close(cost, matching::padded_cost(logits * 1e4, boxes, targets, {class_cost}), 1e-5));
  }
}

// [B, T, points], with NaN in the padding.
at::Tensor random_masks(const Targets& targets, int64_t points) {
  const at::Tensor padding = at::arange(targets.labels.size(1)) >= targets.counts.unsqueeze(1);
  return at::randn({padding.size(0), padding.size(1), points}).clamp(0, 1).masked_fill(padding.unsqueeze(2), NAN);
}

TEST_P(MatcherSuite, MaskCostsEqualTheTwins) {
  GetParam().each_way([&] {
    for (const auto& [queries, points, scale] :
         {std::tuple(1, 1, 4), {7, 16, 4}, {17, 45, 4}, {5, 380, 4}, {3, 70, 1000}}) {
      const Targets targets = random_problem(queries, 3, {6, 0, 1}).targets;
      const at::Tensor masks = scale * at::randn({2, 3, queries, points});
      const at::Tensor wanted = random_masks(targets, points);
      for (const MaskCostOptions& options : {MaskCostOptions{}, {0, 1}, {2, 0}}) {
        // In cost_matrix's layout, which the twin's result and a copy from a GPU do not have.
        const at::Tensor cost = at::randn({2, 3, 6, round_up(queries, kMaxLanes)}).narrow(3, 0, queries).mT();
        const at::Tensor expected = cost + matching::padded_mask_cost(masks, wanted, targets.counts, options);
        GetParam().add_masks(cost, masks, wanted, targets.counts, options);
        EXPECT_TRUE(is_close(cost / scale, expected / scale, 1e-5)) << queries << " queries, " << points << " points";
      }
    }
  });
}

TEST_P(MatcherSuite, ABadMaskIsFlagged) {
  GetParam().each_way([&] {
    const auto [logits, boxes, targets] = random_problem(16, 3, {3, 3, 2});
    const at::Tensor masks = at::randn({2, 3, 16, 37}, at::kBFloat16);
    masks[0][1][15][36] = NAN;
    masks[1][0][0][0] = INFINITY;
    const at::Tensor cost = GetParam().cost(logits, boxes, targets, {});
    GetParam().add_masks(cost, masks, random_masks(targets, 37), targets.counts, {});
    EXPECT_TRUE(
        is_close(GetParam().assign(cost, targets.counts, 1).failed.flatten(), at::tensor({0, 1, 0, 1, 0, 0}), 0));
  });
}

TEST_P(MatcherSuite, FindsTheOptimumOfRandomProblems) {
  constexpr int64_t kBatch = 5;
  Random random{1};
  for (int round = 0; round * kBatch < GetParam().random_problems && !HasFailure(); ++round) {
    const int64_t queries = random.integer(1, 70);
    const int64_t targets = random.integer(1, 40);
    const int64_t copies = random.chance(0.3) ? random.integer(2, 3) : 1;
    const auto kind = static_cast<Costs>(round % 5);
    const at::Tensor cost = random_costs(kind, kBatch, queries, targets);
    const at::Tensor counts = at::randint(targets + 1, {kBatch}, at::kLong);
    const Match best = assign(cost, counts, {copies, kOracle});
    const double rounding = kind == Costs::kTied || kind == Costs::kAllEqual ? 0 : 1e-5;
    GetParam().each_way(
        [&] { expect_total_of(best, GetParam().assign(cost, counts, copies), cost, counts, copies, rounding); });
  }
}

// The last two are past what a block's shared memory holds.
TEST_P(MatcherSuite, SolvesLargeProblems) {
  for (const auto& [queries, targets] : {std::pair(300, 30), {2600, 6}, {6, 2600}}) {
    const at::Tensor cost = random_costs(Costs::kProduct, 2, queries, targets);
    const at::Tensor counts = at::tensor(at::IntArrayRef{targets, targets - 1});
    const Match best = assign(cost, counts, {1, queries == 300 ? kOracle : Solver::kNative});
    GetParam().each_way([&] { expect_total_of(best, GetParam().assign(cost, counts, 1), cost, counts, 1, 1e-5); });
  }
}

TEST_P(MatcherSuite, ABadCostFailsItsOwnImageOnly) {
  GetParam().each_way([&] {
    for (const int64_t queries : {5, 37}) {
      for (const float bad : {NAN, INFINITY, -INFINITY}) {
        const at::Tensor cost = random_costs(Costs::kCrowded, 4, queries, 9);
        cost[0][queries - 1][8] = bad;
        cost[1].fill_(bad);
        cost[2].narrow(1, 4, 5).fill_(bad);  // padding
        const Match found = GetParam().assign(cost, at::tensor(at::IntArrayRef{9, 9, 4, 9}), 1);
        EXPECT_TRUE(is_close(found.failed, at::tensor({1, 1, 0, 0}), 0));
        EXPECT_TRUE(is_close(found.query_of_target.ge(0).sum(1),
                             at::tensor(at::IntArrayRef{0, 0, 4, std::min<int64_t>(queries, 9)}), 0));
      }
    }
  });
}

TEST_P(MatcherSuite, ABadPredictionIsFlagged) {
  GetParam().each_way([&] {
    for (const ClassCost class_cost : {ClassCost::kSoftmax, ClassCost::kFocal}) {
      for (const int64_t classes : {3, 20}) {
        const auto [logits, boxes, targets] = random_problem(10, classes, {3, 3, 3});
        logits[0][0][9][targets.labels[0][0].item<int64_t>()] = NAN;
        logits[0][1][0][targets.labels[1][2].item<int64_t>()] = INFINITY;
        boxes[1][0][4][2] = NAN;
        boxes[1][2][9][0] = -INFINITY;
        const Match found = GetParam().assign(GetParam().cost(logits, boxes, targets, {class_cost}), targets.counts, 1);
        EXPECT_TRUE(is_close(found.failed.flatten(), at::tensor({1, 1, 0, 1, 0, 1}), 0));
      }
    }
  });
}

TEST_P(MatcherSuite, CostsWhoseSumsOverflowEndInAMatchOrAFlag) {
  const at::Tensor cost = at::randint(-1, 2, {12, 10, 9}, at::kFloat) * 3e38;
  GetParam().each_way([&] {
    const Match found = GetParam().assign(cost, at::full({12}, 9, at::kLong), 1);
    for (int64_t image = 0; image < 12; ++image) {
      total_cost(cost[image], found.query_of_target[image], found.failed[image].item<bool>() ? 0 : 9, 1);
    }
  });
}

TEST_P(MatcherSuite, BadLabelsAndCountsAreRefusedOrFlagged) {
  const MatcherProblem problem = random_problem(6, 3, {2, 2, 2, 2});
  const Targets& targets = problem.targets;
  targets.labels[0][1] = 3;
  targets.counts[1] = 3;
  targets.counts[2] = -1;
  const auto run = [&] {
    return GetParam().assign(GetParam().cost(problem.logits, problem.boxes, targets, {}), targets.counts, 1);
  };
  if (GetParam().flags_bad_targets) {
    EXPECT_TRUE(is_close(run().failed[0], at::tensor({1, 1, 1, 0}), 0));
  } else {
    EXPECT_THROW(run(), c10::ValueError);
  }
}

TEST_P(MatcherSuite, TakesEmptyShapes) {
  for (const auto& [batch, queries, count] : {std::tuple(0, 5, 2), {2, 0, 2}, {2, 5, 0}}) {
    const Targets targets{at::zeros({batch, count}, at::kLong), at::rand({batch, count, 4}),
                          at::full({batch}, count, at::kLong)};
    const at::Tensor cost = GetParam().cost(at::rand({batch, queries, 3}), at::rand({batch, queries, 4}), targets, {});
    const Match found = GetParam().assign(cost, targets.counts, 2);
    EXPECT_TRUE(is_close(found.query_of_target, at::full({batch, int64_t{2} * count}, -1), 0));
    EXPECT_TRUE(is_close(found.failed, at::zeros({batch}), 0));
  }
}

}  // namespace
}  // namespace detr::test
