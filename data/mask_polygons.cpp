// Which pixels a polygon holds. COCO's figures depend on pycocotools' choice: it draws the outline on a grid that is
// five times as fine, and a column changes sides where the outline crosses its middle. Only those crossings are found
// here.
#include <cmath>
#include <numeric>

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

constexpr int kMiddleStep = kFineSteps / 2;

// The first row or column whose middle is not before that fine one.
int first_from(int fine) { return (std::max(fine, 0) + kMiddleStep) / kFineSteps; }

class FineEdge {
 public:
  FineEdge(FinePoint from, FinePoint to, int width)
      : first(first_from(std::min(from.x, to.x))),
        end(std::min(first_from(std::max(from.x, to.x)), width)),
        is_flat_(std::abs(to.x - from.x) >= std::abs(to.y - from.y)) {
    if (is_flat_ ? from.x > to.x : from.y > to.y) std::swap(from, to);
    start_ = from;
    if (first < end)
      slope_ = is_flat_ ? 1.0 * (to.y - from.y) / (to.x - from.x) : 1.0 * (to.x - from.x) / (to.y - from.y);
  }

  // The upper of its two fine rows where it steps past the middle of that column.
  [[nodiscard]] int row_at(int column) const {
    const int x = (kFineSteps * column) + kMiddleStep;
    if (is_flat_) return on_fine_grid(start_.y + (slope_ * (x - start_.x + (slope_ < 0 ? 1 : 0))));
    const auto has_crossed = [&](int step) { return (on_fine_grid(start_.x + (slope_ * step)) > x) == (slope_ > 0); };
    auto step = static_cast<int>((x + 0.5 - start_.x) / slope_);
    while (has_crossed(step)) --step;
    while (!has_crossed(step + 1)) ++step;
    return start_.y + step;
  }

  int first, end;  // the columns that it crosses

 private:
  bool is_flat_;
  FinePoint start_{};  // its left end if it is flat, and else its top
  double slope_ = 0;
};

// In rising order. They are dealt to their columns, of which most get two, so hardly any need sorting.
std::vector<uint32_t> crossings_of(const Polygon& polygon, int width, int height) {
  std::vector<FineEdge> edges;
  edges.reserve(polygon.size());
  for (size_t i = 0; i < polygon.size(); ++i) {
    const FineEdge edge(fine_point(polygon[i]), fine_point(polygon[i + 1 < polygon.size() ? i + 1 : 0]), width);
    if (edge.first < edge.end) edges.push_back(edge);
  }
  if (edges.empty()) return {};
  const int left = std::ranges::min(edges, {}, &FineEdge::first).first;
  std::vector<int64_t> next(std::ranges::max(edges, {}, &FineEdge::end).end - left + 1);
  for (const FineEdge& edge : edges) {
    ++next[edge.first - left];
    --next[edge.end - left];
  }
  std::partial_sum(next.begin(), next.end(), next.begin());                 // how many each column has
  std::exclusive_scan(next.begin(), next.end(), next.begin(), int64_t{0});  // and where they start
  std::vector<uint32_t> places(next.back());
  for (const FineEdge& edge : edges) {
    for (int x = edge.first; x < edge.end; ++x)
      places[next[x - left]++] = (x * height) + std::min(first_from(edge.row_at(x)), height);
  }
  for (int64_t start = 0; const int64_t end : next) {
    if (end - start > 2) {
      std::sort(places.begin() + start, places.begin() + end);
    } else if (end > start && places[start] > places[start + 1]) {
      std::swap(places[start], places[start + 1]);
    }
    start = end;
  }
  return places;
}

}  // namespace

PixelSpans spans_of_polygons(const std::vector<Polygon>& polygons, int width, int height) {
  PixelSpans all;
  for (const Polygon& polygon : polygons) {
    const std::vector<uint32_t> places = crossings_of(polygon, width, height);
    if (all.empty()) all.reserve(places.size() / 2);
    for (size_t i = 0; i + 1 < places.size(); i += 2) all.push_back({places[i], places[i + 1]});
  }
  if (polygons.size() > 1) std::ranges::sort(all, {}, &PixelSpan::from);
  PixelSpans joined;
  joined.reserve(all.size());
  for (const PixelSpan span : all) add_span(joined, span);
  return joined;
}

}  // namespace detr
