#include "data/images/prepare.h"

#include <nlohmann/json.hpp>
#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>

#include "data/data.h"
#include "data/images/image.h"
#include "data/images/skew.h"
#include "data/images/text_height.h"
#include "detr/config/defaults.h"
#include "detr/config/model_options.h"
#include "tests/support/files.h"

namespace detr::test {
namespace {

Preprocessing preprocessing_of(const std::string& recipe, ImageKind kind) {
  return read_preprocessing({Json::parse(builtin_recipes().at(recipe))["preprocessing"], recipe}, kind);
}

TEST(Prepare, AScanAtThreeTimesTheResolutionGivesAboutTheSameInput) {
  const TemporaryFolder folder;
  write_synthetic_tables({.out = folder / "tables", .count = 10});
  const auto preprocessing = std::get<TextScaling>(preprocessing_of("table", ImageKind::kGrey));
  for (const fs::path& file : list_folder(folder / "tables/images")) {
    const cv::Mat page = read_image(file, Colour::kGrey);
    const double ratio = page_scale(page, preprocessing) / page_scale(resized(page, page.size() * 3), preprocessing);
    EXPECT_NEAR(ratio, 3, 0.6) << file;
  }
}

TEST(Prepare, SkewIsFoundAndUndone) {
  const TemporaryFolder folder;
  write_synthetic_tables({.out = folder / "tables", .count = 10});
  Random random{0};
  for (const fs::path& file : list_folder(folder / "tables/images")) {
    cv::Mat page = read_image(file, Colour::kGrey);
    EXPECT_EQ(find_skew(page), 0) << file;
    const double degrees = random.uniform(1, 4.5) * (random.chance(0.5) ? 1 : -1);
    undo_skew(page, -degrees);
    EXPECT_NEAR(find_skew(page), degrees, 0.25) << file;
  }
  EXPECT_EQ(find_skew(cv::Mat(300, 300, CV_8U, 255)), 0);
}

TEST(Prepare, TextHeightIsThatOfConnectedMarksButNotOfRulings) {
  cv::Mat page(60, 200, CV_8U, 255);
  for (int x = 0; x < 200; x += 20) {
    page(cv::Rect(x, 0, 3, 4)) = 0;
    page(cv::Rect(x + 3, 4, 3, 7)) = 0;  // touches the first at a corner
  }
  page.rowRange(30, 34) = 0;
  EXPECT_NEAR(text_height(page).value_or(0), 11, 1e-9);
  EXPECT_EQ(text_height(cv::Mat(60, 200, CV_8U, 255)), std::nullopt);
}

TEST(Prepare, NoSideRoundsToZero) {
  const auto preprocessing = std::get<TextScaling>(preprocessing_of("table", ImageKind::kGrey));
  EXPECT_EQ(prepare_image(cv::Mat(3000, 1, CV_8U, 200), preprocessing).cols, preprocessing.min_width);
  EXPECT_EQ(prepare_image(cv::Mat(1, 3000, CV_8U, 200), preprocessing).rows, preprocessing.min_height);
  for (const Resizing resizing : {Resizing{0, 1000, Filter::kBicubic}, Resizing{800, 1333, Filter::kBilinear}}) {
    EXPECT_EQ(prepare_image(cv::Mat(1, 3000, CV_8UC3), resizing).rows, 1);
  }
}

}  // namespace
}  // namespace detr::test
