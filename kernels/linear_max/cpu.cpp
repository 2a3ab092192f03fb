// LinearMax on the CPU's vector units.
#include <hwy/cache_control.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/linear_max/launch.h"
#include "kernels/scratch.h"
#include "kernels/sizes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/linear_max/cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace detr::linear_max_kernel::HWY_NAMESPACE {
namespace {

using namespace detr::vectors::HWY_NAMESPACE;

// A tile of 6 points by 2 vectors of outputs fills AVX2's 16 registers: 12 sums, 2 weights and a point.
constexpr int kTilePoints = 6;

// The points of one set that the mask keeps. The last is repeated to fill a tile: it cannot beat itself.
struct Members {
  const float* origin;
  int64_t stride;
  const int32_t* index;
  int64_t count;

  [[nodiscard]] const float* point(int64_t member) const { return origin + (index[member] * stride); }
};

// The maxima of kVectors vectors of outputs. False if it may have met a NaN, which comparisons would lose.
template <int kVectors, int kPoints = kTilePoints>
bool scan_outputs(const Members& members, const float* weight, const Sizes& sizes, float* best, int32_t* winner) {
  const int64_t weight_stride = round_up(sizes.out, kMaxLanes);
  Vector total = hn::Zero(d);
  for (int64_t first = 0; first < members.count; first += kPoints) {
    const float* point[kPoints];
    Vector sum[kPoints][kVectors];
    for (int p = 0; p < kPoints; ++p) {
      point[p] = members.point(first + p);
      for (int v = 0; v < kVectors; ++v) sum[p][v] = hn::Zero(d);
    }
    for (int64_t i = 0; i < sizes.in; ++i) {
      Vector w[kVectors];
      for (int v = 0; v < kVectors; ++v) w[v] = hn::LoadU(d, weight + (i * weight_stride) + (v * kLanes));
      for (int p = 0; p < kPoints; ++p) {
        const Vector x = hn::Set(d, point[p][i]);
        for (int v = 0; v < kVectors; ++v) sum[p][v] = hn::MulAdd(x, w[v], sum[p][v]);
      }
    }
    for (int v = 0; v < kVectors; ++v) {
      Vector top = hn::Load(d, best + (v * kLanes));
      auto where = hn::Load(di, winner + (v * kLanes));
      Vector tile_total = hn::Zero(d);
      for (int p = 0; p < kPoints; ++p) {
        const auto better = hn::RebindMask(di, hn::Gt(sum[p][v], top));
        where = hn::IfThenElse(better, hn::Set(di, members.index[first + p]), where);
        top = hn::Max(top, sum[p][v]);
        tile_total = hn::Add(tile_total, sum[p][v]);
      }
      total = hn::Add(total, tile_total);
      hn::Store(top, d, best + (v * kLanes));
      hn::Store(where, di, winner + (v * kLanes));
    }
  }
  return hn::AllFalse(d, hn::IsNaN(total));
}

void scan_with_nan(const Members& members, const float* weight, const Sizes& sizes, float* best, int32_t* winner) {
  const int64_t weight_stride = round_up(sizes.out, kMaxLanes);
  for (int64_t o = 0; o < sizes.out; ++o) {
    for (int64_t member = 0; member < members.count; ++member) {
      float sum = 0;
      for (int64_t i = 0; i < sizes.in; ++i) sum += members.point(member)[i] * weight[(i * weight_stride) + o];
      if (member > 0 && sum <= best[o]) continue;
      best[o] = sum;
      winner[o] = members.index[member];
      if (std::isnan(sum)) break;
    }
  }
}

void scan(const Members& members, const float* weight, const Sizes& sizes, float* best, int32_t* winner) {
  const int64_t padded = round_up(sizes.out, kLanes);
  std::fill_n(best, padded, -std::numeric_limits<float>::infinity());
  std::fill_n(winner, padded, members.index[0]);
  bool clean = true;
  int64_t o = 0;
  if constexpr (kLanes == kMaxLanes) {  // twice the registers, and a tile that leaves fewer points over
    const bool fives = round_up(members.count, 5) < round_up(members.count, kTilePoints);
    for (; o + (4 * kLanes) <= padded; o += 4 * kLanes) {
      clean &= (fives ? scan_outputs<4, 5> : scan_outputs<4>)(members, weight + o, sizes, best + o, winner + o);
    }
  }
  for (; o + (2 * kLanes) <= padded; o += 2 * kLanes) {
    clean &= scan_outputs<2>(members, weight + o, sizes, best + o, winner + o);
  }
  if (o < padded) clean &= scan_outputs<1>(members, weight + o, sizes, best + o, winner + o);
  if (!clean) scan_with_nan(members, weight, sizes, best, winner);
}

void forward(const Forward& args, int64_t first, int64_t last) {
  const auto [points, in, out] = args.sizes;
  Scratch<int32_t> index_buffer;
  Scratch<int32_t> winner_buffer;
  Scratch<float> best_buffer;
  int32_t* index = index_buffer.reserve(points + kTilePoints);
  int32_t* winner = winner_buffer.reserve(out + kMaxLanes);
  float* best = best_buffer.reserve(out + kMaxLanes);

  for (int64_t set = first; set < last; ++set) {
    int64_t count = 0;
    for (int32_t n = 0; n < points; ++n) {
      index[count] = n;
      count += args.mask == nullptr || args.mask[(set * points) + n] ? 1 : 0;
    }
    float* result = args.result + (set * out);
    if (count == 0) {
      std::fill_n(result, out, 0.0F);
      std::fill_n(args.winner + (set * out), out, -1);
      continue;
    }
    std::fill_n(index + count, kTilePoints, index[count - 1]);
    scan({args.points + args.layout.offset(set), args.layout.point_stride, index, count}, args.weight, args.sizes, best,
         winner);
    for (int64_t o = 0; o < out; ++o) result[o] = best[o] + (args.bias != nullptr ? args.bias[o] : 0.0F);
    std::copy_n(winner, out, args.winner + (set * out));
  }
}

// sum += scale * values. `sum` is padded to whole vectors; `values` need not be.
HWY_INLINE void add_scaled(float* sum, float scale, const float* values, int64_t count) {
  const Vector factor = hn::Set(d, scale);
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    hn::StoreU(hn::MulAdd(factor, hn::LoadU(d, values + i), hn::LoadU(d, sum + i)), d, sum + i);
  }
  if (i < count) {
    hn::StoreU(hn::MulAdd(factor, hn::LoadN(d, values + i, count - i), hn::LoadU(d, sum + i)), d, sum + i);
  }
}

void backward(const Backward& args, int64_t first, int64_t last) {
  const auto [points, in, out] = args.sizes;
  const int64_t padded = round_up(in, kMaxLanes);
  Scratch<float> buffer;
  float* set_grad = buffer.reserve(points * padded);  // stays in cache, and needs no partial stores
  const int64_t sharing = args.grad_layout.set_stride == 0 ? args.grad_layout.sets_per_item : 1;

  for (int64_t set = first; set < last; ++set) {
    const float* origin = args.points + args.layout.offset(set);
    if (args.points_grad != nullptr && set % sharing == 0) std::fill_n(set_grad, points * padded, 0.0F);
    for (int64_t o = 0; o < out; ++o) {
      const int64_t winner = args.winner[(set * out) + o];
      if (winner < 0) continue;
      const float grad = args.result_grad[(set * out) + o];
      args.bias_grad[o] += grad;
      add_scaled(args.weight_grad + (o * padded), grad, origin + (winner * args.layout.point_stride), in);
      if (args.points_grad != nullptr) {
        add_scaled(set_grad + (winner * padded), grad, args.weight + (o * padded), padded);
      }
    }
    if (args.points_grad == nullptr || (set + 1) % sharing != 0) continue;
    float* grad_origin = args.points_grad + args.grad_layout.offset(set);
    for (int64_t n = 0; n < points; ++n) {
      std::copy_n(set_grad + (n * padded), in, grad_origin + (n * args.grad_layout.point_stride));
    }
  }
}

// A line's points: its own, or with the hint in `buffer`.
const float* points_of(const Lines& args, int64_t line, float* buffer) {
  const int64_t size = args.sizes.points * args.sizes.in;
  const float* map = args.map + (line * size);
  if (args.hint == nullptr) return map;
  const float* hint = args.hint + (line / args.lines * size);
  for (int64_t i = 0; i < size; i += kLanes) {
    const Vector sum = hn::Add(hn::LoadU(d, map + i), hn::LoadU(d, hint + i));
    hn::Store(hn::IfThenZeroElse(hn::Lt(sum, hn::Zero(d)), sum), d, buffer + i);
  }
  return buffer;
}

void pool_lines(const Lines& args, const float* bias, float* result, int64_t first, int64_t last) {
  const auto [points, in, out] = args.sizes;
  Scratch<int32_t> index_buffer;
  Scratch<float> line_buffer;
  int32_t* index = index_buffer.reserve(points + kTilePoints);
  std::iota(index, index + points, 0);
  std::fill_n(index + points, kTilePoints, points - 1);
  float* buffer = line_buffer.reserve(points * in);
  for (int64_t line = first; line < last; ++line) {
    const float* origin = points_of(args, line, buffer);
    float* best = result + (line * (out + in));
    scan({origin, in, index, points}, args.weight, args.sizes, best, args.winner + (line * out));
    add_scaled(best, 1, bias, out);
    for (int64_t c = 0; c < in; c += kLanes) {
      Vector sum = hn::Zero(d);
      for (int64_t point = 0; point < points; ++point) sum = hn::Add(sum, hn::LoadU(d, origin + (point * in) + c));
      hn::Store(hn::Div(sum, hn::Set(d, static_cast<float>(points))), d, best + out + c);
    }
  }
}

void pass_relu(const float* result, int64_t count, float* grad, float* hint_grad) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const Vector passed = hn::IfThenZeroElse(hn::Le(hn::Load(d, result + i), hn::Zero(d)), hn::Load(d, grad + i));
    hn::Store(passed, d, grad + i);
    hn::Store(hn::Add(passed, hn::Load(d, hint_grad + i)), d, hint_grad + i);
  }
}

void pool_lines_backward(const Lines& args, const LineGradients& grads, int64_t image) {
  const auto [points, in, out] = args.sizes;
  Scratch<float> line_buffer;
  float* buffer = line_buffer.reserve(2 * points * in);
  float* line_grad = buffer + (points * in);
  for (int64_t line = image * args.lines; line < (image + 1) * args.lines; ++line) {
    const float* origin = points_of(args, line, buffer);
    const float* result_grad = grads.result + (line * (out + in));
    float* map_grad = grads.map + (line * points * in);
    for (int64_t c = 0; c < in; c += kLanes) {
      const Vector share = hn::Div(hn::LoadU(d, result_grad + out + c), hn::Set(d, static_cast<float>(points)));
      for (int64_t point = 0; point < points; ++point) hn::Store(share, d, line_grad + (point * in) + c);
    }
    add_scaled(grads.bias, 1, result_grad, out);
    const int32_t* winner = args.winner + (line * out);
    const int64_t ahead = line + 1 < (image + 1) * args.lines ? points * in : 0;
    const int64_t fetched = round_up(divide_up(points * in, out), kMaxLanes);
    for (int64_t o = 0; o < out; ++o) {
      // The next line arrives meanwhile.
      for (int64_t i = o * fetched; i < std::min((o + 1) * fetched, ahead); i += kMaxLanes) {
        hwy::Prefetch(args.map + ((line + 1) * ahead) + i);
        hwy::Prefetch(map_grad + ahead + i);
      }
      add_scaled(grads.weight + (o * in), result_grad[o], origin + (winner[o] * in), in);
      add_scaled(line_grad + (winner[o] * in), result_grad[o], args.weight + (o * in), in);
    }
    if (args.hint != nullptr) pass_relu(origin, points * in, line_grad, grads.hint);
    if (grads.adds_to_map) {
      add_scaled(map_grad, 1, line_grad, points * in);
    } else {
      std::copy_n(line_grad, points * in, map_grad);
    }
  }
}

}  // namespace
}  // namespace detr::linear_max_kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detr::linear_max_kernel {

HWY_EXPORT(forward);
HWY_EXPORT(backward);
HWY_EXPORT(pool_lines);
HWY_EXPORT(pool_lines_backward);

void forward_cpu(const Forward& args, int64_t first, int64_t last) { HWY_DYNAMIC_DISPATCH(forward)(args, first, last); }

void backward_cpu(const Backward& args, int64_t first, int64_t last) {
  HWY_DYNAMIC_DISPATCH(backward)(args, first, last);
}

void pool_lines_cpu(const Lines& args, const float* bias, float* result, int64_t first, int64_t last) {
  HWY_DYNAMIC_DISPATCH(pool_lines)(args, bias, result, first, last);
}

void pool_lines_backward_cpu(const Lines& args, const LineGradients& grads, int64_t image) {
  HWY_DYNAMIC_DISPATCH(pool_lines_backward)(args, grads, image);
}

}  // namespace detr::linear_max_kernel
#endif
