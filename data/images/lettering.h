// Short texts for drawings, in whichever font of the machine has their letters.
#pragma once

#include <opencv2/core/mat.hpp>
#include <string>

namespace detr {

// Whether there is such a font, and the script can be set letter by letter. ASCII needs no font.
bool can_be_lettered(const std::string& text);

// A BGR picture of such a text, `height` pixels high, in black or white, whichever shows better on `ground`.
cv::Mat lettered(const std::string& text, int height, const cv::Scalar& ground);

}  // namespace detr
