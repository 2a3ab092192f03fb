// A large picture is read in overlapping tiles, so that its objects are of the size that a model has learned.
#pragma once

#include "predict/card.h"
#include "predict/predictor.h"

namespace detr {

// What `run` finds in that part of an image, with a white margin round it. In the pixels of the whole.
std::vector<Detection> detect_in_part(const Predictor::Run& run, const cv::Mat& image, const std::vector<Word>& words,
                                      cv::Rect part, int margin = 0);

// `tiles` is as Predictor::with_tiles takes it.
bool is_large_for(const Card& card, cv::Size size, int tiles);

// Of such a picture: what the whole shows, merged with what tiles do, if they are called for. Best first.
std::vector<Detection> detect_in_tiles(const Predictor::Run& run, const Card& card, const cv::Mat& image,
                                       const std::vector<Word>& words, int tiles);

}  // namespace detr
