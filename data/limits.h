// Past these, input is refused before its memory is taken. docs/data.md lists them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace detr {

inline constexpr int kLongestImageSide = 1 << 20;
inline constexpr int64_t kMostPixels = 250'000'000;
inline constexpr double kMostPagePixels = 40e6;   // a PDF's page, and a table for OCR, are scaled to no more
inline constexpr int kLongestPageSide = 100'000;  // in points
inline constexpr size_t kMostObjects = 20'000;    // in one image
inline constexpr size_t kMostClasses = 20'000;

// In bytes. base/files.h has those of other files.
inline constexpr size_t kLargestImageFile = 2'000'000'000;
inline constexpr size_t kLargestWordsFile = 250'000'000;

}  // namespace detr
