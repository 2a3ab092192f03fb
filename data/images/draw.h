#pragma once

#include "data/data.h"

namespace detr {

// Labels, in the form that is drawn.
std::vector<Detection> as_detections(const std::vector<Object>& objects);

}  // namespace detr
