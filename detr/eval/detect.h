// Runs a model on one image, or on many.
#pragma once

#include <functional>

#include "data/words/words.h"
#include "detr/detr.h"
#include "detr/zoo/model.h"

namespace detr {

// In the image's pixels, best first.
std::vector<Detection> detect(const Model& model, const cv::Mat& image, std::vector<Word> words = {});

// Without `shows_words`, a model that reads words is given none.
Predictor predictor_of(const Model& model, bool shows_words = true);

// As Detector::detect_each. The first takes the way that suits the model's device.
void detect_each(const Model& model, size_t count, const Detector::Read& read, const Detector::Found& found);
void detect_in_batches(const Model& model, size_t count, const Detector::Read& read, const Detector::Found& found);

}  // namespace detr
