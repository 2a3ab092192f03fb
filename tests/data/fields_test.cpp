// How each kind of field follows its image, and what a batch holds of it.
#include <numbers>
#include <opencv2/imgproc.hpp>

#include "base/random.h"
#include "data/batching/loader.h"
#include "tests/support/files.h"

namespace detr::test {
namespace {

constexpr int kOvalCorners = 12;

// Its "angle" is the way from its middle to the first point of its "outline".
Object random_oval(cv::Size image, Random& random) {
  const cv::Point2d middle{random.uniform(30, image.width - 30), random.uniform(30, image.height - 30)};
  const double angle = random.uniform(-3, 3);
  const cv::Point2d along = cv::Point2d(std::cos(angle), std::sin(angle)) * random.uniform(20, 28);
  const cv::Point2d across = cv::Point2d(-along.y, along.x) * random.uniform(0.5, 0.8);
  Polygon outline;
  for (int i = 0; i < kOvalCorners; ++i) {
    const double turn = 2 * std::numbers::pi * i / kOvalCorners;
    const cv::Point2d point = middle + (along * std::cos(turn)) + (across * std::sin(turn));
    outline.push_back({point.x, point.y});
  }
  Mask mask{image.width, image.height, {outline}};
  if (random.chance(0.5)) mask = mask_of_runs(image.width, image.height, runs_of(mask));
  return {.box = mask_bounds(mask),
          .fields = {{"weight", 2.5}, {kMaskField, mask}, {"outline", outline}, {"angle", Angle{angle}}}};
}

// A crop that may reach past the image, stretched into a part of another, as in a mosaic.
Placement random_placement(Random& random) {
  return {{random.uniform(-20, 60), random.uniform(-20, 40), random.uniform(40, 120), random.uniform(40, 100)},
          {random.uniform(0, 30), random.uniform(0, 30), random.uniform(30, 100), random.uniform(30, 80)},
          130,
          110,
          random.chance(0.5)};
}

cv::Matx23d affine_of(const Placement& placement) {
  const auto corners = [](const Box& box) {
    return std::vector<cv::Point2f>{cv::Point2d(box.x, box.y), cv::Point2d(box.x + box.w, box.y),
                                    cv::Point2d(box.x, box.y + box.h)};
  };
  std::vector<cv::Point2f> to = corners(placement.to);
  for (cv::Point2f& corner : to) {
    if (placement.mirrored) corner.x = static_cast<float>(placement.width) - corner.x;
  }
  return cv::getAffineTransform(corners(placement.from), to);
}

void expect_same_way(double radians, cv::Point2d way) {
  EXPECT_LT(cv::norm(cv::Point2d(std::cos(radians), std::sin(radians)) - (way / cv::norm(way))), 1e-3);
}

void expect_same_edges(const cv::Rect2d& found, const cv::Rect2d& expected, double pixels) {
  const cv::Point2d first = found.tl() - expected.tl();
  const cv::Point2d last = found.br() - expected.br();
  EXPECT_THAT((std::array{first.x, first.y, last.x, last.y}), testing::Each(testing::DoubleNear(0, pixels)));
}

TEST(Placed, PointsAndAnglesFollowOpenCvsAffineMapAndNumbersStay) {
  Random random{0};
  for (int round = 0; round < 50; ++round) {
    const Fields given = random_oval({120, 90}, random).fields;
    const Placement placement = random_placement(random);
    const Fields moved = placed(given, placement);
    std::vector<cv::Point2d> expected;
    for (const auto [x, y] : *find_field<Polygon>(given, "outline")) {
      const Point found = find_field<Polygon>(moved, "outline")->at(expected.size());
      expected.emplace_back(affine_of(placement) * cv::Vec3d(x, y, 1));
      EXPECT_LT(cv::norm(cv::Point2d(found.x, found.y) - expected.back()), 1e-3);
    }
    expect_same_way(find_field<Angle>(moved, "angle")->radians, expected[0] - expected[kOvalCorners / 2]);
    EXPECT_EQ(*find_field<double>(moved, "weight"), 2.5);
  }
}

TEST(Placed, AMaskOfNoiseIsOpenCvsCropNearestResizeAndFlip) {
  Random random{1};
  for (int round = 0; round < 40; ++round) {
    cv::Mat noise(30, 40, CV_8U);
    cv::RNG(round).fill(noise, cv::RNG::UNIFORM, 0, 2);
    // Of odd sides, so that no new pixel's middle lies on an edge between two old ones.
    const cv::Rect from{random.integer(0, 15), random.integer(0, 10), (2 * random.integer(0, 12)) + 1,
                        (2 * random.integer(0, 9)) + 1};
    const cv::Rect to{random.integer(0, 9), random.integer(0, 9), random.integer(1, 50), random.integer(1, 40)};
    const bool mirrored = random.chance(0.5);
    cv::Mat expected = cv::Mat::zeros(50, 60, CV_8U);
    cv::resize(noise(from) * 255, expected(to), to.size(), 0, 0, cv::INTER_NEAREST_EXACT);
    if (mirrored) cv::flip(expected, expected, 1);
    const auto box_of = [](const cv::Rect2d& area) { return Box{area.x, area.y, area.width, area.height}; };
    const Mask found = placed(mask_of_pixels(noise), {box_of(from), box_of(to), 60, 50, mirrored});
    EXPECT_EQ(cv::countNonZero(pixels_of(found) != expected), 0) << from << " to " << to;
  }
}

TEST(Placed, AnObjectsBoxStaysRoundWhatIsLeftOfItsMask) {
  Random random{2};
  std::array<int, 2> gone_and_shown{};
  for (int round = 0; round < 300; ++round) {
    const Object given = random_oval({120, 90}, random);
    const Placement placement = random_placement(random);
    const std::optional<Object> moved = placed(given, placement);
    ++gone_and_shown[moved ? 1 : 0];
    const cv::Rect ink = cv::boundingRect(pixels_of(placed(*find_mask(given.fields), placement)));
    ASSERT_EQ(moved.has_value(), !ink.empty());
    if (moved) expect_same_edges({moved->box.x, moved->box.y, moved->box.w, moved->box.h}, ink, 2);
  }
  EXPECT_THAT(gone_and_shown, testing::Each(testing::Gt(10)));
}

TEST(Placed, ABoxAloneIsClippedAndOneThatOnlyTouchesIsGone) {
  const Placement placement{{10, 20, 40, 20}, {5, 0, 80, 10}, 100, 10, true};
  const auto [x, y, w, h] = placed(Box{0, 30, 20, 50}, placement);
  EXPECT_THAT((std::array{x, y, w, h}), testing::ElementsAre(75, 5, 20, 5));
  EXPECT_FALSE(placed(Object{{50, 20, 5, 5}}, placement));
}

class WhiteOvals final : public ImageSource {
 public:
  [[nodiscard]] cv::Mat image(const Sample& sample) const override {
    cv::Mat pixels = cv::Mat::zeros(sample.height, sample.width, CV_8U);
    for (const Object& object : sample.objects) {
      if (const Mask* mask = find_mask(object.fields)) pixels |= pixels_of(*mask);
    }
    return pixels;
  }
};

// Each image has one oval, and a size of its own.
class FieldsInBatches : public testing::Test {
 protected:
  FieldsInBatches() {
    Random random{3};
    for (int i = 0; i < 4; ++i) {
      const cv::Size size(128 - (16 * i), 80 + (16 * i));
      dataset_.samples.push_back({.name = std::to_string(i) + ".png",
                                  .width = size.width,
                                  .height = size.height,
                                  .objects = {random_oval(size, random)},
                                  .source = std::make_shared<WhiteOvals>()});
    }
  }

  [[nodiscard]] std::vector<Batch> load(int count, const LoaderOptions& options) const {
    Loader loader(dataset_, options);
    std::vector<Batch> batches(count);
    for (Batch& batch : batches) batch = loader.next();
    return batches;
  }

  static LoaderOptions in_colour(int batch_size, int mask_stride) {
    return {.batch_size = batch_size,
            .workers = 1,
            .preprocessing = Resizing{0, 128, Filter::kBilinear},
            .mask_stride = mask_stride};
  }

  // Of a batch of one image, whose masks have a stride of 1.
  static void expect_on_its_oval(Batch& batch, int64_t target) {
    const cv::Size size(static_cast<int>(batch.width), static_cast<int>(batch.height));
    const auto in_pixels = [&](const float* shares) {
      return cv::Point2d(1.0 * shares[0] * size.width, 1.0 * shares[1] * size.height);
    };
    const cv::Point2d half = in_pixels(&batch.boxes[(4 * target) + 2]) / 2;
    const cv::Rect2d box(in_pixels(&batch.boxes[4 * target]) - half, in_pixels(&batch.boxes[4 * target]) + half);
    const cv::Mat mask(size, CV_8U, &batch.fields[3].bytes[target * size.area()]);
    expect_same_edges(cv::boundingRect(mask), box, 3);

    const auto corner = [&](int64_t i) {
      return in_pixels(&batch.fields[1].numbers[2 * ((target * kOvalCorners) + i)]);
    };
    expect_same_way(batch.fields[0].numbers[target], corner(0) - corner(kOvalCorners / 2));
    EXPECT_EQ(batch.fields[2].numbers[target], 2.5);

    if (std::min(box.width, box.height) < 16) return;  // mostly edge
    std::vector<cv::Point> outline(kOvalCorners);
    for (int i = 0; i < kOvalCorners; ++i) outline[i] = corner(i) - cv::Point2d(0.5, 0.5);
    cv::Mat filled = cv::Mat::zeros(size, CV_8U);
    cv::fillConvexPoly(filled, outline, 255);
    cv::Mat ink;
    cv::extractChannel(cv::Mat(size, batch.extents.empty() ? CV_8UC1 : CV_8UC3, batch.pixels.data()), ink, 0);
    const cv::Rect within = cv::Rect(box) & cv::Rect({}, size);
    for (const cv::Mat& other : {ink, filled})
      EXPECT_LT(cv::countNonZero((other(within) > 127) != mask(within)), 0.15 * within.area());
  }

  Dataset dataset_{{{1, "oval"}}};
};

TEST_F(FieldsInBatches, FollowThePixelsThroughCropsFlipsStretchesMosaicsAndTiles) {
  const Augmentation stretches{.min_y_stretch = 0.6, .x_stretch = 0.5, .warp_columns = 0.5, .flip = 0.5};
  const Augmentation crops{.flip = 0.5, .edge_crop = 0.3, .zoom_crop = 0.5, .min_scale = 0.7};
  for (const Augmentation& augmentation :
       {stretches, crops, Augmentation{.flip = 0.5, .zoom_out = 0.5, .iou_crop = 1},
        Augmentation{.flip = 0.5, .mosaic = 1}, Augmentation{.mosaic = 0.5, .tile = 70}}) {
    for (const bool grey : {false, true}) {
      LoaderOptions options = in_colour(1, 1);
      options.augmentation = augmentation;
      if (grey) options.preprocessing = TextScaling{0, 1, 1, 32, 512, 32, 512};
      int64_t targets = 0;
      for (Batch& batch : load(12, options)) {
        for (int64_t i = 0; i < batch.counts[0]; ++i, ++targets) expect_on_its_oval(batch, i);
      }
      EXPECT_GE(targets, 8);
    }
  }
}

TEST_F(FieldsInBatches, ComeByNameWithZerosForPaddingAndAnEmptyMaskForNone) {
  std::vector<Object>& objects = dataset_.samples[0].objects;
  objects.resize(3, objects[0]);
  objects[1].fields.erase(objects[1].fields.begin() + 1);
  objects[2] = {.box = objects[0].box, .crowd = true};
  dataset_.samples[1].objects.clear();
  const Batch batch = load(1, in_colour(4, 8))[0];
  const auto is = [](const char* name, const std::vector<int64_t>& shape, int numbers, int bytes) {
    return testing::FieldsAre(name, shape, testing::SizeIs(4 * 3 * numbers), testing::SizeIs(4 * 3 * bytes));
  };
  ASSERT_THAT(batch.fields, testing::ElementsAre(is("angle", {}, 1, 0), is("outline", {12, 2}, 24, 0),
                                                 is("weight", {}, 1, 0), is("mask", {16, 16}, 0, 256)));
  EXPECT_THAT(batch.counts, testing::UnorderedElementsAre(2, 0, 1, 1));
  for (int64_t slot = 0; slot < 12; ++slot) {
    const bool real = slot % 3 < batch.counts[slot / 3];
    EXPECT_EQ(batch.fields[2].numbers[slot], real ? 2.5 : 0);
    const cv::Moments mask =
        cv::moments(cv::Mat(batch.fields[3].bytes).reshape(1, 12).row(static_cast<int>(slot)).reshape(1, 16));
    ASSERT_EQ(mask.m00 > 0, real && slot % 3 == 0);
    if (mask.m00 == 0) continue;
    // Whatever an image's padding, its mask is a share of it, as its box is.
    EXPECT_NEAR(((mask.m10 / mask.m00) + 0.5) / 16, batch.boxes[4 * slot], 0.01);
    EXPECT_NEAR(((mask.m01 / mask.m00) + 0.5) / 16, batch.boxes[(4 * slot) + 1], 0.01);
  }
  EXPECT_THAT(load(1, in_colour(4, 0))[0].fields, testing::SizeIs(3));
}

TEST_F(FieldsInBatches, ThatCannotBeBatchedAreNamed) {
  const Fields usual = dataset_.samples[2].objects[0].fields;
  const auto with = [&](size_t place, const char* name, const Field& field) {
    return [=, this] {
      (dataset_.samples[2].objects[0].fields = usual)[place] = {name, field};
      std::ignore = load(1, in_colour(4, 8));
    };
  };
  EXPECT_THAT(with(0, "mass", 1.0),
              is_refused_with("2.png: expected an object with the fields of the first one, angle, "
                              "outline (12 points), weight; found angle, mass, outline"));
  EXPECT_THAT(with(2, "outline", Polygon(3)), is_refused_with("found angle, outline (3 points)"));
  EXPECT_THAT(with(3, "angle", Angle{NAN}), is_refused_with("2.png: expected finite numbers in the field \"angle\""));
  EXPECT_THAT(with(0, "angle", Angle{1}), is_refused_with("2.png: expected one field \"angle\""));
  EXPECT_THAT(with(1, kMaskField, 1.0), is_refused_with("2.png: expected a Mask to be named \"mask\""));
  EXPECT_THAT(with(1, "shadow", *find_mask(usual)), is_refused_with("found the field \"shadow\""));
}

}  // namespace
}  // namespace detr::test
