#include "tables/page/marks.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "base/unicode.h"
#include "data/words/scripts.h"
#include "tables/page/shapes.h"

namespace detr {
namespace {

// In the heights of words.
constexpr double kSmallestMark = 0.4;
constexpr double kLargestMark = 2.6;

constexpr size_t kMostShapes = 5000;  // more are a drawing

cv::Rect2d grown(const cv::Rect2d& box, double across, double down) {
  return {box.x - across, box.y - down, box.width + (2 * across), box.height + (2 * down)};
}

// Patches of the picture that stand free of rules. One mark may be several, as a tick in a box is.
std::vector<cv::Rect2d> small_shapes(const View& view, const cv::Rect2d& area, double height) {
  constexpr int kFaintestEdge = 30;
  const cv::Mat part = view.part(area);
  if (part.empty()) return {};
  cv::Mat edges;
  cv::cvtColor(part, edges, cv::COLOR_BGR2GRAY);
  cv::morphologyEx(edges, edges, cv::MORPH_GRADIENT, cv::Mat::ones(2, 2, CV_8U));
  std::vector<std::vector<cv::Point>> patches;
  cv::findContours(edges > kFaintestEdge, patches, cv::RETR_LIST, cv::CHAIN_APPROX_SIMPLE);
  if (patches.size() > kMostShapes) return {};
  cv::Size whole;
  cv::Point corner;
  part.locateROI(whole, corner);
  const double unit = view.size.width / view.pixels.cols;
  const auto is_misfit = [&](const cv::Rect2d& box) { return std::max(box.width, box.height) > kLargestMark * height; };
  std::vector<cv::Rect2d> shapes;
  for (const std::vector<cv::Point>& patch : patches) {
    const cv::Rect2d found = cv::boundingRect(patch) + corner;
    cv::Rect2d box((found.tl() - cv::Point2d(0.5, 0.5)) * unit, found.size() * unit);
    if (is_misfit(box) || cv::contourArea(patch, true) > 0) continue;  // a hole, such as a small cell
    std::erase_if(shapes, [&](const cv::Rect2d& other) {
      const bool touches = !(other & box).empty();
      if (touches) box |= other;
      return touches;
    });
    shapes.push_back(box);
  }
  std::erase_if(shapes, [&](const cv::Rect2d& box) {
    return std::min(box.width, box.height) < kSmallestMark * height || is_misfit(box);
  });
  return shapes;
}

// What reaches the picture's edge is a rule or a fill, and no part of a mark.
cv::Mat free_standing(cv::Mat mask) {
  cv::rectangle(mask, {{}, mask.size()}, 255);
  cv::floodFill(mask, {0, 0}, 0);
  return mask;
}

}  // namespace

std::vector<Word> find_marks(const PdfContent& content, const View& without_text, const cv::Rect2d& area,
                             std::span<const Word> words) {
  const double height = usual_height(words);
  std::vector<Word> marks;
  const std::vector<cv::Rect2d> shapes = small_shapes(without_text, area, height);
  for (const cv::Rect2d& shape : shapes) {
    const auto meets = [&](const cv::Rect2d& near) {
      return std::ranges::any_of(words, [&](const Word& word) {
        return (near & cv::Rect2d(word.box.x, word.box.y, word.box.w, word.box.h)).area() >
               0.15 * std::min(shape.area(), word.box.w * word.box.h);
      });
    };
    const auto holds_it = [&](const PdfObject& object) {
      return object.type == pdfium::kImage && object.box.area() > 9 * shape.area() && !(object.box & shape).empty();
    };
    if (meets(shape) || std::ranges::any_of(content.objects(), holds_it)) continue;
    const cv::Mat mask = free_standing(mask_of_shape(content.draw(grown(shape, 0.1 * height, 0.1 * height), 56)));
    const cv::Rect ink = cv::boundingRect(mask);
    if (4 * std::min(ink.width, ink.height) < std::min(mask.cols, mask.rows)) continue;
    const char32_t sign = sign_of_shape(mask);
    // Beside text, any other is a bullet or an ornament. A small cell's fill is as high as its row.
    const bool answers = std::u32string_view(U"✓✗☐☑☒").find(sign) != std::u32string_view::npos;
    if (!answers && (meets(grown(shape, height, height / 2)) ||
                     (sign != U'●' && 10 * cv::countNonZero(mask) > 9 * ink.area() && shape.height > height)))
      continue;
    // Letters that are drawn as outlines stand close together, as do the parts of a drawing.
    const auto is_close = [&](const cv::Rect2d& other) { return !(other & grown(shape, height / 2, 0)).empty(); };
    if (!answers && sign != U'●' && sign != U'○' && std::ranges::count_if(shapes, is_close) > 1) continue;
    const cv::Rect2d box = grown(shape, 0, (std::clamp(shape.height, 0.8 * height, height) - shape.height) / 2);
    marks.push_back({{box.x, box.y, box.width, box.height}, utf8_of({&sign, 1})});
  }
  return marks;
}

}  // namespace detr
