#pragma once

#include "data/synth/typeset.h"

namespace detr::synth {

// A BGR picture of the part `view` of the typeset page, with its fills and rules.
cv::Mat render(const Content& content, const Style& style, Typeset& typeset, const cv::Rect& view, Random& random);

}  // namespace detr::synth
