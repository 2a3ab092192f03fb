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
    if (item.get(count++ % 2 == 0 ? polygon.emplace_back().x : polygon.back().y) != simdjson::SUCCESS)
      refuse_segmentation(kExpected, list);
  }
  if (count % 2 != 0) refuse_segmentation(kExpected, list);
  return polygon;
}

uint32_t whole_number_in(simdjson::simdjson_result<simdjson::dom::element> item, simdjson::dom::element rle) {
  double number = -1;
  if (item.get(number) == simdjson::SUCCESS && number >= 0 && number <= kMostPixels && number == std::floor(number))
    return static_cast<uint32_t>(number);
  refuse_segmentation(R"(a "size" [height, width] and "counts", of whole numbers)", rle);
}

Mask mask_of_rle(simdjson::dom::element rle, const Sample& sample, bool checks_runs) {
  const auto size = rle["size"];
  Mask mask{static_cast<int>(whole_number_in(size.at(1), rle)), static_cast<int>(whole_number_in(size.at(0), rle))};
  if (sample.width > 0 && (mask.width != sample.width || mask.height != sample.height)) {
    throw InputError("expected a mask of the image's {} x {} pixels, found one of {} x {}.", sample.width,
                     sample.height, mask.width, mask.height);
  }
  if (std::string_view text; rle["counts"].get(text) == simdjson::SUCCESS) {
    mask.counts = text;
    if (checks_runs) spans_of(mask);
    return mask;
  }
  simdjson::dom::array counts;
  if (rle["counts"].get(counts) != simdjson::SUCCESS) refuse_segmentation(R"("counts")", rle);
  std::vector<uint32_t> runs;
  for (simdjson::dom::element count : counts) runs.push_back(whole_number_in(simdjson::dom::element(count), rle));
  return mask_of_runs(mask.width, mask.height, runs);
}

}  // namespace

std::optional<Mask> read_segmentation(const JsonEntry& entry, const Sample& sample, bool checks_runs) {
  simdjson::dom::element value;
  if (entry.object()["segmentation"].get(value) != simdjson::SUCCESS || value.is_null()) return {};
  if (value.is_object()) return mask_of_rle(value, sample, checks_runs);
  simdjson::dom::array list;
  if (value.get(list) != simdjson::SUCCESS) refuse_segmentation("polygons or an RLE", value);
  if (list.at(0).is_number()) return mask_of_polygons({polygon_in(value)}, sample);  // some tools leave out a bracket
  std::vector<Polygon> polygons;
  for (const simdjson::dom::element polygon : list) polygons.push_back(polygon_in(polygon));
  return mask_of_polygons(std::move(polygons), sample);
}

}  // namespace detr
