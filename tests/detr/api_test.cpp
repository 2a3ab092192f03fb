// Custom models, parts, data, transforms and callbacks, through the public API.
#include <ATen/ATen.h>

#include <opencv2/imgproc.hpp>

#include "base/random.h"
#include "detr/custom.h"
#include "detr/detr.h"
#include "tests/support/files.h"

namespace detr::test {
namespace {

constexpr int kSide = 64;

class Squares final : public ImageSource {
 public:
  [[nodiscard]] cv::Mat image(const Sample& sample) const override {
    cv::Mat pixels(kSide, kSide, CV_8UC1, cv::Scalar(255));
    for (const Object& object : sample.objects) {
      cv::rectangle(pixels, cv::Rect2d(object.box.x, object.box.y, object.box.w, object.box.h), 0, cv::FILLED);
    }
    return pixels;
  }
};

Dataset squares() {
  Random random{1};
  Dataset dataset{{{7, "square"}}};
  for (int i = 0; i < 60; ++i) {
    const Box box{1.0 * random.integer(0, 40), 1.0 * random.integer(0, 40), 24, 24};
    dataset.samples.push_back({.objects = {{.box = box}}, .source = std::make_shared<Squares>()});
  }
  return dataset;
}

// One query, at the centre of the ink. It has no buffers, and one parameter under two names.
class Centre final : public DetectorModule {
 public:
  Centre(int64_t logits, double size)
      : logits_(register_parameter("logits", at::zeros({1, 1, logits}))),
        size_(register_parameter("size", at::full({1, 2}, size))) {
    register_parameter("tied", size_);
  }

  Outputs forward(const Images& images) override {
    const at::Tensor ink = (images.pixels.select(1, 0) < 0) & ~images.padding;
    const auto middle = [](const at::Tensor& counts) {
      return (counts * (at::arange(counts.size(1)) + 0.5)).sum(1, true) / counts.sum(1, true) / counts.size(1);
    };
    const int64_t batch = ink.size(0);
    return {logits_.expand({batch, 1, -1}),
            at::cat({middle(ink.sum(1)), middle(ink.sum(2)), size_.expand({batch, 2})}, 1).unsqueeze(1)};
  }

 private:
  at::Tensor logits_, size_;
};

class Patches final : public BackboneModule {
 public:
  at::Tensor forward(const at::Tensor& pixels) override { return at::conv2d(pixels, weight_, {}, 16); }
  [[nodiscard]] int64_t channels() const override { return 8; }

 private:
  at::Tensor weight_ = register_parameter("weight", at::randn({8, 3, 16, 16}) / 30);
};

class OneLayer final : public HeadModule {
 public:
  OneLayer(int64_t width, int64_t logits)
      : weight_(register_parameter("weight", at::randn({4 + logits, width}) / 10)) {}

  Outputs forward(const at::Tensor& decoded) override {
    const at::Tensor all = at::linear(decoded, weight_);
    return {all.slice(-1, 4), all.slice(-1, 0, 4).sigmoid()};
  }

 private:
  at::Tensor weight_;
};

class Api : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    for (const int64_t extra : {0, 1}) {
      const auto make = [extra](int64_t logits, const ModelSettings& settings) {
        return std::make_shared<Centre>(logits + extra, settings.at("size"));
      };
      register_model(extra == 0 ? "centre" : "misshapen", {make, {{"size", 0.1}}});
    }
    register_backbone("patches", [] { return std::make_shared<Patches>(); });
    register_head("one layer", [](int64_t width, int64_t logits) { return std::make_shared<OneLayer>(width, logits); });
  }

  Training training(const std::string& config = "centre", std::vector<std::string> settings = {}) {
    settings.insert(settings.begin(), {"preprocessing.long_side=64", "augmentation.object_crop=0",
                                       "augmentation.erase=0", "augmentation.min_scale=1", "augmentation.max_scale=1",
                                       "optimizer.learning_rate=0.01", "train.validate_every=0", "train.log_every=5"});
    return {.config = Config(config, settings),
            .datasets = {squares()},
            .out = folder_ / "run",
            .steps = 100,
            .device = "cpu",
            .overwrite = true};
  }

  Training with_parts() {
    Training run = training(
        "tatr-structure", {"model.backbone=patches", "model.head=one layer", "model.width=32", "model.encoder_layers=1",
                           "model.decoder_layers=1", "model.feed_forward=32", "model.queries=3"});
    run.steps = 10;
    return run;
  }

  [[nodiscard]] Detector detector() const { return Detector((folder_ / "run").string(), "cpu"); }
  [[nodiscard]] std::vector<Detection> detect() const {
    return detector().detect(Squares().image(squares().samples[0]), 0);
  }
  [[nodiscard]] std::string weights() const { return read_bytes(folder_ / "run/model/model.safetensors"); }

  TemporaryFolder folder_;
};

TEST_F(Api, ARegisteredModelLearnsFromMemoryAndLoadsAgain) {
  const TrainResult result = train(training());
  EXPECT_GT(result.val.metrics.ap(), 0.9);
  const Scores scores = evaluate(detector(), {.datasets = {squares()}});
  EXPECT_EQ(scores.json(), result.val.json());
  EXPECT_EQ(detector().classes()[0].id, Id(7));
  EXPECT_NEAR(detect().at(0).box.x, squares().samples[0].objects[0].box.x, 0.5);
}

TEST_F(Api, AFileNamesARegisteredModelAndItsSettings) {
  write_file(folder_ / "a.json", R"({"architecture": "centre", "model": {"size": 0.75}})");
  train(training((folder_ / "a.json").string(), {"optimizer.learning_rate=0"}));
  EXPECT_NEAR(detect().at(0).box.w, 0.75 * kSide, 1e-3);
  EXPECT_THAT([] { Config("centre", {"model.sise=1"}); }, is_refused_with("model.size"));
}

TEST_F(Api, ATrainingThatNamesNoConfigurationHasTheTableRecipe) {
  const Training run{.steps = 1};
  EXPECT_EQ(run.config.json(), Config("table").json());
}

TEST_F(Api, ATransformChangesWhatIsLearned) {
  Training run = training();
  run.transform = [](cv::Mat& /*image*/, std::vector<Object>& objects, uint64_t /*seed*/) {
    objects[0].box = {objects[0].box.x + 6, objects[0].box.y, 12, 24};
  };
  train(run);
  EXPECT_NEAR(detect().at(0).box.w, 12, 1);
}

TEST_F(Api, ACallbackStopsARunWhichResumesToTheSameBits) {
  Training run = with_parts();
  run.transform = [](cv::Mat& image, std::vector<Object>& /*objects*/, uint64_t seed) {
    image += cv::Scalar::all(static_cast<double>(seed % 99));
  };
  train(run);
  const std::string unbroken = weights();

  run.callback = [](const Progress& progress) { return progress.step < 5; };
  const TrainResult stopped = train(run);
  EXPECT_TRUE(stopped.stopped_early);
  EXPECT_EQ(stopped.best_step, 5);
  EXPECT_NE(weights(), unbroken);

  run.callback = nullptr;
  run.overwrite = false;
  run.resume = true;
  EXPECT_EQ(train(run).resumed_from_step, 5);
  // The best model may be the earlier one, so look for the unbroken run's last tensor in the checkpoint.
  EXPECT_NE(read_bytes(run.out / "checkpoint.safetensors").find(unbroken.substr(unbroken.size() - 128)),
            std::string::npos);
}

// Gives every target the last query, whose box it wants wide.
class LastAndWide final : public LossTerm {
  [[nodiscard]] at::Tensor cost(const Outputs& outputs, const Targets& /*targets*/) const override {
    return at::arange(outputs.logits.size(2)).unsqueeze(1) * -1000.0;
  }

  [[nodiscard]] at::Tensor loss(const Outputs& outputs, const Targets& /*targets*/, const Match& match) const override {
    EXPECT_TRUE(match.query_of_target.eq(outputs.logits.size(2) - 1).all().item<bool>());
    return 1000 * (outputs.boxes.select(-1, 2) - 0.9).square().sum();
  }
};

TEST_F(Api, ATermSteersTheMatchingAndTheLoss) {
  Training run = with_parts();
  run.steps = 60;
  run.terms = {std::make_shared<LastAndWide>()};
  train(run);
  EXPECT_NEAR(detect().at(0).box.w, 0.9 * kSide, 3);
  EXPECT_THAT([&] { detector().export_to(ExportFormat::kPth, folder_ / "a.pth"); }, is_refused_with("custom"));
}

TEST_F(Api, MistakesAreNamed) {
  EXPECT_THAT([&] { train(training("misshapen")); }, is_refused_with("expected logits [2, Q, 2]"));
  EXPECT_THAT([] { register_model("table", {}); }, is_refused_with("taken"));
  EXPECT_THAT([&] { write_coco(folder_ / "a.json", squares()); }, is_refused_with("two images have the id 0"));
  EXPECT_THAT([] { register_head("detr", {}); }, is_refused_with("taken"));
  EXPECT_THAT([] { Config("tatr-structure", {"model.backbone=vit"}); }, is_refused_with("register_backbone"));
  EXPECT_THAT([] { Detector("tests/stored/model_v1", "gpu"); }, is_refused_with("cuda:N"));
  EXPECT_THAT([] { return Detector("tests/stored/model_v1").detect(cv::Mat(9, 9, CV_32FC3)); },
              is_refused_with("CV_32FC3"));

  Training run = training();
  run.minutes = 1;
  EXPECT_THAT([&] { train(run); }, is_refused_with("at most one"));
  run.minutes = 0;
  run.datasets[0].samples[3].objects[0].category = 7;
  EXPECT_THAT([&] { train(run); }, is_refused_with("sample 3: object 0"));
  run.datasets[0].samples[2].source = nullptr;
  EXPECT_THAT([&] { train(run); }, is_refused_with("sample 2: the sample has no image"));
}

}  // namespace
}  // namespace detr::test
