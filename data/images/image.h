// Reading and writing image files.
#pragma once

#include "base/files.h"
#include "data/data.h"
#include "data/dataset.h"
#include "data/images/header.h"

namespace detr {

bool is_image_name(const fs::path& path);

// A caller's grey or BGR image, in that colour; it may share its pixels. Throws, naming `owner`, on any other kind.
cv::Mat in_colour(const cv::Mat& image, Colour colour, std::string_view owner);

// Reads no more of the file than it must.
std::optional<ImageHeader> read_image_header(const fs::path& path);

// Takes the size from the image, if the annotation gave none and there is an image.
void fill_in_size(Sample& sample);

// As a JPEG file's bytes.
std::string encode_jpeg(const cv::Mat& image, int quality);

}  // namespace detr
