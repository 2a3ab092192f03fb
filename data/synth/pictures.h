// What `detr data synth` draws: a table alone, or a page with tables among other things.
#pragma once

#include "data/synth/labels.h"

namespace detr::synth {

// A BGR picture, with labels and words in its pixels.
struct Picture {
  cv::Mat pixels;
  std::vector<std::pair<std::string_view, cv::Rect2d>> objects;
  std::vector<std::pair<std::string, cv::Rect2d>> words;  // in reading order
};

// What to choose from.
struct Stock {
  std::vector<Family> families;
  std::vector<Kind> kinds;
};

// One table with its structure, cropped through whatever is round it. The table's own box comes first.
Picture picture_of_table(const Stock& stock, Random& random);

// One table with all its caption and notes, to be set in a page, if need be wider than `width`. Its only object is its
// own box, which takes in its rules.
Picture picture_of_whole_table(const Stock& stock, double width, Random& random);

// Each table is a "table" or, turned anticlockwise, a "table rotated".
Picture picture_of_page(const Stock& stock, Random& random);

}  // namespace detr::synth
