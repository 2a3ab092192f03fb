#include "data/annotations/box_repair.h"

#include <algorithm>

#include "data/limits.h"
#include "data/mask_spans.h"

namespace detr {
namespace {

constexpr size_t kMostExamples = 10;

// Rounded coordinates overshoot by up to this much without being wrong.
constexpr double kRounding = 0.5;

// Only in an image as small as this is one pixel an object.
constexpr int kFewPixels = 8;

}  // namespace

std::optional<Mask> mask_of_polygons(std::vector<Polygon> polygons, const Sample& sample) {
  size_t corners = 0;
  for (const Polygon& polygon : polygons) corners = std::max(corners, polygon.size());
  if (corners == 0) return {};
  if (corners < 3) throw InputError("expected a polygon of 3 corners or more, found {}.", corners);
  std::erase_if(polygons, [](const Polygon& polygon) { return polygon.size() < 3; });
  return Mask{sample.width, sample.height, std::move(polygons)};
}

void require_room_for_object(const Sample& sample, const std::function<std::string()>& place) {
  if (sample.objects.size() < kMostObjects) return;
  throw InputError("{} is past the limit of {} objects in an image.\nCut the image into tiles.", place(), kMostObjects);
}

std::optional<Box> BoxRepair::check(const Box& box, const Sample& sample, const std::function<std::string()>& place) {
  if (policy_ == BadBoxes::kKeep) return box;
  const auto describe = [&](std::string_view fault) {
    return fmt::format("{} runs from ({:g}, {:g}) to ({:g}, {:g}), {}.", place(), box.x, box.y, box.x + box.w,
                       box.y + box.h, fault);
  };
  if (box.w <= 0 || box.h <= 0) {
    drop(describe(fmt::format("so its size is {:g} x {:g}; both must be above 0", box.w, box.h)));
    return std::nullopt;
  }
  if (sample.width == 0 || sample.height == 0) return box;
  if (std::max({box.x, box.y, box.w, box.h}) <= 1 && std::min(sample.width, sample.height) > kFewPixels) {
    drop(describe("so it seems to be in shares of the image, from 0 to 1, and not in pixels"));
    return std::nullopt;
  }
  if (std::max({-box.x, -box.y, box.x + box.w - sample.width, box.y + box.h - sample.height}) <= kRounding) return box;

  const double x = std::max(box.x, 0.0);
  const double y = std::max(box.y, 0.0);
  const Box clipped{x, y, std::min<double>(box.x + box.w, sample.width) - x,
                    std::min<double>(box.y + box.h, sample.height) - y};
  const bool visible = clipped.w > 0 && clipped.h > 0;
  record(describe(fmt::format("{} the {} x {} image", visible ? "past the edge of" : "outside", sample.width,
                              sample.height)),
         visible ? "clip" : "drop");
  ++(visible ? clipped_ : dropped_);
  return visible ? std::optional(clipped) : std::nullopt;
}

void BoxRepair::drop(const std::string& fault) {
  record(fault, "drop");
  ++dropped_;
}

void BoxRepair::add_mask(Object& object, const ReadMask& read, const std::function<std::string()>& place,
                         bool has_area) try {
  std::optional<Mask> mask = wants_masks_ && read ? read() : std::nullopt;
  if (!mask) return;
  require_mask_size(mask->width, mask->height);
  if (!has_area && mask->width > 0) object.area = mask_area(*mask);
  object.fields.emplace_back(kMaskField, std::move(*mask));
} catch (const InputError& error) {
  const std::string fault = place() + ": " + error.what();
  if (policy_ == BadBoxes::kKeep) throw InputError("{}\nFix the mask.", fault);
  record(fault, "drop", "mask");
  ++dropped_masks_;
}

void BoxRepair::record(const std::string& fault, std::string_view repair, std::string_view what) {
  if (policy_ == BadBoxes::kRefuse) {
    throw InputError("{}\nFix the {}, or run without --strict to {} it.", fault, what, repair);
  }
  if (lists_all_) {
    examples_.push_back(fmt::format("{}\nFix the {}, or training will {} it.", fault, what, repair));
  } else if (examples_.size() < kMostExamples) {
    examples_.push_back(fault);
  }
}

void BoxRepair::pass_over(const std::string& what) {
  constexpr size_t kMostKinds = 50;
  if (names_losses_) ++losses_[losses_.size() < kMostKinds || losses_.contains(what) ? what : "others"];
}

BoxRepair BoxRepair::fresh() const {
  BoxRepair other(policy_, lists_all_);
  other.names_losses_ = names_losses_;
  other.wants_masks_ = wants_masks_;
  return other;
}

void BoxRepair::add(const BoxRepair& other) {
  forms_.add(other.forms_);
  for (const auto& [what, count] : other.losses_) losses_[what] += count;
  dropped_ += other.dropped_;
  clipped_ += other.clipped_;
  dropped_masks_ += other.dropped_masks_;
  for (const std::string& example : other.examples_) {
    if (lists_all_ || examples_.size() < kMostExamples) examples_.push_back(example);
  }
  errors_.insert(errors_.end(), other.errors_.begin(), other.errors_.end());
}

Findings BoxRepair::findings() const {
  Findings findings{errors_, examples_};
  if (examples_.empty() || lists_all_) return findings;
  const std::string masks = dropped_masks_ > 0 ? fmt::format("; bad masks: {} dropped", dropped_masks_) : "";
  findings.warnings.push_back(
      fmt::format("bad boxes: {} dropped, {} clipped{}. With --strict, each is an error.", dropped_, clipped_, masks));
  return findings;
}

void BoxRepair::report() const {
  for (const std::string& warning : findings().warnings) warn("{}", warning);
  std::string lost;
  for (const auto& [what, count] : losses_) lost += fmt::format("{}{} ({})", lost.empty() ? "" : ", ", what, count);
  if (lost.empty()) return;
  warn("not carried over: {}.\nOnly each object's class, upright box and mask are. Keep the original labels.", lost);
}

}  // namespace detr
