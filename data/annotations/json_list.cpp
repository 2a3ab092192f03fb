#include "data/annotations/json_list.h"

#include <fstream>

#include "base/messages.h"
#include "base/parallel.h"

namespace detr {
namespace {

constexpr size_t kPartBytes = 256 << 10;
constexpr size_t kOverlap = 8 << 10;  // in which a part's last entry must end
constexpr std::string_view kSpace = " \t\r\n";

// The comma of the first "}, {" at or after `from`. If it lies within an entry or a string, a part will not parse.
size_t next_cut(std::string_view text, size_t from) {
  for (size_t end = text.find('}', from); end != std::string_view::npos; end = text.find('}', end + 1)) {
    const size_t comma = text.find_first_not_of(kSpace, end + 1);
    if (comma == std::string_view::npos || text[comma] != ',') continue;
    const size_t next = text.find_first_not_of(kSpace, comma + 1);
    if (next != std::string_view::npos && text[next] == '{') return comma;
  }
  throw InputError("found no place to cut");
}

// As a list of its own. The last part runs to the end, and so is up to twice as long.
std::string_view read_part(std::ifstream& stream, size_t part, bool last, std::string& buffer) {
  const size_t wanted = last ? 2 * kPartBytes : kPartBytes + kOverlap;
  buffer.resize((2 * kPartBytes) + simdjson::SIMDJSON_PADDING);
  stream.clear();
  stream.seekg(static_cast<std::streamoff>(part * kPartBytes))
      .read(buffer.data(), static_cast<std::streamsize>(wanted));
  const std::string_view text(buffer.data(), stream.gcount());
  const size_t first = part == 0 ? 0 : next_cut(text, 0);
  const size_t end = last ? text.size() : next_cut(text, kPartBytes) + 1;
  if (part > 0) buffer[first] = '[';
  if (!last) buffer[end - 1] = ']';
  return text.substr(first, end - first);
}

}  // namespace

JsonList::JsonList(const fs::path& file) : file_(file), size_(is_file(file) ? fs::file_size(file) : 0) {}

size_t JsonList::parts() const { return size_ <= kLargestFile ? size_ / kPartBytes : 0; }

bool JsonList::read(int threads, const std::function<void(size_t, const JsonEntry&)>& visit) const try {
  std::atomic<size_t> next{0};
  parallel_each(std::min<size_t>(threads, parts()), threads, [&](size_t) {
    std::ifstream stream(file_, std::ios::binary);
    std::string buffer;
    JsonFile json;
    for (size_t part = next++; part < parts(); part = next++) {
      simdjson::dom::array entries;
      if (!json.parse_padded(read_part(stream, part, part + 1 == parts(), buffer)) ||
          json.root().get(entries) != simdjson::SUCCESS) {
        throw InputError("found no list");
      }
      for (const simdjson::dom::element entry : entries) visit(part, JsonEntry(json, "", 0, entry));
    }
  });
  return parts() > 0;
} catch (const InputError&) {
  return false;
}

}  // namespace detr
