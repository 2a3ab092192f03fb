#include "tables/page/damage.h"

#include <libdeflate.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace detr {
namespace {

using std::string_view_literals::operator""sv;

constexpr size_t kNowhere = std::string_view::npos;
constexpr size_t kLargestCheckedStream = 500'000'000;

struct StoredObject {
  std::string_view entries, stream;

  [[nodiscard]] bool has(std::string_view text) const { return entries.find(text) != kNowhere; }
};

size_t leading_number(std::string_view text) {
  size_t number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

// By their numbers. PDFium writes every object alike, and each stream's length as a number.
std::map<size_t, StoredObject> objects_in(std::string_view pdf) {
  constexpr std::string_view kStart = " 0 obj\r\n";
  constexpr std::string_view kStream = ">>stream\r\n";
  std::map<size_t, StoredObject> objects;
  for (size_t start = 0; (start = pdf.find(kStart)) != kNowhere;) {
    StoredObject& object = objects[leading_number(pdf.substr(pdf.rfind('\n', start) + 1))];
    pdf.remove_prefix(start + kStart.size());
    const size_t end = std::min(pdf.find("\r\nendobj"), pdf.size());
    const size_t stream = pdf.substr(0, end).find(kStream);
    object.entries = pdf.substr(0, std::min(end, stream));
    if (const size_t length = object.entries.rfind("/Length "); stream != kNowhere && length != kNowhere) {
      object.stream = pdf.substr(stream + kStream.size(), leading_number(pdf.substr(length + "/Length "sv.size())));
      pdf.remove_prefix(stream + kStream.size() + object.stream.size());
    }
  }
  return objects;
}

// Each object that another refers to, by the nearest key before it.
void add_references(std::string_view entries, std::multimap<std::string_view, size_t>& references) {
  for (size_t end = 0; (end = entries.find(" 0 R", end + 1)) != kNowhere;) {
    const std::string_view key = entries.substr(entries.rfind('/', end) + 1);
    references.emplace(key.substr(0, key.find_first_of(" [")),
                       leading_number(entries.substr(entries.find_last_of(" [", end - 1) + 1)));
  }
}

std::string from_ascii85(std::string_view text) {
  std::string digits;
  for (const char letter : text.substr(0, text.find('~'))) {
    if (letter > ' ') digits.append(letter == 'z' ? 5 : 1, letter == 'z' ? '!' : letter);
  }
  std::string bytes;
  for (size_t first = 0; first < digits.size(); first += 5) {
    uint32_t group = 0;
    for (size_t i = first; i < first + 5; ++i) group = (85 * group) + (i < digits.size() ? digits[i] : 'u') - '!';
    for (size_t i = 1; i < std::min<size_t>(5, digits.size() - first); ++i)
      bytes += static_cast<char>(group >> (32 - (8 * i)));
  }
  return bytes;
}

// Nothing if it is damaged. Some programs leave out the checksum, or the empty last block.
std::optional<std::string> inflated(std::string packed) {
  if (packed.size() <= 2) return "";
  if (packed.ends_with("\0\0\xFF\xFF"sv)) packed += "\x01\0\0\xFF\xFF"sv;
  if (((static_cast<uint8_t>(packed[0]) * 256) + static_cast<uint8_t>(packed[1])) % 31 != 0) return {};
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  for (size_t room = 8 * packed.size(); room < kLargestCheckedStream; room *= 4) {
    std::string bytes(room, '\0');
    size_t read = 0;
    size_t written = 0;
    const libdeflate_result result = libdeflate_deflate_decompress_ex(inflater.get(), &packed[2], packed.size() - 2,
                                                                      bytes.data(), room, &read, &written);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE) continue;
    const std::string_view rest = std::string_view(packed).substr(2 + read, 4);
    uint32_t checksum = 0;
    for (const char byte : rest) checksum = (checksum << 8U) | static_cast<uint8_t>(byte);
    if (result != LIBDEFLATE_SUCCESS || (rest.size() == 4 && checksum != libdeflate_adler32(1, bytes.data(), written)))
      return {};
    bytes.resize(written);
    return bytes;
  }
  return "";
}

// Empty if its filter has no checksum.
std::optional<std::string> decoded(const StoredObject& object) {
  if (object.has("/Filter[/ASCII85Decode/FlateDecode")) return inflated(from_ascii85(object.stream));
  return object.has("/Filter/FlateDecode") || object.has("/Filter[/FlateDecode") ? inflated(std::string(object.stream))
                                                                                 : "";
}

}  // namespace

bool has_damaged_stream(std::string_view copy) {
  std::map<size_t, StoredObject> objects = objects_in(copy);
  std::multimap<std::string_view, size_t> references;
  for (const auto& [number, object] : objects) add_references(object.entries, references);
  std::vector<size_t> due;
  const auto follow = [&](std::multimap<std::string_view, size_t>& from, std::string_view key) {
    for (auto [one, end] = from.equal_range(key); one != end; one = from.erase(one)) due.push_back(one->second);
  };
  // Pages often share one list of resources, so only those that the content names are this page's.
  follow(references, "Contents");
  for (std::set<size_t> seen; !due.empty();) {
    const size_t number = due.back();
    due.pop_back();
    if (!seen.insert(number).second) continue;
    const StoredObject& object = objects[number];
    std::multimap<std::string_view, size_t> own;
    add_references(object.entries, own);
    follow(own, "");  // a list of streams
    follow(own, "ToUnicode");
    const std::optional<std::string> content = decoded(object);
    if (!content) return true;
    for (size_t start = 0; !object.has("/Subtype/Image") && (start = content->find('/', start) + 1) > 0;) {
      const std::string_view name = std::string_view(*content).substr(start);
      if (!name.empty()) follow(references, name.substr(0, name.find_first_of(" \t\r\n/[(<", 1)));
    }
  }
  return false;
}

}  // namespace detr
