// Where a page has tables.
#pragma once

#include <opencv2/core/mat.hpp>

#include "data/words/scripts.h"
#include "predict/predictor.h"
#include "tables/corrections.h"

namespace detr {

struct Region {
  Box box;
  Turn turn = Turn::kUpright;
  double score = 1;
  Box grid{};              // what its rules enclose, if it is a full grid
  Box room{};              // as far as it could reach without running into another table
  bool has_print = false;  // beside a PDF's own words, it has text that is only a picture
};

class TableFinder {
 public:
  // A threshold of 0 is the model's usual one.
  TableFinder(Predictor model, double threshold, Corrections corrections);

  // In the pixels of the BGR page, from the top down. Its words, if it has any, tell which way up it is.
  [[nodiscard]] std::vector<Region> find(const cv::Mat& page, std::span<const Word> words) const;

 private:
  Predictor model_;
  double threshold_;
  Corrections corrections_;
  std::vector<int> kinds_;  // for each class: 0 for a table, 1 for a turned one, or -1
};

}  // namespace detr
