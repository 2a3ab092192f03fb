// New tables out of labelled ones. The objects' edges cut the page into bands, which can be moved or stretched.
#pragma once

#include <opencv2/core/mat.hpp>

#include "base/random.h"
#include "data/types.h"

namespace detr {

// Lets neighbouring plain rows change places: those that are alone in their band, and that only the table and its
// columns cross. The first and last rows stay, since they have the outer rulings and no padding.
void shuffle_rows(cv::Mat& page, std::vector<Object>& objects, Random& random);

// Scales the strip between each two columns' centres by up to `amount` either way. A column's edge lies midway between
// two texts, and does so afterwards.
void warp_columns(cv::Mat& page, std::vector<Object>& objects, double amount, Random& random);

}  // namespace detr
