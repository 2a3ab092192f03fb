// From an image's objects to a batch's padded targets.
#pragma once

#include <opencv2/core/types.hpp>

#include "data/batching/loader.h"

namespace detr {

// The fields other than masks that its objects have, without values. Throws unless all have the same.
std::vector<TargetField> fields_of_targets(const Dataset& dataset);

// Of an input of that size, which shows `frame`: the part `area` of an image, and white round it.
Placement placement_of(const cv::Rect2d& area, const cv::Rect2d& frame, cv::Size size, bool mirrored);

// Appends the next image's targets.
void add_targets(const Sample& sample, const Placement& placement, const LoaderOptions& options, Batch& batch);

}  // namespace detr
