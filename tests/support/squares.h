// A data set in memory that a model of a few parameters can learn: one black square in each white image.
#pragma once

#include <ATen/ATen.h>

#include <opencv2/imgproc.hpp>

#include "base/random.h"
#include "detr/custom.h"
#include "detr/detr.h"
#include "tests/support/files.h"

namespace detr::test {

inline constexpr int kSide = 64;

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

inline Dataset squares() {
  Random random{1};
  Dataset dataset{{{7, "square"}}};
  for (int i = 0; i < 60; ++i) {
    const Box box{1.0 * random.integer(0, 40), 1.0 * random.integer(0, 40), 24, 24};
    dataset.samples.push_back({.objects = {{.box = box}}, .source = std::make_shared<Squares>()});
  }
  return dataset;
}

// [B, 2]: the centre of the true pixels of [B, H, W].
inline at::Tensor centre_of(const at::Tensor& ink) {
  const auto middle = [](const at::Tensor& counts) {
    return (counts * (at::arange(counts.size(1)) + 0.5)).sum(1, true) / counts.sum(1, true) / counts.size(1);
  };
  return at::cat({middle(ink.sum(1)), middle(ink.sum(2))}, 1);
}

class OnSquares : public testing::Test {
 protected:
  Training training(const std::string& config, std::vector<std::string> settings = {}) {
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

  [[nodiscard]] Detector detector() const { return Detector((folder_ / "run").string(), "cpu"); }
  [[nodiscard]] std::vector<Detection> detect() const {
    return detector().detect(Squares().image(squares().samples[0]), 0);
  }
  [[nodiscard]] std::string weights() const { return read_bytes(folder_ / "run/model/model.safetensors"); }

  TemporaryFolder folder_;
};

}  // namespace detr::test
