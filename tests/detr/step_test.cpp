#include "detr/train/step.h"

#include <ATen/ops/cat.h>

#include <cmath>

#include "detr/custom.h"
#include "detr/weights/tensor_files.h"
#include "detr/zoo/recipes.h"
#include "kernels/twins.h"
#include "tests/support/files.h"
#include "tests/support/steps.h"
#include "tests/support/tensors.h"

namespace detr::test {
namespace {

// Two images with a black band each.
Batch bands() {
  Batch batch{.size = 2,
              .height = 32,
              .width = 64,
              .max_targets = 1,
              .pixels = std::vector<uint8_t>(size_t{2} * 32 * 64, 255),
              .labels = {0, 1},
              .boxes = {0.5F, 0.25F, 1, 0.25F, 0.5F, 0.75F, 1, 0.25F},
              .counts = {1, 1}};
  std::fill_n(batch.pixels.begin() + (4 * batch.width), 8 * batch.width, 0);
  std::fill_n(batch.pixels.begin() + ((32 + 20) * batch.width), 8 * batch.width, 0);
  return batch;
}

class Step : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cuda" && !has_gpu()) GTEST_SKIP() << "needs a GPU";
  }

  [[nodiscard]] Model new_model() const {
    return {{recipe_.model, recipe_.preprocessing, {{0, "upper"}, {"x", "lower"}}}, 0, GetParam()};
  }

  // With the batch norms' statistics, but not their unused counts of batches.
  [[nodiscard]] at::Tensor weights_of(const Model& model) const {
    model.save(folder_ / "model");
    std::vector<at::Tensor> weights;
    for (const auto& [name, tensor] : read_safetensors(folder_ / "model/model.safetensors")) {
      if (tensor.is_floating_point()) weights.push_back(tensor.flatten());
    }
    return at::cat(weights);
  }

  Recipe recipe_ = load_recipe("table", {"model.width=32", "model.stem_channels=8", "model.branch_channels=16"});
  Batch batch_ = bands();
  TemporaryFolder folder_;
};

TEST_P(Step, LearnsABatchAndTheSavedModelPredictsTheSame) {
  const Model model = new_model();
  Stepper stepper(model, recipe_);
  for (int i = 0; i < 150; ++i) stepper.step(batch_, 3e-3 * (150 - i) / 150);
  EXPECT_EQ(stepper.read_report().skipped, 0);

  const InputImage image{batch_.pixels.data(), 64, 32};
  const Detection best = model.detect(image, 640, 320).at(0);
  EXPECT_EQ(best.category, 0);
  EXPECT_NEAR(best.box.y, 40, 10);
  EXPECT_NEAR(best.box.h, 80, 10);

  model.save(folder_ / "saved");
  const Model loaded = Model::load(folder_ / "saved", GetParam());
  EXPECT_NEAR(loaded.detect(image, 640, 320).at(0).score, best.score, 1e-6);
  EXPECT_EQ(loaded.card().classes.at(1).id, Id("x"));
}

TEST_P(Step, InBFloat16HasNearlyTheSameLoss) {
  const auto first_loss = [&](TrainingPrecision precision) {
    recipe_.train.precision = precision;
    const Model model = new_model();
    Stepper stepper(model, recipe_);
    stepper.step(batch_, 0);
    return stepper.read_report().loss;
  };
  const double exact = first_loss(TrainingPrecision::kFloat);
  const double rounded = first_loss(TrainingPrecision::kBFloat16);
  EXPECT_NE(rounded, exact);
  EXPECT_NEAR(rounded, exact, 0.05 * exact);
}

TEST_P(Step, WithANanChangesNothingAndIsCounted) {
  const Model model = new_model();
  Stepper stepper(model, recipe_);
  stepper.step(batch_, 1e-3);
  const at::Tensor before = weights_of(model);

  Batch bad = batch_;
  bad.boxes[0] = NAN;
  stepper.step(bad, 1e-3);
  stepper.step(bad, 1e-3);
  const StepReport report = stepper.read_report();
  EXPECT_EQ(report.skipped, 2);
  EXPECT_EQ(report.skipped_in_a_row, 2);
  EXPECT_TRUE(std::isfinite(report.loss));
  EXPECT_TRUE(weights_of(model).equal(before));

  stepper.step(batch_, 1e-3);
  EXPECT_EQ(stepper.read_report().skipped_in_a_row, 0);
  EXPECT_FALSE(weights_of(model).equal(before));
}

TEST_P(Step, OfTableWordsGoesThroughAllFourKernelsAndTrainsEveryParameter) {
  recipe_ = load_recipe("table-words", {"optimizer.weight_decay=0", "model.cell_channels=0"});
  // A row, and a cell in it.
  batch_.max_targets = 2;
  batch_.counts = {2, 0};
  batch_.labels.resize(4);
  batch_.boxes = {0.5F, 0.25F, 1, 0.25F, 0.3F, 0.25F, 0.2F, 0.1F, 0, 0, 0, 0, 0, 0, 0, 0};
  batch_.words = {1, {0.1F, 0.1F, 0.5F, 0.4F, 0, 0, 0, 0}, {0, 0}, {7, 90}, {1, 1}};
  const Model model = new_model();
  Stepper stepper(model, recipe_);
  stepper.step(batch_, 0);  // past a GPU's self-tests
  model.save(folder_ / "before");

  constexpr std::array kKernels = {Kernel::kLinearMax, Kernel::kFusedMlp, Kernel::kSparseLinear,
                                   Kernel::kMaxPoolBackward};
  std::array<int64_t, kKernels.size()> calls{};
  std::ranges::transform(kKernels, calls.begin(), fused_calls);
  for (int i = 0; i < 2; ++i) stepper.step(batch_, 1e-3);  // a box head's first layer learns once its last is not 0
  for (size_t i = 0; i < kKernels.size(); ++i) EXPECT_GT(fused_calls(kKernels.at(i)), calls.at(i)) << "kernel " << i;

  model.save(folder_ / "after");
  const NamedTensors after = read_safetensors(folder_ / "after/model.safetensors");
  for (const auto& [name, tensor] : read_safetensors(folder_ / "before/model.safetensors")) {
    EXPECT_FALSE(name.ends_with("weight") && tensor.equal(after.at(name))) << name;
  }
}

// Notes the images of each call, and may fail in one. It is not safe in threads.
class NotingTerm final : public LossTerm {
 public:
  [[nodiscard]] at::Tensor loss(const Outputs& outputs, const Targets& targets, const Match& /*match*/) const override {
    counts.push_back(targets.counts.sum().item<int64_t>());
    threads.push_back(at::in_parallel_region() ? 1 : at::get_num_threads());
    if (counts.back() == fails_at) throw std::runtime_error("the term failed");
    return outputs.boxes.sum() / 100;
  }

  mutable std::vector<int64_t> counts;
  mutable std::vector<int> threads;
  int64_t fails_at = -1;
};

// With two threads each part has one, and with four a group of two.
class StepInParts : public testing::TestWithParam<int> {};

TEST_P(StepInParts, HasTheGradientOfAccumulatedHalvesWithWordsAndATerm) {
  const auto threads = with_threads(GetParam());
  std::array halves = {bands(), bands()};
  std::ranges::reverse(halves[1].pixels);
  halves[1].counts[1] = 0;
  halves[0].words = {1, {0.1F, 0.1F, 0.5F, 0.4F, 0, 0, 0, 0}, {0}, {7}, {1}};
  halves[1].words = {1, {0, 0, 0, 0, 0.2F, 0.5F, 0.9F, 0.9F}, {1}, {90}, {1}};
  Batch whole = joined(halves[0], halves[1]);
  whole.words = {1, halves[0].words.corners, {0, 3}, {7, 90}, {1, 1}};
  std::ranges::copy(halves[1].words.corners, std::back_inserter(whole.words.corners));

  Recipe recipe = load_recipe("table-words", {"model.cell_channels=0"});
  const auto term = std::make_shared<NotingTerm>();
  recipe.loss.terms = {term};
  const Model model({recipe.model, recipe.preprocessing, {{0, "upper"}, {1, "lower"}}}, 0, "cpu");
  Stepper stepper(model, recipe);
  stepper.step(halves, 0);
  const StepReport expected = stepper.read_report();
  stepper.step(whole, 0);
  const StepReport found = stepper.read_report();
  EXPECT_NEAR(found.loss, expected.loss, 1e-4 * expected.loss);
  EXPECT_NEAR(found.gradient_norm, expected.gradient_norm, 1e-3 * expected.gradient_norm);
  EXPECT_THAT(term->counts, testing::ElementsAre(2, 1, 2, 1));
  EXPECT_THAT(term->threads, testing::ElementsAre(GetParam(), GetParam(), GetParam() / 2, GetParam() / 2));
  EXPECT_EQ(at::get_num_threads(), GetParam());

  for (const int64_t count : {2, 1}) {
    term->fails_at = count;
    EXPECT_THROW(stepper.step(whole, 0), std::runtime_error);
  }
}

INSTANTIATE_TEST_SUITE_P(Threads, StepInParts, testing::Values(2, 4));

INSTANTIATE_TEST_SUITE_P(Devices, Step, testing::Values("cpu", "cuda"),
                         [](const auto& device) { return device.param == "cpu" ? "cpu" : "gpu"; });

}  // namespace
}  // namespace detr::test
