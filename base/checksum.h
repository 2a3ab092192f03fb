#pragma once

#include <cstdint>
#include <string_view>

namespace detr {

// Castagnoli's CRC. `before` is that of the bytes that came first, if any.
uint32_t crc32c(std::string_view bytes, uint32_t before = 0);

}  // namespace detr
