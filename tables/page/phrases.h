// Where an image has text, found from its ink alone, so that none goes missing when OCR cannot read it.
#pragma once

#include <opencv2/core/mat.hpp>
#include <string>
#include <vector>

namespace detr {

// Words on one line, with no wide gap or rule between them.
struct Phrase {
  cv::Rect box;
  cv::Mat pixels;  // of the box: upright, black on white, and with nothing else
  bool reads_up = false;
  std::string sign;  // a dash, a colon or stars, which OCR would misread. Then it has no pixels
};

// `height` is that of a capital letter, in pixels. Rules, leaders and specks are left out.
std::vector<Phrase> find_phrases(const cv::Mat& grey, double height);

}  // namespace detr
