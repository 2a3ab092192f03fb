#include "predict/tiles.h"

#include <gtest/gtest.h>

#include <opencv2/core.hpp>

namespace detr::test {
namespace {

// A model of pictures of 100 pixels, which in a whole one of 400 has only faint hints, far apart.
int passes_when_a_tile_shows(const std::vector<Detection>& in_a_tile, int hints_a_corner = 1) {
  Card card{};
  card.sizes = {100, false, {0.2}};
  std::vector<Detection> hints(hints_a_corner, {{40, 40, 44, 44}, 0.3});
  hints.insert(hints.end(), hints_a_corner, {{320, 320, 44, 44}, 0.3});
  int passes = 0;
  const auto run = [&](const cv::Mat& image, const std::vector<Word>&) {
    ++passes;
    return image.cols == 400 ? hints : in_a_tile;
  };
  detect_in_tiles(run, card, cv::Mat::zeros(400, 400, CV_8UC3), {}, kAutoTiles);
  return passes;
}

TEST(Tiles, OneThatShowsNothingIsTheOnlyOneTried) { EXPECT_EQ(passes_when_a_tile_shows({}), 2); }

TEST(Tiles, ManyHintsElsewhereEarnAnotherTry) { EXPECT_EQ(passes_when_a_tile_shows({}, 40), 3); }

TEST(Tiles, SmallGainsAddUp) {
  EXPECT_EQ(passes_when_a_tile_shows({{{40, 40, 20, 20}, 0.55}}), 3);
  EXPECT_GT(passes_when_a_tile_shows({{{40, 40, 20, 20}, 0.8}}), 36);
}

TEST(Tiles, AnOblongTrainingPictureIsNotLarge) {
  Dataset dataset;
  dataset.samples.push_back({.width = 900, .height = 100});
  Card card{};
  card.sizes = sizes_in(dataset, 0);
  EXPECT_EQ(card.sizes.picture_side, 300);
  EXPECT_FALSE(is_large_for(card, {900, 100}, kAutoTiles));
  EXPECT_TRUE(is_large_for(card, {900, 400}, kAutoTiles));
}

}  // namespace
}  // namespace detr::test
