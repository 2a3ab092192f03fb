#include "data/annotations/xml_file.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/messages.h"
#include "base/text.h"
#include "data/limits.h"

namespace detr {

XmlFile::XmlFile(const fs::path& path, size_t most_bytes) : path_(path), text_(read_markup(path, most_bytes)) {
  const pugi::xml_parse_result result =
      document_.load_buffer(text_.data(), text_.size(), pugi::parse_default, pugi::encoding_utf8);
  if (result) return;
  throw InputError("{}: not valid XML: {}.\nFix the file or save it again.", place(result.offset),
                   lower_case(result.description()));
}

int XmlFile::side(const pugi::xml_node& node, std::string_view name, std::string_view text) const {
  if (trimmed(text).empty()) return 0;
  const std::optional<double> value = parse_number(text);
  if (value && *value >= 0 && *value <= kLongestImageSide) return static_cast<int>(std::lround(*value));
  throw InputError("{}: expected a <{}> from 0 to {} pixels, found \"{}\".", place(node), name, kLongestImageSide,
                   excerpt(text));
}

std::string XmlFile::place(ptrdiff_t offset) const {
  offset = std::clamp<ptrdiff_t>(offset, 0, std::ssize(text_));
  if (offset < counted_) counted_ = lines_ = 0;
  for (; counted_ < offset; ++counted_) {
    lines_ += text_[counted_] == '\n' || (text_[counted_] == '\r' && text_[counted_ + 1] != '\n') ? 1 : 0;
  }
  return fmt::format("{}:{}", path_.string(), lines_ + 1);
}

}  // namespace detr
