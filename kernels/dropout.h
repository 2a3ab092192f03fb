#pragma once

#include <cstdint>

namespace detr {

// A value is dropped by a hash of its place, so no mask is stored and any thread can draw any part.
struct HashedDropout {
  const int64_t* seed;  // in the kernel's memory; null for no dropout
  uint32_t threshold;   // of 24 bits
  float scale;          // of the values that stay

  static constexpr HashedDropout of_share(double share) {
    return {nullptr, static_cast<uint32_t>(share * 0x1p24), static_cast<float>(1 / (1 - share))};
  }

  // The hash of (row * width + column) * kPlaceStep + key(layer) is MurmurHash3's finaliser.
  static constexpr uint32_t kPlaceStep = 0x9e3779b9U, kFirstFactor = 0x85ebca6bU, kSecondFactor = 0xc2b2ae35U;

  [[nodiscard]] constexpr uint32_t key(int layer) const {
    return static_cast<uint32_t>(static_cast<uint64_t>(*seed) >> (24U * static_cast<unsigned>(layer)));
  }
};

}  // namespace detr
