#pragma once

#include <bit>
#include <cstring>

#include "base/messages.h"

namespace detr {

static_assert(std::endian::native == std::endian::little, "numbers and tensors are copied as they lie in memory");

// Reads on through a part of a file, and never past its end.
class ByteReader {
 public:
  ByteReader(std::string_view bytes, std::string file) : bytes_(bytes), file_(std::move(file)) {}

  std::string_view take(uint64_t count) {
    if (count > bytes_.size() - at_)
      refuse(fmt::format("expected {} more bytes, found {}", count, bytes_.size() - at_));
    at_ += count;
    return bytes_.substr(at_ - count, count);
  }

  template <typename T>
  T number() {
    T value;
    const std::string_view bytes = take(sizeof(T));
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  std::string_view line() {
    const size_t end = bytes_.find('\n', at_);
    if (end == std::string_view::npos) refuse("expected the end of a line");
    const std::string_view text = take(end + 1 - at_);
    return text.substr(0, text.size() - 1);
  }

  [[nodiscard]] const std::string& file() const { return file_; }

  [[noreturn]] void refuse(std::string_view fault) const {
    throw InputError("{}: byte {}: {}.\nThe file is cut off or damaged. Copy or download it again.", file_, at_, fault);
  }

 private:
  std::string_view bytes_;
  std::string file_;
  size_t at_ = 0;
};

}  // namespace detr
