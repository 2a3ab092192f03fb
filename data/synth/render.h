#pragma once

#include "data/synth/typeset.h"

namespace detr::synth {

// A BGR picture of the part `view` of the typeset page, with shading and rulings of a random style.
cv::Mat render(const Content& content, Typeset& typeset, const cv::Rect& view, Random& random);

}  // namespace detr::synth
