// What Muon's kernel takes: pointers and sizes, no torch.
#pragma once

#include <cstdint>

namespace detr::muon_kernel {

// The odd polynomial that the authors chose for its slope at 0.
inline constexpr float kLinear = 3.4445F;
inline constexpr float kCubic = -4.7750F;
inline constexpr float kQuintic = 2.0315F;
inline constexpr int kRounds = 4;

inline constexpr float kMomentum = 0.95F;
inline constexpr float kLeastNorm = 1e-12F;

struct Update {
  int64_t rows, columns;
  float* values;
  float* momentum;
  const float* gradients;
  float gradient_scale;
  float kept, step;  // values become kept * values - step * direction
};

void update_cpu(const Update& update);

}  // namespace detr::muon_kernel
