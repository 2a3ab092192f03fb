#include "detr/documents/extract.h"

#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>

#include "base/messages.h"
#include "data/images/image.h"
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

// Between the caller's pixels and those of a crop, which is turned clockwise, levelled and padded, each if need be.
struct Frame {
  cv::Rect area;
  bool turned;
  cv::Point corner;
  cv::Matx23d levelling = cv::Matx23d::eye();

  [[nodiscard]] Box inward(const Box& box) const {
    const Box cropped{box.x - area.x, box.y - area.y, box.w, box.h};
    const Box upright =
        moved(turned ? Box{area.height - cropped.y - box.h, cropped.x, box.h, box.w} : cropped, levelling);
    return {upright.x + corner.x, upright.y + corner.y, upright.w, upright.h};
  }

  [[nodiscard]] Box outward(const Box& box) const {
    cv::Matx23d back;
    cv::invertAffineTransform(levelling, back);
    const Box upright = moved({box.x - corner.x, box.y - corner.y, box.w, box.h}, back);
    const Box cropped = turned ? Box{upright.y, area.height - upright.x - box.w, box.h, box.w} : upright;
    return {cropped.x + area.x, cropped.y + area.y, cropped.w, cropped.h};
  }
};

Box clipped(const Box& box, cv::Size size) {
  const auto clip = [&](Axis axis, double side) {
    return Interval{std::clamp(along(axis, box).from, 0.0, side), std::clamp(along(axis, box).to, 0.0, side)};
  };
  return box_of(clip(kAcross, size.width), clip(kDown, size.height));
}

Box box_of(const cv::Rect2d& area) { return {area.x, area.y, area.width, area.height}; }

}  // namespace

TableReader::TableReader(Model structure, const Model* detector, double threshold)
    : structure_(std::move(structure)),
      threshold_(threshold > 0 ? threshold : structure_.card().model.traits.threshold),
      parts_(require_table_parts(structure_.card().classes, "--model")) {
  if (detector == nullptr) return;
  detector_ = *detector;
  upright_class_ = find_category(detector->card().classes, {0, "table"});
  turned_class_ = find_category(detector->card().classes, {1, "table rotated"});
  if (upright_class_ < 0 && turned_class_ < 0) {
    throw InputError(
        "--detector: expected a model with the class \"table\" or \"table rotated\".\nTry "
        "hf:microsoft/table-transformer-detection.");
  }
}

auto TableReader::find_tables(const cv::Mat& page) const -> std::vector<Region> {
  if (!detector_) return {{{{}, page.size()}, false}};
  const double context =
      std::max(margin_of(structure_), kLeastContext) * std::max(page.cols, page.rows) / kUsualPageSide;
  std::vector<Box> found;
  std::vector<Region> regions;
  for (const auto& [box, score, category, image] : detect(*detector_, page)) {
    if (score < detector_->card().model.traits.threshold || (category != upright_class_ && category != turned_class_))
      continue;
    bool repeats = false;
    for (const Box& better : found) repeats |= std::max(share_in(box, better), share_in(better, box)) > 0.5;
    const cv::Rect area =
        cv::Rect(cv::Rect2d(box.x - context, box.y - context, box.w + (2 * context), box.h + (2 * context))) &
        cv::Rect({}, page.size());
    if (repeats || area.empty()) continue;
    found.push_back(box);
    regions.push_back({area, category == turned_class_});
  }
  std::ranges::stable_sort(regions, {}, [](const Region& region) { return std::pair(region.area.y, region.area.x); });
  return regions;
}

ExtractedTable TableReader::read_region(const cv::Mat& image, Region region, const std::vector<Word>& words,
                                        const std::string& source) const {
  cv::Mat crop = image(region.area).clone();
  if (region.turned) cv::rotate(crop, crop, cv::ROTATE_90_CLOCKWISE);
  Frame frame{region.area, region.turned};
  if (const double skew = find_skew(in_colour(crop, Colour::kGrey, source)); skew != 0) {
    frame.levelling = undo_skew(crop, skew);
  }
  std::vector<Word> near;
  const auto find_parts = [&] {
    near.clear();
    for (const Word& word : words) {
      if (!detector_ || share_in(word.box, box_of(region.area)) > 0)
        near.push_back({frame.inward(word.box), word.text, word.order});
    }
    return as_table_parts(detect(structure_, crop, near), parts_);
  };
  std::vector<Detection> parts = find_parts();

  // Only the model can tell a tight crop from one with text in its margins.
  const int margin = cvRound(margin_of(structure_) * std::max(std::max(crop.cols, crop.rows) / kUsualTableSide, 1.0));
  const Box bounds = table_bounds(parts, threshold_);
  const auto [left, top, right, bottom] =
      lacking_margins(area_of(bounds) > 0 ? bounds : box_of(cv::Rect({}, crop.size())), crop.size(), margin);
  if (left + top + right + bottom > 0) {
    cv::copyMakeBorder(crop.clone(), crop, top, bottom, left, right, cv::BORDER_CONSTANT, cv::Scalar::all(255));
    frame.corner = {left, top};
    parts = find_parts();
  }

  FilledTable filled = build_table(parts, threshold_, near, source);
  ExtractedTable result{std::move(filled.table), std::move(filled.unplaced),
                        filled.words_seem_wrong, box_of(region.area),
                        region.turned,           source};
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
  return tables;
}

}  // namespace detr
