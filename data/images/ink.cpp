#include "data/images/ink.h"

#include <algorithm>
#include <cmath>
#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>

#include "base/unicode.h"
#include "data/characters.h"
#include "data/images/image.h"

namespace detr {
namespace {

constexpr size_t kFewestWords = 4;
constexpr double kMostWordHeight = 16;  // in pixels; a larger page is judged at a lower resolution
constexpr int kThickestRule = 4;
constexpr int kFaintestStep = 12;  // of grey, between neighbours

double thickness_of(const Box& box) { return std::min(box.w, box.h); }

// Dashes and dots have next to no upright strokes.
bool has_strokes(const Word& word) { return has_letter_or_digit(word.text); }

// The steps in grey from left to right, which letters have, less those of upright rules and of the paper's grain.
cv::Mat strokes_of(const cv::Mat& grey, int word_height) {
  cv::Mat steps;
  cv::morphologyEx(grey, steps, cv::MORPH_GRADIENT, cv::Mat1b::ones(1, 2));
  cv::Mat rules;
  cv::morphologyEx(steps, rules, cv::MORPH_CLOSE, cv::Mat1b::ones(kThickestRule + 1, 1));  // over those that cross them
  cv::morphologyEx(rules, rules, cv::MORPH_OPEN, cv::Mat1b::ones((2 * word_height) + 1, 1));
  steps -= rules;
  cv::morphologyEx(steps, steps, cv::MORPH_OPEN, cv::Mat1b::ones(3, 1));  // the ends of a level rule's dashes are lower
  cv::Mat ignored;
  cv::threshold(steps, steps, std::max<double>(cv::threshold(steps, ignored, 0, 0, cv::THRESH_OTSU) / 2, kFaintestStep),
                0, cv::THRESH_TOZERO);
  return steps;
}

class Overlay {
 public:
  Overlay(cv::Mat strokes, const std::vector<cv::Rect>& boxes)
      : strokes_(std::move(strokes)), free_(strokes_.size(), CV_8U, cv::Scalar(255)) {
    for (const cv::Rect& box : boxes) free_(on_page(box - cv::Point(1, 1) + cv::Size(3, 2))).setTo(0);
  }

  [[nodiscard]] bool fits(const cv::Rect& box, int reach, bool has_spaces) const {
    const double within = on_page(box).empty() ? 0 : cv::mean(strokes_(on_page(box)))[0];
    const auto is_clear = [&](const cv::Rect& strip) {
      const cv::Rect area = on_page(strip);
      return area.empty() || cv::mean(strokes_(area), free_(area))[0] < within / 2;
    };
    return within > 0 && is_clear({box.x, box.y - reach, box.width, reach}) &&
           is_clear({box.x, box.br().y, box.width, reach}) &&
           (!has_spaces || (is_clear({box.x - reach, box.y, reach, box.height}) &&
                            is_clear({box.br().x, box.y, reach + 1, box.height})));
  }

  [[nodiscard]] bool is_filled(const cv::Rect& box) const {
    const cv::Size end =
        box.width > box.height ? cv::Size((box.height + 1) / 2, box.height) : cv::Size(box.width, (box.width + 1) / 2);
    return std::ranges::all_of(std::array{box.tl(), box.br() - cv::Point(end)}, [&](cv::Point corner) {
      const cv::Rect area = on_page({corner, end});
      return !area.empty() && cv::countNonZero(strokes_(area)) > 0;
    });
  }

 private:
  [[nodiscard]] cv::Rect on_page(const cv::Rect& area) const { return area & cv::Rect({}, strokes_.size()); }

  cv::Mat strokes_, free_;
};

}  // namespace

double share_on_ink(const cv::Mat& grey, std::span<const Word> words, BoxFit fit) {
  const cv::Rect2d page(0, 0, grey.cols, grey.rows);
  const auto is_judged = [&](const Word& word) {
    return has_strokes(word) &&
           page.contains(cv::Point2d(word.box.x + (word.box.w / 2), word.box.y + (word.box.h / 2)));
  };
  std::vector<double> heights;
  for (const Word& word : words) {
    if (is_judged(word)) heights.push_back(thickness_of(word.box));
  }
  if (heights.size() < kFewestWords)
    return std::ranges::count_if(words, has_strokes) < 2 * int64_t{kFewestWords} ? 1 : 0;
  const auto median = heights.begin() + (std::ssize(heights) / 2);
  std::ranges::nth_element(heights, median);

  const double scale = kMostWordHeight / std::max(*median, kMostWordHeight);
  cv::Mat small;
  cv::resize(grey, small, {cvCeil(grey.cols * scale), cvCeil(grey.rows * scale)}, 0, 0, cv::INTER_AREA);
  std::vector<cv::Rect> boxes;
  for (const Word& word : words) {
    const cv::Rect2d box = cv::Rect2d(word.box.x, word.box.y, word.box.w, word.box.h) & page;
    boxes.emplace_back(cv::Point(box.tl() * scale), cv::Point(box.br() * scale));
  }
  const int height = std::max(cvRound(*median * scale), 4);
  const Overlay overlay(strokes_of(small, height), boxes);
  double fitting = 0;
  for (size_t i = 0; i < words.size(); ++i) {
    const bool has_spaces = std::ranges::none_of(code_points(words[i].text), is_of_unspaced_script);
    if (!is_judged(words[i]) || !overlay.fits(boxes[i], 1 + (height / 4), has_spaces)) continue;
    if (fit == BoxFit::kLoose || overlay.is_filled(boxes[i])) ++fitting;
  }
  return fitting / static_cast<double>(heights.size());
}

bool words_lie_on_ink(const cv::Mat& image, const std::vector<Word>& words) {
  return words.empty() ||
         share_on_ink(in_colour(image, Colour::kGrey, "words_lie_on_ink"), words, BoxFit::kLoose) >= kLeastShareOnInk;
}

bool looks_printed(const cv::Mat& grey) {
  cv::Mat steps;
  cv::morphologyEx(grey, steps, cv::MORPH_GRADIENT, cv::Mat1b::ones(2, 2));
  std::vector<double> lines(steps.rows);
  for (int y = 0; y < steps.rows; ++y) lines[y] = cv::sum(steps.row(y))[0];
  std::ranges::sort(lines);
  return lines[lines.size() / 10] < 0.6 * lines[lines.size() * 49 / 50];
}

}  // namespace detr
