#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>

namespace detr {

// As it lies in memory.
template <typename T>
std::string bytes_of(T number) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(number);
  return {bytes.data(), bytes.size()};
}

// Seven bits a byte, lowest first, as Protocol Buffers writes numbers.
inline void append_varint(std::string& bytes, uint64_t number) {
  for (; number >= 0x80; number >>= 7U) bytes += static_cast<char>(number | 0x80U);
  bytes += static_cast<char>(number);
}

// After its length.
inline void append_counted(std::string& bytes, std::string_view text) {
  append_varint(bytes, text.size());
  bytes += text;
}

}  // namespace detr
