// Reading and writing image files.
#pragma once

#include "base/files.h"
#include "data/data.h"
#include "data/dataset.h"
#include "data/images/header.h"

namespace detr {

bool is_image_name(const fs::path& path);

// A caller's grey, BGR or BGRA image, in that colour; it may share its pixels. Throws, naming `owner`, on any other
// kind.
cv::Mat in_colour(const cv::Mat& image, Colour colour, std::string_view owner);

// As read_image, but it says nothing of later pages.
cv::Mat read_upright(const fs::path& path, Colour colour);

// With its own depth and channels.
cv::Mat read_as_stored(const fs::path& path);

// The sample's file, whatever its source.
cv::Mat read_as_labelled(const Sample& sample, Colour colour, White white);

// In BGR. `number` names it in errors.
cv::Mat read_tiff_page(const fs::path& path, const TiffPlace& place, int number);

// Reads no more of the file than it must.
std::optional<ImageHeader> read_image_header(const fs::path& path);

// Takes the size from the image, if the annotation gave none and there is an image.
void fill_in_size(Sample& sample);

// A warning if the file has pages after its first, or an empty text.
std::string later_pages_fault(const fs::path& path);

// As a file's bytes.
std::string encode_jpeg(const cv::Mat& image, int quality);
std::string encode_png(const cv::Mat& image, const std::string& owner);

}  // namespace detr
