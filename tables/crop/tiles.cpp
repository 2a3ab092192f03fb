#include "tables/crop/tiles.h"

#include <opencv2/imgproc.hpp>

#include "data/images/image.h"
#include "data/images/text_height.h"
#include "predict/tiles.h"
#include "tables/geometry.h"
#include "tables/grid/grid.h"
#include "tables/grid/labels.h"

namespace detr {
namespace {

// Across and down, in pixels at the model's text height: the most for one pass, what each tile answers for, and what it
// sees beyond that on either side.
constexpr std::array kLongestPass = {1500.0, 1100.0};
constexpr std::array kTileCore = {700.0, 450.0};
constexpr std::array kTileRim = {220.0, 130.0};
constexpr double kTileMargin = 20;

// Enough for the largest grid that a table may have. What needs more is no table.
constexpr double kMostTiles = 250;

// No table that is smaller than this in its own pixels has legible text and needs tiles.
constexpr int kLeastTiledSide = 900;

struct Tile {
  cv::Range seen;
  Interval core;
};

// For each line of pixels that crosses the axis, how much it changes along its way.
cv::Mat1f busyness(const cv::Mat& grey, Axis axis) {
  const cv::Mat lines = axis == kDown ? grey : cv::Mat(grey.t());
  cv::Mat steps;
  cv::absdiff(lines.colRange(1, lines.cols), lines.colRange(0, lines.cols - 1), steps);
  cv::Mat1f sums;
  cv::reduce(steps, sums, 1, cv::REDUCE_SUM, CV_32F);
  return sums;
}

// Each ends between two lines of text or two columns, where it can.
std::vector<Tile> plan_tiles(const cv::Mat& grey, Axis axis, double scale) {
  const int length = axis == kDown ? grey.rows : grey.cols;
  if (length * scale <= kLongestPass.at(axis)) return {{{0, length}, {-HUGE_VAL, HUGE_VAL}}};
  cv::Mat1f busy = busyness(grey, axis);
  cv::blur(busy, busy, {1, cvCeil((axis == kDown ? 2 : 6) / scale)});
  const double rim = kTileRim.at(axis) / scale;
  const auto quiet_near = [&](double place) {
    if (place < rim / 2 || place > length - (rim / 2))
      return std::clamp(cvRound(place), 0, length) < length / 2 ? 0 : length;
    const cv::Range range(cvFloor(place - (rim / 4)), cvCeil(place + (rim / 4)));
    cv::Point quietest;
    cv::minMaxLoc(busy.rowRange(range), nullptr, nullptr, &quietest);
    return range.start + quietest.y;
  };
  const int count = cvCeil(length * scale / kTileCore.at(axis));
  std::vector<Tile> tiles;
  for (int i = 0; i < count; ++i) {
    const Interval core{1.0 * i * length / count, (i + 1.0) * length / count};
    tiles.push_back({{quiet_near(core.from - rim), quiet_near(core.to + rim)}, core});
  }
  return tiles;
}

Box stretched(const Box& box, Axis axis, Interval extent) {
  return axis == kAcross ? box_of(extent, along(kDown, box)) : box_of(along(kAcross, box), extent);
}

std::array<Interval, 2> extent_of_all(const std::vector<std::vector<Detection>>& found) {
  constexpr double kLeastScore = 0.3;
  std::array<Interval, 2> whole = {Interval::none(), Interval::none()};
  for (const std::vector<Detection>& parts : found) {
    const Box bounds = table_bounds(parts, kLeastScore);
    if (area_of(bounds) <= 0) continue;
    for (const Axis axis : {kAcross, kDown}) whole[axis] = whole[axis].hull(along(axis, bounds));
  }
  return whole;
}

// Lines that follow each other along the axis come from the tile whose core they lie in. Those that run through all
// tiles come from the first, which has the headers.
std::vector<Detection> join_tiles(const std::vector<Tile>& tiles, std::vector<std::vector<Detection>> found,
                                  Axis axis) {
  if (tiles.size() == 1) return std::move(found[0]);
  const std::array whole = extent_of_all(found);
  if (whole[axis].length() <= 0) return {};
  std::vector<Detection> joined = {{box_of(whole[kAcross], whole[kDown]), 1, kWholeTable}};
  for (size_t i = 0; i < tiles.size(); ++i) {
    for (Detection part : found[i]) {
      const bool runs_through =
          axis == kDown ? part.category == kColumn : part.category != kColumn && part.category != kSpanningCell;
      // A line at the border of two cores is taken from both, and not from neither.
      const Interval extent = along(axis, part.box);
      const bool in_core = extent.share_in(tiles[i].core) > (part.category == kSpanningCell ? 0.5 : 0.3);
      if (part.category == kWholeTable || ((runs_through || part.category == kColumnHeader) ? i > 0 : !in_core))
        continue;
      if (runs_through) part.box = stretched(part.box, axis, whole[axis]);
      joined.push_back(part);
    }
  }
  return joined;
}

}  // namespace

std::vector<Detection> detect_parts(const Predictor& model, const std::vector<int>& parts, const cv::Mat& image,
                                    const std::vector<Word>& words) {
  const double wanted_height = model.card().text_height();
  if (wanted_height == 0 || std::max(image.cols, image.rows) < kLeastTiledSide ||
      std::min(image.cols, image.rows) < 2) {
    return as_table_parts(model.detect(image, 0, words), parts);
  }
  const cv::Mat grey = in_colour(image, Colour::kGrey, "detect");
  const std::optional<double> height = text_height(grey);
  const double scale = wanted_height / height.value_or(1);
  const double tiles =
      std::ceil(grey.cols * scale / kTileCore[kAcross]) * std::ceil(grey.rows * scale / kTileCore[kDown]);
  if (!height || tiles > kMostTiles) return as_table_parts(model.detect(grey, 0, words), parts);
  const std::vector<Tile> across = plan_tiles(grey, kAcross, scale);
  const std::vector<Tile> down = plan_tiles(grey, kDown, scale);
  const int margin = across.size() * down.size() > 1 ? cvRound(kTileMargin / scale) : 0;

  const auto read_tile = [&](cv::Range rows, cv::Range columns) {
    const auto run = [&](const cv::Mat& tile, const std::vector<Word>& own) { return model.detect(tile, 0, own); };
    const cv::Rect part(columns.start, rows.start, columns.size(), rows.size());
    return as_table_parts(detect_in_part(run, grey, words, part, margin), parts);
  };
  std::vector<std::vector<Detection>> strips;
  for (const Tile& rows : down) {
    std::vector<std::vector<Detection>> found;
    found.reserve(across.size());
    for (const Tile& columns : across) found.push_back(read_tile(rows.seen, columns.seen));
    strips.push_back(join_tiles(across, std::move(found), kAcross));
  }
  return join_tiles(down, std::move(strips), kDown);
}

}  // namespace detr
