#pragma once

#include <cstdint>

namespace detr {

enum class Activation : uint8_t { kNone, kRelu, kSilu };

}  // namespace detr
