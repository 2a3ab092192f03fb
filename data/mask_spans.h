// The form in which masks are worked on. A pixel's place is x * height + y.
#pragma once

#include <algorithm>

#include "data/masks.h"

namespace detr {

struct PixelSpan {
  uint32_t from, to;
};

// Rising, and apart.
using PixelSpans = std::vector<PixelSpan>;

// It must not start before the last one does.
inline void add_span(PixelSpans& spans, PixelSpan span) {
  if (span.to <= span.from) return;
  if (spans.empty() || span.from > spans.back().to) {
    spans.push_back(span);
  } else {
    spans.back().to = std::max(spans.back().to, span.to);
  }
}

// The rows from `top` to before `bottom` of a column.
struct MaskStrip {
  int x, top, bottom;
};

inline void add_strip(PixelSpans& spans, int height, MaskStrip strip) {
  const uint32_t first = static_cast<uint32_t>(strip.x) * height;
  add_span(spans, {first + strip.top, first + strip.bottom});
}

// Throws unless an image may have that size.
void require_mask_size(int width, int height);

PixelSpans spans_of(const Mask& mask);
std::vector<MaskStrip> strips_of(const Mask& mask);
Mask mask_of_spans(int width, int height, const PixelSpans& spans);

PixelSpans spans_of_polygons(const std::vector<Polygon>& polygons, int width, int height);

int64_t count_pixels(const PixelSpans& spans);
int64_t count_shared_pixels(const PixelSpans& one, const PixelSpans& other);

// For each square of `stride` pixels, row by row, how much of it is inside, from 0 to 255. The mask's sides are
// multiples of the stride.
std::vector<uint8_t> coverage_of(const Mask& mask, int stride);

}  // namespace detr
