// From an image of a table, or of a page, to its tables.
#pragma once

#include <opencv2/core/mat.hpp>
#include <optional>

#include "data/words/scripts.h"
#include "detr/tables.h"
#include "detr/zoo/model.h"

namespace detr {

// What lies behind TableExtractor, which describes the arguments.
class TableReader {
 public:
  TableReader(Model structure, const Model* detector, double threshold);

  [[nodiscard]] std::vector<ExtractedTable> read(const cv::Mat& image, const std::vector<Word>& words,
                                                 const std::string& source) const;

 private:
  struct Region {
    cv::Rect area;
    Turn turn;
  };

  [[nodiscard]] std::vector<Region> find_tables(const cv::Mat& page) const;
  [[nodiscard]] ExtractedTable read_region(const cv::Mat& image, Region region, const std::vector<Word>& words,
                                           const std::string& source) const;

  Model structure_;
  std::optional<Model> detector_;
  double threshold_;
  std::vector<int> parts_;
  std::vector<int> kinds_;  // for each class of the detector: 0 for a table, 1 for a turned one, or -1
};

}  // namespace detr
