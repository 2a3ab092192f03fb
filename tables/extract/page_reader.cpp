// TableReader's way through a document's page: by its words where those can be read, and else by its picture.
#include "base/unicode.h"
#include "data/characters.h"
#include "tables/extract/layout_tables.h"
#include "tables/extract/reader.h"
#include "tables/extract/words_in.h"
#include "tables/layout/decode.h"
#include "tables/page/letters.h"

namespace detr {
namespace {

// A usual sheet is drawn with this many pixels on its long side: to read its tables, and for OCR.
constexpr double kSideToRead = 1500;
constexpr double kSideForOcr = 3300;

template <typename Map>
void map_regions(std::vector<Region>& regions, const Map& map) {
  for (Region& region : regions)
    region = {map(region.box), region.turn, region.score, map(region.grid), map(region.room), region.has_print};
}

auto scaling(cv::Size2d from, cv::Size2d to) {
  return [across = to.width / from.width, down = to.height / from.height](const Box& box) {
    return Box{box.x * across, box.y * down, box.w * across, box.h * down};
  };
}

// Notes what else the region holds, and gives its marks.
std::vector<Word> look_closer(const Page& page, const std::vector<Word>& words, Region& region) {
  constexpr double kRimForMarks = 12;  // in points
  if (!are_readable(words_in(region.box, words, 0.5))) return {};
  Besides besides = page.besides_words(box_of(widened(region.box, kRimForMarks)));
  region.has_print = besides.has_print;
  if (besides.upside_down) region.turn = Turn::kUpsideDown;
  std::erase_if(besides.marks, [&](const Word& mark) { return !words_in(mark.box, words, 0.9).empty(); });
  return besides.marks;
}

// Where all are such, and nothing else is printed, the finder could only find what the layout model reads.
bool is_plain_word(const Word& word) {
  return !word.confidence && !is_sideways(turn_of({&word, 1})) &&
         std::ranges::none_of(code_points(word.text), is_unnamed);
}

}  // namespace

std::vector<Region> TableReader::find_regions(const Page& page, const Sheet& sheet) const {
  if (!finder_) return {{box_of(cv::Rect2d({}, page.size()))}};
  const cv::Mat glance = page.picture(kSideToGlance);
  std::vector<Region> regions = finder_->find(glance, with_boxes(sheet.words, scaling(page.size(), glance.size())));
  map_regions(regions, scaling(glance.size(), page.size()));
  return regions;
}

std::vector<ExtractedTable> TableReader::read_pictured(const Page& page, Sheet sheet,
                                                       std::vector<Region> regions) const {
  if (regions.empty()) return {};
  for (Region& region : regions)
    std::ranges::move(look_closer(page, sheet.words, region), std::back_inserter(sheet.words));
  const bool needs_ocr = std::ranges::any_of(
      regions, [&](const Region& region) { return source_for(sheet, region) != TextSource::kWords; });
  sheet.image = page.picture((needs_ocr ? kSideForOcr : kSideToRead) * page.sheets());
  const auto to_pixels = scaling(page.size(), sheet.image.size());
  map_regions(regions, to_pixels);
  sheet.words = with_boxes(std::move(sheet.words), to_pixels);
  std::vector<ExtractedTable> tables = read_regions(sheet, regions);
  for (ExtractedTable& found : tables) map_boxes(found, scaling(sheet.image.size(), page.size()));
  return tables;
}

// The layout model takes words as they are, and the way up that most of the page's are.
bool TableReader::needs_its_picture(const Sheet& sheet, const Region& region) const {
  const std::vector<Word> own = words_in(region.box, sheet.words, 0.5);
  return !are_readable(own) || source_for(sheet, region) != TextSource::kWords ||
         is_sideways(turn_of(own)) != is_sideways(turn_of(sheet.words));
}

std::vector<ExtractedTable> TableReader::read(const Page& page, const std::string& source) const {
  const Sheet sheet{{}, page.words(), true, finder_.has_value(), source};
  if (!options_.layout || options_.ocr == Ocr::kAlways || !are_readable(sheet.words))
    return read_pictured(page, sheet, find_regions(page, sheet));
  const double threshold = options_.finder_threshold > 0 ? options_.finder_threshold : kUsualLayoutThreshold;
  LayoutTables layout(*options_.layout, UprightPage(page), finder_ ? threshold : 0);
  if (!layout.is_read()) return read_pictured(page, sheet, find_regions(page, sheet));
  std::vector<Region> pictured;
  if (!std::ranges::all_of(sheet.words, is_plain_word) || page.may_have_print()) pictured = find_regions(page, sheet);
  if (by_layout_.has(kBelieveTags) && layout.size() > 0) {
    for (std::vector<Cell>& tagged : page.tagged_tables()) layout.consider_tags(std::move(tagged));
  }

  const auto is_one_of = [](const std::vector<Region>& regions, const Box& box) {
    return std::ranges::any_of(regions, [&](const Region& region) {
      return std::max(share_in(region.box, box), share_in(box, region.box)) > 0.5;
    });
  };
  std::vector<Region> by_words;
  std::vector<Region> unfit;
  std::vector<ExtractedTable> tables;
  for (size_t i = 0; i < layout.size(); ++i) {
    Region region{.box = layout.box(i), .room = box_of(cv::Rect2d({}, page.size()))};
    std::vector<Word> marks = look_closer(page, sheet.words, region);
    if (needs_its_picture(sheet, region)) {
      if (!is_one_of(pictured, region.box)) unfit.push_back(region);
      continue;
    }
    ExtractedTable found = layout.fill(i, std::move(marks), {by_layout_, {}, options_.keep_blank_rows}, source);
    if (std::min(found.table.rows(), found.table.columns()) < (as_read_.has(kDropSingleLines) ? 2 : 1)) continue;
    if (options_.drop_leaders) drop_leaders(found.table);
    warn_of_doubtful_text(found, options_.language);
    by_words.push_back(region);
    tables.push_back(std::move(found));
  }
  std::erase_if(pictured, [&](Region region) {
    if (is_one_of(by_words, region.box)) return true;
    look_closer(page, sheet.words, region);
    return !needs_its_picture(sheet, region);
  });
  std::ranges::copy(unfit, std::back_inserter(pictured));
  std::ranges::move(read_pictured(page, sheet, pictured), std::back_inserter(tables));
  std::ranges::stable_sort(tables, {}, [&](const ExtractedTable& found) {
    const Box box = layout.upright(found.box);
    return std::pair(box.y, box.x);
  });
  return tables;
}

}  // namespace detr
