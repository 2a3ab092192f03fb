#pragma once

#include <cstdint>

namespace detr {

// Floats in the widest vector that the CPU kernels use. Buffers padded to it need no partial stores.
inline constexpr int64_t kMaxLanes = 16;

// Less work than this does not repay handing it to another thread.
inline constexpr int64_t kMultiplyAddsPerTask = 1 << 17;

constexpr int64_t divide_up(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr int64_t round_up(int64_t value, int64_t multiple) { return divide_up(value, multiple) * multiple; }

}  // namespace detr
