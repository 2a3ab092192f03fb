#include "tables/layout/tagged.h"

#include "tables/layout/lessons.h"

namespace detr {
namespace {

bool has_clear_lines(const PlacedTable& table, Axis axis, std::span<const PagePhrase> phrases) {
  const std::vector<double> edges = edges_of(table, axis, phrases);
  const auto lies_there = [&](const PlacedPhrase& placed) {
    const Range range = placed.slots.at(axis);
    return along(axis, phrases[placed.phrase].box).share_in({edges[range.first], edges[range.end]}) > 0.7;
  };
  return table.lines(axis) > 1 && std::ranges::all_of(table.phrases, lies_there);
}

}  // namespace

void believe_tags(std::vector<PlacedTable>& found, std::span<const Cell> tagged, std::span<const PagePhrase> phrases) {
  std::vector<PhraseLabel> labels(phrases.size());
  label_phrases(labels, phrases, tagged, 0);
  std::vector<PlacedTable> told = placed_tables(labels);
  if (told.empty() || !has_clear_lines(told[0], kAcross, phrases) || !has_clear_lines(told[0], kDown, phrases)) return;
  PlacedTable& table = told[0];
  const auto is_told = [&](const PlacedPhrase& placed) { return labels[placed.phrase].table == 0; };
  const auto is_among = [&](const PlacedTable& own) { return std::ranges::any_of(own.phrases, is_told); };
  std::array<int, 2> lines{};
  double shared = 0;
  double all = 0;
  for (const PlacedTable& own : found) {
    if (!is_among(own)) continue;
    shared += static_cast<double>(std::ranges::count_if(own.phrases, is_told));
    all += static_cast<double>(own.phrases.size());
    for (const Axis axis : {kAcross, kDown}) lines.at(axis) = std::max(lines.at(axis), own.lines(axis));
    for (const PlacedPhrase& placed : own.phrases) labels[placed.phrase].header = placed.header;
  }
  // Authors also lay out a page with a table, or type a whole column into one cell.
  const bool is_coarser = 2 * table.lines(kAcross) <= lines[kAcross] || 2 * table.lines(kDown) <= lines[kDown];
  if (is_coarser || shared < 0.9 * all || shared < 0.7 * static_cast<double>(table.phrases.size())) return;
  for (PlacedPhrase& placed : table.phrases) placed.header = labels[placed.phrase].header;  // tags seldom have it right
  std::erase_if(found, is_among);
  found.push_back(std::move(table));
}

}  // namespace detr
