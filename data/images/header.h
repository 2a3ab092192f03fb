// An image's size, from the start of its file. OpenCV cannot tell it without decoding.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace detr {

struct ImageHeader {
  int64_t width = 0, height = 0;  // as stored
  int orientation = 1;      // by EXIF: 1 is upright, and from 5 on the sides are swapped. TIFF's decoder has its own
  bool whole = true;        // false if the orientation may come later in the file
  double pixel_height = 1;  // in a pixel's widths, by the file's resolutions: 2 for a coarse fax
};

bool is_jpeg(std::string_view bytes);
bool is_png(std::string_view bytes);
bool is_tiff(std::string_view bytes);

// Of a TIFF file. A thumbnail is no page.
bool has_later_pages(std::string_view bytes);

struct TiffPlace {
  int directory;
  ImageHeader header;
};

std::vector<TiffPlace> list_tiff_pages(std::string_view bytes);

// JPEG, PNG, TIFF, WebP, BMP, PGM or PPM. Nothing for another format, or if `bytes` ends too soon.
std::optional<ImageHeader> read_header(std::string_view bytes);

}  // namespace detr
