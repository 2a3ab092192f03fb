// What is decided when a device disagrees with the CPU. The device is the CPU itself, with a fault planted.
#include "detr/train/agreement.h"

#include <ATen/TensorOperators.h>
#include <ATen/autocast_mode.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randn.h>

#include <set>

#include "detr/network.h"
#include "detr/zoo/architectures.h"
#include "detr/zoo/recipes.h"
#include "kernels/twins.h"
#include "tests/support/fake_recorder.h"
#include "tests/support/surroundings.h"
#include "tests/support/tensors.h"

namespace detr::test {
namespace {

using Fault = std::function<at::Tensor(const at::Tensor&)>;

// Each of an image's first rows is a query.
class Plantable final : public Network {
 public:
  Plantable(int64_t logits, bool is_random)
      : weight_(register_parameter("weight", at::randn({8, 4 + logits}))), is_random_(is_random) {}

  std::vector<Predictions> forward(const Inputs& inputs) override {
    if (sees) sees(*inputs.targets);
    const at::Tensor rows = normalised(inputs).pixels.select(1, 0).narrow(1, 0, 8).narrow(2, 0, 8);
    const at::Tensor all = fault(rows.matmul(weight_) * (is_random_ ? at::rand({1}) : at::ones({1})));
    return {{all.slice(2, 4), all.slice(2, 0, 4).sigmoid()}};
  }

  Fault fault = std::identity();
  std::function<void(const Targets&)> sees;

 private:
  at::Tensor weight_;
  bool is_random_;
};

// Its graphs forget to do the work.
class IdleRecorder final : public GraphRecorder {
  Replay record(const std::function<void()>& work) override {
    return [work, first = true]() mutable {
      if (std::exchange(first, false)) work();
    };
  }
  [[nodiscard]] std::unique_ptr<Milestone> make_milestone() const override {
    return FakeRecorder(nullptr).make_milestone();
  }
};

bool is_plain() { return twin_selected(Kernel::kMatcher); }
Fault in_fused_kernels(const Fault& fault) {
  return [fault](const at::Tensor& x) { return is_plain() ? x : fault(x); };
}
at::Tensor wrong_value(const at::Tensor& x) { return x + 1; }
at::Tensor wrong_gradient(const at::Tensor& x) { return x + (0.2 * (x - x.detach())); }

class Agreement : public testing::Test {
 protected:
  void TearDown() override { restore_twins(); }

  static Recipe plantable(const std::vector<std::string>& changes = {}) {
    if (find_architecture("plantable") == nullptr) {
      register_architecture(
          {.name = "plantable",
           .defaults = R"({"model": {"random": false, "mask_stride": 0}, "preprocessing": {"long_side": 64}})",
           .describe = [](const Settings& model) { return Traits{.mask_stride = model.integer("mask_stride", 0, 8)}; },
           .network = [](const Settings& model,
                         int64_t logits) { return std::make_shared<Plantable>(logits, model.flag("random")); }});
    }
    return load_recipe("plantable", changes);
  }
  static Model model_for(const Recipe& recipe, const std::string& device = "cpu") {
    return {{recipe.model, recipe.preprocessing, numbered({"a", "b"})}, 0, device};
  }
  static void plant(const Model& model, const Fault& fault) { dynamic_cast<Plantable&>(model.network()).fault = fault; }

  static std::function<void()> predicting_with(const Fault& fault) {
    const Model model = model_for(plantable());
    plant(model, fault);
    return [model] { compare_prediction_with_cpu(model); };
  }
  static std::function<void()> stepping_with(const Fault& fault, const Recipe& recipe = plantable()) {
    return [=] {
      compare_step_with_cpu(model_for(recipe), recipe, [&](const Model& copy, Stepper&) { plant(copy, fault); });
    };
  }
  static void expect_plain_path_after(const std::function<void()>& compare, const std::string& reason) {
    EXPECT_THAT(warnings_of(compare),
                testing::ElementsAre(testing::ContainsRegex(reason + ".*plain ATen path agrees")));
    EXPECT_TRUE(is_plain());
    restore_twins();
  }
};

TEST_F(Agreement, AFaultOfTheFusedKernelsSelectsThePlainPath) {
  expect_plain_path_after(predicting_with(in_fused_kernels(wrong_value)), "8 of 8 queries");
  expect_plain_path_after(stepping_with(in_fused_kernels(wrong_value)), "a training step");
  expect_plain_path_after(stepping_with(in_fused_kernels(wrong_gradient)), "the gradient of weight");
  const Fault not_a_number = in_fused_kernels([](const at::Tensor& x) { return x * NAN; });
  expect_plain_path_after(predicting_with(not_a_number), "NaN");
  expect_plain_path_after(stepping_with(not_a_number), "the loss is");
  expect_plain_path_after(predicting_with(in_fused_kernels([](const at::Tensor& x) { return x.view({7}); })),
                          "invalid");
}

TEST_F(Agreement, SoDoesAGraphThatReplaysWrongly) {
  const auto record = [](const Model&, Stepper& stepper) {
    if (!is_plain()) stepper.record_with(std::make_unique<IdleRecorder>());
  };
  expect_plain_path_after([&] { compare_step_with_cpu(model_for(plantable()), plantable(), record); }, "the loss is");
}

TEST_F(Agreement, SoDoesAFaultInBfloat16Alone) {
  const Fault fault = [](const at::Tensor& x) { return at::autocast::is_autocast_enabled(at::kCPU) ? x * 9 : x; };
  expect_plain_path_after(stepping_with(in_fused_kernels(fault), plantable({"train.precision=bf16"})), "in bf16");
}

TEST_F(Agreement, AFaultOnBothPathsIsAnError) {
  EXPECT_THAT(predicting_with(wrong_value), throws_error_with("--device cpu"));
  EXPECT_THAT(stepping_with(wrong_gradient), throws_error_with("So does the plain ATen path: the gradient of weight"));
  EXPECT_FALSE(is_plain());
}

TEST_F(Agreement, OneMissIsForgivenAndTwoAreNot) {
  const auto wrong_in = [](const std::set<int>& calls) {
    return [calls, call = 0](const at::Tensor& x) mutable { return calls.contains(call++) ? wrong_value(x) : x; };
  };
  EXPECT_THAT(warnings_of(predicting_with(wrong_in({0}))), testing::IsEmpty());
  expect_plain_path_after(predicting_with(wrong_in({0, 2})), "queries");
}

TEST_F(Agreement, AModelThatDrawsItsOwnRandomNumbersIsNotBlamedOnTheDevice) {
  EXPECT_THAT(warnings_of(stepping_with(std::identity(), plantable({"model.random=true"}))),
              testing::ElementsAre(testing::HasSubstr("cannot be compared")));
  EXPECT_FALSE(is_plain());
}

TEST_F(Agreement, TheTargetsHaveTheDatasFieldsAndTheModelsMasks) {
  std::map<std::string, std::vector<int64_t>> shapes;
  const Recipe recipe = plantable({"model.mask_stride=8"});
  const auto watch = [&](const Model& copy, Stepper&) {
    dynamic_cast<Plantable&>(copy.network()).sees = [&](const Targets& targets) {
      for (const auto& [name, field] : targets.fields) shapes[name] = field.sizes().vec();
    };
  };
  compare_step_with_cpu(model_for(recipe), recipe, watch, {{"corners", {4, 2}}});
  EXPECT_EQ(shapes, (decltype(shapes){{"corners", {2, 3, 4, 2}}, {"mask", {2, 3, 8, 8}}}));
}

class AgreementOfRecipes : public Agreement, public testing::WithParamInterface<std::string> {};

// With their dropout and their denoising. On the CPU the recorder is a fake.
TEST_P(AgreementOfRecipes, HoldsOnASoundDevice) {
  const bool on_gpu = GetParam() == "cuda";
  if (on_gpu && !has_gpu()) GTEST_SKIP() << "needs a GPU";
  const std::map<std::string, std::vector<std::string>> small = {
      {"table-words", {"model.width=32", "preprocessing.min_width=128"}},
      {"tatr-structure", {"model.width=32", "model.encoder_layers=1", "preprocessing.long_side=64"}},
      {"dfine-n", {"model.stage_widths=[16,16,32,32]", "preprocessing.height=96", "preprocessing.width=96"}},
      {"detector", {"model.backbone_width=64", "preprocessing.height=70", "preprocessing.width=70"}},
      {"segmenter", {"model.backbone_width=64", "preprocessing.height=70", "preprocessing.width=70"}},
      {"rfdetr-seg-n",
       {"model.backbone_width=64", "model.backbone_layers=1", "model.backbone_taps=[1]", "model.width=32",
        "model.groups=2", "model.decoder_layers=1", "model.queries=9", "preprocessing.height=72",
        "preprocessing.width=72"}}};
  const auto record = [&](const Model&, Stepper& stepper) {
    if (!on_gpu) stepper.record_with(std::make_unique<FakeRecorder>(nullptr));
  };
  for (const auto& [name, changes] : small) {
    const Recipe recipe = load_recipe(name, changes);
    const Model model = model_for(recipe, GetParam());
    EXPECT_THAT(warnings_of([&] { compare_prediction_with_cpu(model); }), testing::IsEmpty()) << name;
    EXPECT_THAT(warnings_of([&] { compare_step_with_cpu(model, recipe, record); }), testing::IsEmpty()) << name;
  }
}

INSTANTIATE_TEST_SUITE_P(Devices, AgreementOfRecipes, testing::Values("cpu", "cuda"),
                         [](const auto& device) { return device.param == "cpu" ? "cpu" : "gpu"; });

}  // namespace
}  // namespace detr::test
