#include "data/placement.h"

#include <cmath>

#include "data/mask_spans.h"

namespace detr {
namespace {

Point scales_of(const Placement& placement) {
  return {placement.to.w / placement.from.w, placement.to.h / placement.from.h};
}

Point placed_point(Point point, const Placement& placement) {
  const Point scale = scales_of(placement);
  const double x = placement.to.x + ((point.x - placement.from.x) * scale.x);
  return {placement.mirrored ? placement.width - x : x, placement.to.y + ((point.y - placement.from.y) * scale.y)};
}

Box part_within(const Box& box, const Box& area) {
  const auto along = [&](double Box::* start, double Box::* size) {
    const double before = std::max(area.*start - box.*start, 0.0);
    const double after = std::max((box.*start + box.*size) - (area.*start + area.*size), 0.0);
    return std::pair(box.*start + before, std::max(box.*size - before - after, 0.0));
  };
  const auto [x, w] = along(&Box::x, &Box::w);
  const auto [y, h] = along(&Box::y, &Box::h);
  return {x, y, w, h};
}

struct FieldPlacer {
  const Placement& placement;

  Field operator()(double number) const { return number; }
  Field operator()(const Mask& mask) const { return placed(mask, placement); }

  Field operator()(Angle angle) const {
    const Point scale = scales_of(placement);
    return Angle{std::atan2(std::sin(angle.radians) * scale.y,
                            std::cos(angle.radians) * (placement.mirrored ? -scale.x : scale.x))};
  }

  Field operator()(std::vector<Point> points) const {
    for (Point& point : points) point = placed_point(point, placement);
    return points;
  }
};

}  // namespace

Placement scaling(int old_width, int old_height, int width, int height) {
  return {{0, 0, 1.0 * old_width, 1.0 * old_height}, {0, 0, 1.0 * width, 1.0 * height}, width, height};
}

Box placed(const Box& box, const Placement& placement) {
  const Box shown = part_within(box, placement.from);
  const Point scale = scales_of(placement);
  const Point corner = placed_point({shown.x + (placement.mirrored ? shown.w : 0), shown.y}, placement);
  return {corner.x, corner.y, shown.w * scale.x, shown.h * scale.y};
}

// Each new pixel takes the old one under its middle.
Mask placed(const Mask& mask, const Placement& placement) {
  require_mask_size(placement.width, placement.height);
  const std::vector<MaskStrip> strips = strips_of(mask);
  const Box& from = placement.from;
  const auto row_at = [&](double y) {
    const double edge = placed_point({0, std::clamp(y, from.y, from.y + from.h)}, placement).y;
    return static_cast<int>(std::clamp<double>(std::ceil(edge - 0.5), 0, placement.height));
  };
  PixelSpans spans;
  for (int x = 0; x < placement.width; ++x) {
    const double share = ((placement.mirrored ? placement.width - x - 0.5 : x + 0.5) - placement.to.x) / placement.to.w;
    if (share < 0 || share >= 1) continue;
    const auto old_x = static_cast<int>(std::floor(from.x + (share * from.w)));
    for (const MaskStrip& strip : std::ranges::equal_range(strips, old_x, {}, &MaskStrip::x))
      add_strip(spans, placement.height, {x, row_at(strip.top), row_at(strip.bottom)});
  }
  return mask_of_spans(placement.width, placement.height, spans);
}

Fields placed(const Fields& fields, const Placement& placement) {
  Fields moved;
  for (const auto& [name, field] : fields) moved.emplace_back(name, std::visit(FieldPlacer{placement}, field));
  return moved;
}

std::optional<Object> placed(const Object& object, const Placement& placement) {
  Object moved{placed(object.box, placement), 0, object.category, object.crowd};
  if (moved.box.w <= 0 || moved.box.h <= 0) return {};
  moved.fields = placed(object.fields, placement);
  // A mask tells what a cut leaves better than the box does. Labels overshoot an image's edge a little.
  const Box shown = part_within(object.box, placement.from);
  if (const Mask* mask = find_mask(moved.fields);
      mask != nullptr && std::max(object.box.w - shown.w, object.box.h - shown.h) > 1)
    moved.box = mask_bounds(*mask);
  return moved.box.w > 0 ? std::optional(std::move(moved)) : std::nullopt;
}

}  // namespace detr
