// A page's tables in the form in which they are corrected: stencils over words. The cells' texts follow from the two.
#pragma once

#include "base/files.h"
#include "tables/pointing/stencil.h"

namespace detr {

struct MarkedTable {
  Stencil stencil;
  double score = 1;
  std::string caption;
  std::vector<std::string> doubts;  // as it was found; none once it is changed
};

// In the units of ExtractedTable's boxes.
struct MarkedPage {
  cv::Size2d size;
  std::vector<MarkedTable> tables;  // from the top down
  std::vector<Word> words;          // typed text takes the place of a cell's words
  std::vector<Box> settled;         // where the words have been read with a table, or typed, and are to stay
  bool has_own_words = false;       // so that there are some outside its tables
  bool reviewed = false;

  // Those of `read` within `area` take the place of the page's, except where these are settled.
  void take_words(const std::vector<Word>& read, const Box& area);

  // With its words. Returns its place among the tables.
  int add(const ExtractedTable& found);

  // `page` is 0 for an image.
  [[nodiscard]] std::vector<ExtractedTable> extracted(const std::string& source, int page) const;
};

std::string stored_text(const MarkedPage& page);
MarkedPage read_marked_page(const fs::path& file);

}  // namespace detr
