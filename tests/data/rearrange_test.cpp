#include "data/images/rearrange.h"

#include <gtest/gtest.h>

#include <opencv2/core.hpp>

namespace detr::test {
namespace {

cv::Rect area_of(const Object& object) { return cv::Rect2d(object.box.x, object.box.y, object.box.w, object.box.h); }

// A table of eight rows, or columns, each of its own size and shade, which is its category.
std::vector<Object> paint_bands(cv::Mat& page, bool rows) {
  std::vector<Object> objects;
  double from = 10;
  for (int i = 0; i < 8; ++i) {
    const double size = 10 + (3 * i);
    objects.push_back({rows ? Box{10, from, 164, size} : Box{from, 10, size, 164}, 0, 20 * (i + 1)});
    page(area_of(objects.back())) = objects.back().category;
    from += size;
  }
  objects.push_back({{10, 10, 164, 164}, 0, 0});
  return objects;
}

void expect_boxes_on_their_bands(const cv::Mat& page, const std::vector<Object>& objects) {
  for (size_t i = 0; i < 8; ++i) {
    const cv::Rect inside = area_of(objects[i]) + cv::Point(2, 2) - cv::Size(4, 4);
    EXPECT_EQ(cv::countNonZero(page(inside) != objects[i].category), 0) << i;
  }
}

TEST(Rearrange, ShuffledRowsTakeTheirBoxesAlongAndSpannedOnesStay) {
  int moved = 0;
  for (uint64_t seed = 0; seed < 20; ++seed) {
    cv::Mat page(190, 190, CV_8U, 255);
    std::vector<Object> objects = paint_bands(page, /*rows=*/true);
    objects.push_back({{10, objects[1].box.y, 30, objects[1].box.h + objects[2].box.h}, 0, 0});
    const std::vector<Object> before = objects;
    Random random{seed};
    shuffle_rows(page, objects, random);
    expect_boxes_on_their_bands(page, objects);
    for (const size_t fixed : {0, 1, 2, 7, 8, 9}) EXPECT_EQ(objects[fixed].box.y, before[fixed].box.y);
    moved += objects[4].box.y != before[4].box.y ? 1 : 0;
  }
  EXPECT_GT(moved, 5);
}

TEST(Rearrange, WarpedColumnsTakeTheirBoxesAlong) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    cv::Mat page(190, 190, CV_8U, 255);
    std::vector<Object> objects = paint_bands(page, /*rows=*/false);
    Random random{seed};
    warp_columns(page, objects, 0.5, random);
    expect_boxes_on_their_bands(page, objects);
    EXPECT_NE(objects[7].box.w, 31);
  }
}

TEST(Rearrange, TakesAnyBoxesOnAnyPage) {
  Random random{0};
  for (int round = 0; round < 500; ++round) {
    cv::Mat page(random.integer(1, 20), random.integer(1, 20), CV_8U, 255);
    std::vector<Object> objects(random.integer(0, 6));
    for (Object& object : objects) {
      object.box = {random.uniform(-1, 20), random.uniform(-1, 20), random.uniform(0.1, 9), random.uniform(0.1, 9)};
    }
    shuffle_rows(page, objects, random);
    warp_columns(page, objects, 0.9, random);
    ASSERT_FALSE(page.empty());
    for (const Object& object : objects) ASSERT_GT(object.box.w, 0) << round;
  }
}

}  // namespace
}  // namespace detr::test
