// Tables whose cells are told by phrases, whether a model or a person has placed those.
#pragma once

#include "tables/layout/phrases.h"
#include "tables/table.h"

namespace detr {

struct PlacedPhrase {
  int phrase;
  std::array<Range, 2> slots;  // its columns and its rows
  bool header = false;
};

enum class Doubted : uint8_t { kLineIsOne, kLinesAreTwo, kSpan, kEdge };

struct Doubt {
  Doubted what;
  Axis axis;
  int phrase;     // one that lies there
  double chance;  // that the table is wrong in this
};

// Each of its rows and columns is the only one of some phrase.
struct PlacedTable {
  std::vector<PlacedPhrase> phrases;
  std::vector<Doubt> doubts;
  double score = 1;  // the chance that it is exact

  [[nodiscard]] int lines(Axis axis) const;
};

// The phrases that lie in just one column, or row, by that.
std::vector<std::vector<int>> members_of_lines(const PlacedTable& table, Axis axis);

// The two of a line's members that are nearest to a phrase, along the other axis.
std::vector<int> nearest_members(std::vector<int> members, int phrase, Axis axis, std::span<const PagePhrase> phrases);

// In the order of their centres.
std::vector<int> sorted_along(Axis axis, std::vector<int> members, std::span<const PagePhrase> phrases);

// Where its columns, or rows, begin and end: one more than there are.
std::vector<double> edges_of(const PlacedTable& table, Axis axis, std::span<const PagePhrase> phrases);

// With TableParts for categories: the table, its columns, rows, header and spanning cells.
std::vector<Detection> parts_of(const PlacedTable& table, std::span<const PagePhrase> phrases);

}  // namespace detr
