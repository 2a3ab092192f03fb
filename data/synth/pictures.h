// What `detr data synth` draws: a table alone, or a page with tables among text.
#pragma once

#include "data/synth/labels.h"

namespace detr::synth {

// A BGR picture, with labels and words in its pixels.
struct Picture {
  cv::Mat pixels;
  std::vector<std::pair<std::string_view, cv::Rect2d>> objects;
  std::vector<std::pair<std::string, cv::Rect2d>> words;  // in reading order
};

// One table with its structure. The table's own box comes first.
Picture picture_of_table(const std::vector<Family>& families, Random& random);

// Up to three tables, each a "table" or, turned anticlockwise, a "table rotated".
Picture picture_of_page(const std::vector<Family>& families, Random& random);

}  // namespace detr::synth
