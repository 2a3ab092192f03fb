// ReLU and max-pool on the CPU's vector units: one lane a channel.
#include <algorithm>
#include <array>
#include <bit>

#include "kernels/max_pool_backward/launch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/max_pool_backward/cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace detr::pool_kernel::HWY_NAMESPACE {
namespace {

using namespace detr::vectors::HWY_NAMESPACE;

struct Window {
  int top, bottom, left, right;  // offsets in values: of its rows in the image, and of its pixels in a row
  int row_step, pixel_step;
};

// Starting from 0 is the ReLU. With kWhole false there are only `count` channels left.
template <int kVectors, bool kWhole>
HWY_INLINE void pool_channels(const float* image, const Window& window, int channel, int count, float* result,
                              int32_t* winner) {
  Vector best[kVectors];
  hn::Vec<Ints> where[kVectors];
  for (int v = 0; v < kVectors; ++v) {
    best[v] = hn::Zero(d);
    where[v] = hn::Set(di, -1);
  }
  for (int row = window.top; row < window.bottom; row += window.row_step) {
    for (int at = row + window.left + channel; at < row + window.right; at += window.pixel_step) {
      const auto place = hn::Set(di, at);
      for (int v = 0; v < kVectors; ++v) {
        const Vector value = kWhole ? hn::LoadU(d, image + at + (v * kLanes)) : hn::LoadN(d, image + at, count);
        const auto wins = hn::Or(hn::Gt(value, best[v]), hn::IsNaN(value));
        best[v] = hn::IfThenElse(wins, value, best[v]);
        where[v] = hn::IfThenElse(hn::RebindMask(di, wins), place, where[v]);
      }
    }
  }
  for (int v = 0; v < kVectors; ++v) {
    const auto own = hn::Or(hn::Add(where[v], hn::Iota(di, v * kLanes)), hn::BroadcastSignBit(where[v]));
    if constexpr (kWhole) {
      hn::StoreU(best[v], d, result + channel + (v * kLanes));
      hn::StoreU(own, di, winner + channel + (v * kLanes));
    } else {
      hn::StoreN(best[v], d, result + channel, count);
      hn::StoreN(own, di, winner + channel, count);
    }
  }
}

void forward(const Forward& args, int64_t first, int64_t last) {
  const auto [batch, channels, down, across] = args.geometry;
  const int row_step = across.in * channels;
  constexpr int kStep = kLanes;
  for (int64_t row = first; row < last; ++row) {
    const float* image = args.input + (row / down.out * args.geometry.inputs_an_image());
    const auto y = static_cast<int>(row % down.out);
    for (int x = 0; x < across.out; ++x) {
      const Window window{down.first(y) * row_step,
                          down.end(y) * row_step,
                          across.first(x) * channels,
                          across.end(x) * channels,
                          row_step,
                          channels};
      float* result = args.result + (((row * across.out) + x) * channels);
      int32_t* winner = args.winner + (result - args.result);
      int c = 0;
      for (; c + (4 * kStep) <= channels; c += 4 * kStep) pool_channels<4, true>(image, window, c, 0, result, winner);
      for (; c + kStep <= channels; c += kStep) pool_channels<1, true>(image, window, c, 0, result, winner);
      if (c < channels) pool_channels<1, false>(image, window, c, channels - c, result, winner);
    }
  }
}

// A bit for each of 64 winners that lies in [from, to).
HWY_INLINE uint64_t winners_within(const int32_t* winner, int from, int to) {
  uint64_t bits = 0;
  for (int i = 0; i < 64; i += kLanes) {
    const auto place = hn::LoadU(di, winner + i);
    std::array<uint8_t, sizeof bits> lanes{};
    hn::StoreMaskBits(di, hn::AndNot(hn::Lt(place, hn::Set(di, from)), hn::Lt(place, hn::Set(di, to))), lanes.data());
    // Only the bytes that were written: with one wider read the whole kernel is a third slower.
    for (int byte = 0; byte < divide_up(kLanes, 8); ++byte) bits |= uint64_t{lanes[byte]} << (i + (8 * byte));
  }
  return bits;
}

// Either way of walking adds in the same order, so the choice never shows in the result.
void backward(const Backward& args, int64_t image, int first, int last) {
  const auto [batch, channels, down, across] = args.geometry;
  const int from = first * across.in * channels;
  const int to = last * across.in * channels;
  float* grad = args.input_grad + (image * args.geometry.inputs_an_image());
  std::fill(grad + from, grad + to, 0.0F);

  const int64_t row = int64_t{across.out} * channels;
  const int reach = first + down.padding - down.window;
  const int64_t end = row * std::min(((last - 1 + down.padding) / down.stride) + 1, down.out);
  const int32_t* winner = args.winner + (image * args.geometry.outputs_an_image());
  const float* given = args.result_grad + (image * args.geometry.outputs_an_image());
  int64_t at = reach < 0 ? 0 : row * ((reach / down.stride) + 1);
  for (; at + 64 <= end; at += 64) {
    uint64_t live = winners_within(winner + at, from, to);
    if (live == ~uint64_t{0}) {
#pragma GCC unroll 8
      for (int64_t i = at; i < at + 64; ++i) grad[winner[i]] += given[i];
      continue;
    }
    for (; live != 0; live &= live - 1) grad[winner[at + std::countr_zero(live)]] += given[at + std::countr_zero(live)];
  }
  for (; at < end; ++at) {
    if (winner[at] >= from && winner[at] < to) grad[winner[at]] += given[at];
  }
}

}  // namespace
}  // namespace detr::pool_kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detr::pool_kernel {

HWY_EXPORT(forward);
HWY_EXPORT(backward);

void forward_cpu(const Forward& args, int64_t first, int64_t last) { HWY_DYNAMIC_DISPATCH(forward)(args, first, last); }

void backward_cpu(const Backward& args, int64_t image, int first, int last) {
  HWY_DYNAMIC_DISPATCH(backward)(args, image, first, last);
}

}  // namespace detr::pool_kernel
#endif
