#include "base/checksum.h"

#include <crc32c/crc32c.h>

namespace detr {

uint32_t crc32c(std::string_view bytes, uint32_t before) {
  return ::crc32c::Extend(before, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
}

}  // namespace detr
