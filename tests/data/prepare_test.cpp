#include "data/images/prepare.h"
#include "base/json.h"

#include <nlohmann/json.hpp>
#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>
#include <set>

#include "data/data.h"
#include "data/images/image.h"
#include "data/images/patches.h"
#include "data/images/skew.h"
#include "detr/config/defaults.h"
#include "detr/config/preprocessing.h"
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

TEST(Prepare, PatchesOfInkAreOpenCvs) {
  cv::RNG random(1);
  for (int round = 0; round < 200; ++round) {
    cv::Mat noise(random.uniform(1, 50), random.uniform(1, 50), CV_8U);
    random.fill(noise, cv::RNG::UNIFORM, 0, 200);
    const cv::Mat ink = noise < round;
    cv::Mat labels;
    cv::Mat stats;
    cv::Mat centres;
    const int count = cv::connectedComponentsWithStats(ink, labels, stats, centres);
    std::multiset<std::vector<int>> expected;
    for (int i = 1; i < count; ++i) expected.emplace(stats.ptr<int>(i), stats.ptr<int>(i) + cv::CC_STAT_MAX);
    std::multiset<std::vector<int>> found;
    for (const auto& [left, top, right, bottom, area] : find_patches(ink)) {
      found.insert(std::vector{left, top, right - left, bottom - top, area});
    }
    EXPECT_EQ(found, expected) << "round " << round;
  }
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
