#include "detr/documents/extract.h"

#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>

#include "base/messages.h"
#include "data/images/image.h"
#include "data/images/ink.h"
#include "data/images/skew.h"
#include "detr/eval/evaluate.h"
#include "detr/eval/table_scores.h"
#include "detr/table/geometry.h"
#include "detr/table/grid.h"

namespace detr {
namespace {

// Margins are stated for a table as PubTables-1M has them, on a page of 1,000 pixels; a larger image gets more.
constexpr double kUsualTableSide = 750;
constexpr double kUsualPageSide = 1000;
constexpr int kAxialMargin = 30;

// Of the page round a found table, in case its box is a little small.
constexpr int kLeastContext = 6;

int margin_of(const Model& model) {
  const auto* resizing = std::get_if<Resizing>(&model.card().preprocessing);
  return resizing != nullptr ? resizing->margin : kAxialMargin;
}

// The white to add on the left, top, right and bottom, for `margin` round the table. A side that has half is left as
// it is: padded, the page's text there would look like a part of the table.
std::array<int, 4> lacking_margins(const Box& table, cv::Size image, int margin) {
  const auto lacking = [&](double present) {
    return 2 * present >= margin ? 0 : margin - std::max(cvRound(present), 0);
  };
  return {lacking(table.x), lacking(table.y), lacking(image.width - table.x - table.w),
          lacking(image.height - table.y - table.h)};
}

// Only the centre moves, so that a box comes back as it was.
Box moved(const Box& box, const cv::Matx23d& map) {
  const cv::Vec3d centre(box.x + (box.w / 2), box.y + (box.h / 2), 1);
  const cv::Vec2d to = map * centre;
  return {box.x + (to[0] - centre[0]), box.y + (to[1] - centre[1]), box.w, box.h};
}

Box box_of(const cv::Rect2d& area) { return {area.x, area.y, area.width, area.height}; }

// Between the caller's pixels and those of a crop, which is turned, levelled and padded, each if need be.
struct Frame {
  cv::Rect area;
  Turn turn;
  cv::Point corner;
  cv::Matx23d levelling = cv::Matx23d::eye();

  [[nodiscard]] Box inward(const Box& box) const {
    const Box level = moved(upright(box, turn, box_of(area)), levelling);
    return {level.x + corner.x, level.y + corner.y, level.w, level.h};
  }

  [[nodiscard]] Box outward(const Box& box) const {
    cv::Matx23d back;
    cv::invertAffineTransform(levelling, back);
    Box cropped = moved({box.x - corner.x, box.y - corner.y, box.w, box.h}, back);
    if (turn != Turn::kUpright) {
      cropped = upright(cropped, turn == Turn::kReadsUp ? Turn::kReadsDown : Turn::kReadsUp,
                        box_of(cv::Rect(0, 0, area.height, area.width)));
    }
    return {cropped.x + area.x, cropped.y + area.y, cropped.w, cropped.h};
  }
};

Box clipped(const Box& box, cv::Size size) {
  const auto clip = [&](Axis axis, double side) {
    return Interval{std::clamp(along(axis, box).from, 0.0, side), std::clamp(along(axis, box).to, 0.0, side)};
  };
  return detr::box_of(clip(kAcross, size.width), clip(kDown, size.height));
}

}  // namespace

TableReader::TableReader(Model structure, const Model* detector, double threshold)
    : structure_(std::move(structure)),
      threshold_(threshold > 0 ? threshold : structure_.card().model.traits.threshold),
      parts_(require_table_parts(structure_.card().classes, "--model")) {
  if (detector == nullptr) return;
  detector_ = *detector;
  kinds_ = match_categories(detector->card().classes, {{{0, "table"}, {1, "table rotated"}}});
  if (std::ranges::all_of(kinds_, [](int kind) { return kind < 0; })) {
    throw InputError(
        "--detector: expected a model with the class \"table\" or \"table rotated\".\nTry "
        "hf:microsoft/table-transformer-detection.");
  }
}

auto TableReader::find_tables(const cv::Mat& page) const -> std::vector<Region> {
  if (!detector_) return {{{{}, page.size()}, Turn::kUpright}};
  const double context =
      std::max(margin_of(structure_), kLeastContext) * std::max(page.cols, page.rows) / kUsualPageSide;
  std::vector<Box> found;
  std::vector<Region> regions;
  for (const auto& [box, score, category, image] : detect(*detector_, page)) {
    if (score < detector_->card().model.traits.threshold || kinds_[category] < 0) continue;
    bool repeats = false;
    for (const Box& better : found) repeats |= std::max(share_in(box, better), share_in(better, box)) > 0.5;
    const cv::Rect area =
        cv::Rect(cv::Rect2d(box.x - context, box.y - context, box.w + (2 * context), box.h + (2 * context))) &
        cv::Rect({}, page.size());
    if (repeats || area.empty()) continue;
    found.push_back(box);
    regions.push_back({area, kinds_[category] == 1 ? Turn::kReadsUp : Turn::kUpright});
  }
  std::ranges::stable_sort(regions, {}, [](const Region& region) { return std::pair(region.area.y, region.area.x); });
  return regions;
}

ExtractedTable TableReader::read_region(const cv::Mat& image, Region region, const std::vector<Word>& words,
                                        const std::string& source) const {
  std::vector<Word> own;
  std::ranges::copy_if(words, std::back_inserter(own),
                       [&](const Word& word) { return !detector_ || share_in(word.box, box_of(region.area)) > 0; });
  if (const Turn turn = turn_of(own); turn != Turn::kUpright && turn != region.turn) {
    warn("{}: by its words the table lies sideways, and is read {}.\nIf that is wrong, turn the image.", source,
         turn == Turn::kReadsUp ? "from the bottom up" : "from the top down");
    region.turn = turn;
  }
  cv::Mat crop = image(region.area).clone();
  if (region.turn != Turn::kUpright) {
    cv::rotate(crop, crop, region.turn == Turn::kReadsUp ? cv::ROTATE_90_CLOCKWISE : cv::ROTATE_90_COUNTERCLOCKWISE);
  }
  Frame frame{region.area, region.turn};
  const cv::Mat grey = in_colour(crop, Colour::kGrey, source);
  if (const double skew = find_skew(grey); skew != 0) frame.levelling = undo_skew(crop, skew);
  std::vector<Word> near;
  const auto find_parts = [&] {
    near.clear();
    for (const Word& word : own) near.push_back({frame.inward(word.box), word.text, word.order});
    return as_table_parts(detect(structure_, crop, near), parts_);
  };
  std::vector<Detection> parts = find_parts();

  // Only the model can tell a tight crop from one with text in its margins.
  const auto [short_side, long_side] = std::minmax(crop.cols, crop.rows);
  const int usual = margin_of(structure_);
  const int margin = std::max(usual, std::min(cvRound(usual * long_side / kUsualTableSide), short_side));
  const Box bounds = table_bounds(parts, threshold_);
  const auto [left, top, right, bottom] =
      lacking_margins(area_of(bounds) > 0 ? bounds : box_of(cv::Rect({}, crop.size())), crop.size(), margin);
  if (left + top + right + bottom > 0) {
    cv::copyMakeBorder(crop.clone(), crop, top, bottom, left, right, cv::BORDER_CONSTANT, cv::Scalar::all(255));
    frame.corner = {left, top};
    parts = find_parts();
  }

  FilledTable filled = build_table(parts, threshold_, near, source, Columns::kSplitAtGutters);
  if (!filled.table.cells().empty() && !looks_printed(grey)) {
    warn("{}: it does not look like print, so the table that was found may not be one.", source);
  }
  ExtractedTable result{std::move(filled.table), std::move(filled.unplaced),    filled.words_seem_wrong,
                        box_of(region.area),     region.turn != Turn::kUpright, source};
  for (int i = 0; i < std::ssize(result.table.cells()); ++i) {
    result.table.set_box(i, clipped(frame.outward(result.table.cells()[i].box), image.size()));
  }
  for (Word& word : result.unplaced) word.box = frame.outward(word.box);
  if (!result.table.cells().empty()) result.box = result.table.box();
  return result;
}

std::vector<ExtractedTable> TableReader::read(const cv::Mat& image, const std::vector<Word>& words,
                                              const std::string& source) const {
  const cv::Mat page = in_colour(image, Colour::kBgr, source);
  std::vector<ExtractedTable> tables;
  for (const Region& region : find_tables(page)) tables.push_back(read_region(page, region, words, source));
  if (!words_lie_on_ink(page, words)) {
    for (ExtractedTable& found : tables) found.words_seem_wrong = true;
  }
  return tables;
}

}  // namespace detr
