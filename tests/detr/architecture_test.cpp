// A user's architectures, through the public API.
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "detr/network.h"
#include "detr/weights/tensor_files.h"
#include "tests/support/squares.h"

namespace detr::test {
namespace {

// What the last call of forward in training saw.
struct Seen {
  at::ScalarType product = at::kDouble;
  int64_t channels = 0, targets = 0;
} seen;

// One query at the centre of the ink, whose size comes through a matrix that suits Muon.
class InkCentre final : public Network {
 public:
  InkCentre(const Settings& model, int64_t logits)
      : answers_(model.choice("role", {"answer", "helper"}) == "answer"),
        habit_(model.text("habit")),
        logits_(register_parameter("scores", at::zeros({logits}))),
        matrix_(register_parameter("matrix", at::zeros({16, 16}))) {}

  std::vector<Predictions> forward(const Inputs& inputs) override {
    EXPECT_EQ(inputs.targets != nullptr, is_training());
    const at::Tensor pixels = normalised(inputs).pixels;
    const int64_t batch = pixels.size(0);
    const at::Tensor product = at::ones({batch, 16}).mm(matrix_);
    if (is_training()) seen = {product.scalar_type(), pixels.size(1), inputs.targets->counts.sum().item<int64_t>()};
    const at::Tensor ink = pixels.size(1) == 1 ? pixels.select(1, 0) > 0.5 : pixels.select(1, 0) < 0;
    const at::Tensor boxes = at::cat({centre_of(ink), (product.slice(1, 0, 2) / 4).sigmoid()}, 1);
    return {{logits_.expand({batch, 1, -1}), with_habit(boxes, inputs.images).unsqueeze(1), !answers_}};
  }

 private:
  // What an export cannot follow.
  [[nodiscard]] at::Tensor with_habit(const at::Tensor& boxes, const at::Tensor& images) const {
    if (is_training()) return boxes;
    if (habit_ == "view") boxes.select(1, 0).mul_(2);
    if (habit_ == "bytes") return boxes * images.to(at::kFloat).mean() / 255;
    if (habit_ == "item") return boxes / boxes.max().item<double>();
    if (habit_ == "root") return boxes / std::sqrt(images.size(1));
    return habit_ == "atan" || (habit_ == "branch" && boxes.size(0) > 2) ? boxes.atan() : boxes;
  }

  bool answers_;
  std::string habit_;
  at::Tensor logits_, matrix_;
};

// Its loss "seven" is 7 for each image, and does not count.
class WithSeven final : public Criterion {
 public:
  WithSeven(const Settings& loss, LossOptions options) : options_(std::move(options)), fickle_(loss.flag("fickle")) {}

  [[nodiscard]] at::Tensor count(const Targets& targets) const override {
    return at::full({1}, 2.0) * targets.counts.size(0);
  }

  [[nodiscard]] Losses losses(const std::vector<Predictions>& sets, const Targets& targets,
                              const StepCounts& counts) const override {
    Losses all = set_loss(sets[0], targets, options_, counts);
    all.add(fickle_ ? "call" + std::to_string(calls_++) : "seven", 14 * targets.counts.size(0) / counts.own[0], 0);
    return all;
  }

 private:
  LossOptions options_;
  bool fickle_;
  mutable int calls_ = 0;
};

Architecture ink_centre(const std::string& name) {
  return {.name = name,
          .defaults = R"({"model": {"role": "answer", "habit": "none"}, "loss": {"fickle": false}})",
          .network = [](const Settings& model, int64_t logits) { return std::make_shared<InkCentre>(model, logits); },
          .criterion = [](const Settings& loss,
                          const LossOptions& options) { return std::make_shared<WithSeven>(loss, options); }};
}

class Architectures : public OnSquares {
 protected:
  static void SetUpTestSuite() {
    register_architecture(ink_centre("ink"));

    Architecture grey = ink_centre("grey ink");
    grey.images = ImageKind::kGrey;
    register_architecture(grey);

    for (const int64_t label : {0, 1}) {
      Architecture twice = ink_centre(label == 0 ? "twice" : "out of range");
      twice.postprocess = [label](const std::vector<Predictions>& sets) {
        return Answer{at::tensor({0.25, 0.75}), at::tensor({label, label}), sets[0].boxes[0][0].repeat({2, 1})};
      };
      register_architecture(twice);
    }
  }

  TrainResult train_briefly(const std::string& name, const std::vector<std::string>& settings = {}) {
    Training run = training(name, settings);
    run.steps = 5;
    return train(run);
  }

  [[nodiscard]] NamedTensors checkpoint() const { return read_safetensors(folder_ / "run/checkpoint.safetensors"); }
};

TEST_F(Architectures, SeeTargetsOnlyInTrainingAndLearnWithMuonAndAnEma) {
  EXPECT_GT(train(training("ink", {"optimizer.muon_lr_scale=4", "train.ema_span=0.05"})).val.metrics.ap(), 0.9);
  EXPECT_EQ(seen.targets, 2);
  const NamedTensors tensors = checkpoint();
  EXPECT_FALSE(tensors.at("variance/matrix").any().item<bool>());  // Muon keeps none
  EXPECT_TRUE(tensors.at("variance/scores").any().item<bool>());
  EXPECT_FALSE(tensors.at("ema/matrix").equal(tensors.at("model/matrix")));
  EXPECT_TRUE(tensors.at("ema/matrix").equal(read_safetensors(folder_ / "run/model/model.safetensors").at("matrix")));
}

TEST_F(Architectures, HaveTheirLossesLoggedReportedAndStoredByName) {
  train_briefly("ink", {"train.accumulate=3"});
  const Json line = Json::parse(lines_of(read_bytes(folder_ / "run/metrics.jsonl")).at(0));
  EXPECT_NEAR(line.at("seven_loss").get<double>(), 7, 1e-5);
  const auto logged = [&](const char* key) { return line.at(key).get<double>(); };
  EXPECT_NEAR(logged("loss"), logged("label_loss") + (5 * logged("l1_loss")) + (2 * logged("giou_loss")), 1e-4);
  EXPECT_THAT(read_bytes(folder_ / "run/report.html"), testing::HasSubstr(">seven</text>"));
  EXPECT_TRUE(checkpoint().contains("loss/seven"));
}

TEST_F(Architectures, RunUnderAutocastIfAsked) {
  train_briefly("ink", {"train.precision=bf16"});
  EXPECT_EQ(seen.product, at::kBFloat16);
  train_briefly("ink");
  EXPECT_EQ(seen.product, at::kFloat);
}

TEST_F(Architectures, MayTakeGreyImages) {
  train({.config = Config("grey ink", {"preprocessing.text_height=0"}),
         .datasets = {squares()},
         .out = folder_ / "run",
         .steps = 2,
         .device = "cpu"});
  EXPECT_EQ(seen.channels, 1);
  EXPECT_EQ(detector().colour(), Colour::kGrey);
  const Box found = detect().at(0).box;
  EXPECT_NEAR(found.x + (found.w / 2), squares().samples[0].objects[0].box.x + 12, 1);
}

TEST_F(Architectures, MayChooseTheirOwnDetections) {
  train_briefly("twice");
  EXPECT_THAT(detect(),
              testing::ElementsAre(testing::Field(&Detection::score, 0.75), testing::Field(&Detection::score, 0.25)));
  EXPECT_THAT([&] { train_briefly("out of range"); }, is_refused_with("labels [N] from 0 to 0"));
}

TEST_F(Architectures, ExportToOnnxAtAnySize) {
  train_briefly("ink");
  detector().export_to(ExportFormat::kOnnx, folder_ / "ink.onnx");
  cv::Mat wide(40, 100, CV_8U, cv::Scalar(255));
  wide(cv::Rect(60, 10, 20, 20)) = 0;
  const Box found = Detector(folder_ / "ink.onnx").detect(wide, 0).at(0).box;
  const Box expected = detector().detect(wide, 0).at(0).box;
  EXPECT_NEAR(found.x, expected.x, 1e-3);
  EXPECT_NEAR(found.h, expected.h, 1e-3);
}

TEST_F(Architectures, AreNotExportedIfTheGraphWouldBeWrong) {
  const auto refused = [&](const std::string& name, const std::vector<std::string>& settings, const std::string& why) {
    train_briefly(name, settings);
    EXPECT_THAT([&] { detector().export_to(ExportFormat::kOnnx, folder_ / "a.onnx"); }, is_refused_with(why));
    EXPECT_FALSE(is_file(folder_ / "a.onnx"));
  };
  refused("twice", {}, "postprocess");
  for (const auto& [habit, why] :
       {std::pair("bytes", "of its own results"), std::pair("branch", "depends on its input"),
        std::pair("item", "on the host"), std::pair("view", "in place"), std::pair("atan", "no rule for ATen's atan"),
        std::pair("root", "works out a number")})
    refused("ink", {std::string("model.habit=") + habit}, why);
}

TEST_F(Architectures, HaveTheirMistakesNamed) {
  EXPECT_THAT([&] { train_briefly("ink", {"loss.fickle=true"}); }, is_refused_with("same names"));
  EXPECT_THAT([&] { train_briefly("ink", {"model.role=helper"}); }, is_refused_with("not auxiliary"));
  EXPECT_THAT([] { Config("ink", {"loss.fickle=3"}); }, is_refused_with("\"loss.fickle\" to be true or false"));
  EXPECT_THAT([] { register_architecture(ink_centre("axial")); }, is_refused_with("taken"));
  EXPECT_THAT([] { register_architecture({.name = "bare"}); }, is_refused_with("`network` is empty"));
  EXPECT_THAT([] { make_backbone("vit"); }, is_refused_with("resnet18"));
  Architecture misspelt = ink_centre("misspelt");
  misspelt.defaults = R"({"train": {"batchsize": 2}})";
  EXPECT_THAT([&] { register_architecture(misspelt); }, is_refused_with("train.batch_size"));
}

TEST(Backbones, AResNetGivesFourScales) {
  const std::shared_ptr<BackboneModule> resnet = make_backbone("resnet18");
  resnet->fold_constants();
  const std::vector<at::Tensor> maps = resnet->forward_scales(at::rand({1, 3, 64, 96}));
  ASSERT_THAT(resnet->scale_channels(), testing::ElementsAre(64, 128, 256, 512));
  ASSERT_EQ(maps.size(), 4U);
  for (size_t i = 0; i < maps.size(); ++i) {
    EXPECT_THAT(maps[i].sizes(), testing::ElementsAre(1, resnet->scale_channels()[i], 16 >> i, 24 >> i));
  }
}

}  // namespace
}  // namespace detr::test
