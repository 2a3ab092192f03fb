// The "rle" of a brush is a stream of bits, highest first. It packs the bytes of an RGBA picture, row by row, and the
// strokes are what is opaque.
#include "data/annotations/brush_strokes.h"

#include <opencv2/core.hpp>

#include "base/messages.h"
#include "data/data.h"
#include "data/mask_spans.h"

namespace detr {
namespace {

constexpr size_t kBrushChannels = 4;

class BrushBits {
 public:
  BrushBits(const JsonEntry& region, const Sample& sample) : size_(sample.width, sample.height) {
    simdjson::dom::array list;
    if (region.object()["rle"].get(list) != simdjson::SUCCESS) refuse();
    for (const simdjson::dom::element item : list) {
      const double byte = number_of(item).value_or(-1);
      if (byte < 0 || byte > UINT8_MAX || byte != std::floor(byte)) refuse();
      bytes_.push_back(static_cast<uint8_t>(byte));
    }
  }

  size_t take(size_t count) {
    if (count > (8 * bytes_.size()) - taken_) refuse();
    size_t value = 0;
    for (; count > 0; --count, ++taken_)
      value = (2 * value) + ((size_t{bytes_[taken_ / 8]} >> (7 - (taken_ % 8))) & 1U);
    return value;
  }

  [[noreturn]] void refuse() const {
    throw InputError("expected \"rle\" to be the bytes of a brush's picture of {} x {} pixels, and it is not.",
                     size_.width, size_.height);
  }

 private:
  cv::Size size_;
  std::vector<uint8_t> bytes_;
  size_t taken_ = 0;
};

}  // namespace

Mask read_brush_strokes(const JsonEntry& region, const Sample& sample) {
  require_mask_size(sample.width, sample.height);
  BrushBits bits(region, sample);
  const size_t total = bits.take(32);
  if (total == 0 || total != kBrushChannels * sample.width * sample.height || bits.take(5) + 1 != 8) bits.refuse();
  std::array<size_t, 4> bits_of_length{};
  for (size_t& count : bits_of_length) count = bits.take(4) + 1;

  cv::Mat1b opacity(sample.height, sample.width);
  uint8_t strongest = 0;
  for (size_t place = 0; place < total;) {
    const bool repeats = bits.take(1) == 1;
    const size_t end = place + 1 + bits.take(bits_of_length[bits.take(2)]);
    if (end > total) bits.refuse();
    while (place < end) {
      const auto value = static_cast<uint8_t>(bits.take(8));
      const size_t next = repeats ? end : place + 1;
      std::fill(opacity.data + (place / kBrushChannels), opacity.data + (next / kBrushChannels), value);
      if (next / kBrushChannels > place / kBrushChannels) strongest = std::max(strongest, value);
      place = next;
    }
  }
  // A stroke's edge is smoothed, and imported masks may be painted with 1.
  cv::Mat inside;
  cv::compare(opacity, cv::Scalar(strongest / 2.0), inside, cv::CMP_GT);
  return mask_of_pixels(inside);
}

}  // namespace detr
