// Whether a picture shows a page, or one table.
#pragma once

#include <optional>

#include "tables/find/finder.h"

namespace detr {

// A photographed sheet of paper, seen from straight above.
struct FlatSheet {
  cv::Mat pixels;
  cv::Matx33d to_photograph;

  [[nodiscard]] Box in_photograph(const Box& box) const;
};

// Nothing unless a light four-sided patch lies on a darker ground.
std::optional<FlatSheet> find_sheet_of_paper(const cv::Mat& photograph);

// The tables of a BGR picture that has far more round them than a crop's margin. Nothing if it has not.
std::optional<std::vector<Region>> find_if_a_page(const TableFinder& finder, const cv::Mat& picture,
                                                  std::span<const Word> words);

}  // namespace detr
