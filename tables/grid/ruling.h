// What a table's drawn lines say of its grid. They are exact, where a model only estimates.
#pragma once

#include <span>

#include "tables/grid/lines.h"

namespace detr {

class Ruling {
 public:
  // `rules` are as find_rules gives them, and `words` are the table's own.
  Ruling(std::span<const Box> rules, std::span<const Word> words);

  // Divides a row or column that a rule runs through. Where nearly all of them are ruled, joins those that are not.
  void mend_lines(Grid& grid, const Corrections& corrections);

  // Adds a row or column for each empty band between two rules, if `always` or if nearly all of them are ruled.
  void add_ruled_blanks(Grid& grid, Axis axis, bool always);

  // Adds a row for each blank line, in a table with few rules.
  void add_blank_rows(Grid& grid);

  // Whether a rule parts the lines `cut - 1` and `cut` of an axis, all along these lines of the other.
  [[nodiscard]] bool parts(const Grid& grid, Axis axis, int cut, Range others) const;

  // Whether that cut is ruled anywhere.
  [[nodiscard]] bool is_ruled(Axis axis, int cut) const { return cuts_.at(axis).at(cut).length() > 0; }

  // Whether the table is a full grid, in which cells are merged just where a rule is missing.
  [[nodiscard]] bool is_grid() const;

 private:
  struct Rule {
    double place;
    Interval reach;
  };

  // Rules that lie close together, as the two sides of a thick one do.
  struct Band {
    Interval places;
    double share;  // of the table that it runs along
  };

  [[nodiscard]] double coverage(Axis axis, Interval places, Interval reach) const;
  [[nodiscard]] std::vector<Band> bands(const Grid& grid, Axis axis) const;
  [[nodiscard]] int words_between(Axis axis, double from, double to) const;
  [[nodiscard]] bool cuts_words(Axis axis, const Band& band) const;
  [[nodiscard]] bool are_separate_records(const Grid& grid, Axis axis, int cut, bool few) const;
  [[nodiscard]] double ruled_share(Axis axis) const;
  [[nodiscard]] bool is_walled(Axis axis, Interval band) const;
  void divide_lines(Grid& grid, Axis axis) const;
  void find_cuts(const Grid& grid, Axis axis);

  std::span<const Word> words_;
  double height_;
  std::array<std::vector<Rule>, 2> rules_;      // by the axis that they cut, in order
  std::array<std::vector<double>, 2> centres_;  // the words', in order
  std::array<std::vector<Interval>, 2> cuts_;   // for each line, where the rule before it lies; empty if there is none
};

}  // namespace detr
