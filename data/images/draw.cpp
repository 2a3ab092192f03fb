#include "data/images/draw.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>
#include "data/images/image.h"

namespace detr {
namespace {

constexpr int kComfortableSide = 1400;
constexpr int kLegendLine = 24;
constexpr int kLegendWidth = 360;

// Okabe and Ito's colours, which colour-blind readers can tell apart; blue, green, red.
cv::Scalar colour_of(int category) {
  constexpr std::array<std::array<double, 3>, 7> kColours = {
      {{60, 60, 60}, {0, 94, 213}, {178, 114, 0}, {115, 158, 0}, {0, 159, 230}, {167, 121, 204}, {233, 180, 86}}};
  const auto& [blue, green, red] = kColours[category % kColours.size()];
  return {blue, green, red};
}

// Rows, columns and cells tile a table, so filling them would tint it all. The other classes mark areas.
bool is_filled(const Category& category) {
  return category.name != "cell" && std::ranges::find(kTableClasses.begin(), kTableClasses.begin() + 3,
                                                      category.name) == kTableClasses.begin() + 3;
}

void draw_box(cv::Mat& canvas, const Detection& detection, double zoom, bool filled) {
  const int thickness = std::max(2, std::max(canvas.cols, canvas.rows) / 1000);
  // Drawn inside the box, so that the outlines of neighbours stay apart.
  const Box& box = detection.box;
  const cv::Point inset(thickness, thickness);
  const cv::Rect outline(cv::Point(cv::Point2d(box.x, box.y) * zoom) + inset,
                         cv::Point(cv::Point2d(box.x + box.w, box.y + box.h) * zoom) - inset);
  const cv::Rect visible = outline & cv::Rect({}, canvas.size());
  if (filled && !visible.empty()) {
    cv::Mat area = canvas(visible);
    cv::addWeighted(area, 0.75, cv::Mat(area.size(), area.type(), colour_of(detection.category)), 0.25, 0, area);
  }
  cv::rectangle(canvas, outline.tl(), outline.br(), colour_of(detection.category), thickness);
}

}  // namespace

cv::Mat draw_labels(const Sample& sample, const std::vector<Category>& categories) {
  return draw_detections(read_image(sample), as_detections(sample.objects), categories);
}

std::vector<Detection> as_detections(const std::vector<Object>& objects) {
  std::vector<Detection> detections;
  detections.reserve(objects.size());
  for (const Object& object : objects) detections.push_back({object.box, 1, object.category, 0});
  return detections;
}

cv::Mat draw_detections(const cv::Mat& image, const std::vector<Detection>& detections,
                        const std::vector<Category>& categories) {
  const double zoom = std::clamp(kComfortableSide / std::max(image.cols, image.rows), 1, 3);
  cv::Mat canvas;
  cv::resize(in_colour(image, Colour::kBgr, "draw_detections"), canvas, {}, zoom, zoom, cv::INTER_CUBIC);
  std::map<int, int> counts;
  for (const Detection& detection : detections) {
    draw_box(canvas, detection, zoom, is_filled(categories.at(detection.category)));
    ++counts[detection.category];
  }

  const int per_line = std::max(canvas.cols / kLegendWidth, 1);
  const int lines = (static_cast<int>(counts.size()) + per_line - 1) / per_line;
  const int top = canvas.rows + 8;
  cv::copyMakeBorder(canvas, canvas, 0, (lines * kLegendLine) + 8, 0, std::max(kLegendWidth - canvas.cols, 0),
                     cv::BORDER_CONSTANT, cv::Scalar::all(240));
  int place = 0;
  for (const auto& [category, count] : counts) {
    const cv::Point corner(8 + (place % per_line * kLegendWidth), top + (place / per_line * kLegendLine));
    cv::rectangle(canvas, cv::Rect(corner, cv::Size(16, 16)), colour_of(category), cv::FILLED);
    cv::putText(canvas, fmt::format("{} ({})", categories[category].name, count), corner + cv::Point(24, 14),
                cv::FONT_HERSHEY_SIMPLEX, 0.55, cv::Scalar::all(0), 1, cv::LINE_AA);
    ++place;
  }
  return canvas;
}

}  // namespace detr
