// From an image of a table, or of a page, to its tables.
#pragma once

#include <opencv2/core/mat.hpp>

#include "detr/model/model.h"
#include "detr/table/grid.h"

namespace detr {

// Boxes are in the caller's pixels.
struct ExtractedTable : FilledTable {
  Box box;
  bool turned = false;  // it stands on its left side; rows and columns are those of the upright table
};

class Extractor {
 public:
  // The models must outlive it. Throws if they lack the classes that are needed. Without a detector an image is one
  // table. A threshold of 0 is each model's usual one.
  Extractor(const Model& structure, const Model* detector, double threshold);

  // Of a BGR image, top to bottom. Safe to call from several threads.
  [[nodiscard]] std::vector<ExtractedTable> extract(const cv::Mat& image, const std::vector<Word>& words,
                                                    const std::string& source) const;

 private:
  struct Region {
    cv::Rect area;
    bool turned;
  };

  [[nodiscard]] std::vector<Region> find_tables(const cv::Mat& page) const;
  [[nodiscard]] ExtractedTable read_region(const cv::Mat& image, Region region, const std::vector<Word>& words,
                                           const std::string& source) const;

  const Model* structure_;
  const Model* detector_;
  double threshold_;
  std::vector<int> parts_;
  int upright_class_ = -1, turned_class_ = -1;
};

}  // namespace detr
