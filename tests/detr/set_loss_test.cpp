#include "detr/loss/set_loss.h"

#include <ATen/Context.h>
#include <ATen/ops/full.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/tensor.h>

#include "detr/models/axial/network.h"
#include "detr/models/axial/targets.h"
#include "detr/weights/tensor_files.h"
#include "detr/zoo/recipes.h"
#include "tests/matcher/suite.h"
#include "tests/support/files.h"
#include "tests/support/tensors.h"

namespace detr::test {
namespace {

const LossOptions kFocal{.cost = {.class_cost = ClassCost::kFocal}};

Losses loss_of(const Predictions& predictions, const Targets& targets, const LossOptions& options) {
  return set_loss(predictions, targets, options, counts_of(targets));
}

Losses axial_losses(const std::vector<Predictions>& sets, const Targets& targets,
                    const std::vector<std::shared_ptr<const LossTerm>>& terms = {}) {
  Recipe recipe = load_recipe("table");
  recipe.loss.terms = terms;
  const std::shared_ptr<const Criterion> criterion = make_criterion(recipe);
  StepCounts counts = counts_of(targets);
  counts.own = criterion->count(targets);
  return criterion->losses(sets, targets, counts);
}

// A grid of 2 x 4 that is sure of having no spanning cell.
Predictions no_spanning_cells() {
  return {.logits = at::full({1, 1, 8, 2}, -20.0),
          .boxes = at::full({1, 1, 8, 4}, 0.25),
          .extras = {{kLinks, at::full({1, 2, 4, 2}, -20.0).requires_grad_()},
                     {kColumnCentres, at::tensor({0.125F, 0.375F, 0.625F, 0.875F}).view({1, 4})},
                     {kRowCentres, at::tensor({0.25F, 0.75F}).view({1, 2})}}};
}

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
    const Losses losses = loss_of({logits.unsqueeze(0), boxes.unsqueeze(0)},
                                  {get("target_labels"), get("target_boxes"), get("target_counts")}, options);
    losses.total().backward();
    EXPECT_TRUE(
        is_close(at::stack({losses.value("label"), losses.value("l1"), losses.value("giou")}), get("losses"), 1e-5));
    EXPECT_TRUE(is_close(logits.grad(), get("logits_grad"), 1e-5));
    EXPECT_TRUE(is_close(boxes.grad(), get("boxes_grad"), 1e-5));
  }
}

TEST(SetLoss, IsNearZeroForPerfectPredictions) {
  const Targets targets{at::tensor(at::IntArrayRef{1, 0}).view({1, 2}),
                        at::tensor({0.5F, 0.5F, 0.2F, 0.4F, 0.3F, 0.6F, 0.1F, 0.1F}).view({1, 2, 4}),
                        at::tensor(at::IntArrayRef{2})};
  const at::Tensor logits = at::tensor({20.F, -20.F, -20.F, 20.F}).view({1, 1, 2, 2});
  EXPECT_LT(loss_of({logits, targets.boxes.flip(1).unsqueeze(0)}, targets, kFocal).total().item<double>(), 1e-4);
  EXPECT_GT(loss_of({logits, targets.boxes.unsqueeze(0)}, targets, kFocal).total().item<double>(), 1);
}

TEST(SetLoss, StaysFiniteWithoutObjectsWithEmptyBoxesAndWithTooFewQueries) {
  at::manual_seed(0);
  for (const std::vector<int64_t>& counts : {std::vector<int64_t>{0, 0}, {0, 3}, {9, 2}}) {
    for (const std::string_view kind : {"softmax", "focal", "axial"}) {
      const auto [logits, boxes, targets] = random_problem(5, 3, counts);
      boxes.narrow(-1, 2, 2).zero_();
      targets.boxes.narrow(-1, 3, 1).zero_();
      const Predictions set{.logits = logits.requires_grad_(),
                            .boxes = boxes.requires_grad_(),
                            .extras = {{kXEdges, at::rand({2, 2, 2, 5, 8})}, {kYEdges, at::rand({2, 2, 2, 5, 6})}}};
      const Losses losses = kind == "axial" ? axial_losses({set}, targets)
                                            : loss_of(set, targets, kind == "focal" ? kFocal : LossOptions{});
      losses.total().backward();
      EXPECT_FALSE(losses.failed().item<bool>());
      EXPECT_GT(losses.total().item<double>(), 0);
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
  const Targets cells = select_targets(targets, TargetGroup::kCells);
  EXPECT_TRUE(is_close(lines.labels[0].narrow(0, 0, lines.counts.item<int64_t>()), at::tensor({2, 1}), 0));
  EXPECT_TRUE(is_close(cells.labels[0].narrow(0, 0, cells.counts.item<int64_t>()), at::tensor({5}), 0));
}

TEST(SetLoss, ARowThatIsAlsoTheHeaderNeedsOneQuery) {
  const at::Tensor rows = at::tensor({0.5F, 0.25F, 1.0F, 0.5F, 0.5F, 0.75F, 1.0F, 0.5F}).view({2, 4});
  const Targets targets{at::tensor(at::IntArrayRef{1, 0, 0}).view({1, 3}),
                        rows.index_select(0, at::tensor(at::IntArrayRef{0, 1, 0})).unsqueeze(0),
                        at::tensor(at::IntArrayRef{3})};
  const auto loss = [&](float header_logit, const std::vector<std::shared_ptr<const LossTerm>>& terms) {
    const at::Tensor logits = at::tensor({20.0F, header_logit, 20.0F, -20.0F}).view({1, 1, 2, 2});
    return axial_losses({{logits, rows.view({1, 1, 2, 4})}, no_spanning_cells()}, targets, terms)
        .total()
        .item<double>();
  };
  EXPECT_LT(loss(20, {}), 1e-3);
  EXPECT_GT(loss(-20, {}), 1);
  EXPECT_EQ(loss(20, {std::make_shared<LossTerm>()}), loss(20, {}));
}

TEST(SetLoss, CellsWithinOneTargetAreLinkedAndTheirLossAddsToThatOfTheEdges) {
  // A row, and the two upper left cells of the grid.
  const Targets targets{at::tensor(at::IntArrayRef{0, 1}).view({1, 2}),
                        at::tensor({0.5F, 0.75F, 1.0F, 0.5F, 0.25F, 0.25F, 0.5F, 0.4F}).view({1, 2, 4}),
                        at::tensor(at::IntArrayRef{2})};
  Predictions cells = no_spanning_cells();
  const at::Tensor pointers = at::zeros({1, 1, 2, 8, 5}).requires_grad_();
  cells.extras.insert({{kXEdges, pointers}, {kYEdges, pointers}});
  axial_losses({{at::rand({1, 1, 3, 2}), at::rand({1, 1, 3, 4})}, cells}, targets).value("edge").backward();
  const at::Tensor of_links = cells.extras.at(kLinks).grad();
  EXPECT_EQ(of_links.lt(-0.1).sum().item<int64_t>(), 1);
  EXPECT_LT(of_links[0][0][0][0].item<double>(), -0.1);
  EXPECT_TRUE(pointers.grad().defined() && pointers.grad().any().item<bool>());
}

TEST(SetLoss, WithoutAuxiliaryLossesTrainsOnlyTheLastLayer) {
  at::manual_seed(0);
  const auto [logits, boxes, targets] = random_problem(5, 3, {2, 3});
  loss_of({logits.requires_grad_(), boxes}, targets, {.auxiliary = false}).total().backward();
  EXPECT_FALSE(logits.grad()[0].any().item<bool>());
  EXPECT_TRUE(logits.grad()[1].any().item<bool>());
}

TEST(SetLoss, OfAKnownMatchIsThatOfTheMatchersWhenTheyAgree) {
  at::manual_seed(0);
  const auto [logits, boxes, targets] = random_problem(5, 3, {2, 3});
  const Match known{match_predictions({logits, boxes}, targets, kFocal).query_of_target};
  const auto with = [&](const Match& match) {
    return matched_losses({logits, boxes}, targets, match, kFocal, counts_of(targets));
  };
  EXPECT_TRUE(with(known).total().equal(loss_of({logits, boxes}, targets, kFocal).total()));
  EXPECT_THAT([&] { with({known.query_of_target[0]}); }, is_refused_with("match [L, B, copies * 3]"));
}

TEST(NamedLosses, AreSummedByNameAndWeighted) {
  Losses part;
  part.add("a", at::full({}, 2.0), 10);
  Losses all = part;
  all.add(part, "", 0.5);
  all.add(part, "other_");
  EXPECT_EQ(all.value("a").item<float>(), 3);
  EXPECT_EQ(all.value("other_a").item<float>(), 2);
  EXPECT_EQ(all.total().item<float>(), 50);
  EXPECT_THAT([&] { all.add("a", at::zeros({}), 1); }, is_refused_with("weights 10 and 1"));
  EXPECT_THAT([&] { all.add("<b>", at::zeros({})); }, is_refused_with("letters, digits and underscores"));
  EXPECT_THAT([&] { all.add("b", at::zeros({2})); }, is_refused_with("scalar"));
}

}  // namespace
}  // namespace detr::test
