#include "tables/pointing/obey.h"

#include <set>

#include "base/messages.h"
#include "base/text.h"
#include "data/images/image.h"
#include "data/words/scripts.h"
#include "tables/grid/spans.h"
#include "tables/page/letters.h"
#include "tables/pointing/parts_of_pages.h"
#include "tables/pointing/stencil.h"

namespace detr {
namespace {

// The rows that lines of text make, or the columns between wide gaps. The boxes of two lines may overlap a little.
std::vector<Interval> lines_made_by(std::span<const Word> words, Axis axis) {
  return bands_of(words, axis, usual_height(words) * (axis == kAcross ? 0.9 : -0.4));
}

std::vector<double> edges_round(const std::vector<Interval>& bands) {
  std::vector<double> edges = {bands[0].from};
  for (size_t i = 1; i < bands.size(); ++i) edges.push_back((bands[i - 1].to + bands[i].from) / 2);
  edges.push_back(bands.back().to);
  edges.erase(std::ranges::unique(edges, std::greater_equal()).begin(), edges.end());
  if (edges.size() == 1) edges.push_back(edges[0] + 1);
  return edges;
}

// Gives the level words before and after the stencil rows or columns of their own.
void add_lines_for(std::span<const Word> words, Axis axis, Stencil& stencil) {
  const Interval own = along(axis, stencil.box());
  const Interval beside = along(other(axis), stencil.box());
  for (const bool before : {true, false}) {
    std::vector<Word> outside;
    std::ranges::copy_if(words, std::back_inserter(outside), [&](const Word& word) {
      const double centre = along(axis, word.box).centre();
      const bool in_a_row = along(other(axis), word.box).share_in(beside) >= 0.5;
      return (before ? centre < own.from : centre >= own.to) && (axis == kDown || in_a_row);
    });
    if (outside.empty()) continue;
    std::vector<double> edges = edges_round(lines_made_by(outside, axis));
    edges.erase(before ? edges.end() - 1 : edges.begin());
    for (const double edge : edges) {
      if (edge < own.from || edge > own.to) stencil.add_edge(axis, edge);
    }
  }
}

void widen(Stencil& stencil, Axis axis, Interval extent) {
  const Interval wider = along(axis, stencil.box()).hull(extent);
  stencil.edges[axis].front() = wider.from;
  stencil.edges[axis].back() = wider.to;
}

// With a place for each of the area's words, whatever the model made of them.
Stencil stencil_for_all(const ExtractedTable& found, const Box& area) {
  if (found.table.cells().empty() && found.words.empty())
    return {.edges = {{{area.x, area.x + area.w}, {area.y, area.y + area.h}}}};
  Stencil stencil = found.table.cells().empty() ? Stencil{.angle = angle_of(turn_of(found.words))} : stencil_of(found);
  const std::vector<Word> words = stencil.levelled(found.words);
  for (const Axis axis : {kAcross, kDown}) {
    if (found.table.cells().empty()) {
      stencil.edges[axis] = edges_round(lines_made_by(words, axis));
    } else {
      add_lines_for(words, axis, stencil);
    }
  }
  for (const Word& word : words) widen(stencil, kAcross, along(kAcross, word.box));
  Grid grid = stencil.grid();
  Ruling unruled({}, words);
  unruled.mend_lines(grid, Corrections(kLabelled));
  keep_phrases_whole(stencil.spans, grid, unruled, words);
  return stencil;
}

// Where an edge that was given in the page's units lies among the stencil's. On a skewed scan it holds at mid-height.
double level_edge(double edge, const Stencil& stencil) {
  const Box whole = stencil.on_page(stencil.box());
  const Box point = stencil.is_sideways() ? Box{along(kAcross, whole).centre(), edge, 0, 0}
                                          : Box{edge, along(kDown, whole).centre(), 0, 0};
  return stencil.levelled(point).x;
}

// No cell spans a given edge. One that spans rows does so in each of its columns.
void replace_columns(Stencil& stencil, std::vector<double> edges) {
  std::ranges::sort(edges);
  const Stencil found = stencil;
  const Interval extent = along(kAcross, found.box());
  edges.insert(edges.begin(), extent.from < edges.front() ? extent.from : edges.front() - 1);
  edges.push_back(extent.to > edges.back() ? extent.to : edges.back() + 1);
  stencil.edges[kAcross] = std::move(edges);
  stencil.spans.clear();
  const Lines columns = stencil.grid()[kAcross];
  for (const Cell& span : found.spans) {
    const Range covered = columns.covered_by(along(kAcross, found.box_of_slots(span.rows, span.columns)));
    for (int column = covered.first; column < covered.end; ++column) stencil.merge({span.rows, {column, column + 1}});
  }
}

void refill(ExtractedTable& found, const Stencil& stencil, const std::vector<Word>& words,
            const ExtractOptions& options) {
  found.table = stencil.filled(words, found.source, Corrections(kAsRead, options.without).has(kJoinBrokenWords));
  if (options.drop_leaders) drop_leaders(found.table);
  found.box = found.table.box();
  found.turned = stencil.is_sideways();
  found.doubts.clear();  // they speak of other rows and columns
}

void impose_columns(ExtractedTable& found, const ExtractOptions& options) {
  Stencil stencil = stencil_of(found);
  const std::vector<Word> words = stencil.covered(found.words);
  std::erase_if(found.unplaced,
                [&](const Word& word) { return holds_centre(stencil.box(), stencil.levelled(word.box)); });
  std::vector<double> edges = options.pointing.columns;
  for (double& edge : edges) edge = level_edge(edge, stencil);
  replace_columns(stencil, std::move(edges));
  refill(found, stencil, words, options);
}

// A reader leaves OCR undone where its model sees no table.
std::vector<Word> words_by_ocr(const Page& cutout, const ExtractOptions& options, const std::string& source) {
  constexpr double kSideForAnArea = 3300;
  constexpr int kLeastSide = 6;
  const cv::Mat grey = in_colour(cutout.picture(kSideForAnArea * cutout.sheets()), Colour::kGrey, source);
  if (std::min(grey.cols, grey.rows) < kLeastSide) return {};
  std::vector<Word> words = recognise_words(grey, options.language);
  const double across = cutout.size().width / grey.cols;
  const double down = cutout.size().height / grey.rows;
  for (Word& word : words) word.box = {word.box.x * across, word.box.y * down, word.box.w * across, word.box.h * down};
  return words;
}

// A reader may leave out words, or find several tables. The largest gets the words that it lacks.
ExtractedTable as_one_table(std::vector<ExtractedTable> tables, const std::vector<Word>& own) {
  std::ranges::stable_sort(tables, std::greater(), [](const ExtractedTable& one) { return one.table.cells().size(); });
  ExtractedTable found = tables.empty() ? ExtractedTable() : std::move(tables[0]);
  const auto add_missing = [&](const std::vector<Word>& words) {
    const std::vector<Word> known = found.words;
    std::ranges::copy_if(words, std::back_inserter(found.words), [&](const Word& word) {
      return std::ranges::none_of(known, [&](const Word& other) {
        return std::max(share_in(word.box, other.box), share_in(other.box, word.box)) > 0.3;
      });
    });
  };
  for (size_t i = 1; i < tables.size(); ++i) add_missing(tables[i].words);
  if (found.words.empty() || are_readable(own)) add_missing(own);
  return found;
}

// What the reader makes of the area, with all the area's words, in the page's units.
ExtractedTable read_area(const Page& page, const Box& area, const ExtractOptions& options, const std::string& source,
                         const ReadTables& read) {
  const Cutout cutout(page, area);
  const std::vector<Word> own = options.ocr == Ocr::kAlways ? std::vector<Word>() : cutout.words();
  ExtractedTable found = as_one_table(read(cutout), own);
  // A reader takes a few words for a stamp on a scan, and uses OCR.
  if (!own.empty() && !are_readable(own) && are_readable(page.words()) && own.size() >= found.words.size())
    found = {.words = own};
  found.source = source;
  if (found.table.cells().empty()) found.score = 0;
  if (found.words.empty() && found.table.cells().empty() && options.ocr != Ocr::kNever)
    found.words = words_by_ocr(cutout, options, source);
  std::erase_if(found.words, [](const Word& word) { return trimmed(word.text).empty(); });
  map_boxes(found, [&](const Box& box) { return cutout.on_whole(box); });
  // OCR also reads the ends of words that the area's edge cuts off.
  std::vector<Word> others = options.ocr == Ocr::kAlways ? std::vector<Word>() : page.words();
  std::erase_if(others, [&](const Word& word) { return holds_centre(area, word.box); });
  const auto is_a_stub = [&](const Word& read_word) {
    return read_word.confidence.has_value() &&
           std::ranges::any_of(others, [&](const Word& word) { return share_in(read_word.box, word.box) > 0.3; });
  };
  if (std::erase_if(found.words, is_a_stub) > 0) found = {.source = source, .score = 0, .words = found.words};
  return found;
}

bool holds_all_its_words(const ExtractedTable& found) {
  return !found.table.cells().empty() && found.unplaced.empty() &&
         stencil_of(found).covered(found.words).size() == found.words.size();
}

// An area that suits one document may be too short for the next. `others` are the page's words that no area has.
void warn_if_it_runs_on(const Stencil& stencil, const std::vector<Word>& words, const std::vector<Word>& others,
                        const std::string& source) {
  const std::vector<Interval> rows = lines_made_by(stencil.levelled(words), kDown);
  if (rows.size() < 2) return;
  const double pitch = (rows.back().centre() - rows[0].centre()) / static_cast<double>(rows.size() - 1);
  const Box next_row = box_of(along(kAcross, stencil.box()), {rows.back().to, rows.back().centre() + (1.5 * pitch)});
  std::vector<Word> next = stencil.levelled(others);
  std::erase_if(next, [&](const Word& word) { return !holds_centre(next_row, word.box); });
  const auto columns = std::ssize(lines_made_by(next, kAcross));
  if (columns >= 2 && 2 * columns >= stencil.lines(kAcross)) {
    warn("{}: a table seems to run on below its area, and that part is left out.\nIf so, make the area longer.",
         source);
  }
}

Box within_page(const Box& area, cv::Size2d page, const std::string& source) {
  if (const Box part = part_on_page(area, page); std::min(part.w, part.h) >= 1) return part;
  throw InputError(
      "{}: expected an area on the page, which is {:g} x {:g}, found {:g},{:g},{:g},{:g}.\nGive X,Y,W,H from the top "
      "left: in points for a PDF, and else in pixels.",
      source, page.width, page.height, area.x, area.y, area.w, area.h);
}

// Those of the edges that lie within the area, as the stencil has them. They, and those on its rim, are `placed`.
std::vector<double> edges_within(const Box& area, const std::vector<double>& given, const Stencil& stencil,
                                 std::set<double>& placed) {
  constexpr double kRim = 1e-3;
  const Interval room = along(stencil.is_sideways() ? kDown : kAcross, area);
  std::vector<double> edges;
  for (const double edge : given) {
    const double depth = std::min(edge - room.from, room.to - edge);
    if (depth > -kRim) placed.insert(edge);
    if (depth > kRim) edges.push_back(level_edge(edge, stencil));
  }
  return edges;
}

std::vector<ExtractedTable> read_areas(const Page& page, const std::vector<TableArea>& areas,
                                       const ExtractOptions& options, const std::string& source,
                                       const ReadTables& read) {
  std::vector<Word> others = page.words();
  for (const TableArea& area : areas)
    std::erase_if(others, [&](const Word& word) { return holds_centre(area.box, word.box); });
  std::vector<ExtractedTable> tables;
  std::set<double> asked;
  std::set<double> placed;
  for (const TableArea& area : areas) {
    const Box box = within_page(area.box, page.size(), source);
    ExtractedTable& found = tables.emplace_back(read_area(page, box, options, source, read));
    Stencil stencil = stencil_for_all(found, box);
    const std::vector<double>& given = area.columns.empty() ? options.pointing.columns : area.columns;
    asked.insert(given.begin(), given.end());
    const std::vector<double> edges = edges_within(area.box, given, stencil, placed);
    if (!edges.empty()) {
      widen(stencil, kAcross, along(kAcross, stencil.levelled(box)));
      replace_columns(stencil, edges);
    }
    if (!edges.empty() || !holds_all_its_words(found)) refill(found, stencil, found.words, options);
    found.unplaced.clear();
    warn_if_it_runs_on(stencil, found.words, others, source);
  }
  for (const double edge : asked) {
    if (placed.contains(edge)) continue;
    throw InputError(
        "{}: expected each edge between columns within an area, found {:g}.\nCount edges from the page's left, or for "
        "a table on its side from the top.",
        source, edge);
  }
  return tables;
}

}  // namespace

std::vector<ExtractedTable> read_as_pointed(const Page& page, int number, const ExtractOptions& options,
                                            const std::string& source, const ReadTables& read) {
  std::vector<TableArea> areas = options.pointing.areas;
  if (!areas.empty()) {
    std::erase_if(areas, [&](const TableArea& area) {
      const auto holds_page = [&](Range pages) { return pages.meets({number, number + 1}); };
      return !area.pages.empty() && std::ranges::none_of(area.pages, holds_page);
    });
    return read_areas(page, areas, options, source, read);
  }
  std::vector<ExtractedTable> tables = read(page);
  for (ExtractedTable& found : tables) {
    if (options.pointing.columns.empty() || found.table.cells().empty()) continue;
    if (found.words.empty()) found.words = page.words();
    impose_columns(found, options);
  }
  return tables;
}

}  // namespace detr
