// Runs a model over image files and data sets.
#pragma once

#include <functional>
#include <opencv2/core/mat.hpp>

#include "data/words/words.h"
#include "detr/eval/report.h"
#include "detr/zoo/model.h"

namespace detr {

// In the image's pixels, best first.
std::vector<Detection> detect(const Model& model, const cv::Mat& image, std::vector<Word> words = {});

// The detections of every sample, with the data set's categories, which are matched to the model's by name.
std::vector<Detection> detect_all(const Model& model, const Dataset& dataset, bool with_words = false);

Scores score(const Dataset& truth, const std::vector<Detection>& detections, int max_detections = kCocoMaxDetections);

// Warns if a perfect model could not score 1, because an image has more objects than are scored.
void warn_of_crowded_images(const Dataset& truth, int max_detections = kCocoMaxDetections);

}  // namespace detr
