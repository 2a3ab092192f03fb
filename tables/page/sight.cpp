#include "tables/page/sight.h"

#include <opencv2/imgproc.hpp>

#include "tables/page/letter_index.h"

namespace detr {
namespace {

constexpr int kFaintestLetter = 12;  // in grey levels
constexpr int kMostPasses = 6;

// Objects whose letters overlap are drawn in different passes, or one would answer for the other. Most pages need one.
std::vector<int> passes_of(std::span<const Letter> letters, size_t objects) {
  const LetterIndex index(letters);
  std::vector<std::vector<int>> rivals(objects);
  std::vector<int> passes(objects,
                          -1);  // an object with no letters is drawn in all: PDFium may have taken it for a copy
  for (const Letter& letter : letters) {
    if (letter.is_blank()) continue;
    passes[letter.object] = 0;
    index.each_near(letter.ink, [&](int i) {
      if (letters[i].object < letter.object && overprint(letter, letters[i]))
        rivals[letter.object].push_back(letters[i].object);
    });
  }
  for (size_t object = 0; object < objects; ++object) {
    const auto shares_its_pass = [&](int rival) { return passes[rival] == passes[object]; };
    while (passes[object] + 1 < kMostPasses && std::ranges::any_of(rivals[object], shares_its_pass)) ++passes[object];
  }
  return passes;
}

// 0 unless the change reaches over most of the letter's height and width: what peeps out from under a box is not read.
int contrast_of(const Letter& letter, const View& with, const View& without) {
  const cv::Mat drawn = with.part(letter.ink);
  const cv::Mat bare = without.part(letter.ink);
  int contrast = 0;
  cv::Rect changed;
  for (int y = 0; y < drawn.rows; ++y) {
    for (int x = 0; x < 3 * drawn.cols; ++x) {
      const int step = std::abs(drawn.ptr(y)[x] - bare.ptr(y)[x]);
      contrast = std::max(contrast, step);
      if (2 * step >= kFaintestLetter) changed |= cv::Rect(x / 3, y, 1, 1);
    }
  }
  const cv::Size2d whole = with.scaled(letter.ink).size();
  const bool most = changed.width + 0.5 >= 0.6 * whole.width && changed.height + 0.5 >= 0.6 * whole.height;
  return most && contrast >= kFaintestLetter ? contrast : 0;
}

// A point, a minus sign or the smallest print may be too fine to show at this size, and this machine may lack a font
// that the PDF names.
int contrast_if_drawn(size_t i, std::span<const Letter> letters, const Sight& sight, const PdfContent& content) {
  constexpr double kFinest = 2;  // in pixels
  const Letter& letter = letters[i];
  const cv::Size2d size = sight.without_text.scaled(letter.ink).size();
  if (std::max(size.width, size.height) < 2 * kFinest || size.height < kFinest) {
    for (const size_t beside : {i - 1, i + 1}) {
      if (beside < letters.size() && letters[beside].object == letter.object && sight.contrast[beside] > 0)
        return sight.contrast[beside];
    }
  }
  const cv::Mat behind = sight.without_text.part(letter.box);
  const bool too_small =
      letter.size > 0 && sight.without_text.scaled({0, 0, letter.size, letter.size}).height < kFinest;
  const auto lacks_font = [&] {
    return letter.code > 0xFF && !content.is_embedded(letter) && !content.count_holes(letter);
  };
  if (behind.empty() || (!too_small && !lacks_font()) || content.is_never_drawn(letter)) return 0;
  const int contrast = cvRound(std::abs(content.lightness(letter) - (cv::sum(cv::mean(behind))[0] / 3)));
  return contrast >= 4 * kFaintestLetter ? contrast : 0;
}

cv::Mat grey_of(const cv::Mat& colour) {
  cv::Mat grey;
  if (!colour.empty()) cv::cvtColor(colour, grey, cv::COLOR_BGR2GRAY);
  return grey;
}

}  // namespace

cv::Rect2d View::scaled(const cv::Rect2d& area) const {
  const double across = pixels.cols / size.width;
  const double down = pixels.rows / size.height;
  return {area.x * across, area.y * down, area.width * across, area.height * down};
}

cv::Mat View::part(const cv::Rect2d& area) const {
  const cv::Rect2d own = scaled(area) & cv::Rect2d({}, pixels.size());
  if (own.empty()) return {};
  return pixels(cv::Rect(cv::Point(cvFloor(own.x), cvFloor(own.y)), cv::Point(cvCeil(own.br().x), cvCeil(own.br().y))) &
                cv::Rect({}, pixels.size()));
}

bool overprint(const Letter& a, const Letter& b) {
  return (a.ink & b.ink).area() > 0.4 * std::min(a.ink.area(), b.ink.area());
}

Sight look_at(PdfContent& content, std::span<const Letter> letters, double long_side) {
  const std::vector<int> passes = passes_of(letters, content.objects().size());
  const int count = passes.empty() ? 0 : std::ranges::max(passes) + 1;
  content.show_text([](int /*object*/) { return false; });
  Sight sight{std::vector<int>(letters.size()), {content.draw(long_side), content.size()}};
  if (count == 0) sight.whole = sight.without_text.pixels;
  for (int pass = 0; pass < count; ++pass) {
    content.show_text([&](int object) { return passes[object] == pass || passes[object] < 0; });
    const View with{content.draw(long_side), content.size()};
    if (count == 1) sight.whole = with.pixels;
    for (size_t i = 0; i < letters.size(); ++i) {
      if (!letters[i].is_blank() && passes[letters[i].object] == pass)
        sight.contrast[i] = contrast_of(letters[i], with, sight.without_text);
    }
  }
  content.show_text([](int /*object*/) { return true; });
  std::vector<int> contrast = sight.contrast;
  for (size_t i = 0; i < letters.size(); ++i) {
    if (!letters[i].is_blank() && contrast[i] == 0) contrast[i] = contrast_if_drawn(i, letters, sight, content);
  }
  sight.contrast = std::move(contrast);
  return sight;
}

bool lies_on_print(const Box& word, const View& view) {
  constexpr int kFaintestStroke = 20;
  cv::Mat grey = grey_of(view.part({word.x, word.y, word.w, word.h}));
  if (grey.rows > 2 * grey.cols) grey = grey.t();
  if (grey.cols < 2) return false;
  cv::Mat steps;
  cv::absdiff(grey.colRange(1, grey.cols), grey.colRange(0, grey.cols - 1), steps);
  cv::reduce(steps, steps, 0, cv::REDUCE_MAX);
  return cv::countNonZero(steps > kFaintestStroke) >= (grey.cols > 1.5 * grey.rows ? 0.3 * grey.cols : 1);
}

int count_printed_marks(const cv::Rect2d& area, const View& view) {
  constexpr int kFaintestMark = 50;
  const cv::Mat grey = grey_of(view.part(area));
  if (grey.empty()) return 0;
  cv::Mat ink;
  cv::morphologyEx(grey, ink, cv::MORPH_BLACKHAT, cv::Mat::ones(7, 7, CV_8U));
  std::vector<std::vector<cv::Point>> outlines;
  cv::findContours(ink > kFaintestMark, outlines, cv::RETR_LIST, cv::CHAIN_APPROX_SIMPLE);
  return static_cast<int>(std::ranges::count_if(outlines, [](const std::vector<cv::Point>& outline) {
    const auto [width, height] = cv::boundingRect(outline).size();
    const bool is_hole = cv::contourArea(outline, true) > 0;
    return !is_hole && height >= 5 && height <= 25 && width >= 3 && width <= 12 * height;
  }));
}

}  // namespace detr
