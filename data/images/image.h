// Reading and writing image files.
#pragma once

#include <opencv2/core/mat.hpp>

#include "data/base/files.h"
#include "data/dataset.h"

namespace detr {

inline constexpr int kLongestImageSide = 1 << 20;

enum class Colour : uint8_t { kGrey, kBgr };

bool is_image_name(const fs::path& path);

// 8 bits a channel, upright by its EXIF orientation, with transparency laid on white.
cv::Mat read_image(const fs::path& path, Colour colour);

// The same, in the frame and size in which the sample was labelled. Throws if the image cannot be that one.
cv::Mat read_image(const Sample& sample, Colour colour);

// Takes the size from the image, if the annotation gave none and there is an image.
void fill_in_size(Sample& sample);

// In the format of the path's extension.
void write_image(const fs::path& path, const cv::Mat& image, int jpeg_quality = 95);

}  // namespace detr
