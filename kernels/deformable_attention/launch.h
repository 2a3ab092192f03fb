// What the deformable attention's kernels take: pointers and sizes, no torch.
#pragma once

#include <cstdint>

#include "kernels/cuda/stream.h"

namespace detr::deformable_kernel {

inline constexpr int kMostLevels = 8;

struct Level {
  int height, width;
  int first_token, first_point, last_point;
};

struct Sampling {
  int64_t batch, tokens, queries;
  int heads, channels, points;  // the last two are of one head
  int level_count;
  Level levels[kMostLevels];  // NOLINT(modernize-avoid-c-arrays): a GPU indexes it
  const float* value;         // [B, tokens, heads, channels]
  const float* locations;     // [B, queries, heads, points, 2]
  const float* weights;       // [B, queries, heads, points]
  float* result;              // [B, queries, heads, channels]

  const float* result_grad;
  float* value_grad;  // added to
  float* locations_grad;
  float* weights_grad;
};

// The four tokens round a location, row by row. One that lies outside the map is replaced by the nearest, and counts
// for nothing. A location that is not finite has shares that are not.
struct Neighbours {
  constexpr Neighbours(const Level& level, const float* location)
      : across(location[0], level.width), down(location[1], level.height), first(level.first_token), row(level.width) {}

  struct Axis {
    constexpr Axis(float share, int size) {
      const float place = (share * static_cast<float>(size)) - 0.5F;
      if (place >= -1 && place < static_cast<float>(size)) {
        const int truncated = static_cast<int>(place);
        const int before = place < static_cast<float>(truncated) ? truncated - 1 : truncated;
        const float past = place - static_cast<float>(before);
        const float has_low = before >= 0 ? 1 : 0;
        const float has_high = before + 1 < size ? 1 : 0;
        index[0] = before >= 0 ? before : 0;
        index[1] = before + 1 < size ? before + 1 : before;
        shares[0] = has_low * (1 - past);
        shares[1] = has_high * past;
        slopes[0] = -has_low * static_cast<float>(size);
        slopes[1] = has_high * static_cast<float>(size);
      } else {
        shares[0] = place * 0;
      }
    }

    // NOLINTBEGIN(modernize-avoid-c-arrays)
    int index[2] = {};
    float shares[2] = {}, slopes[2] = {};
    // NOLINTEND(modernize-avoid-c-arrays)
  };

  [[nodiscard]] constexpr int64_t token(int i) const { return first + (down.index[i / 2] * row) + across.index[i % 2]; }
  [[nodiscard]] constexpr float share(int i) const { return down.shares[i / 2] * across.shares[i % 2]; }
  [[nodiscard]] constexpr float by_x(int i) const { return down.shares[i / 2] * across.slopes[i % 2]; }
  [[nodiscard]] constexpr float by_y(int i) const { return down.slopes[i / 2] * across.shares[i % 2]; }

  Axis across, down;
  int first, row;
};

// Each handles one head of one image: `task` is image * heads + head.
void forward_cpu(const Sampling& args, int64_t task);
void backward_cpu(const Sampling& args, int64_t task);

void forward_cuda(const Sampling& args, CudaStream stream);
void backward_cuda(const Sampling& args, CudaStream stream);

}  // namespace detr::deformable_kernel
