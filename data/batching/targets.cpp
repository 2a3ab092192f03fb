#include "data/batching/targets.h"

#include <cmath>

#include "base/messages.h"
#include "data/mask_spans.h"
#include "kernels/sizes.h"

namespace detr {
namespace {

// Points become shares of the image, as boxes do.
TargetField as_target(const std::string& name, const Field& field, int width, int height) {
  if (const auto* number = std::get_if<double>(&field)) return {name, {}, {static_cast<float>(*number)}};
  if (const auto* angle = std::get_if<Angle>(&field)) return {name, {}, {static_cast<float>(angle->radians)}};
  const auto& points = std::get<std::vector<Point>>(field);
  TargetField target{name, {std::ssize(points), 2}};
  for (const auto [x, y] : points)
    target.numbers.insert(target.numbers.end(), {static_cast<float>(x / width), static_cast<float>(y / height)});
  return target;
}

// Of an object of the image `owner`, in the order of their names.
std::vector<TargetField> targets_of_fields(const Fields& fields, int width, int height, const std::string& owner) {
  std::vector<TargetField> targets;
  for (const auto& [name, field] : fields) {
    if (std::ranges::count(fields, name, &Fields::value_type::first) > 1)
      throw InputError("{}: expected one field \"{}\" in an object, found several.", owner, name);
    if (std::holds_alternative<Mask>(field) != (name == kMaskField)) {
      throw InputError("{}: expected a Mask to be named \"{}\", and nothing else; found the field \"{}\".\nRename it.",
                       owner, kMaskField, name);
    }
    if (name == kMaskField) continue;
    targets.push_back(as_target(name, field, width, height));
    if (!std::ranges::all_of(targets.back().numbers, [](float number) { return std::isfinite(number); }))
      throw InputError("{}: expected finite numbers in the field \"{}\".", owner, name);
  }
  std::ranges::sort(targets, {}, &TargetField::name);
  return targets;
}

void require_like_fields(const std::vector<TargetField>& found, const std::vector<TargetField>& wanted,
                         const Sample& sample) {
  const auto are_alike = [](const TargetField& a, const TargetField& b) {
    return a.name == b.name && a.shape == b.shape;
  };
  if (std::ranges::equal(found, wanted, are_alike)) return;
  const auto listed = [](const std::vector<TargetField>& fields) {
    std::string text;
    for (const TargetField& field : fields) {
      text += (text.empty() ? "" : ", ") + field.name;
      if (!field.shape.empty()) text += fmt::format(" ({} points)", field.shape[0]);
    }
    return text.empty() ? "none" : text;
  };
  throw InputError(
      "{}: expected an object with the fields of the first one, {}; found {}.\nGive every object the same fields.",
      sample.name, listed(wanted), listed(found));
}

// It fills its grid whatever the padding, just as boxes are shares of the image alone.
void add_mask(const Mask* mask, int stride, TargetField& masks) {
  const auto rows = static_cast<int>(masks.shape[0]);
  const auto columns = static_cast<int>(masks.shape[1]);
  const std::vector<uint8_t> coverage =
      mask != nullptr
          ? coverage_of(placed(*mask, scaling(mask->width, mask->height, columns * stride, rows * stride)), stride)
          : std::vector<uint8_t>(static_cast<size_t>(rows) * columns);
  masks.bytes.insert(masks.bytes.end(), coverage.begin(), coverage.end());
}

void pad_targets(Batch& batch) {
  const size_t slots = batch.counts.size() * batch.max_targets;
  batch.labels.resize(slots);
  batch.boxes.resize(slots * 4);
  for (TargetField& field : batch.fields) {
    size_t count = slots;
    for (const int64_t side : field.shape) count *= side;
    field.name == kMaskField ? field.bytes.resize(count) : field.numbers.resize(count);
  }
}

}  // namespace

std::vector<TargetField> fields_of_targets(const Dataset& dataset) {
  std::optional<std::vector<TargetField>> first;
  for (const Sample& sample : dataset.samples) {
    for (const Object& object : sample.objects) {
      if (object.crowd) continue;
      const std::vector<TargetField> own = targets_of_fields(object.fields, 1, 1, sample.name);
      if (!first) first = own;
      require_like_fields(own, *first, sample);
    }
  }
  std::vector<TargetField> fields = first.value_or(std::vector<TargetField>());
  for (TargetField& field : fields) field.numbers.clear();
  return fields;
}

Placement placement_of(const cv::Rect2d& area, const cv::Rect2d& frame, cv::Size size, bool mirrored) {
  const Point scale{size.width / frame.width, size.height / frame.height};
  return {{area.x, area.y, area.width, area.height},
          {(area.x - frame.x) * scale.x, (area.y - frame.y) * scale.y, area.width * scale.x, area.height * scale.y},
          size.width,
          size.height,
          mirrored};
}

void add_targets(const Sample& sample, const Placement& placement, const LoaderOptions& options, Batch& batch) {
  const int stride = options.mask_stride;
  if (batch.counts.empty()) {
    batch.fields = options.fields;
    if (stride > 0)
      batch.fields.push_back({kMaskField, {divide_up(batch.height, stride), divide_up(batch.width, stride)}});
  }
  int64_t count = 0;
  for (const Object& given : sample.objects) {
    const std::optional<Object> object = given.crowd ? std::nullopt : placed(given, placement);
    if (!object) continue;
    const bool changes_side = placement.mirrored && options.mirrored_classes.contains(object->category);
    batch.labels.push_back(changes_side ? options.mirrored_classes.at(object->category) : object->category);
    const auto [x, y, w, h] = object->box;
    for (const double share :
         {(x + (w / 2)) / placement.width, (y + (h / 2)) / placement.height, w / placement.width, h / placement.height})
      batch.boxes.push_back(static_cast<float>(share));
    const std::vector<TargetField> own =
        targets_of_fields(object->fields, placement.width, placement.height, sample.name);
    require_like_fields(own, options.fields, sample);
    for (size_t i = 0; i < own.size(); ++i)
      std::ranges::copy(own[i].numbers, std::back_inserter(batch.fields[i].numbers));
    if (stride > 0) add_mask(find_mask(object->fields), stride, batch.fields.back());
    ++count;
  }
  batch.counts.push_back(count);
  pad_targets(batch);
}

}  // namespace detr
