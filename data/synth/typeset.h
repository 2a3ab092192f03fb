// Wraps a table's text and gives every word its place.
#pragma once

#include "data/synth/content.h"
#include "data/synth/fonts.h"

namespace detr::synth {

struct Word {
  std::string text;
  Weight weight;
  cv::Rect2d box;   // from ascender to descender, as a PDF gives it
  double baseline;  // a turned word's is an x
  int cell;         // index into Content::cells; -1 in the caption and footnote
};

// Coordinates start at the top left of the grid; the caption lies above it.
struct Typeset {
  std::vector<Font> fonts;       // by Weight
  std::vector<double> xs, ys;    // the grid's lines
  std::vector<Word> words;       // in reading order
  std::vector<cv::Rect2d> text;  // round each cell's words
};

Typeset typeset(const Content& content, const Style& style, const Family& family, Random& random);

}  // namespace detr::synth
