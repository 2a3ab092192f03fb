#include "data/annotations/coco_masks.h"

#include "base/text.h"
#include "data/annotations/box_repair.h"
#include "data/limits.h"
#include "data/mask_spans.h"

namespace detr {
namespace {

[[noreturn]] void refuse_segmentation(std::string_view expected, simdjson::dom::element found) {
  throw InputError("expected \"segmentation\" to have {}, found {}.", expected, excerpt(simdjson::minify(found)));
}

Polygon polygon_in(simdjson::dom::element list) {
  constexpr std::string_view kExpected = "polygons [x, y, x, y, ...]";
  simdjson::dom::array numbers;
  if (list.get(numbers) != simdjson::SUCCESS) refuse_segmentation(kExpected, list);
  Polygon polygon;
  polygon.reserve(numbers.size() / 2);
  size_t count = 0;
  for (const simdjson::dom::element item : numbers) {
    const std::optional<double> number = number_of(item);
    if (!number) refuse_segmentation(kExpected, list);
    (count++ % 2 == 0 ? polygon.emplace_back().x : polygon.back().y) = *number;
  }
  if (count % 2 != 0) refuse_segmentation(kExpected, list);
  return polygon;
}

constexpr std::string_view kExpectedOfRuns = R"(a "size" [height, width] and "counts", of whole numbers)";

int whole_number_in(simdjson::dom::element item, simdjson::dom::element rle) {
  const double number = number_of(item).value_or(-1);
  if (number < 0 || number > kMostPixels || number != std::floor(number)) refuse_segmentation(kExpectedOfRuns, rle);
  return static_cast<int>(number);
}

Mask mask_of_rle(simdjson::dom::element rle, const Sample& sample, bool checks_runs) {
  simdjson::dom::array size;
  if (rle["size"].get(size) != simdjson::SUCCESS || size.size() != 2) refuse_segmentation(kExpectedOfRuns, rle);
  Mask mask{whole_number_in(size.at(1).value(), rle), whole_number_in(size.at(0).value(), rle)};
  if (sample.width > 0 && sample.height > 0 && (mask.width != sample.width || mask.height != sample.height)) {
    throw InputError(R"(expected the mask's "size" to be its image's height and width, [{}, {}], found [{}, {}].)",
                     sample.height, sample.width, mask.height, mask.width);
  }
  if (std::string_view text; rle["counts"].get(text) == simdjson::SUCCESS) {
    mask.counts = text;
    if (checks_runs) spans_of(mask);
    return mask;
  }
  simdjson::dom::array counts;
  if (rle["counts"].get(counts) != simdjson::SUCCESS) refuse_segmentation(kExpectedOfRuns, rle);
  std::vector<uint32_t> runs;
  for (const simdjson::dom::element count : counts) runs.push_back(whole_number_in(count, rle));
  return mask_of_runs(mask.width, mask.height, runs);
}

}  // namespace

std::optional<Mask> read_segmentation(const JsonEntry& entry, const Sample& sample, bool checks_runs) {
  simdjson::dom::element value;
  if (entry.object()["segmentation"].get(value) != simdjson::SUCCESS || value.is_null()) return {};
  if (simdjson::dom::object members; value.get(members) == simdjson::SUCCESS)
    return members.size() == 0 ? std::nullopt : std::optional(mask_of_rle(value, sample, checks_runs));
  if (std::string_view text; value.get(text) == simdjson::SUCCESS && text.empty()) return {};
  simdjson::dom::array list;
  if (value.get(list) != simdjson::SUCCESS) refuse_segmentation("polygons or an RLE", value);
  if (list.at(0).is_number()) return mask_of_polygons({polygon_in(value)}, sample);  // some tools leave out a bracket
  std::vector<Polygon> polygons;
  for (const simdjson::dom::element polygon : list) polygons.push_back(polygon_in(polygon));
  return mask_of_polygons(std::move(polygons), sample);
}

}  // namespace detr
