#include "detr/loss/set_loss.h"

#include <ATen/Context.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/tensor.h>

#include "detr/weights/tensor_files.h"
#include "tests/matcher/suite.h"
#include "tests/support/files.h"
#include "tests/support/tensors.h"

namespace detr::test {
namespace {

const LossOptions kFocal{.cost = {.class_cost = ClassCost::kFocal}, .edge_weight = 1};

TEST(SetLoss, LossesAndGradientsAgreeWithTableTransformer) {
  const fs::path file = shared_file("reference/matcher_and_loss.safetensors");
  if (!is_file(file)) GTEST_SKIP() << "needs " << file;
  const NamedTensors stored = read_safetensors(file);
  for (const std::string name : {"untrained.", "trained.", "one_empty.", "more_targets_than_queries."}) {
    SCOPED_TRACE(name);
    const auto get = [&](const char* key) { return stored.at(name + key); };
    const at::Tensor logits = get("logits").requires_grad_();
    const at::Tensor boxes = get("boxes").requires_grad_();
    const LossOptions options{.no_object_weight = 0.4};
    const Losses losses = set_loss({logits.unsqueeze(0), boxes.unsqueeze(0)},
                                   {get("target_labels"), get("target_boxes"), get("target_counts")}, options);
    losses.total(options).backward();
    EXPECT_TRUE(is_close(at::stack({losses.label, losses.l1, losses.giou}), get("losses"), 1e-5));
    EXPECT_TRUE(is_close(logits.grad(), get("logits_grad"), 1e-5));
    EXPECT_TRUE(is_close(boxes.grad(), get("boxes_grad"), 1e-5));
  }
}

TEST(SetLoss, IsNearZeroForPerfectPredictions) {
  const Targets targets{at::tensor(at::IntArrayRef{1, 0}).view({1, 2}),
                        at::tensor({0.5F, 0.5F, 0.2F, 0.4F, 0.3F, 0.6F, 0.1F, 0.1F}).view({1, 2, 4}),
                        at::tensor(at::IntArrayRef{2})};
  const at::Tensor logits = at::tensor({20.F, -20.F, -20.F, 20.F}).view({1, 1, 2, 2});
  EXPECT_LT(set_loss({logits, targets.boxes.flip(1).unsqueeze(0)}, targets, kFocal).total(kFocal).item<double>(), 1e-4);
  EXPECT_GT(set_loss({logits, targets.boxes.unsqueeze(0)}, targets, kFocal).total(kFocal).item<double>(), 1);
}

TEST(SetLoss, StaysFiniteWithoutObjectsWithEmptyBoxesAndWithTooFewQueries) {
  at::manual_seed(0);
  for (const std::vector<int64_t>& counts : {std::vector<int64_t>{0, 0}, {0, 3}, {9, 2}}) {
    for (const LossOptions& options : {LossOptions{}, kFocal}) {
      const auto [logits, boxes, targets] = random_problem(5, 3, counts);
      boxes.narrow(-1, 2, 2).zero_();
      targets.boxes.narrow(-1, 3, 1).zero_();
      const Predictions predictions{logits.requires_grad_(), boxes.requires_grad_(), at::rand({2, 2, 2, 5, 8}),
                                    at::rand({2, 2, 2, 5, 6})};
      const Losses losses = set_loss(predictions, targets, options);
      losses.total(options).backward();
      EXPECT_FALSE(losses.failed.item<bool>());
      EXPECT_GT(losses.total(options).item<double>(), 0);
      EXPECT_TRUE(logits.grad().sum().add(boxes.grad().sum()).isfinite().item<bool>());
    }
  }
}

TEST(SetLoss, LinesAreTheTargetsThatCrossTheLabelledArea) {
  // A cell, a row, a column and padding, in a table that fills only the middle of its image.
  const Targets targets{
      at::tensor(at::IntArrayRef{5, 2, 1, 0}).view({1, 4}),
      at::tensor({.4F, .4F, .2F, .1F, .5F, .4F, .5F, .1F, .4F, .5F, .1F, .5F, .5F, .5F, 1.F, 1.F}).view({1, 4, 4}),
      at::tensor(at::IntArrayRef{3})};
  const Targets lines = select_targets(targets, TargetGroup::kLines);
  const Targets spots = select_targets(targets, TargetGroup::kSpots);
  EXPECT_TRUE(is_close(lines.labels[0].narrow(0, 0, lines.counts.item<int64_t>()), at::tensor({2, 1}), 0));
  EXPECT_TRUE(is_close(spots.labels[0].narrow(0, 0, spots.counts.item<int64_t>()), at::tensor({5}), 0));
}

TEST(SetLoss, ARowThatIsAlsoTheHeaderNeedsOneQuery) {
  const at::Tensor rows = at::tensor({0.5F, 0.25F, 1.0F, 0.5F, 0.5F, 0.75F, 1.0F, 0.5F}).view({2, 4});
  const Targets targets{at::tensor(at::IntArrayRef{1, 0, 0}).view({1, 3}),
                        rows.index_select(0, at::tensor(at::IntArrayRef{0, 1, 0})).unsqueeze(0),
                        at::tensor(at::IntArrayRef{3})};
  const auto loss = [&](float header_logit) {
    const at::Tensor logits = at::tensor({20.0F, header_logit, 20.0F, -20.0F}).view({1, 1, 2, 2});
    return set_loss({.logits = logits, .boxes = rows.view({1, 1, 2, 4}), .group = TargetGroup::kLines}, targets, kFocal)
        .total(kFocal)
        .item<double>();
  };
  EXPECT_LT(loss(20), 1e-3);
  EXPECT_GT(loss(-20), 1);
}

TEST(SetLoss, CellsWithinOneSpotAreLinked) {
  // A row, and the two upper left cells of a grid of 2 x 4.
  const Targets targets{at::tensor(at::IntArrayRef{0, 1}).view({1, 2}),
                        at::tensor({0.5F, 0.75F, 1.0F, 0.5F, 0.25F, 0.25F, 0.5F, 0.4F}).view({1, 2, 4}),
                        at::tensor(at::IntArrayRef{2})};
  const at::Tensor unlinked = targets.boxes.new_full({1, 2, 4, 2}, -20).requires_grad_();
  const Links links{unlinked, at::tensor({0.125F, 0.375F, 0.625F, 0.875F}).view({1, 4}),
                    at::tensor({0.25F, 0.75F}).view({1, 2})};
  const Predictions cells{
      .logits = at::rand({1, 1, 8, 2}), .boxes = at::rand({1, 1, 8, 4}), .group = TargetGroup::kSpots, .links = links};
  set_loss(cells, targets, kFocal).edges.backward();
  EXPECT_EQ(unlinked.grad().lt(-0.1).sum().item<int64_t>(), 1);
  EXPECT_LT(unlinked.grad()[0][0][0][0].item<double>(), -0.1);
}

}  // namespace
}  // namespace detr::test
