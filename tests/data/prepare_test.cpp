#include "data/images/prepare.h"

#include <opencv2/core.hpp>

#include "data/data.h"
#include "data/images/image.h"
#include "detr/config/recipe.h"
#include "tests/support/files.h"

namespace detr::test {
namespace {

TEST(Prepare, AScanAtThreeTimesTheResolutionGivesAboutTheSameInput) {
  const TemporaryFolder folder;
  write_synthetic_tables({.out = folder / "tables", .count = 10});
  const auto preprocessing = std::get<TextScaling>(load_recipe("table").preprocessing);
  for (const fs::path& file : list_folder(folder / "tables/images")) {
    const cv::Mat page = read_image(file, Colour::kGrey);
    const double ratio = page_scale(page, preprocessing) / page_scale(resized(page, page.size() * 3), preprocessing);
    EXPECT_NEAR(ratio, 3, 0.6) << file;
  }
}

TEST(Prepare, NoSideRoundsToZero) {
  const auto preprocessing = std::get<TextScaling>(load_recipe("table").preprocessing);
  EXPECT_EQ(prepare_image(cv::Mat(3000, 1, CV_8U, 200), preprocessing).cols, preprocessing.min_width);
  EXPECT_EQ(prepare_image(cv::Mat(1, 3000, CV_8U, 200), preprocessing).rows, preprocessing.min_height);
  for (const char* recipe : {"tatr-structure", "detr-r50"}) {
    EXPECT_EQ(prepare_image(cv::Mat(1, 3000, CV_8UC3), load_recipe(recipe).preprocessing).rows, 1);
  }
}

}  // namespace
}  // namespace detr::test
