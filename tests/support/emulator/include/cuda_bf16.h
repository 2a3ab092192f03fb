// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
#pragma once

#include <bit>
#include <cstdint>

struct __nv_bfloat16 {
  uint16_t bits;  // the upper half of a float's
};

inline float __bfloat162float(__nv_bfloat16 value) { return std::bit_cast<float>(uint32_t{value.bits} << 16U); }
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
