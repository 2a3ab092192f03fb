// Which model a run's folder holds after a mishap.
#include "tests/support/squares.h"

namespace detr::test {
namespace {

// Finds the square, at a size that starts wherever its setting says.
class Sized final : public DetectorModule {
 public:
  Sized(int64_t logits, double size) : logits_(logits), size_(register_parameter("size", at::full({1, 2}, size))) {}

  Outputs forward(const Images& images) override {
    const int64_t batch = images.pixels.size(0);
    return {at::zeros({batch, 1, logits_}),
            at::cat({centre_of(images.pixels.select(1, 0) < 0), size_.expand({batch, 2})}, 1).unsqueeze(1)};
  }

 private:
  int64_t logits_;
  at::Tensor size_;
};

class RunFolders : public OnSquares {
 protected:
  static void SetUpTestSuite() {
    const auto make = [](int64_t logits, const ModelSettings& settings) {
      return std::make_shared<Sized>(logits, settings.at("size"));
    };
    register_model("sized", {make, {{"size", 0.1}}});
  }
};

TEST_F(RunFolders, AnOverwrittenRunThatStopsEarlyHoldsItsOwnModelAndKeepsTheOldOne) {
  train(training("sized"));
  const std::string old = weights();

  Training run = training("sized", {"model.size=0.9", "optimizer.learning_rate=0"});
  run.callback = [](const Progress& /*progress*/) -> bool { throw Interrupted(); };
  EXPECT_THROW(train(run), Interrupted);
  EXPECT_NEAR(detect().at(0).box.w, 0.9 * kSide, 1e-3);
  EXPECT_TRUE(read_bytes(run.out / "previous-model/model.safetensors") == old);

  run.callback = nullptr;
  run.overwrite = false;
  run.resume = true;
  train(run);
  EXPECT_FALSE(fs::exists(run.out / "previous-model"));
}

TEST_F(RunFolders, AnOlderCheckpointDoesNotReplaceABetterModel) {
  Training run = training("sized");
  const TrainResult first = train(run);
  ASSERT_GT(first.val.metrics.ap(), 0.9);
  const std::string best = weights();

  // The checkpoint before is that of step 0, and five steps from there learn little.
  write_file(run.out / "checkpoint.safetensors", "damaged");
  run.overwrite = false;
  run.resume = true;
  run.steps = 5;
  const TrainResult second = train(run);
  EXPECT_EQ(second.steps, 5);
  EXPECT_EQ(second.best_step, first.best_step);
  EXPECT_EQ(second.val.json(), first.val.json());
  EXPECT_TRUE(weights() == best);
}

TEST_F(RunFolders, AFailedInitLeavesNothing) {
  Training run = training("sized");
  run.init = "tests/stored/model_v1";
  run.out = folder_ / "runs/first";
  EXPECT_THAT([&] { train(run); }, is_refused_with("architecture is axial"));
  EXPECT_FALSE(fs::exists(folder_ / "runs"));

  make_folder(run.out);
  EXPECT_THAT([&] { train(run); }, is_refused_with("architecture is axial"));
  EXPECT_TRUE(fs::is_empty(run.out));
}

}  // namespace
}  // namespace detr::test
