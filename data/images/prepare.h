// From a page to a model's input: scale, crop and contrast.
#pragma once

#include <opencv2/core/mat.hpp>

#include "base/random.h"
#include "data/dataset.h"
#include "data/images/image.h"
#include "data/options.h"

namespace detr {

// By how much to scale a page so that its text has the height that the model expects.
double page_scale(const cv::Mat& grey, const TextScaling& scaling);

// The input size for a page of `size` after page_scale.
cv::Size input_size(cv::Size2d size, const TextScaling& scaling);

// Averages where it shrinks, so that thin rulings survive, and interpolates where it enlarges.
cv::Mat resized(const cv::Mat& image, cv::Size size);

// How a page must be read for prepare_image.
Colour colour_for(const Preprocessing& preprocessing);

// The input for prediction.
cv::Mat prepare_image(const cv::Mat& page, const Preprocessing& preprocessing);

cv::Rect2d bounds_of_objects(const Sample& sample);

// A part of the sample's image that holds all its objects.
cv::Rect random_crop(const Sample& sample, double scale, const Augmentation& augmentation, Random& random);

// Scales the darkness of every pixel.
void scale_ink(cv::Mat& image, double factor);

}  // namespace detr
