#include "tables/layout/placed.h"

#include "tables/grid/grid.h"

namespace detr {
namespace {

int header_rows_of(const PlacedTable& table) {
  std::vector<int> votes(table.lines(kDown));
  for (const PlacedPhrase& placed : table.phrases) votes[placed.slots[kDown].end - 1] += placed.header ? 1 : -1;
  return static_cast<int>(std::ranges::find_if(votes, [](int vote) { return vote <= 0; }) - votes.begin());
}

}  // namespace

int PlacedTable::lines(Axis axis) const {
  int count = 0;
  for (const PlacedPhrase& placed : phrases) count = std::max(count, placed.slots.at(axis).end);
  return count;
}

std::vector<std::vector<int>> members_of_lines(const PlacedTable& table, Axis axis) {
  std::vector<std::vector<int>> members(table.lines(axis));
  for (const PlacedPhrase& placed : table.phrases) {
    if (const Range range = placed.slots.at(axis); range.size() == 1) members[range.first].push_back(placed.phrase);
  }
  return members;
}

std::vector<int> nearest_members(std::vector<int> members, int phrase, Axis axis, std::span<const PagePhrase> phrases) {
  const auto count = std::min<ptrdiff_t>(std::ssize(members), 2);
  const double place = along(other(axis), phrases[phrase].box).centre();
  std::ranges::partial_sort(members, members.begin() + count, {}, [&](int member) {
    return std::pair(std::abs(along(other(axis), phrases[member].box).centre() - place), member);
  });
  members.resize(count);
  return members;
}

std::vector<int> sorted_along(Axis axis, std::vector<int> members, std::span<const PagePhrase> phrases) {
  std::ranges::sort(members, {}, [&](int i) { return std::pair(along(axis, phrases[i].box).centre(), i); });
  return members;
}

std::vector<double> edges_of(const PlacedTable& table, Axis axis, std::span<const PagePhrase> phrases) {
  Interval whole = Interval::none();
  for (const PlacedPhrase& placed : table.phrases) whole = whole.hull(along(axis, phrases[placed.phrase].box));
  std::vector<double> edges = {whole.from};
  Interval text_before{};
  Interval centres_before{};
  bool is_first = true;
  for (const std::vector<int>& members : members_of_lines(table, axis)) {
    Interval text = Interval::none();
    Interval centres = Interval::none();
    for (const int member : members) {
      const Interval extent = along(axis, phrases[member].box);
      text = text.hull(extent);
      centres = centres.hull({extent.centre(), extent.centre()});
    }
    if (!std::exchange(is_first, false)) {
      const auto [least, most] = std::minmax(centres_before.to, centres.from);
      edges.push_back(std::max(std::clamp((text_before.to + text.from) / 2, least, most), edges.back() + 1));
    }
    text_before = text;
    centres_before = centres;
  }
  edges.push_back(std::max(whole.to, edges.back() + 1));
  return edges;
}

std::vector<Detection> parts_of(const PlacedTable& table, std::span<const PagePhrase> phrases) {
  const std::array edges = {edges_of(table, kAcross, phrases), edges_of(table, kDown, phrases)};
  const Range columns{0, table.lines(kAcross)};
  const Range rows{0, table.lines(kDown)};
  std::vector<Detection> parts;
  const auto add = [&](TablePart kind, Range across, Range down) {
    parts.push_back({box_of({edges[kAcross][across.first], edges[kAcross][across.end]},
                            {edges[kDown][down.first], edges[kDown][down.end]}),
                     table.score, kind});
  };
  add(kWholeTable, columns, rows);
  for (int i = 0; i < columns.end; ++i) add(kColumn, {i, i + 1}, rows);
  for (int i = 0; i < rows.end; ++i) add(kRow, columns, {i, i + 1});
  if (const int header = header_rows_of(table); header > 0) add(kColumnHeader, columns, {0, header});
  std::vector<std::array<Range, 2>> spans;
  for (const PlacedPhrase& placed : table.phrases) {
    const auto& [across, down] = placed.slots;
    if (across.size() * down.size() == 1 || std::ranges::count(spans, placed.slots) > 0) continue;
    spans.push_back(placed.slots);
    add(kSpanningCell, across, down);
  }
  return parts;
}

}  // namespace detr
