// A page as a layout model sees it: runs of words, each with its look and the rules and fills round it.
#pragma once

#include <opencv2/core/mat.hpp>
#include <span>

#include "predict/page_graph.h"
#include "tables/geometry.h"

namespace detr {

// The nearest rule, or edge of a fill, to one side of a phrase.
struct Wall {
  float place = 0;
  float from = 0, to = 0;  // how far it runs
  float strength = 0;      // from 0, where there is none, to 1
  float step = 0;          // how much the ground beyond it differs
  float solidity = 0;      // less than 1 if it is dotted
};

// Words of one line that are no more than a space apart. It holds no pointer, so that it can be cached as it is.
struct PagePhrase {
  Box box;
  int first_word, end_word;
  int rank;    // in the order in which the file draws them
  float size;  // the height of its line, whichever way that runs
  float letters, digits, capitals, small_letters, first_width, has_leader;
  float ink, stroke, ground, tint;
  std::array<std::array<Wall, 2>, 2> walls;  // by the axis that they cut: before it, and after it
  std::array<int16_t, kTokensANode> tokens;  // the last two are of whole words
};

// `picture` is in BGR and upright, and the words are in its pixels. `bare` is the same without its text, or empty.
std::vector<PagePhrase> phrases_of(std::span<const Word> words, const cv::Mat& picture, const cv::Mat& bare);

}  // namespace detr
