// A grid that is laid over a page. Each word falls into the cell that holds its centre.
#pragma once

#include "tables/grid/lines.h"

namespace detr {

struct Stencil {
  // Clockwise, in degrees. The edges are level once the page is turned back by this much round its origin.
  double angle = 0;
  std::array<std::vector<double>, 2> edges;  // by Axis; rising, and with the outer ones
  std::vector<Cell> spans;                   // spanning cells and projected row headers
  int header_rows = 0;

  // Between the page and the edges' own frame. As in Frame, only a box's centre is straightened.
  [[nodiscard]] Box levelled(const Box& box) const;
  [[nodiscard]] Box on_page(const Box& box) const;
  [[nodiscard]] std::vector<Word> levelled(std::vector<Word> words) const;
  [[nodiscard]] bool is_sideways() const;

  [[nodiscard]] int lines(Axis axis) const { return static_cast<int>(edges[axis].size()) - 1; }
  [[nodiscard]] Grid grid() const;

  // These are level.
  [[nodiscard]] Box box_of_slots(Range rows, Range columns) const;
  [[nodiscard]] Box box() const { return box_of_slots({0, lines(kDown)}, {0, lines(kAcross)}); }

  // Of a page's words, those whose centres it covers.
  [[nodiscard]] std::vector<Word> covered(std::span<const Word> words) const;

  // Divides a row or column, or outside the stencil adds one.
  void add_edge(Axis axis, double place);

  // Joins two rows or columns, or with an outer edge drops one.
  void remove_edge(Axis axis, int edge);

  // Takes in the spanning cells that it meets.
  void merge(Cell cell);

  // It takes more rows rather than end within a cell.
  void set_header(int rows);

  // The cells have no gaps between them, and their boxes are the page's. A word outside goes into the nearest.
  [[nodiscard]] Table filled(const std::vector<Word>& words, const std::string& source,
                             bool joins_hyphens = true) const;
};

double angle_of(Turn turn);

// The table must have cells.
Stencil stencil_of(const ExtractedTable& found);

inline bool share_a_slot(const Cell& a, const Cell& b) { return a.rows.meets(b.rows) && a.columns.meets(b.columns); }

// The part of it that lies on a page of that size.
Box part_on_page(const Box& box, cv::Size2d page);

// A box includes its left and top sides.
bool holds_centre(const Box& outer, const Box& inner);

// What the words cover on that axis, in order. Words that are less than `least_gap` apart make one band.
std::vector<Interval> bands_of(std::span<const Word> words, Axis axis, double least_gap);

}  // namespace detr
