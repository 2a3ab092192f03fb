// Many images at once.
#include "detr/eval/detect.h"

#include <ATen/ATen.h>
#include <gmock/gmock.h>

#include <opencv2/imgproc.hpp>

#include "base/random.h"
#include "predict/detections.h"

namespace detr::test {
namespace {

// Pages of two sizes, whose tables differ.
std::vector<cv::Mat> pages_of_tables() {
  std::vector<cv::Mat> pages;
  for (int i = 0; i < 5; ++i) {
    cv::Mat& page = pages.emplace_back(i == 2 ? 260 : 180, 500, CV_8U, cv::Scalar(255));
    for (int row = 0; row < 2 + i; ++row) {
      for (int column = 0; column < 5 - (i / 2); ++column) {
        cv::putText(page, "1234.5", {20 + (95 * column), 30 + (24 * row)}, cv::FONT_HERSHEY_SIMPLEX, 0.4,
                    cv::Scalar(0));
      }
    }
  }
  return pages;
}

void expect_same_best(const std::vector<Detection>& found, const std::vector<Detection>& expected) {
  ASSERT_GE(found.size(), expected.size());
  ASSERT_GE(expected.size(), 5U);
  for (const Detection& one : expected) {
    EXPECT_TRUE(std::ranges::any_of(found, [&](const Detection& other) {
      return one.category == other.category && std::abs(one.score - other.score) < 1e-4 &&
             std::abs(one.box.x - other.box.x) + std::abs(one.box.y - other.box.y) + std::abs(one.box.w - other.box.w) +
                     std::abs(one.box.h - other.box.h) <
                 0.01;
    }));
  }
}

TEST(ManyImages, EachHasTheDetectionsThatItHasAlone) {
  const std::vector<cv::Mat> pages = pages_of_tables();
  const Detector detector("builtin", "cpu");
  const std::vector<std::vector<Detection>> all = detector.detect_all(pages, 0.3);
  std::vector<std::vector<Detection>> batched(pages.size());
  detect_in_batches(
      Model::load("builtin", "cpu"), pages.size(),
      [&](size_t i) { return i == 1 ? std::nullopt : std::optional(ImageAndWords{pages[i]}); },
      [&](size_t i, std::vector<Detection> found) { batched[i] = std::move(found); });
  for (size_t i = 0; i < pages.size(); ++i) {
    const std::vector<Detection> alone = detector.detect(pages[i], 0.3);
    EXPECT_EQ(all.at(i).size(), alone.size());
    expect_same_best(all.at(i), alone);
    if (i != 1) expect_same_best(batched[i], alone);
  }
  EXPECT_THAT(batched[1], testing::IsEmpty());
  EXPECT_THAT(detector.detect_all({}), testing::IsEmpty());
  EXPECT_THROW(std::ignore = detector.detect_all({pages[0], cv::Mat()}), Error);
}

TEST(MaskOfLogits, IsWhereTorchsBilinearInterpolationIsAboveZero) {
  at::manual_seed(0);
  Random random{0};
  for (int round = 0; round < 200; ++round) {
    const at::Tensor logits = at::randn({random.integer(1, 12), random.integer(1, 12)}) + random.uniform(-2, 2);
    const int width = random.integer(1, 70);
    const int height = random.integer(1, 70);
    const cv::Mat pixels = pixels_of(mask_of_logits(
        {std::span(logits.const_data_ptr<float>(), logits.numel()), logits.size(0), logits.size(1)}, width, height));
    const at::Tensor enlarged =
        at::upsample_bilinear2d(logits.to(at::kDouble).unsqueeze(0).unsqueeze(0), {height, width}, false);
    EXPECT_TRUE(at::from_blob(pixels.data, {height, width}, at::kByte).ne(0).equal(enlarged[0][0].gt(0)))
        << logits.sizes() << " to " << width << " x " << height;
  }
}

TEST(MaskOfLogits, IsWholeWhateverTheNumbers) {
  const std::array<float, 9> logits = {1, NAN, INFINITY, -INFINITY, 1, 0, INFINITY, -1, NAN};
  EXPECT_LE(mask_area(mask_of_logits({logits, 3, 3}, 20, 10)), 200);
}

}  // namespace
}  // namespace detr::test
