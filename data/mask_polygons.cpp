// Which pixels a polygon holds. COCO's figures depend on pycocotools' choice: it draws the outline on a grid that is
// five times as fine, and a column changes sides where the outline crosses its middle. Only those crossings are found
// here.
#include <cmath>

#include "data/mask_spans.h"

namespace detr {
namespace {

constexpr int kFineSteps = 5;

struct FinePoint {
  int x, y;
};

// Rounds up from a half, but towards 0 below 0.
int on_fine_grid(double fine) {
  const double moved = fine + 0.5;
  return static_cast<int>(moved);
}

FinePoint fine_point(const Point& point) {
  constexpr double kFarthest = 1e8;
  const auto fine = [&](double value) {
    return on_fine_grid(kFineSteps * std::fmax(std::fmin(value, kFarthest), -kFarthest));
  };
  return {fine(point.x), fine(point.y)};
}

// The upper of the edge's two fine rows where it steps from the fine column `x` to the next.
int row_of_crossing(FinePoint left, FinePoint right, int x) {
  if (right.x - left.x >= std::abs(right.y - left.y)) {
    const double slope = static_cast<double>(right.y - left.y) / (right.x - left.x);
    return on_fine_grid(left.y + (slope * (x - left.x + (slope < 0 ? 1 : 0))));
  }
  const FinePoint top = left.y < right.y ? left : right;
  const FinePoint bottom = left.y < right.y ? right : left;
  const double slope = static_cast<double>(bottom.x - top.x) / (bottom.y - top.y);
  const auto has_crossed = [&](int step) { return (on_fine_grid(top.x + (slope * step)) > x) == (slope > 0); };
  auto step = static_cast<int>((x + 0.5 - top.x) / slope);
  while (has_crossed(step)) --step;
  while (!has_crossed(step + 1)) ++step;
  return top.y + step;
}

std::vector<uint32_t> crossings_of(const Polygon& polygon, int width, int height) {
  constexpr int kMiddle = kFineSteps / 2;
  const auto first_from = [](int fine) { return (std::max(fine, 0) + kMiddle) / kFineSteps; };
  std::vector<uint32_t> places;
  for (size_t i = 0; i < polygon.size(); ++i) {
    FinePoint left = fine_point(polygon[i]);
    FinePoint right = fine_point(polygon[(i + 1) % polygon.size()]);
    if (left.x > right.x) std::swap(left, right);
    for (int x = first_from(left.x); x < std::min(first_from(right.x), width); ++x) {
      const int y = first_from(row_of_crossing(left, right, (kFineSteps * x) + kMiddle));
      places.push_back((x * height) + std::min(y, height));
    }
  }
  std::ranges::sort(places);
  return places;
}

}  // namespace

PixelSpans spans_of_polygons(const std::vector<Polygon>& polygons, int width, int height) {
  PixelSpans all;
  for (const Polygon& polygon : polygons) {
    const std::vector<uint32_t> places = crossings_of(polygon, width, height);
    for (size_t i = 0; i + 1 < places.size(); i += 2) all.push_back({places[i], places[i + 1]});
  }
  if (polygons.size() > 1) std::ranges::sort(all, {}, &PixelSpan::from);
  PixelSpans joined;
  for (const PixelSpan span : all) add_span(joined, span);
  return joined;
}

}  // namespace detr
