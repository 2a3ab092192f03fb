// What lets a step be one CUDA graph, and that the graph does what the step does.
#include <ATen/record_function.h>
#include <c10/core/Event.h>
#include <c10/util/ScopeExit.h>

#include <set>

#include "base/random.h"
#include "detr/network.h"
#include "detr/train/step.h"
#include "detr/zoo/architectures.h"
#include "detr/zoo/recipes.h"
#include "kernels/twins.h"
#include "tests/support/fake_recorder.h"
#include "tests/support/files.h"
#include "tests/support/steps.h"
#include "tests/support/tensors.h"

namespace detr::test {
namespace {

// A user's: each cell of a ResNet's last two scales is a query.
class Pyramid final : public Network {
 public:
  explicit Pyramid(int64_t logits) {
    for (const size_t scale : {2, 3}) {
      const at::Tensor weight = at::randn({4 + logits, backbone_->scale_channels().at(scale), 1, 1}) / 500;
      heads_.push_back(register_parameter("head" + std::to_string(scale), weight));
    }
  }

  std::vector<Predictions> forward(const Inputs& inputs) override {
    const std::vector<at::Tensor> maps = backbone_->forward_scales(normalised(inputs).pixels);
    const auto cells = [&](size_t i) { return at::conv2d(maps.at(2 + i), heads_[i]).flatten(2).mT(); };
    const at::Tensor all = at::cat({cells(0), cells(1)}, 1);
    return {{all.slice(2, 4), all.slice(2, 0, 4).sigmoid()}};
  }

  [[nodiscard]] bool capturable() const override { return true; }

 private:
  std::shared_ptr<BackboneModule> backbone_ = register_module("backbone", make_backbone("resnet18"));
  std::vector<at::Tensor> heads_;
};

Recipe small(const std::string& name, std::vector<std::string> changes = {}) {
  if (name == "pyramid" && find_architecture(name) == nullptr) {
    register_architecture(
        {.name = name,
         .defaults = R"({"model": {"width": 0, "dropout": 0}, "optimizer": {"muon_lr_scale": 1}})",
         .network = [](const Settings& /*model*/, int64_t logits) { return std::make_shared<Pyramid>(logits); }});
  }
  changes.insert(changes.end(), {"model.width=64", "train.cuda_graphs=true"});
  if (name.starts_with("rtdetr") || name.starts_with("dfine")) {
    changes.insert(changes.end(),
                   {"model.encoder_width=32", "model.denoising=4", "model.stage_widths=[16, 32, 32, 64]",
                    name.starts_with("dfine") ? "model.stage_inner_widths=[16, 16, 16, 16]" : "model.stem_width=16"});
  }
  if (name == "detector" || name == "segmenter" || name.starts_with("rfdetr"))
    changes.insert(changes.end(), {"model.backbone_width=64", "model.backbone_layers=1", "model.backbone_taps=[1]"});
  if (name.starts_with("rfdetr"))
    changes.insert(changes.end(), {"model.groups=2", "model.feed_forward=32", "model.queries=9"});
  else if (!name.starts_with("table") && name != "pyramid")
    changes.insert(changes.end(), {"model.encoder_layers=1", "model.decoder_layers=2", "model.queries=9"});
  return load_recipe(name, changes);
}

Model model_of(const Recipe& recipe, const std::string& device) {
  return {{recipe.model, recipe.preprocessing, numbered({"a", "b"})}, 0, device};
}

// The seed changes every value, and no shape.
Batch random_batch(const Recipe& recipe, uint64_t seed, int64_t height = 64) {
  Random random{seed};
  const bool colour = recipe.model.architecture->images == ImageKind::kColour;
  Batch batch{.size = 2, .height = height, .width = 128, .max_targets = 3};
  batch.pixels.resize(2 * height * batch.width * (colour ? 3 : 1));
  for (uint8_t& pixel : batch.pixels) pixel = static_cast<uint8_t>(random.integer(0, 255));
  for (int i = 0; i < 6; ++i) batch.labels.push_back(random.integer(0, 1));
  for (int i = 0; i < 24; ++i) batch.boxes.push_back(static_cast<float>(random.uniform(0.1, 0.6)));
  batch.counts = {static_cast<int64_t>(seed % 4), random.integer(0, 3)};
  if (colour) batch.extents = {height, random.integer(40, 128), random.integer(20, 64), 128};
  if (const int stride = recipe.model.traits.mask_stride; stride > 0) {
    batch.fields = {{kMaskField, {height / stride, batch.width / stride}}};
    batch.fields[0].bytes.resize(6 * (height / stride) * (batch.width / stride));
    for (uint8_t& cell : batch.fields[0].bytes) cell = random.chance(0.3) ? 255 : 0;
  }
  if (recipe.model.traits.word_features == 0) return batch;
  WordBatch& words = batch.words;
  words.max_words = random.integer(2, 9);
  for (int64_t word = 0; word < 2 * words.max_words; ++word) {
    for (const double least : {0.0, 0.0, 0.5, 0.5})
      words.corners.push_back(static_cast<float>(random.uniform(least, least + 0.5)));
    words.rows.resize(words.rows.size() + random.integer(1, 4), word);
  }
  for (size_t i = 0; i < words.rows.size(); ++i) words.columns.push_back(random.integer(0, 99));
  words.values.resize(words.rows.size(), 1);
  return batch;
}

// Each operation that a call makes, with the shapes of its inputs. What operations do inside differs by device.
std::vector<std::string> operations_of(const std::function<void()>& call) {
  static std::vector<std::string> operations;
  static int depth = 0;
  const auto begin = [](const at::RecordFunction& function) -> std::unique_ptr<at::ObserverContext> {
    const std::string name = function.name();
    if (!name.starts_with("aten::") || depth++ > 0) return nullptr;
    operations.push_back(name);
    for (const c10::IValue& input : function.inputs()) {
      if (input.isTensor() && input.toTensor().defined()) operations.back() += c10::str(" ", input.toTensor().sizes());
    }
    return nullptr;
  };
  const auto end = [](const at::RecordFunction& function, at::ObserverContext* /*context*/) {
    if (std::string_view(function.name()).starts_with("aten::")) --depth;
  };
  const at::CallbackHandle handle =
      at::addThreadLocalCallback(at::RecordFunctionCallback(begin, end).needsInputs(true));
  const auto remove = c10::make_scope_exit([&] { at::removeCallback(handle); });
  call();
  return std::exchange(operations, {});
}

auto reads_a_value() {
  return testing::ContainsRegex(
      "^aten::(item|_local_scalar_dense|is_nonzero|equal|allclose|nonzero|masked_select|_?unique.*) ");
}

TEST(HostReads, AreSeen) {
  EXPECT_THAT(operations_of([] { at::ones({2}).sum().item<float>(); }), testing::Contains(reads_a_value()));
}

class RecordedStep : public testing::TestWithParam<std::string> {};

TEST_P(RecordedStep, ReadsNoValueAndMakesTheSameShapesWhateverTheData) {
  const auto threads = with_threads(1);  // only this thread's operations are seen
  // Those that a GPU runs in place of the CPU's kernels.
  for (const Kernel kernel : {Kernel::kConvolution, Kernel::kMuon, Kernel::kTokens, Kernel::kLayerNorm,
                              Kernel::kNormRelu, Kernel::kQualityLoss})
    select_twin(kernel);
  const auto restore = c10::make_scope_exit(restore_twins);
  const Recipe recipe = small(GetParam());
  const Model model = model_of(recipe, "cpu");
  Stepper stepper(model, recipe);
  stepper.fix_shapes();
  const auto step = [&](uint64_t seed) {
    return operations_of([&] { stepper.step(random_batch(recipe, seed), 1e-4); });
  };
  step(0);  // makes what is kept
  const std::vector<std::string> first = step(1);
  EXPECT_THAT(first, testing::Contains(testing::StartsWith("aten::convolution_backward")));
  EXPECT_THAT(first, testing::Not(testing::Contains(reads_a_value())));
  for (const uint64_t seed : {3, 4}) EXPECT_TRUE(step(seed) == first) << seed;
}

TEST(FixedShapes, LeaveIdleDenoisingQueriesOutOfEveryLoss) {
  const Recipe recipe = small("dfine-n", {"model.label_noise=0", "model.box_noise=0"});
  const Model model = model_of(recipe, "cpu");
  Stepper stepper(model, recipe);
  stepper.step(random_batch(recipe, 3), 1e-3);  // so that no head is zero
  const auto report = [&] {
    stepper.read_report();
    stepper.step(random_batch(recipe, 3), 0);
    return stepper.read_report();
  };
  const StepReport expected = report();
  stepper.record_with(std::make_unique<FakeRecorder>(nullptr));
  const StepReport found = report();
  EXPECT_NEAR(found.loss, expected.loss, 1e-5 * expected.loss);
  EXPECT_NEAR(found.gradient_norm, expected.gradient_norm, 1e-4 * expected.gradient_norm);
}

TEST(FixedShapes, PadMasksWithoutChangingTheLoss) {
  const Recipe recipe = small("segmenter", {"model.dropout=0", "model.int8=false"});
  const Model model = model_of(recipe, "cpu");
  Stepper stepper(model, recipe);
  const auto report = [&] {
    stepper.step(random_batch(recipe, 3), 0);
    return stepper.read_report();
  };
  const StepReport expected = report();
  stepper.record_with(std::make_unique<FakeRecorder>(nullptr));
  const StepReport found = report();
  EXPECT_NEAR(found.loss, expected.loss, 1e-3 * expected.loss);
  EXPECT_NEAR(found.gradient_norm, expected.gradient_norm, 1e-2 * expected.gradient_norm);
}

TEST(FixedShapes, GiveTheSameCells) {
  const Model model = Model::load("builtin", "cpu");
  // Four rows of three words, and two of two.
  const at::Tensor images = at::full({2, 96, 384}, 255, at::kByte);
  for (int64_t i = 0; i < 12; ++i) {
    images.narrow(0, 0, i % 3 < 2 && i < 6 ? 2 : 1)
        .narrow(1, 20 + (14 * (i / 3)), 6)
        .narrow(2, 30 + (120 * (i % 3)), 40)
        .slice(2, 0, 40, 2)
        .zero_();
  }
  const auto scores = [&](bool fixed) {
    const at::Tensor logits = model.network().forward({.images = images, .fixed_shapes = fixed}).back().logits;
    return logits.masked_select(logits.ne(logits[0][1][-1][0]));  // the last cell is no query
  };
  EXPECT_GE(scores(false).numel(), 6 * 5);
  EXPECT_TRUE(is_close(scores(true), scores(false), 1e-3));
}

TEST(Accumulation, OfTwoBatchesGivesTheLossAndGradientOfBothTogether) {
  const Recipe recipe = small("tatr-structure", {"model.dropout=0"});
  const std::array parts = {random_batch(recipe, 1), random_batch(recipe, 3)};
  const Model model = model_of(recipe, "cpu");
  Stepper stepper(model, recipe);
  stepper.step(joined(parts[0], parts[1]), 0);
  const StepReport expected = stepper.read_report();
  stepper.step(parts, 0);
  const StepReport found = stepper.read_report();
  EXPECT_NEAR(found.loss, expected.loss, 1e-5 * expected.loss);
  EXPECT_NEAR(found.gradient_norm, expected.gradient_norm, 1e-4 * expected.gradient_norm);
}

// Two processes that have the same images.
class TwinProcesses final : public Group {
 public:
  TwinProcesses() : Group({.size = 2}) {}

  // On the stream that it was started from, so a sum that starts too early comes out wrong.
  void start_all_reduce(const at::Tensor& tensor) override {
    tensor.mul_(2);
    if (tensor.is_cpu()) return;
    device_ = tensor.device();
    sums_.emplace_back(device_.type()).record(stream());
  }

  void finish_all_reduces() override {
    for (const c10::Event& sum : std::exchange(sums_, {})) sum.block(stream());
  }

 private:
  [[nodiscard]] c10::Stream stream() const { return c10::impl::VirtualGuardImpl(device_.type()).getStream(device_); }

  at::Device device_ = at::kCPU;
  std::vector<c10::Event> sums_;
};

struct Arrangement {
  int batches = 1;
  bool two_processes = false, fake_graphs = false;
};

// The loss and the gradient's norm in each of some steps, whose shapes take turns and whose rate changes. One holds a
// NaN.
std::vector<double> losses_of(const Recipe& recipe, const std::string& device, int64_t replays, Arrangement how = {}) {
  const Model model = model_of(recipe, device);
  TwinProcesses twins;
  Stepper stepper(model, recipe, how.two_processes ? &twins : nullptr);
  if (how.fake_graphs) stepper.record_with(std::make_unique<FakeRecorder>(nullptr));
  std::vector<double> losses;
  for (int i = 0; i < 8; ++i) {
    std::vector<Batch> batches(how.batches);
    for (int j = 0; j < how.batches; ++j) batches[j] = random_batch(recipe, 1 + ((i + j) % 3), i % 2 == 0 ? 64 : 128);
    if (i == 5) batches[0].boxes[0] = NAN;
    stepper.step(batches, i == 2 ? 0 : 2e-5);
    const StepReport report = stepper.read_report();
    EXPECT_EQ(report.skipped, i == 5 ? 1 : 0);
    if (i != 5) losses.insert(losses.end(), {report.loss, report.gradient_norm});
  }
  EXPECT_EQ(stepper.replayed_steps(), replays);
  return losses;
}

// Gradients differ more than losses do.
void expect_within(double share, const std::vector<double>& found, const std::vector<double>& expected) {
  for (size_t i = 0; i < found.size(); ++i) {
    EXPECT_NEAR(found[i], expected[i], (i % 2 == 0 ? 1 : 10) * share * expected[i]) << "step " << i / 2;
  }
}

class StepOfSeveralGraphs : public testing::TestWithParam<std::string> {};

TEST_P(StepOfSeveralGraphs, HasTheLossesAndGradientsOfADirectStep) {
  const std::string& device = GetParam();
  if (device == "cuda" && !has_gpu()) GTEST_SKIP() << "needs a GPU";
  for (const std::string name : {"table", "table-words", "tatr-structure"}) {
    const bool axial = name.starts_with("table");
    if (device == "cpu" && !axial) continue;  // for its time
    Recipe recipe = axial ? small(name) : small(name, {"model.dropout=0", "train.precision=fp32"});
    for (Arrangement how : {Arrangement{2, false}, Arrangement{1, true}, Arrangement{2, true}}) {
      SCOPED_TRACE(c10::str(name, " with ", how.batches, " batches, two processes: ", how.two_processes));
      recipe.train.cuda_graphs = false;
      const std::vector<double> expected = losses_of(recipe, device, 0, how);
      recipe.train.cuda_graphs = true;
      how.fake_graphs = device == "cpu";
      expect_within(2e-3, losses_of(recipe, device, 6, how), expected);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Devices, StepOfSeveralGraphs, testing::Values("cpu", "cuda"),
                         [](const auto& device) { return device.param == "cpu" ? "cpu" : "gpu"; });

TEST_P(RecordedStep, OnAGpuGivesTheLossesOfTheCpu) {
  if (!has_gpu()) GTEST_SKIP() << "needs a GPU";
  const at::NoTF32Guard exact_products;
  at::globalContext().setAllowTF32CuDNN(false);
  const auto restore = c10::make_scope_exit([] { at::globalContext().setAllowTF32CuDNN(true); });
  const bool detr = GetParam() != "table";
  // Without random numbers, which differ by device.
  const bool denoises = GetParam().starts_with("rtdetr") || GetParam().starts_with("dfine");
  std::vector<std::string> changes = {"train.precision=fp32"};
  if (denoises) changes.insert(changes.end(), {"model.label_noise=0", "model.box_noise=0"});
  if (detr && !denoises) changes.emplace_back("model.dropout=0");
  if (GetParam() == "rfdetr-seg-n") changes.insert(changes.end(), {"loss.mask_weight=0", "loss.dice_weight=0"});
  Recipe recipe = small(GetParam(), changes);
  const std::vector<double> expected = losses_of(recipe, "cpu", 0);
  expect_within(5e-3, losses_of(recipe, "cuda", 6), expected);
  recipe.train.cuda_graphs = false;
  expect_within(5e-3, losses_of(recipe, "cuda", 0), expected);
  if (!detr) return;
  const bool samples =
      denoises || GetParam() == "detector" || GetParam() == "segmenter" || GetParam().starts_with("rfdetr");
  EXPECT_GT(fused_calls(samples ? Kernel::kDeformableAttention : Kernel::kConvRelu),
            10);  // more than its self-test makes
  recipe.train.cuda_graphs = true;
  recipe.train.precision = TrainingPrecision::kBFloat16;
  expect_within(5e-2, losses_of(recipe, "cuda", 6), expected);
}

INSTANTIATE_TEST_SUITE_P(Recipes, RecordedStep,
                         testing::Values("table", "tatr-structure", "detr-r50", "pyramid", "rtdetr-r18", "dfine-n",
                                         "rfdetr-n", "rfdetr-seg-n", "detector", "segmenter"),
                         [](const auto& recipe) {
                           std::string name = recipe.param.substr(0, recipe.param.rfind('-'));
                           std::erase(name, '-');
                           return name;
                         });

TEST(GraphsOnGpu, DropOtherValuesInEachReplay) {
  if (!has_gpu()) GTEST_SKIP() << "needs a GPU";
  const Recipe recipe = small("tatr-structure");
  const Model model = model_of(recipe, "cuda");
  Stepper stepper(model, recipe);
  std::set<double> losses;
  for (int i = 0; i < 5; ++i) {
    stepper.step(random_batch(recipe, 1), 0);
    losses.insert(stepper.read_report().loss);
  }
  EXPECT_EQ(stepper.replayed_steps(), 4);
  EXPECT_EQ(losses.size(), 5U);
}

}  // namespace
}  // namespace detr::test
