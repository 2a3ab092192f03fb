#include "data/images/text_height.h"

#include <algorithm>
#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>
#include <vector>

namespace detr {
namespace {

constexpr size_t kFewestMarks = 6;

// A page past this many pixels is measured at a lower resolution, to bound the time and memory.
constexpr double kMostPixelsMeasured = 8e6;

// Of the ink sorted by its marks' height, this share is digits and tall letters: below are dots and small
// letters, above are brackets and lines that touch.
constexpr double kFrom = 0.4;
constexpr double kTo = 0.85;

struct Mark {
  int height, ink;
};

struct Patch {
  int left, top, right, bottom;  // the last two lie just outside
  int area;
};

// OpenCV's own statistics are kept once for each thread, which on a dotted page takes gigabytes.
std::vector<Patch> find_patches(const cv::Mat& ink) {
  cv::Mat1i labels;
  std::vector<Patch> patches(cv::connectedComponents(ink, labels) - 1, {ink.cols, ink.rows, 0, 0, 0});
  for (int y = 0; y < labels.rows; ++y) {
    const int* line = labels[y];
    for (int x = 0; x < ink.cols; ++x) {
      if (line[x] == 0) continue;
      Patch& patch = patches[line[x] - 1];
      patch = {std::min(patch.left, x), std::min(patch.top, y), std::max(patch.right, x + 1), y + 1, patch.area + 1};
    }
  }
  return patches;
}

// Connected patches of ink that are shaped like a letter or a word, and not like a ruling or a frame.
std::vector<Mark> letter_marks(const cv::Mat& grey) {
  cv::Mat ink;
  cv::threshold(grey, ink, 0, 255, cv::THRESH_BINARY_INV | cv::THRESH_OTSU);
  if (cv::countNonZero(ink) > static_cast<int>(ink.total() * 2 / 3)) ink = ~ink;  // light text on dark
  std::vector<Mark> marks;
  for (const Patch& patch : find_patches(ink)) {
    const int64_t width = patch.right - patch.left;
    const int64_t height = patch.bottom - patch.top;
    const int64_t area = patch.area;
    if (height >= 3 && width <= 12 * height && height <= 6 * width && 6 * area >= width * height) {
      marks.push_back({static_cast<int>(height), static_cast<int>(area)});
    }
  }
  return marks;
}

}  // namespace

std::optional<double> text_height(const cv::Mat& grey) {
  if (static_cast<double>(grey.total()) > kMostPixelsMeasured && std::min(grey.rows, grey.cols) > 1) {
    cv::Mat half;
    cv::resize(grey, half, {}, 0.5, 0.5, cv::INTER_AREA);
    const std::optional<double> height = text_height(half);
    return height ? std::optional(2 * *height) : std::nullopt;
  }
  std::vector<Mark> marks = letter_marks(grey);
  if (marks.size() < kFewestMarks) return std::nullopt;

  // Weighing by ink silences dotted leaders and specks. The cap stops a few shaded cells from outweighing all text.
  std::ranges::sort(marks, {}, &Mark::ink);
  const int cap = marks[(marks.size() - 1) * 9 / 10].ink;
  double total = 0;
  for (Mark& mark : marks) total += mark.ink = std::min(mark.ink, cap);

  std::ranges::sort(marks, {}, &Mark::height);
  double passed = 0;
  double sum = 0;
  for (const Mark& mark : marks) {
    const double from = std::max(passed, kFrom * total);
    passed += mark.ink;
    sum += mark.height * std::max(std::min(passed, kTo * total) - from, 0.0);
  }
  return sum / ((kTo - kFrom) * total);
}

}  // namespace detr
