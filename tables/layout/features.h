// The numbers that a layout model is given. Stored models have learned them: to change one takes a new model format.
#pragma once

#include "tables/layout/neighbours.h"

namespace detr {

class PageFeatures {
 public:
  // The phrases must outlive it.
  explicit PageFeatures(std::span<const PagePhrase> phrases);

  [[nodiscard]] std::span<const PagePhrase> phrases() const { return phrases_; }
  [[nodiscard]] const Neighbours& neighbours(int phrase) const { return neighbours_[phrase]; }

  // These add to what is there, with the page's nodes numbered from `offset`.
  void add_graph(PageGraph& graph) const;
  void add_pair(NodePairs& pairs, int first, int second, int64_t offset = 0) const;

 private:
  class Row;

  [[nodiscard]] double gap(int phrase, Axis axis, int side) const;
  void describe_node(int phrase, Row& row) const;
  void describe_side(int phrase, Axis axis, int side, Row& row) const;
  void describe_pair(int first, int second, Axis axis, Row& row) const;

  std::span<const PagePhrase> phrases_;
  std::vector<Neighbours> neighbours_;
  Box text_{};
  double size_ = 1, ink_ = 1, stroke_ = 1;  // the page's medians
};

}  // namespace detr
