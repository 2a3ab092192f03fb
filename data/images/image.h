// Reading and writing image files.
#pragma once

#include <opencv2/core/mat.hpp>

#include "data/base/files.h"
#include "data/dataset.h"
#include "data/images/header.h"

namespace detr {

enum class Colour : uint8_t { kGrey, kBgr };

bool is_image_name(const fs::path& path);

// 8 bits a channel, upright by its EXIF orientation, with transparency laid on white.
cv::Mat read_image(const fs::path& path, Colour colour);

// The same, in the frame and size in which the sample was labelled. Throws if the image cannot be that one.
cv::Mat read_image(const Sample& sample, Colour colour);

// Reads no more of the file than it must.
std::optional<ImageHeader> read_image_header(const fs::path& path);

// Takes the size from the image, if the annotation gave none and there is an image.
void fill_in_size(Sample& sample);

// As a JPEG file's bytes.
std::string encode_jpeg(const cv::Mat& image, int quality);

// In the format of the path's extension.
void write_image(const fs::path& path, const cv::Mat& image, int jpeg_quality = 95);

}  // namespace detr
