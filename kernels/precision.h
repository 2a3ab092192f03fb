#pragma once

#include <cstdint>

namespace detr {

// The type behind a kernel's void pointers.
enum class Precision : uint8_t { kFloat, kHalf, kBFloat16 };

}  // namespace detr
