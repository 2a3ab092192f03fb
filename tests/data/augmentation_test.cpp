// Every setting of the augmentation, in grey batches and in colour ones.
#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>
#include <set>

#include "base/text.h"
#include "data/batching/loader.h"
#include "tests/support/files.h"

namespace detr::test {
namespace {

struct Change {
  std::string name;
  Augmentation augmentation;
};

const std::vector<Change> kChanges = {{"crop_margins", {.crop_margins = 1}},
                                      {"tight_crop", {.tight_crop = 1}},
                                      {"y_stretch", {.min_y_stretch = 0.6, .max_y_stretch = 0.8}},
                                      {"contrast", {.contrast = 0.3}},
                                      {"x_stretch", {.x_stretch = 0.5}},
                                      {"warp_columns", {.warp_columns = 0.5}},
                                      {"shuffle_rows", {.shuffle_rows = 1}},
                                      {"pad", {.pad = 1}},
                                      {"scan", {.scan = 1}},
                                      {"flip", {.flip = 1}},
                                      {"object_crop", {.object_crop = 1}},
                                      {"edge_crop", {.edge_crop = 0.3}},
                                      {"zoom_crop", {.zoom_crop = 1}},
                                      {"scale", {.min_scale = 0.7, .max_scale = 0.7}},
                                      {"erase", {.erase = 1}},
                                      {"colour", {.colour = 1}},
                                      {"iou_crop", {.iou_crop = 1}}};

// All that move a box.
const Augmentation kMoves{.crop_margins = 0.4,
                          .tight_crop = 0.2,
                          .min_y_stretch = 0.8,
                          .max_y_stretch = 1.2,
                          .x_stretch = 0.2,
                          .warp_columns = 0.3,
                          .shuffle_rows = 0.7,
                          .pad = 0.5,
                          .flip = 0.5,
                          .object_crop = 0.3,
                          .edge_crop = 0.3,
                          .zoom_crop = 0.3,
                          .min_scale = 0.8,
                          .max_scale = 1.2};

// The parameter is whether batches are in colour. The one image has a table of five rows and two columns, with a
// word. The second row is black, and the others are light.
class AugmentationTest : public testing::TestWithParam<bool> {
 protected:
  static constexpr int kBlackRow = 1;

  AugmentationTest() {
    cv::Mat page(128, 160, CV_8U, 255);
    std::vector<Object> objects;
    for (int row = 0; row < 5; ++row) {
      objects.push_back({{20, 16.0 + (18 * row), 110, 18}, 0, row});
      page(cv::Rect(20, 16 + (18 * row), 110, 18)) = row == kBlackRow ? 0 : 215 + (8 * row);
    }
    objects.push_back({{20, 16, 40, 90}, 0, 5});
    objects.push_back({{60, 16, 70, 90}, 0, 5});
    write_image(folder_ / "a.png", page);
    write_file(folder_ / "a_words.json", R"([{"bbox": [20, 34, 130, 52], "text": "black"}])");
    dataset_.samples.push_back({.path = folder_ / "a.png", .width = 160, .height = 128, .objects = objects});
  }

  [[nodiscard]] std::vector<Batch> load(int count, const Augmentation& augmentation, int word_features = 0) const {
    const Preprocessing preprocessing =
        GetParam() ? Preprocessing(Resizing{0, 160, Filter::kBilinear}) : TextScaling{0, 1, 1, 32, 512, 32, 512};
    Loader loader(dataset_, {1, 0, 1, preprocessing, augmentation, word_features});
    std::vector<Batch> batches(count);
    for (Batch& batch : batches) batch = loader.next();
    return batches;
  }

  static cv::Rect ink_of(Batch& batch) {
    const cv::Size size(static_cast<int>(batch.width), static_cast<int>(batch.height));
    cv::Mat plane;
    cv::extractChannel(cv::Mat(size, GetParam() ? CV_8UC3 : CV_8UC1, batch.pixels.data()), plane, 0);
    return cv::boundingRect(plane < 112);
  }

  // `corners` are shares of the image.
  static void expect_on_the_ink(const std::array<float, 4>& corners, Batch& batch) {
    const cv::Rect ink = ink_of(batch);
    EXPECT_NEAR(corners[0] * batch.width, ink.x, 1.5);
    EXPECT_NEAR(corners[1] * batch.height, ink.y, 1.5);
    EXPECT_NEAR(corners[2] * batch.width, ink.br().x, 1.5);
    EXPECT_NEAR(corners[3] * batch.height, ink.br().y, 1.5);
  }

  // Returns in how many batches the black row was seen.
  static int expect_boxes_on_the_ink(std::vector<Batch> batches) {
    int seen = 0;
    for (Batch& batch : batches) {
      if (ink_of(batch).empty()) continue;
      const int64_t row = std::ranges::find(batch.labels, kBlackRow) - batch.labels.begin();
      if (row >= batch.counts[0]) return -1;
      const float* box = &batch.boxes[4 * row];
      expect_on_the_ink({box[0] - (box[2] / 2), box[1] - (box[3] / 2), box[0] + (box[2] / 2), box[1] + (box[3] / 2)},
                        batch);
      ++seen;
    }
    return seen;
  }

  TemporaryFolder folder_;
  Dataset dataset_;
};

TEST_P(AugmentationTest, EachSettingChangesThePixels) {
  const std::vector<Batch> plain = load(6, {});
  ASSERT_TRUE(plain.front() == plain.back());
  for (const auto& [name, augmentation] : kChanges) {
    EXPECT_FALSE(std::ranges::equal(load(6, augmentation), plain, {}, &Batch::pixels, &Batch::pixels)) << name;
  }
}

TEST_P(AugmentationTest, BoxesFollowTheirPixelsThroughEachSetting) {
  for (const auto& [name, augmentation] : kChanges) {
    SCOPED_TRACE(name);
    // Noise looks like ink, and an IoU crop drops the box of a sliver.
    if (name != "erase" && name != "iou_crop") {
      EXPECT_GE(expect_boxes_on_the_ink(load(6, augmentation)), 5);
    }
  }
}

TEST_P(AugmentationTest, BoxesFollowTheirPixelsThroughAllAtOnce) {
  EXPECT_GT(expect_boxes_on_the_ink(load(60, kMoves)), 50);
}

TEST_P(AugmentationTest, WordsFollowTheirPixelsOrAreDropped) {
  Augmentation augmentation = kMoves;
  augmentation.drop_words = 0.5;
  augmentation.edge_crop = augmentation.zoom_crop = 0;  // a word that is cut keeps its whole box
  int with_words = 0;
  for (Batch& batch : load(40, augmentation, 64)) {
    const std::vector<float>& corners = batch.words.corners;
    if (corners.empty()) continue;
    expect_on_the_ink({corners[0], corners[1], corners[2], corners[3]}, batch);
    ++with_words;
  }
  EXPECT_NEAR(with_words, 20, 10);
}

// Zooming out adds black, and a mosaic shows the row several times.
TEST_P(AugmentationTest, ZoomedOutAndInMosaicsEachBoxHoldsItsOwnRow) {
  for (const Augmentation& augmentation : {Augmentation{.zoom_out = 1}, Augmentation{.mosaic = 1},
                                           Augmentation{.flip = 0.5, .zoom_out = 1, .iou_crop = 1}}) {
    std::set<float> heights;
    for (Batch& batch : load(12, augmentation)) {
      for (int64_t i = 0; i < batch.counts[0]; ++i) {
        const float* box = &batch.boxes[4 * i];
        const int64_t row = batch.labels[i];
        if (row == 5 || box[3] * static_cast<float>(batch.height) < 4) continue;
        const auto at = [](float share, int64_t side) {
          return static_cast<int64_t>(share * static_cast<float>(side));
        };
        const int64_t middle = (at(box[1], batch.height) * batch.width) + at(box[0], batch.width);
        EXPECT_NEAR(batch.pixels[middle * (GetParam() ? 3 : 1)], row == kBlackRow ? 0 : 215 + (8 * row), 3);
        heights.insert(box[3]);
      }
    }
    EXPECT_GT(heights.size(), 8);
  }
}

TEST_P(AugmentationTest, ImagesOfAFixedSizeAreScaledABatchAtATimeAndNeverPadded) {
  dataset_.samples.resize(4, dataset_.samples[0]);
  const Resizing square{.filter = Filter::kBilinear, .height = 160, .width = 160};
  Loader loader(dataset_, {.batch_size = 4,
                           .seed = 0,
                           .workers = 1,
                           .preprocessing = square,
                           .augmentation = {.min_scale = 0.6, .max_scale = 1.4, .iou_crop = GetParam() ? 1.0 : 0.0},
                           .pad_to = 128});
  std::set<int64_t> sides;
  for (int i = 0; i < 30; ++i) {
    const Batch batch = loader.next();
    EXPECT_EQ(batch.width, batch.height);
    EXPECT_EQ(batch.extents, std::vector(8, batch.height));
    sides.insert(batch.height);
  }
  EXPECT_EQ(sides, (std::set<int64_t>{96, 128, 160, 192, 224}));
}

// The hashes are those that commit 375252c gives. If they change, its runs no longer resume exactly.
TEST_P(AugmentationTest, DrawsWhatStoredRunsDrew) {
  const Augmentation grey{0.7, 0.25, 0.8, 1.1, 0.3, 0.3, 0.15, 0.25, 0.5, 0.5, 0.3};
  const Augmentation colour{.flip = 0.5,
                            .object_crop = 0.5,
                            .object_margins = {{10, 10}, {30, 30}},
                            .edge_crop = 0.1,
                            .zoom_crop = 0.5,
                            .min_scale = 0.6,
                            .max_scale = 1.1,
                            .erase = 0.5};
  std::string drawn;
  for (const Batch& batch : load(30, GetParam() ? colour : grey, GetParam() ? 0 : 64)) {
    drawn += fmt::format("{} {} {};", batch.width, batch.height, batch.words.max_words);
    for (const float share : batch.boxes) drawn += fmt::format("{:.4f} ", share);
  }
  EXPECT_EQ(fnv1a(drawn), GetParam() ? 16792960626904904894U : 10035414055357468195U);
}

INSTANTIATE_TEST_SUITE_P(, AugmentationTest, testing::Bool(),
                         [](const auto& test) { return test.param ? "Colour" : "Grey"; });

}  // namespace
}  // namespace detr::test
