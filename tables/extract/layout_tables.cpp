#include "tables/extract/layout_tables.h"

#include "base/messages.h"
#include "tables/layout/decode.h"
#include "tables/layout/tagged.h"
#include "tables/text/captions.h"

namespace detr {
namespace {

// In pixels of a page of 1,000: words this near are reported as unplaced.
constexpr double kNearATable = 37;

Box widened_by(const Box& box, double margin) {
  return {box.x - margin, box.y - margin, box.w + (2 * margin), box.h + (2 * margin)};
}

// The outer lines take in what lies just beyond their text.
void reach_out(std::vector<Detection>& parts, const Box& from, const Box& to) {
  for (Detection& part : parts) {
    std::array extents = {along(kAcross, part.box), along(kDown, part.box)};
    for (const Axis axis : {kAcross, kDown}) {
      if (extents.at(axis).from <= along(axis, from).from + 0.01) extents.at(axis).from = along(axis, to).from;
      if (extents.at(axis).to >= along(axis, from).to - 0.01) extents.at(axis).to = along(axis, to).to;
    }
    part = {box_of(extents[kAcross], extents[kDown]), 1, part.category};
  }
}

const Cell& cell_nearest(const Table& table, const Box& box) {
  return *std::ranges::min_element(table.cells(), {}, [&](const Cell& cell) {
    const double distance = std::hypot(along(kAcross, cell.box).centre() - along(kAcross, box).centre(),
                                       along(kDown, cell.box).centre() - along(kDown, box).centre());
    return std::pair(cell.text.empty() ? 0 : -share_in(box, cell.box), distance);
  });
}

std::string sentence_of(const Doubt& doubt, const Cell& cell) {
  const char* line = doubt.axis == kDown ? "row" : "column";
  const char* capital = doubt.axis == kDown ? "Row" : "Column";
  const int number = range_of(cell, doubt.axis).first + 1;
  const std::string place = fmt::format("row {}, column {}", cell.rows.first + 1, cell.columns.first + 1);
  if (doubt.what == Doubted::kLineIsOne) return fmt::format("{} {} may be two {}s.", capital, number, line);
  if (doubt.what == Doubted::kLinesAreTwo)
    return fmt::format("{} {} may belong to the {} before it.", capital, number, line);
  if (doubt.what == Doubted::kSpan) return fmt::format("The cell in {} may span other {}s.", place, line);
  return fmt::format("The table may begin or end elsewhere, near {}.", place);
}

// Names a section's rows, as Table Transformer's labels do, and gives each cell the score of its row and column.
Table described(const Table& table, const PlacedTable& placed, std::span<const PagePhrase> phrases,
                const std::string& source) {
  std::vector<Cell> cells = table.cells();
  std::vector<int> filled(table.rows());
  for (const Cell& cell : cells) {
    for (int row = cell.rows.first; row < cell.rows.end && !cell.text.empty(); ++row) ++filled[row];
  }
  for (Cell& cell : cells) {
    cell.projected_row_header = table.columns() > 1 && cell.columns.first == 0 && !cell.column_header &&
                                !cell.text.empty() && filled[cell.rows.first] == 1 && cell.rows.end < table.rows();
  }
  for (const Doubt& doubt : placed.doubts) {
    if (doubt.chance < 0.01) break;
    const Cell& there = cell_nearest(table, phrases[doubt.phrase].box);
    const bool is_of_a_line = doubt.what == Doubted::kLineIsOne || doubt.what == Doubted::kLinesAreTwo;
    for (Cell& cell : cells) {
      const auto meets = [&](Axis axis) { return range_of(cell, axis).meets(range_of(there, axis)); };
      if (meets(doubt.axis) && (is_of_a_line || meets(other(doubt.axis))))
        cell.score = std::min(cell.score, 1 - doubt.chance);
    }
  }
  return {std::move(cells), source};
}

std::vector<std::string> sentences_of(const Table& table, const PlacedTable& placed,
                                      std::span<const PagePhrase> phrases) {
  constexpr double kWorthALook = 0.1;
  constexpr size_t kMostSentences = 5;
  std::vector<std::string> sentences;
  for (const Doubt& doubt : placed.doubts) {
    if (doubt.chance < kWorthALook || sentences.size() == kMostSentences) break;
    std::string sentence = sentence_of(doubt, cell_nearest(table, phrases[doubt.phrase].box));
    if (std::ranges::count(sentences, sentence) == 0) sentences.push_back(std::move(sentence));
  }
  return sentences;
}

}  // namespace

LayoutTables::LayoutTables(const LayoutModel& model, UprightPage page, double threshold)
    : page_(std::move(page)),
      phrases_(page_.phrases()),
      is_read_(!phrases_.empty() && phrases_.size() <= kMostPhrases) {
  if (is_read_) placed_ = read_layout(model, phrases_, threshold);
  if (!placed_.empty()) rules_ = page_.rules();
}

void LayoutTables::consider_tags(std::vector<Cell> tagged) {
  for (Cell& cell : tagged) cell.box = page_.inward(cell.box);
  believe_tags(placed_, tagged, phrases_);
}

Box LayoutTables::bounds(size_t table) const {
  Box whole = phrases_[placed_[table].phrases[0].phrase].box;
  for (const PlacedPhrase& placed : placed_[table].phrases) whole = hull_of(whole, phrases_[placed.phrase].box);
  return whole;
}

Box LayoutTables::box(size_t table) const { return page_.outward(bounds(table)); }

// Text that runs on into the next cell is cut back to its own.
std::vector<Word> LayoutTables::words_in_cells(const PlacedTable& table) const {
  const std::array edges = {edges_of(table, kAcross, phrases_), edges_of(table, kDown, phrases_)};
  std::vector<Word> words;
  for (const PlacedPhrase& placed : table.phrases) {
    const PagePhrase& phrase = phrases_[placed.phrase];
    for (int i = phrase.first_word; i < phrase.end_word; ++i) {
      Word& word = words.emplace_back(page_.words()[i]);
      const auto squeezed = [&](Axis axis) {
        const Interval cell{edges.at(axis)[placed.slots.at(axis).first], edges.at(axis)[placed.slots.at(axis).end]};
        const Interval whole = along(axis, phrase.box);
        const Interval own = along(axis, word.box);
        if (own.share_in(cell) > 0.6 && whole.share_in(cell) > 0.9) return own;
        const Interval room =
            whole.overlap(cell) > 0 ? Interval{std::max(whole.from, cell.from), std::min(whole.to, cell.to)} : cell;
        const auto moved = [&](double place) {
          return std::lerp(room.from, room.to, (place - whole.from) / std::max(whole.length(), 1e-6));
        };
        return Interval{moved(own.from), moved(own.to)};
      };
      word.box = box_of(squeezed(kAcross), squeezed(kDown));
    }
  }
  return words;
}

std::vector<Word> LayoutTables::words_round(size_t table) const {
  const Box near = widened_by(bounds(table), kNearATable);
  std::vector<char> is_placed(phrases_.size());
  for (const PlacedTable& any : placed_) {
    for (const PlacedPhrase& placed : any.phrases) is_placed[placed.phrase] = 1;
  }
  std::vector<Word> words;
  for (size_t i = 0; i < phrases_.size(); ++i) {
    for (int word = phrases_[i].first_word; word < phrases_[i].end_word && is_placed[i] == 0; ++word) {
      if (share_in(page_.words()[word].box, near) > 0) words.push_back(page_.words()[word]);
    }
  }
  return words;
}

ExtractedTable LayoutTables::fill(size_t table, std::vector<Word> marks, Mending mending,
                                  const std::string& source) const {
  const PlacedTable& placed = placed_[table];
  std::vector<Detection> parts = parts_of(placed, phrases_);
  std::vector<Word> words = words_in_cells(placed);
  std::vector<Word> as_printed = words_round(table);
  for (const PlacedPhrase& own : placed.phrases) {
    const PagePhrase& phrase = phrases_[own.phrase];
    as_printed.insert(as_printed.end(), page_.words().begin() + phrase.first_word,
                      page_.words().begin() + phrase.end_word);
  }
  const Box text = parts[0].box;
  Box whole = text;
  for (Word& mark : marks) {
    mark.box = page_.inward(mark.box);
    if (along(kDown, mark.box).share_in(along(kDown, text)) < 0.5) continue;
    whole = hull_of(whole, mark.box);
    words.push_back(as_printed.emplace_back(std::move(mark)));
  }
  reach_out(parts, text, whole);
  mending.rules = rules_;
  const Table built = build_table(parts, 0.5, words, source, mending).table;
  ExtractedTable found{.unplaced = words_round(table),
                       .turned = is_sideways(page_.turn()),
                       .source = source,
                       .score = placed.score,
                       .words = std::move(as_printed)};
  if (built.cells().empty()) return found;
  found.table = described(built, placed, phrases_, source);
  found.doubts = sentences_of(found.table, placed, phrases_);
  found.caption = find_caption(found.table.box(), page_.words());
  map_boxes(found, [&](const Box& own) { return page_.outward(own); });
  found.box = found.table.box();
  return found;
}

}  // namespace detr
