#include "tables/extract/reader.h"

#include <opencv2/core.hpp>

#include "base/messages.h"
#include "data/images/image.h"
#include "data/images/ink.h"
#include "predict/card.h"
#include "tables/crop/tiles.h"
#include "tables/geometry.h"
#include "tables/grid/grid.h"
#include "tables/grid/labels.h"
#include "tables/page/letters.h"
#include "tables/page/rules.h"
#include "tables/text/captions.h"

namespace detr {
namespace {

// Margins are stated for a table as PubTables-1M has them, on a page of 1,000 pixels; a larger image gets more.
constexpr double kUsualTableSide = 750;
constexpr double kUsualPageSide = 1000;

// A model that learned from tighter crops cannot show that one cuts its table.
constexpr int kLeastMarginToSeeACut = 30;

// Of the page round a found table, in case its box is a little small.
constexpr int kLeastContext = 6;

// A PDF's page is drawn with this many pixels on its long side: to find its tables, to read them, and for OCR. The last
// two are for a usual sheet, and grow with a larger one.
constexpr double kSideToFind = 1000;
constexpr double kSideToRead = 1500;
constexpr double kSideForOcr = 3300;
constexpr double kUsualSheetPoints = 842;

// With a mean confidence below this, OCR tries the table's other turns.
constexpr double kLegible = 0.6;

Box clipped(const Box& box, cv::Size size) {
  const auto clip = [&](Axis axis, double side) {
    return Interval{std::clamp(along(axis, box).from, 0.0, side), std::clamp(along(axis, box).to, 0.0, side)};
  };
  return box_of(clip(kAcross, size.width), clip(kDown, size.height));
}

cv::Rect2d rect_of(const Box& box) { return {box.x, box.y, box.w, box.h}; }

cv::Rect widened(const Box& box, double margin) {
  return cv::Rect2d(box.x - margin, box.y - margin, box.w + (2 * margin), box.h + (2 * margin));
}

cv::Rect widened_where_cut(const cv::Rect& area, const Box& table, double context, double step) {
  const auto more = [&](double present) { return present < 0.4 * context ? cvRound(step) : 0; };
  return {area.tl() - cv::Point(more(table.x - area.x), more(table.y - area.y)),
          area.br() + cv::Point(more(area.br().x - table.x - table.w), more(area.br().y - table.y - table.h))};
}

template <typename Map>
std::vector<Word> with_boxes(std::vector<Word> words, const Map& map) {
  for (Word& word : words) word.box = map(word.box);
  return words;
}

template <typename Map>
void map_regions(std::vector<Region>& regions, const Map& map) {
  for (Region& region : regions)
    region = {map(region.box), region.turn, region.score, map(region.grid), map(region.room)};
}

std::vector<Word> words_in(const Box& area, const std::vector<Word>& words, double least_share) {
  std::vector<Word> inside;
  std::ranges::copy_if(words, std::back_inserter(inside),
                       [&](const Word& word) { return share_in(word.box, area) > least_share; });
  return inside;
}

bool is_print(const cv::Mat& image, Turn turn) {
  constexpr int kLeastLegibleSide = 6;
  return std::min(image.cols, image.rows) >= kLeastLegibleSide &&
         looks_printed(turned_upright(in_colour(image, Colour::kGrey, "the table"), turn));
}

// By their letters, so that a few specks count for little.
double mean_confidence(const Table& table) {
  double sum = 0;
  double letters = 0;
  for (const Cell& cell : table.cells()) {
    sum += cell.confidence.value_or(0) * static_cast<double>(cell.text.size());
    letters += static_cast<double>(cell.text.size());
  }
  return sum / std::max(letters, 1.0);
}

}  // namespace

TableReader::TableReader(Predictor structure, const Predictor* finder, ExtractOptions options)
    : structure_(std::move(structure)),
      options_(std::move(options)),
      given_words_(kGivenWords, options_.without),
      as_read_(kAsRead, options_.without),
      parts_(require_table_parts(structure_.classes(), "--model")) {
  if (options_.threshold <= 0) options_.threshold = structure_.card().threshold;
  if (finder != nullptr) finder_.emplace(*finder, options_.finder_threshold, as_read_);
  if (options_.ocr == Ocr::kAlways || (options_.ocr == Ocr::kAuto && options_.language != ExtractOptions().language)) {
    require_ocr(options_.language);
  }
}

// What a finder took for a table is none if it has just one row or column, or if the table model can make little of it,
// as of a chart.
bool TableReader::is_table(const ExtractedTable& found) const {
  const double least_mean_score = names_a_figure(found.caption) ? 0.8 : 0.55;
  const Table& table = found.table;
  if (std::min(table.rows(), table.columns()) < (as_read_.has(kDropSingleLines) ? 2 : 1)) return false;
  double sum = 0;
  for (const Cell& cell : table.cells()) sum += cell.score;
  return !as_read_.has(kDropFaintTables) || sum >= least_mean_score * static_cast<double>(table.cells().size());
}

std::vector<Detection> TableReader::find_parts(const Sheet& sheet, const Frame& frame) const {
  std::vector<Word> words;
  if (structure_.reads_words()) {
    words =
        with_boxes(words_in(box_of(frame.area()), sheet.words, 0), [&](const Box& box) { return frame.inward(box); });
  }
  return detect_parts(structure_, parts_, frame.pixels(), words);
}

auto TableReader::read_structure(const Sheet& sheet, const Region& region) const -> Reading {
  constexpr int kMostWidenings = 5;
  const cv::Rect page({}, sheet.image.size());
  const int usual = structure_.card().margin();
  const double context =
      std::max(std::max(usual, kLeastContext) * std::max(page.width, page.height) / kUsualPageSide, 2.0);
  const auto look_at = [&](cv::Rect area) {
    Frame frame(sheet.image, area, region.turn);
    std::vector<Detection> parts = find_parts(sheet, frame);
    return Reading{std::move(frame), std::move(parts)};
  };
  const cv::Rect room = finder_ ? cv::Rect(rect_of(region.room)) & page : page;
  Reading reading = look_at(finder_ ? widened(region.box, context) & room : page);

  // A table that runs up to the edge of its crop is larger than the finder thought.
  Box bounds = table_bounds(reading.parts, options_.threshold);
  const bool widens = finder_ && usual >= kLeastMarginToSeeACut && as_read_.has(kWidenCutCrops);
  for (int i = 0; i < kMostWidenings && widens && area_of(bounds) > 0; ++i) {
    const cv::Rect area =
        widened_where_cut(reading.frame.area(), reading.frame.outward(bounds), context, context * (2 << i)) & room;
    if (area == reading.frame.area()) break;
    reading = look_at(area);
    bounds = table_bounds(reading.parts, options_.threshold);
  }

  // Only the model can tell a tight crop from one with text in its margins.
  const cv::Size size = reading.frame.pixels().size();
  const auto [short_side, long_side] = std::minmax(size.width, size.height);
  const int margin = std::max(usual, std::min(cvRound(usual * long_side / kUsualTableSide), short_side / 4));
  if (as_read_.has(kPadTightCrops) &&
      reading.frame.pad(area_of(bounds) > 0 ? bounds : box_of(cv::Rect({}, size)), margin)) {
    reading.parts = find_parts(sheet, reading.frame);
  }
  return reading;
}

ExtractedTable TableReader::read_region(const Sheet& sheet, const Region& region, bool by_ocr) const {
  auto [frame, parts] = read_structure(sheet, region);
  const cv::Rect area = frame.area();
  const cv::Mat grey = in_colour(frame.pixels(), Colour::kGrey, sheet.source);
  const auto inward = [&](const Box& box) { return frame.inward(box); };
  Box bounds = table_bounds(parts, options_.threshold);
  const bool printed = is_print(sheet.image(area), region.turn);
  std::vector<Word> words;
  if (!by_ocr) {
    words = with_boxes(finder_ ? words_in(box_of(area), sheet.words, 0) : sheet.words, inward);
  } else if (printed && area_of(bounds) > 0) {
    words = recognise_words(grey, options_.language);
  }

  const bool as_read = by_ocr || sheet.own_words;
  const Mending mending{as_read ? as_read_ : given_words_, find_rules(grey, words), options_.keep_blank_rows};
  const auto within = [&](const Box& table) {
    std::erase_if(parts, [](const Detection& part) { return part.category == kWholeTable; });
    parts.push_back({table, 1, kWholeTable});
    return build_table(parts, options_.threshold, words, sheet.source, mending);
  };
  if (area_of(region.grid) > 0 && area_of(bounds) > 0) bounds = hull_of(bounds, inward(region.grid));
  FilledTable filled = within(bounds);
  if (const std::optional<Box> body =
          mending.corrections.has(kDropCaptionRows) ? without_caption_and_notes(filled.table, bounds) : std::nullopt) {
    filled = within(*body);
  }
  if (!filled.table.cells().empty() && !printed) {
    warn("{}: it does not look like print, so the table that was found may not be one.", sheet.source);
  }
  ExtractedTable result{.table = std::move(filled.table),
                        .unplaced = std::move(filled.unplaced),
                        .words_seem_wrong = filled.words_seem_wrong && !as_read,
                        .box = box_of(area),
                        .turned = region.turn != Turn::kUpright,
                        .source = sheet.source,
                        .score = filled.score};
  if (by_ocr) result.score *= mean_confidence(result.table);
  result.caption =
      find_caption(result.table.box(), by_ocr || !finder_ ? result.unplaced : with_boxes(sheet.words, inward));
  if (options_.drop_leaders) drop_leaders(result.table);
  map_boxes(result, [&](const Box& box) { return frame.outward(box); });
  for (int i = 0; i < std::ssize(result.table.cells()); ++i) {
    result.table.set_box(i, clipped(result.table.cells()[i].box, sheet.image.size()));
  }
  result.box = result.table.cells().empty() ? box_of(area) : result.table.box();
  return result;
}

// Only reading it tells which way up a scan is.
ExtractedTable TableReader::read_scanned(const Sheet& sheet, Region region) const {
  constexpr double kClearGain = 0.2;
  ExtractedTable best = read_region(sheet, region, true);
  const Turn first = region.turn;
  for (const Turn turn : {Turn::kUpright, Turn::kReadsUp, Turn::kReadsDown}) {
    if (turn == first || mean_confidence(best.table) >= kLegible || !is_print(sheet.image, turn)) continue;
    region.turn = turn;
    ExtractedTable other = read_region(sheet, region, true);
    if (mean_confidence(other.table) > mean_confidence(best.table) + kClearGain) best = std::move(other);
  }
  return best;
}

ExtractedTable TableReader::read_by_words_or_ocr(const Sheet& sheet, Region region) const {
  const std::vector<Word> own = finder_ ? words_in(region.box, sheet.words, 0.5) : sheet.words;
  const bool has_text = sheet.own_words ? are_readable(own) : !sheet.words.empty();
  if (options_.ocr == Ocr::kAlways || (options_.ocr == Ocr::kAuto && !has_text)) {
    if (has_text || !finder_ || !are_readable(sheet.words)) return read_scanned(sheet, region);
    // Among a page's own text it is a picture: upright, and often of something else.
    ExtractedTable found = read_region(sheet, region, true);
    if (mean_confidence(found.table) < kLegible) found.table = {};
    return found;
  }
  const Turn turn = turn_of(own);
  if (turn != Turn::kUpright && turn != region.turn && !sheet.own_words) {
    warn("{}: by its words the table lies sideways, and is read {}.\nIf that is wrong, turn the image.", sheet.source,
         turn == Turn::kReadsUp ? "from the bottom up" : "from the top down");
  }
  if (turn != Turn::kUpright || (sheet.own_words && has_text)) region.turn = turn;
  return read_region(sheet, region, false);
}

std::vector<ExtractedTable> TableReader::read_regions(const Sheet& sheet, const std::vector<Region>& regions) const {
  std::vector<ExtractedTable> tables;
  for (const Region& region : regions) {
    ExtractedTable found = read_by_words_or_ocr(sheet, region);
    if (!finder_ || is_table(found)) tables.push_back(std::move(found));
  }
  return tables;
}

std::vector<ExtractedTable> TableReader::read(const cv::Mat& image, const std::vector<Word>& words,
                                              const std::string& source) const {
  const Sheet sheet{in_colour(image, Colour::kBgr, source), words, false, source};
  std::vector<ExtractedTable> tables =
      read_regions(sheet, finder_ ? finder_->find(sheet.image, words) : std::vector<Region>(1));
  if (options_.ocr != Ocr::kAlways && !words_lie_on_ink(sheet.image, words)) {
    for (ExtractedTable& found : tables) found.words_seem_wrong = true;
  }
  return tables;
}

std::vector<ExtractedTable> TableReader::read(const Page& page, const std::string& source) const {
  const std::vector<Word> words = page.words();
  const auto scaling = [](cv::Size2d from, cv::Size2d to) {
    return [across = to.width / from.width, down = to.height / from.height](const Box& box) {
      return Box{box.x * across, box.y * down, box.w * across, box.h * down};
    };
  };
  std::vector<Region> regions = {{box_of(cv::Rect2d({}, page.size()))}};
  if (finder_) {
    const cv::Mat glance = page.picture(kSideToFind);
    regions = finder_->find(glance, with_boxes(words, scaling(page.size(), glance.size())));
    map_regions(regions, scaling(glance.size(), page.size()));
  }
  if (regions.empty()) return {};

  const auto is_scanned = [&](const Region& region) { return !are_readable(words_in(region.box, words, 0.5)); };
  const bool needs_ocr =
      options_.ocr == Ocr::kAlways || (options_.ocr == Ocr::kAuto && std::ranges::any_of(regions, is_scanned));
  const double sheets = std::max(std::max(page.size().width, page.size().height) / kUsualSheetPoints, 1.0);
  const cv::Mat image = page.picture((needs_ocr ? kSideForOcr : kSideToRead) * sheets);
  const auto to_pixels = scaling(page.size(), image.size());
  map_regions(regions, to_pixels);
  std::vector<ExtractedTable> tables = read_regions({image, with_boxes(words, to_pixels), true, source}, regions);
  for (ExtractedTable& found : tables) map_boxes(found, scaling(image.size(), page.size()));
  return tables;
}

}  // namespace detr
