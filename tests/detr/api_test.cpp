// Custom models, parts, data, transforms and callbacks, through the public API.
#include "detr/weights/tensor_files.h"
#include "tests/support/squares.h"

namespace detr::test {
namespace {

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
    const int64_t batch = ink.size(0);
    return {logits_.expand({batch, 1, -1}),
            at::cat({centre_of(ink), size_.expand({batch, 2})}, 1).unsqueeze(1),
            {{"across", centre_of(ink).slice(1, 0, 1)}}};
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

// Its head is named as a built-in model's is, and has more rows than there are classes.
class OnPatches final : public DetectorModule {
 public:
  explicit OnPatches(int64_t logits) : head_(register_module("label", std::make_shared<OneLayer>(8, logits))) {}

  Outputs forward(const Images& images) override {
    Outputs outputs = head_->forward(backbone_->forward(images.pixels).flatten(2).mT());
    outputs.extras["width"] = outputs.boxes.select(2, 2);
    return outputs;
  }

 private:
  std::shared_ptr<Patches> backbone_ = register_module("backbone", std::make_shared<Patches>());
  std::shared_ptr<OneLayer> head_;
};

class Api : public OnSquares {
 protected:
  static void SetUpTestSuite() {
    for (const int64_t extra : {0, 1}) {
      const auto make = [extra](int64_t logits, const ModelSettings& settings) {
        return std::make_shared<Centre>(logits + extra, settings.at("size"));
      };
      register_model(extra == 0 ? "centre" : "misshapen", {make, {{"size", 0.1}}});
      for (const char* field : {"across", "down"}) {
        if (extra == 0) register_model(field, {.make = make, .defaults = {{"size", 0.1}}, .fields = {field}});
      }
    }
    const auto on_patches = [](int64_t logits, const ModelSettings& /*settings*/) {
      return std::make_shared<OnPatches>(logits);
    };
    register_model("on patches", {.make = on_patches, .fields = {"width"}});
    register_backbone("patches", [] { return std::make_shared<Patches>(); });
    register_head("one layer", [](int64_t width, int64_t logits) { return std::make_shared<OneLayer>(width, logits); });
  }

  Training with_parts() {
    Training run = training(
        "tatr-structure", {"model.backbone=patches", "model.head=one layer", "model.width=32", "model.encoder_layers=1",
                           "model.decoder_layers=1", "model.feed_forward=32", "model.queries=3"});
    run.steps = 10;
    return run;
  }
};

TEST_F(Api, ARegisteredModelLearnsFromMemoryAndLoadsAgain) {
  const TrainResult result = train(training("centre"));
  EXPECT_GT(result.val.metrics.ap(), 0.9);
  const Scores scores = evaluate(detector(), {.datasets = {squares()}});
  EXPECT_EQ(scores.json(), result.val.json());
  EXPECT_EQ(detector().classes()[0].id, Id(7));
  EXPECT_NEAR(detect().at(0).box.x, squares().samples[0].objects[0].box.x, 0.5);
}

TEST_F(Api, EveryBuiltInNameIsTaken) {
  for (const char* name : {"vit", "detector"}) EXPECT_THAT([&] { register_model(name, {}); }, is_refused_with("taken"));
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
  Training run = training("centre");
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
  const NamedTensors unbroken_end = read_safetensors(run.out / "checkpoint.safetensors");

  run.callback = [](const Progress& progress) { return progress.step < 5; };
  const TrainResult stopped = train(run);
  EXPECT_TRUE(stopped.stopped_early);
  EXPECT_EQ(stopped.best_step, 5);
  EXPECT_NE(weights(), unbroken);

  run.callback = nullptr;
  run.overwrite = false;
  run.resume = true;
  EXPECT_EQ(train(run).resumed_from_step, 5);
  const NamedTensors end = read_safetensors(run.out / "checkpoint.safetensors");
  ASSERT_EQ(end.size(), unbroken_end.size());
  for (const auto& [name, tensor] : end) {
    if (name != "state" && name != "~crc32c") {  // these hold times
      EXPECT_TRUE(tensor.equal(unbroken_end.at(name))) << name;
    }
  }
}

TEST_F(Api, ARegisteredModelsBackboneLearnsAtItsOwnRate) {
  const auto trained = [&](const std::string& setting) {
    Training run = training("on patches", {setting});
    run.steps = 2;
    train(run);
    return read_safetensors(run.out / "model/model.safetensors");
  };
  const NamedTensors start = trained("optimizer.learning_rate=0");
  const NamedTensors frozen = trained("optimizer.backbone_lr_scale=0");
  EXPECT_TRUE(frozen.at("model.backbone.weight").equal(start.at("model.backbone.weight")));
  EXPECT_FALSE(frozen.at("model.label.weight").equal(start.at("model.label.weight")));
  EXPECT_FALSE(
      trained("optimizer.backbone_lr_scale=1").at("model.backbone.weight").equal(start.at("model.backbone.weight")));
}

TEST_F(Api, InitTakesALayerNamedLabelWhole) {
  Training run = training("on patches", {"optimizer.learning_rate=0"});
  run.steps = 1;
  train(run);
  const std::string first = weights();
  run.init = run.out.string();
  run.seed = 1;
  train(run);
  EXPECT_TRUE(weights() == first);
}

// Gives every target the last query, whose box it wants wide.
class LastAndWide final : public LossTerm {
 public:
  mutable int matched_last = 0;

  [[nodiscard]] std::string loss_name() const override { return "width"; }

  [[nodiscard]] at::Tensor cost(const Outputs& outputs, const Targets& /*targets*/) const override {
    return at::arange(outputs.logits.size(2)).unsqueeze(1) * -1000.0;
  }

  [[nodiscard]] at::Tensor loss(const Outputs& outputs, const Targets& /*targets*/, const Match& match) const override {
    matched_last += match.query_of_target.eq(outputs.logits.size(2) - 1).all().item<int>();
    return 1000 * (outputs.boxes.select(-1, 2) - 0.9).square().sum();
  }
};

TEST_F(Api, ATermSteersTheMatchingAndTheLoss) {
  Training run = with_parts();
  run.steps = 60;
  const auto term = std::make_shared<LastAndWide>();
  run.terms = {term};
  train(run);
  EXPECT_EQ(term->matched_last, run.steps);
  EXPECT_THAT(read_bytes(run.out / "metrics.jsonl"), testing::HasSubstr("\"width_loss\":"));
  EXPECT_NEAR(detect().at(0).box.w, 0.9 * kSide, 3);
  EXPECT_THAT([&] { detector().export_to(ExportFormat::kPth, folder_ / "a.pth"); }, is_refused_with("custom"));
}

// Adds nothing, and notes how far the model's "across" is from the first of each target's "middle".
class MiddleWatcher final : public LossTerm {
 public:
  mutable std::vector<double> distances;

  [[nodiscard]] at::Tensor cost(const Outputs& outputs, const Targets& targets) const override {
    const at::Tensor wanted = targets.fields.at("middle").select(2, 0).select(2, 0);
    distances.push_back((outputs.extras.at("across")[0] - wanted).abs().max().item<double>());
    return {};
  }
};

TEST_F(Api, ATermSeesEachBatchsOwnFieldsAndADetectionGetsTheModels) {
  Training run = training("across", {"augmentation.flip=0.5", "train.accumulate=2"});
  for (Sample& sample : run.datasets[0].samples) {
    const Box& box = sample.objects[0].box;
    sample.objects[0].fields = {{"middle", std::vector<Point>{{box.x + 12, box.y + 12}}}, {"height", 1.0}};
  }
  const auto term = std::make_shared<MiddleWatcher>();
  run.terms = {term};
  run.steps = 10;
  train(run);
  EXPECT_THAT(term->distances, testing::AllOf(testing::SizeIs(20), testing::Each(testing::Lt(0.01))));
  EXPECT_THAT(find_field<double>(detect().at(0).fields, "across"),
              testing::Pointee(testing::DoubleNear((squares().samples[0].objects[0].box.x + 12) / kSide, 0.01)));

  run.config = training("down").config;
  EXPECT_THAT([&] { train(run); }, is_refused_with("the field \"down\": expected the model to give an extra"));
}

TEST_F(Api, EachDetectionHasItsOwnQuerysFieldAlsoFromOnnx) {
  Training run = training("on patches");
  run.steps = 1;
  train(run);
  detector().export_to(ExportFormat::kOnnx, folder_ / "a.onnx");
  for (const Detector& model : {detector(), Detector((folder_ / "a.onnx").string())}) {
    const std::vector<Detection> found = model.detect(Squares().image(squares().samples[0]), 0);
    EXPECT_THAT(found, testing::SizeIs(16));
    for (const Detection& one : found) {
      EXPECT_THAT(find_field<double>(one.fields, "width"),
                  testing::Pointee(testing::DoubleNear(one.box.w / kSide, 1e-5)));
    }
  }
}

TEST_F(Api, MasksChangeNothingInARecipeWithoutThem) {
  Training run = training("centre", {"augmentation.edge_crop=0.3"});
  run.steps = 10;
  train(run);
  const std::string without = weights();
  for (Sample& sample : run.datasets[0].samples) {
    const auto [x, y, w, h] = sample.objects[0].box;
    sample.objects[0].fields = {{kMaskField, Mask{kSide, kSide, {{{x, y}, {x + w, y}, {x, y + h}}}}}};
  }
  train(run);
  EXPECT_TRUE(weights() == without);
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

  Training run = training("centre");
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
