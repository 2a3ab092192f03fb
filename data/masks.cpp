#include <iterator>

#include "base/messages.h"
#include "data/limits.h"
#include "data/mask_spans.h"

namespace detr {
namespace {

// A count is written five bits to a letter, lowest first. From the fourth on, it is the change from the last but one.
constexpr char kFirstCountLetter = '0';
constexpr unsigned kCountBits = 5, kCountDigits = 0x1F, kCountSign = 0x10, kCountGoesOn = 0x20;
constexpr size_t kPlainCounts = 3;

void write_count(std::string& text, int64_t count) {
  for (bool more = true; more;) {
    const unsigned digits = static_cast<unsigned>(count) & kCountDigits;
    count = (count - digits) / (1U << kCountBits);
    more = count != ((digits & kCountSign) != 0 ? -1 : 0);
    text += static_cast<char>(kFirstCountLetter + (digits | (more ? kCountGoesOn : 0)));
  }
}

[[noreturn]] void refuse_runs(int width, int height) {
  throw InputError("expected a mask's runs to come to its {} x {} pixels, and they do not.", width, height);
}

PixelSpans spans_of_counts(const Mask& mask) {
  constexpr unsigned kLongestCount = 7 * kCountBits;
  const int64_t pixels = int64_t{mask.width} * mask.height;
  PixelSpans spans;
  spans.reserve((mask.counts.size() / 2) + 1);
  int64_t place = 0;
  int64_t last = 0;
  int64_t last_but_one = 0;
  size_t index = 0;
  int64_t count = 0;
  unsigned shift = 0;
  for (const char letter : mask.counts) {
    const auto bits = static_cast<unsigned>(letter - kFirstCountLetter);
    if (bits >= 2 * kCountGoesOn || shift == kLongestCount) refuse_runs(mask.width, mask.height);
    count += static_cast<int64_t>(uint64_t{bits & kCountDigits} << shift);
    shift += kCountBits;
    if ((bits & kCountGoesOn) != 0) continue;
    count -= static_cast<int64_t>(uint64_t{bits & kCountSign} << (shift - kCountBits + 1));
    if (index >= kPlainCounts) count += last_but_one;
    if (count < 0 || count > pixels - place) refuse_runs(mask.width, mask.height);
    if (index++ % 2 == 1) add_span(spans, {static_cast<uint32_t>(place), static_cast<uint32_t>(place + count)});
    place += count;
    last_but_one = std::exchange(last, std::exchange(count, 0));
    shift = 0;
  }
  if (place != pixels || shift > 0) refuse_runs(mask.width, mask.height);
  return spans;
}

std::vector<uint32_t> runs_of_spans(const PixelSpans& spans, uint32_t pixels) {
  std::vector<uint32_t> runs;
  runs.reserve((2 * spans.size()) + 1);
  uint32_t place = 0;
  for (const auto [from, to] : spans) runs.insert(runs.end(), {from - std::exchange(place, to), to - from});
  if (place < pixels) runs.push_back(pixels - place);
  return runs;
}

}  // namespace

void require_mask_size(int width, int height) {
  if (width >= 0 && height >= 0 && int64_t{width} * height <= kMostPixels) return;
  throw InputError("expected a mask of at most {} pixels, found {} x {}.", kMostPixels, width, height);
}

PixelSpans spans_of(const Mask& mask) {
  require_mask_size(mask.width, mask.height);
  return mask.polygons.empty() ? spans_of_counts(mask) : spans_of_polygons(mask.polygons, mask.width, mask.height);
}

std::vector<MaskStrip> strips_of(const Mask& mask) {
  std::vector<MaskStrip> strips;
  for (const auto [from, to] : spans_of(mask)) {
    for (auto place = static_cast<int>(from), end = static_cast<int>(to); place < end;) {
      const int top = place % mask.height;
      const int length = std::min(end - place, mask.height - top);
      strips.push_back({place / mask.height, top, top + length});
      place += length;
    }
  }
  return strips;
}

std::vector<uint32_t> runs_of(const Mask& mask) {
  const PixelSpans spans = spans_of(mask);
  return runs_of_spans(spans, mask.width * mask.height);
}

Mask mask_of_runs(int width, int height, const std::vector<uint32_t>& runs) {
  require_mask_size(width, height);
  Mask mask{width, height};
  int64_t pixels = 0;
  for (size_t i = 0; i < runs.size(); ++i) {
    write_count(mask.counts, int64_t{runs[i]} - (i >= kPlainCounts ? runs[i - 2] : 0));
    pixels += runs[i];
  }
  if (pixels != int64_t{width} * height) refuse_runs(width, height);
  return mask;
}

Mask mask_of_spans(int width, int height, const PixelSpans& spans) {
  require_mask_size(width, height);
  return mask_of_runs(width, height, runs_of_spans(spans, width * height));
}

int64_t count_pixels(const PixelSpans& spans) {
  int64_t count = 0;
  for (const auto [from, to] : spans) count += to - from;
  return count;
}

int64_t count_shared_pixels(const PixelSpans& one, const PixelSpans& other) {
  if (one.empty() || other.empty() || one.back().to <= other[0].from || other.back().to <= one[0].from) return 0;
  int64_t count = 0;
  for (size_t i = 0, j = 0; i < one.size() && j < other.size();) {
    const PixelSpan a = one[i];
    const PixelSpan b = other[j];
    count += std::max<int64_t>(int64_t{std::min(a.to, b.to)} - std::max(a.from, b.from), 0);
    i += a.to <= b.to ? 1 : 0;
    j += b.to <= a.to ? 1 : 0;
  }
  return count;
}

double mask_area(const Mask& mask) { return static_cast<double>(count_pixels(spans_of(mask))); }

Box mask_bounds(const Mask& mask) {
  const std::vector<MaskStrip> strips = strips_of(mask);
  if (strips.empty()) return {};
  const double top = std::ranges::min(strips, {}, &MaskStrip::top).top;
  return {1.0 * strips[0].x, top, 1.0 + strips.back().x - strips[0].x,
          std::ranges::max(strips, {}, &MaskStrip::bottom).bottom - top};
}

std::vector<uint8_t> coverage_of(const Mask& mask, int stride) {
  const size_t columns = mask.width / stride;
  std::vector<int> inside(columns * (mask.height / stride));
  for (const auto [x, top, bottom] : strips_of(mask)) {
    for (int row = top / stride; row * stride < bottom; ++row)
      inside[(row * columns) + (x / stride)] += std::min(bottom, (row + 1) * stride) - std::max(top, row * stride);
  }
  std::vector<uint8_t> coverage(inside.size());
  std::ranges::transform(inside, coverage.begin(), [&](int count) { return 255 * count / (stride * stride); });
  return coverage;
}

std::string to_json_text(const Mask& mask) {
  std::string text;
  if (mask.polygons.empty()) {
    for (const char letter : mask.counts) text.append(letter == '\\' ? 2 : 1, letter);
    return fmt::format(R"({{"size": [{}, {}], "counts": "{}"}})", mask.height, mask.width, text);
  }
  for (const Polygon& polygon : mask.polygons) {
    text += text.empty() ? "[[" : ", [";
    for (const Point& point : polygon)
      fmt::format_to(std::back_inserter(text), "{}{}, {}", &point == polygon.data() ? "" : ", ", point.x, point.y);
    text += ']';
  }
  return text + ']';
}

bool has_masks(const std::vector<Detection>& detections) {
  return std::ranges::any_of(detections, [](const Detection& one) { return find_mask(one.fields) != nullptr; });
}

bool has_masks(const Dataset& dataset) {
  const auto has_one = [](const Object& object) { return find_mask(object.fields) != nullptr; };
  return std::ranges::any_of(dataset.samples,
                             [&](const Sample& sample) { return std::ranges::any_of(sample.objects, has_one); });
}

}  // namespace detr
