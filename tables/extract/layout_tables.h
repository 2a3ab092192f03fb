// The tables of a page whose words are known, by a layout model.
#pragma once

#include "tables/grid/grid.h"
#include "tables/layout/placed.h"
#include "tables/layout/upright_page.h"

namespace detr {

class LayoutTables {
 public:
  // `threshold` is read_layout's.
  LayoutTables(const LayoutModel& model, UprightPage page, double threshold);

  // Of cells that a PDF's tags give.
  void consider_tags(std::vector<Cell> tagged);

  // Whether the model has read it: it has words, and not too many.
  [[nodiscard]] bool is_read() const { return is_read_; }
  [[nodiscard]] size_t size() const { return placed_.size(); }

  // All boxes are in the units of the page as it was given.
  [[nodiscard]] Box box(size_t table) const;
  [[nodiscard]] Box upright(const Box& box) const { return page_.inward(box); }

  // `marks` are what its cells hold besides words.
  [[nodiscard]] ExtractedTable fill(size_t table, std::vector<Word> marks, Mending mending,
                                    const std::string& source) const;

 private:
  [[nodiscard]] Box bounds(size_t table) const;
  [[nodiscard]] std::vector<Word> words_in_cells(const PlacedTable& table) const;
  [[nodiscard]] std::vector<Word> words_round(size_t table) const;

  UprightPage page_;
  std::vector<PagePhrase> phrases_;
  bool is_read_;
  std::vector<PlacedTable> placed_;
  std::vector<Box> rules_;
};

}  // namespace detr
