#include "data/batching/loader.h"

#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>

#include "data/batching/echoes.h"
#include "data/images/image.h"
#include "tests/support/files.h"

namespace detr::test {
namespace {

// Each image is white with one black box, whose class is the image's number.
class LoaderTest : public testing::Test {
 protected:
  LoaderTest() {
    cv::setNumThreads(0);  // ThreadSanitizer cannot see how OpenCV's threads wait for each other
    for (int i = 0; i < kImages; ++i) {
      cv::Mat page(120 + (20 * i), 300, CV_8U, 255);
      const cv::Rect box(30 + (5 * i), 20 + (9 * i), 150, 60);
      page(box) = 0;
      const fs::path path = folder_ / fmt::format("{}.png", i);
      write_image(path, page);
      dataset_.samples.push_back({.id = i,
                                  .path = path,
                                  .width = page.cols,
                                  .height = page.rows,
                                  .objects = {{{1.0 * box.x, 1.0 * box.y, 150, 60}, 9000, i}}});
    }
  }

  static LoaderOptions grey(uint64_t seed, int workers) {
    return {4, seed, workers, TextScaling{0, 1, 1, 64, 512, 32, 512}, Augmentation{0.6, 0.2, 0.8, 1.2, 0.2}};
  }

  [[nodiscard]] std::vector<Batch> load(int count, uint64_t seed, int workers) const {
    return load(count, grey(seed, workers));
  }

  template <typename Stream = Loader>
  [[nodiscard]] std::vector<Batch> load(int count, const LoaderOptions& options) const {
    Stream loader(dataset_, options);
    std::vector<Batch> batches(count);
    for (Batch& batch : batches) batch = loader.next();
    return batches;
  }

  // Batches of 16 make echoes come after a few rounds.
  static LoaderOptions echoing(int echoes) {
    LoaderOptions options{16, 0, 1, TextScaling{0, 0.1, 0.1, 16, 32, 16, 32}, {.crop_margins = 1}};
    options.augmentation.echoes = echoes;
    return options;
  }

  static constexpr int kImages = 12;
  TemporaryFolder folder_;
  Dataset dataset_;
};

TEST_F(LoaderTest, DependsOnTheSeedAlone) {
  EXPECT_TRUE(load(20, 1, 1) == load(20, 1, 3));
  EXPECT_FALSE(load(20, 1, 1) == load(20, 2, 1));
}

TEST_F(LoaderTest, ShowsEachImageOnceAnEpoch) {
  std::vector<int> seen(kImages);
  for (const Batch& batch : load(5 * kImages / 4, 0, 2)) {
    for (const int64_t label : batch.labels) ++seen.at(label);
  }
  EXPECT_THAT(seen, testing::Each(5));
}

TEST_F(LoaderTest, BoxesFollowTheirPixelsThroughAugmentation) {
  for (Batch& batch : load(20, 0, 1)) {
    const cv::Size2d size(static_cast<double>(batch.width), static_cast<double>(batch.height));
    for (int64_t i = 0; i < batch.size; ++i) {
      const cv::Mat image(cv::Size(size), CV_8U, &batch.pixels[i * batch.width * batch.height]);
      std::vector<cv::Point> ink;
      cv::findNonZero(image < 128, ink);
      const cv::Point2d first = ink.front();
      const cv::Point2d end = ink.back() + cv::Point(1, 1);
      const float* box = &batch.boxes[4 * i];
      EXPECT_NEAR(box[0] * size.width, (first.x + end.x) / 2, 1.5);
      EXPECT_NEAR(box[1] * size.height, (first.y + end.y) / 2, 1.5);
      EXPECT_NEAR(box[2] * size.width, end.x - first.x, 3);
      EXPECT_NEAR(box[3] * size.height, end.y - first.y, 3);
    }
  }
}

TEST_F(LoaderTest, BoxesFollowTheirPixelsThroughCropsFlipsAndPadding) {
  const Augmentation changes{.flip = 0.5,
                             .object_crop = 0.5,
                             .object_margins = {{10, 30}},
                             .edge_crop = 0.3,
                             .zoom_crop = 0.5,
                             .min_scale = 0.6,
                             .max_scale = 1.1};
  Loader loader(dataset_, {3, 0, 2, Resizing{100, 180, Filter::kBicubic}, changes, 0, 32});
  int boxes = 0;
  for (int round = 0; round < 40; ++round) {
    Batch batch = loader.next();
    ASSERT_EQ((batch.width % 32) + (batch.height % 32), 0);
    for (int64_t i = 0; i < batch.size; ++i) {
      const cv::Size2d size(static_cast<double>(batch.extents[(2 * i) + 1]), static_cast<double>(batch.extents[2 * i]));
      cv::Mat red;
      cv::extractChannel(cv::Mat(size, CV_8UC3, &batch.pixels[i * batch.width * batch.height * 3], batch.width * 3),
                         red, 0);
      const cv::Rect ink = cv::boundingRect(red < 128);
      EXPECT_TRUE(batch.counts[i] > 0 || ink.empty());
      if (ink.empty()) continue;
      ++boxes;
      const float* box = &batch.boxes[4 * i];
      EXPECT_NEAR(box[0] * size.width, ink.x + (ink.width / 2.0), 1);
      EXPECT_NEAR(box[1] * size.height, ink.y + (ink.height / 2.0), 1);
      EXPECT_NEAR(box[2] * size.width, ink.width, 1.5);
      EXPECT_NEAR(box[3] * size.height, ink.height, 1.5);
    }
  }
  EXPECT_GT(boxes, 90);
}

TEST_F(LoaderTest, StartsAtAnyBatch) {
  const std::vector<Batch> all = load(9, 0, 1);
  LoaderOptions options = grey(0, 2);
  for (; options.first_batch < 8; ++options.first_batch) {
    EXPECT_TRUE(std::ranges::equal(load(2, options), std::span(all).subspan(options.first_batch, 2)));
  }
}

TEST_F(LoaderTest, EchoesEachBatchSomeWayApartAndMarksTheLast) {
  EXPECT_TRUE(load<EchoingLoader>(4, echoing(1)) == load(4, echoing(1)));
  const std::vector<Batch> shown = load<EchoingLoader>(45, echoing(3));
  for (const Batch& batch : load(8, echoing(1))) {
    std::vector<bool> comes_again;
    for (size_t i = 0; i < shown.size(); ++i) {
      if (shown[i].boxes != batch.boxes) continue;
      EXPECT_TRUE(shown[i].pixels == batch.pixels);
      EXPECT_NE(shown.at(i + 1).boxes, batch.boxes);
      comes_again.push_back(shown[i].comes_again);
    }
    EXPECT_THAT(comes_again, testing::ElementsAre(true, true, false));
  }
}

TEST_F(LoaderTest, EchoesStartAtAnyBatch) {
  dataset_.samples.resize(2);
  LoaderOptions options = echoing(3);
  const std::vector<Batch> all = load<EchoingLoader>(24, options);
  for (; options.first_batch < 20; ++options.first_batch) {
    EXPECT_TRUE(std::ranges::equal(load<EchoingLoader>(4, options), std::span(all).subspan(options.first_batch, 4)))
        << options.first_batch;
  }
}

TEST_F(LoaderTest, GivesEachProcessItsOwnImages) {
  LoaderOptions options = grey(0, 1);
  options.batch_size = 2;
  options.ranks = 3;
  std::vector<int> seen(kImages);
  for (; options.rank < 3; ++options.rank) {
    for (const Batch& batch : load(kImages / 6, options)) {
      for (const int64_t label : batch.labels) ++seen.at(label);
    }
  }
  EXPECT_THAT(seen, testing::Each(1));
}

TEST_F(LoaderTest, CanGoOnWithoutABadImageButNotWithoutMost) {
  LoaderOptions options = grey(0, 2);
  options.skips_bad_images = true;
  write_file(folder_ / "7.png", "not an image");
  for (const Batch& batch : load(9, options))
    EXPECT_THAT(batch.labels, testing::AllOf(testing::SizeIs(4), testing::Each(testing::Ne(7))));
  for (int i = 0; i < 7; ++i) fs::remove(dataset_.samples[i].path);
  EXPECT_THAT([&] { std::ignore = load(1, options); }, is_refused_with(".png"));
}

TEST_F(LoaderTest, PassesOnAWorkersError) {
  write_file(folder_ / "7.png", "not an image");
  EXPECT_THAT([&] { std::ignore = load(3, 0, 2); }, is_refused_with("7.png"));
}

}  // namespace
}  // namespace detr::test
