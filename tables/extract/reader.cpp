#include "tables/extract/reader.h"

#include <opencv2/core.hpp>

#include "base/messages.h"
#include "base/text.h"
#include "base/unicode.h"
#include "data/images/image.h"
#include "data/images/ink.h"
#include "predict/card.h"
#include "tables/crop/tiles.h"
#include "tables/extract/layout_tables.h"
#include "tables/extract/words_in.h"
#include "tables/find/page_picture.h"
#include "tables/geometry.h"
#include "tables/grid/grid.h"
#include "tables/grid/labels.h"
#include "tables/layout/decode.h"
#include "tables/page/glyphs.h"
#include "tables/page/letters.h"
#include "tables/page/reconcile.h"
#include "tables/page/rules.h"
#include "tables/text/captions.h"

namespace detr {
namespace {

// Margins are stated for a table as PubTables-1M has them, on a page of 1,000 pixels; a larger image gets more.
constexpr double kUsualTableSide = 750;
constexpr double kUsualPageSide = 1000;

// Of the page round a found table, in case its box is a little small.
constexpr int kLeastContext = 6;

// Fewer are a stamp, or a scanner's note.
constexpr size_t kFewestWordsOfAPage = 30;

// With a mean confidence below this, OCR tries the table's other turns.
constexpr double kLegible = 0.6;

Box clipped(const Box& box, cv::Size size) {
  const auto clip = [&](Axis axis, double side) {
    return Interval{std::clamp(along(axis, box).from, 0.0, side), std::clamp(along(axis, box).to, 0.0, side)};
  };
  return box_of(clip(kAcross, size.width), clip(kDown, size.height));
}

cv::Rect2d rect_of(const Box& box) { return {box.x, box.y, box.w, box.h}; }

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

// Text that lies the wrong way falls apart into single letters, of which a reader may be quite sure. On its side it
// may also be read as turned headers are.
double legibility(const ExtractedTable& found) {
  const Table& table = found.table;
  if (is_sideways(turn_of(found.words)) != found.turned) return mean_confidence(table) / 2;
  double words = 0;
  double single = 0;
  for (const Cell& cell : table.cells()) {
    for (const std::string_view word : split(cell.text, " ")) {
      ++words;
      single += code_points(word).size() == 1 ? 1 : 0;
    }
  }
  return mean_confidence(table) * (1 - (single / std::max(words, 1.0) / 2));
}

}  // namespace

void TableReader::warn_of_doubtful_text(const ExtractedTable& found, const std::string& language) {
  double sum = 0;
  int wordy = 0;
  bool doubted = false;
  for (const Cell& cell : found.table.cells()) {
    doubted |= cell.confidence == kDoubtedFont || (!cell.confidence && cell.text.find("\uFFFD") != std::string::npos);
    if (!cell.confidence || cell.confidence == kDoubtedFont || direction_of(cell.text) == Direction::kNeutral) continue;
    sum += *cell.confidence;
    ++wordy;
  }
  if (doubted) {
    warn(
        "{}: a table has letters or marks that its PDF does not name, or seems to name wrongly.\nCompare it with the "
        "page, or try --ocr always.",
        found.source);
  }
  if (wordy >= 3 && sum < kLegible * wordy) {
    warn("{}: OCR is unsure of a table's words, which may not be in {}.\nName their language with --language.",
         found.source, language == "auto" ? "a language that it tried" : "the language " + language);
  }
}

TableReader::TableReader(Predictor structure, const Predictor* finder, ExtractOptions options)
    : structure_(std::move(structure)),
      options_(std::move(options)),
      given_words_(kGivenWords, options_.without),
      as_read_(kAsRead, options_.without),
      by_layout_(kByLayout, options_.without),
      parts_(require_table_parts(structure_.classes(), "--model")) {
  if (options_.threshold <= 0) options_.threshold = structure_.card().threshold;
  if (!as_read_.has(kReadByLayout)) options_.layout.reset();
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
  const cv::Rect page({}, sheet.image.size());
  const int usual = structure_.card().margin();
  const double context =
      std::max(std::max(usual, kLeastContext) * std::max(page.width, page.height) / kUsualPageSide, 2.0);
  const cv::Rect room = sheet.is_page ? cv::Rect(rect_of(region.room)) & page : page;
  Reading reading{Frame(sheet.image, sheet.is_page ? widened(region.box, context) & room : page, region.turn)};
  reading.parts = find_parts(sheet, reading.frame);
  const Box bounds = table_bounds(reading.parts, options_.threshold);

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

std::vector<Word> TableReader::text_in(const Sheet& sheet, const Region& region, const Frame& frame,
                                       const cv::Mat& grey, TextSource source) const {
  if (source == TextSource::kOcr) return recognise_words(grey, options_.language);
  std::vector<Word> words = with_boxes(sheet.is_page ? words_in(box_of(frame.area()), sheet.words, 0) : sheet.words,
                                       [&](const Box& box) { return frame.inward(box); });
  if (source == TextSource::kBoth) {
    try {
      return reconciled(words, recognise_words(grey, options_.language), region.has_print);
    } catch (const Error& error) {
      if (region.has_print) throw;
      warn("{}: a table's text could not be checked against its picture: {}", sheet.source, error.what());
    }
  }
  for (Word& word : words) {
    if (sheet.own_words && word.confidence == kHiddenText) word.confidence.reset();
  }
  return words;
}

// Words that OCR has only checked lie where their PDF put them, so the layout model can read them.
void TableReader::prefer_layout(ExtractedTable& found, const cv::Mat& pixels) const {
  constexpr double kLikelyExact = 0.5;
  if (!options_.layout) return;
  const LayoutTables layout(*options_.layout, UprightPage(in_colour(pixels, Colour::kBgr, found.source), found.words),
                            kUsualLayoutThreshold);
  if (layout.size() != 1 || share_in(found.table.box(), layout.box(0)) < 0.5) return;
  ExtractedTable second = layout.fill(0, {}, {by_layout_, {}, options_.keep_blank_rows}, found.source);
  if (second.score < kLikelyExact || second.table.cells().empty()) return;
  std::tie(found.table, found.unplaced, found.score, found.doubts) =
      std::tie(second.table, second.unplaced, second.score, second.doubts);
}

ExtractedTable TableReader::read_region(const Sheet& sheet, const Region& region, TextSource source) const {
  auto [frame, parts] = read_structure(sheet, region);
  const cv::Rect area = frame.area();
  const cv::Mat grey = in_colour(frame.pixels(), Colour::kGrey, sheet.source);
  const auto inward = [&](const Box& box) { return frame.inward(box); };
  Box bounds = table_bounds(parts, options_.threshold);
  const bool printed = is_print(sheet.image(area), region.turn);
  const bool by_ocr = source == TextSource::kOcr;
  // OCR takes far longer than telling a chart.
  if (by_ocr && sheet.is_page && sheet.words.size() >= kFewestWordsOfAPage &&
      !is_table({build_table(parts, options_.threshold, {}, sheet.source).table}))
    return {};
  std::vector<Word> words;
  if (!by_ocr || (printed && area_of(bounds) > 0)) words = text_in(sheet, region, frame, grey, source);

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
                        .turned = is_sideways(region.turn),
                        .source = sheet.source,
                        .score = filled.score,
                        .words = std::move(words)};
  if (source == TextSource::kBoth && !region.has_print) prefer_layout(result, frame.pixels());
  if (by_ocr) result.score *= mean_confidence(result.table);
  result.caption =
      find_caption(result.table.box(), by_ocr || !sheet.is_page ? result.unplaced : with_boxes(sheet.words, inward));
  if (options_.drop_leaders) drop_leaders(result.table);
  map_boxes(result, [&](const Box& box) { return frame.outward(box); });
  for (int i = 0; i < std::ssize(result.table.cells()); ++i) {
    result.table.set_box(i, clipped(result.table.cells()[i].box, sheet.image.size()));
  }
  result.box = result.table.cells().empty() ? box_of(area) : result.table.box();
  return result;
}

// Only reading it tells which way up a scan is. Figures that are upside down can pass for others.
ExtractedTable TableReader::read_scanned(const Sheet& sheet, Region region) const {
  constexpr double kClearGain = 0.1;
  constexpr double kSurelyUpright = 0.8;
  ExtractedTable best = read_region(sheet, region, TextSource::kOcr);
  const Turn first = region.turn;
  for (const Turn turn : {Turn::kUpright, Turn::kUpsideDown, Turn::kReadsDown, Turn::kReadsUp}) {
    const double enough = is_sideways(turn) == is_sideways(first) ? kSurelyUpright : kLegible;
    if (turn == first || legibility(best) >= enough || !is_print(sheet.image, turn)) continue;
    region.turn = turn;
    ExtractedTable other = read_region(sheet, region, TextSource::kOcr);
    if (legibility(other) > legibility(best) + kClearGain) best = std::move(other);
  }
  return best;
}

auto TableReader::source_for(const Sheet& sheet, const Region& region) const -> TextSource {
  if (options_.ocr != Ocr::kAuto) return options_.ocr == Ocr::kAlways ? TextSource::kOcr : TextSource::kWords;
  if (!sheet.own_words) return sheet.words.empty() ? TextSource::kOcr : TextSource::kWords;
  const std::vector<Word> own = words_in(region.box, sheet.words, 0.5);
  if (!are_readable(own)) return TextSource::kOcr;
  const auto is_doubted = [](const Word& word) { return word.confidence.has_value(); };
  return region.has_print || std::ranges::any_of(own, is_doubted) ? TextSource::kBoth : TextSource::kWords;
}

ExtractedTable TableReader::read_by_words_or_ocr(const Sheet& sheet, Region region) const {
  const std::vector<Word> own = sheet.is_page ? words_in(region.box, sheet.words, 0.5) : sheet.words;
  const bool has_text = sheet.own_words ? are_readable(own) : !sheet.words.empty();
  const TextSource source = source_for(sheet, region);
  if (source == TextSource::kOcr) {
    if (has_text || !sheet.is_page || sheet.words.size() < kFewestWordsOfAPage) return read_scanned(sheet, region);
    // Among a page's own text it is a picture: upright, and often of something else.
    ExtractedTable found = read_region(sheet, region, source);
    if (mean_confidence(found.table) < kLegible) found.table = {};
    return found;
  }
  const Turn turn = turn_of(own);
  if (is_sideways(turn) && turn != region.turn && !sheet.own_words) {
    warn("{}: by its words the table lies sideways, and is read {}.\nIf that is wrong, turn the image.", sheet.source,
         turn == Turn::kReadsUp ? "from the bottom up" : "from the top down");
  }
  if (turn != Turn::kUpright || (sheet.own_words && has_text && is_sideways(region.turn))) region.turn = turn;
  return read_region(sheet, region, source);
}

std::vector<ExtractedTable> TableReader::read_regions(const Sheet& sheet, const std::vector<Region>& regions) const {
  std::vector<ExtractedTable> tables;
  for (const Region& region : regions) {
    ExtractedTable found = read_by_words_or_ocr(sheet, region);
    if (sheet.is_page && !is_table(found)) continue;
    warn_of_doubtful_text(found, options_.language);
    tables.push_back(std::move(found));
  }
  const auto is_upside_down = [](const ExtractedTable& found) {
    const std::vector<Cell>& cells = found.table.cells();
    return !found.turned && !cells.empty() && cells.front().box.y > cells.back().box.y;
  };
  if (turn_of(sheet.words) == Turn::kUpright && std::ranges::all_of(tables, is_upside_down))
    std::ranges::reverse(tables);
  return tables;
}

// The finder may take a part of a large table for the whole.
bool TableReader::is_filled_by_a_table(const Sheet& sheet) const {
  constexpr double kLeastShare = 0.5;
  constexpr double kLeastScore = 0.6;
  const cv::Rect whole({}, sheet.image.size());
  const std::vector<Detection> parts = find_parts(sheet, Frame(sheet.image, whole, turn_of(sheet.words)));
  const Table table = build_table(parts, options_.threshold, {}, sheet.source).table;
  const auto sure = std::ranges::count_if(table.cells(), [](const Cell& cell) { return cell.score >= kLeastScore; });
  return area_of(table.box()) >= kLeastShare * whole.area() && 20 * sure >= 19 * std::ssize(table.cells());
}

std::vector<ExtractedTable> TableReader::read(const cv::Mat& image, const std::vector<Word>& words,
                                              const std::string& source) const {
  Sheet sheet{in_colour(image, Colour::kBgr, source), words, false, true, source};
  const auto flat = finder_ && words.empty() ? find_sheet_of_paper(sheet.image) : std::nullopt;
  if (const auto regions = flat ? find_if_a_page(*finder_, flat->pixels, {}) : std::nullopt; regions && flat) {
    std::vector<ExtractedTable> tables = read_regions({flat->pixels, {}, false, true, source}, *regions);
    for (ExtractedTable& found : tables) map_boxes(found, [&](const Box& box) { return flat->in_photograph(box); });
    return tables;
  }
  std::optional<std::vector<Region>> regions;
  if (finder_)
    regions = options_.takes_crops ? find_if_a_page(*finder_, sheet.image, words) : finder_->find(sheet.image, words);
  if (regions && options_.takes_crops && is_filled_by_a_table(sheet)) regions.reset();
  sheet.is_page = regions.has_value();
  std::vector<ExtractedTable> tables = read_regions(sheet, regions.value_or(std::vector<Region>(1)));
  if (tables.empty() && options_.takes_crops) {  // a table that fills a sheet may be nothing to the finder
    sheet.is_page = false;
    std::vector<Message> unsaid;
    const HeldMessages held(unsaid);
    tables = read_regions(sheet, std::vector<Region>(1));
    std::erase_if(tables, [&](const ExtractedTable& found) { return !is_table(found); });
  }
  if (options_.ocr != Ocr::kAlways && !words_lie_on_ink(sheet.image, words)) {
    for (ExtractedTable& found : tables) found.words_seem_wrong = true;
  }
  return tables;
}

}  // namespace detr
