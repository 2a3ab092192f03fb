// The random changes that both ways of batching make.
//
// A stored run resumes exactly only if its recipe draws the same numbers in the same order. So a setting that
// is new to a way of batching draws nothing while it is off.
#pragma once

#include <opencv2/core/mat.hpp>

#include "base/random.h"
#include "data/options.h"
#include "data/words/features.h"

namespace detr {

// These two draw nothing if there is only one outcome.
inline bool happens(double share, Random& random) { return share > 0 && random.chance(share); }
inline double factor_between(double least, double most, Random& random) {
  return least == most ? least : random.uniform(least, most);
}

// What object_crop, edge_crop and zoom_crop leave of the area `within`.
cv::Rect choose_part(const Sample& sample, cv::Rect within, const Augmentation& augmentation, Random& random);

// `area` with a random margin round it. `scale` brings its pixels to the model's.
cv::Rect with_margin(cv::Rect area, double scale, Random& random);

// The pixels of `area`, with white out to `frame`.
cv::Mat framed_in_white(const cv::Mat& pixels, cv::Rect area, cv::Rect frame);

// Shuffles the rows and warps the columns. The sample follows the page. Fields could not, so one with any is left
// alone.
void rearrange(cv::Mat& page, Sample& sample, const Augmentation& augmentation, Random& random);

// Two patches of noise, each with that chance.
void erase_patches(cv::Mat& image, double chance, Random& random);

// The words in the sample's file, if it has one, for an input that shows `frame`.
PageWords words_in_frame(const Sample& sample, const cv::Rect2d& frame, bool mirrored);

}  // namespace detr
