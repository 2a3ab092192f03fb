// From an image of a table, or of a page, to its tables.
#pragma once

#include <opencv2/core/mat.hpp>
#include <optional>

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
    bool turned;
  };

  [[nodiscard]] std::vector<Region> find_tables(const cv::Mat& page) const;
  [[nodiscard]] ExtractedTable read_region(const cv::Mat& image, Region region, const std::vector<Word>& words,
                                           const std::string& source) const;

  Model structure_;
  std::optional<Model> detector_;
  double threshold_;
  std::vector<int> parts_;
  int upright_class_ = -1, turned_class_ = -1;
};

}  // namespace detr
