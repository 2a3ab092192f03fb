#include "tables/find/page_picture.h"

#include <opencv2/imgproc.hpp>

#include "data/images/image.h"
#include "data/images/paper.h"
#include "data/images/text_height.h"
#include "tables/geometry.h"

namespace detr {
namespace {

// In the heights of capital letters. A sheet of 10-point text is 85 by 113, with margins of 10.
constexpr double kLeastPageSide = 40;
constexpr double kWidestCropMargin = 12;
constexpr double kLeastSheetSide = 70;

}  // namespace

Box FlatSheet::in_photograph(const Box& box) const {
  std::vector<cv::Point2d> middles = {{box.x, box.y + (box.h / 2)},
                                      {box.x + box.w, box.y + (box.h / 2)},
                                      {box.x + (box.w / 2), box.y},
                                      {box.x + (box.w / 2), box.y + box.h}};
  cv::perspectiveTransform(middles, middles, to_photograph);
  return box_of({middles[0].x, middles[1].x}, {middles[2].y, middles[3].y});
}

std::optional<FlatSheet> find_sheet_of_paper(const cv::Mat& photograph) {
  constexpr int kSide = 400;
  const cv::Point2f scale(static_cast<float>(photograph.cols) / kSide, static_cast<float>(photograph.rows) / kSide);
  if (std::min(scale.x, scale.y) < 1) return {};
  cv::Mat grey;
  cv::resize(photograph, grey, {kSide, kSide}, 0, 0, cv::INTER_NEAREST);
  cv::medianBlur(in_colour(grey, Colour::kGrey, "the picture"), grey, 7);
  cv::Mat light;
  cv::threshold(grey, light, 0, 255, cv::THRESH_OTSU);
  std::vector<std::vector<cv::Point>> patches;
  cv::findContours(light, patches, cv::RETR_EXTERNAL, cv::CHAIN_APPROX_SIMPLE);
  if (patches.empty()) return {};
  std::vector<cv::Point> hull;
  cv::convexHull(std::ranges::max(patches, {}, [](const auto& patch) { return cv::contourArea(patch); }), hull);
  std::vector<cv::Point> corners;
  cv::approxPolyDP(hull, corners, 0.03 * kSide, true);
  const auto is_inside = [](cv::Point corner) { return cv::Rect(2, 2, kSide - 4, kSide - 4).contains(corner); };
  if (corners.size() != 4 || std::ranges::count_if(corners, is_inside) < 3 ||
      cv::contourArea(corners) < 0.2 * kSide * kSide)
    return {};

  std::ranges::rotate(corners,
                      std::ranges::min_element(corners, {}, [](cv::Point corner) { return corner.x + corner.y; }));
  if (cv::contourArea(corners, true) < 0) std::swap(corners[1], corners[3]);
  std::vector<cv::Point2f> seen;
  seen.reserve(corners.size());
  for (const cv::Point2f corner : corners) seen.emplace_back(corner.x * scale.x, corner.y * scale.y);
  const auto side = [&](int i) {
    return static_cast<float>(std::max(cv::norm(seen[i] - seen[i + 1]), cv::norm(seen[i + 2] - seen[(i + 3) % 4])));
  };
  const cv::Size2f size(side(0), side(1));
  const std::vector<cv::Point2f> flat = {{0, 0}, {size.width, 0}, size, {0, size.height}};
  FlatSheet sheet{{}, cv::getPerspectiveTransform(flat, seen)};
  cv::warpPerspective(photograph, sheet.pixels, sheet.to_photograph, size, cv::INTER_CUBIC | cv::WARP_INVERSE_MAP,
                      cv::BORDER_REPLICATE);
  whiten_paper(sheet.pixels);
  cv::rectangle(sheet.pixels, {{}, sheet.pixels.size()}, cv::Scalar::all(255), cvCeil(4 * std::max(scale.x, scale.y)));
  return sheet;
}

std::optional<std::vector<Region>> find_if_a_page(const TableFinder& finder, const cv::Mat& picture,
                                                  std::span<const Word> words) {
  const double height = text_height(in_colour(picture, Colour::kGrey, "the picture")).value_or(HUGE_VAL);
  const auto [short_side, long_side] = std::minmax(picture.cols, picture.rows);
  const bool is_a_sheet =
      short_side >= kLeastSheetSide * height && long_side > 1.25 * short_side && long_side < 1.7 * short_side;
  // Words most often come with a crop.
  if (!is_a_sheet && (!words.empty() || short_side < kLeastPageSide * height)) return {};
  std::vector<Region> regions = finder.find(picture, words);
  if (regions.empty()) return is_a_sheet ? std::optional(regions) : std::nullopt;
  Box all = regions[0].box;
  for (const Region& region : regions) all = hull_of(all, region.box);
  const double margin = std::max({all.x, all.y, picture.cols - all.x - all.w, picture.rows - all.y - all.h});
  if (margin < kWidestCropMargin * height / (regions.size() > 1 ? 1.5 : 1)) return {};
  return regions;
}

}  // namespace detr
