// From overlapping and missing detections to the rows, or the columns, of a grid.
#pragma once

#include "tables/corrections.h"
#include "tables/geometry.h"
#include "tables/table.h"

namespace detr {

struct Line {
  Interval extent;
  double score;
};

struct Lines {
  std::vector<Line> lines;   // in order; each ends where the next begins
  size_t without_words = 0;  // how many were left out for that

  // Those of which `extent` covers at least half.
  [[nodiscard]] Range covered_by(Interval extent) const;
  [[nodiscard]] Interval extent_of(Range range) const {
    return {lines[range.first].extent.from, lines[range.end - 1].extent.to};
  }

  // Those that `extent` touches, or else the nearest.
  [[nodiscard]] Range touched_by(Interval extent) const;
  [[nodiscard]] int line_at(Interval extent) const { return touched_by({extent.centre(), extent.centre()}).first; }
};

// The columns and the rows, by Axis.
using Grid = std::array<Lines, 2>;

// None unless a candidate reaches `threshold`; then doubtful ones take part too. With words, a line must hold one, and
// words in a gap make a row.
Lines choose_lines(Axis axis, std::vector<Line> candidates, double threshold, const std::vector<Interval>& words,
                   const Corrections& corrections);

}  // namespace detr
