#include "detr/weights/formats/zip.h"

#include <algorithm>
#include <array>

#include "base/byte_reader.h"

namespace detr {
namespace {

constexpr std::string_view kEnd = "PK\5\6", kLongEndLocator = "PK\6\7", kLongEnd = "PK\6\6", kEntry = "PK\1\2",
                           kMember = "PK\3\4";
constexpr size_t kLocatorBytes = 20;
constexpr size_t kLongestTail = 22 + UINT16_MAX;

void expect(ByteReader& reader, std::string_view signature) {
  if (reader.take(signature.size()) != signature) reader.refuse("expected a zip record");
}

// Leaves `reader` at the first entry, and returns their number.
uint64_t find_directory(std::string_view bytes, ByteReader& reader) {
  const size_t tail = bytes.size() - std::min(bytes.size(), kLongestTail);
  const size_t within = bytes.substr(tail).rfind(kEnd);
  if (within == std::string_view::npos) {
    reader.seek(bytes.size());
    reader.refuse("expected the zip archive's directory at its end");
  }
  const size_t end = tail + within;
  if (end < kLocatorBytes || !bytes.substr(end - kLocatorBytes).starts_with(kLongEndLocator)) {
    reader.seek(end + 10);
    const auto count = reader.number<uint16_t>();
    reader.take(4);
    reader.seek(reader.number<uint32_t>());
    return count;
  }
  reader.seek(end - kLocatorBytes + 8);
  reader.seek(reader.number<uint64_t>());
  expect(reader, kLongEnd);
  reader.take(28);
  const auto count = reader.number<uint64_t>();
  reader.take(8);
  reader.seek(reader.number<uint64_t>());
  return count;
}

struct Entry {
  std::string_view name;
  uint64_t size, packed_size, offset;
};

Entry read_entry(ByteReader& reader) {
  expect(reader, kEntry);
  reader.take(6);
  if (reader.number<uint16_t>() != 0) {
    throw InputError("{}: this zip archive is compressed, so torch.save did not write it.\nUnpack it.", reader.file());
  }
  reader.take(8);
  Entry entry{};
  entry.packed_size = reader.number<uint32_t>();
  entry.size = reader.number<uint32_t>();
  const auto [name_size, extra_size, comment_size] = reader.number<std::array<uint16_t, 3>>();
  reader.take(8);
  entry.offset = reader.number<uint32_t>();
  entry.name = reader.take(name_size);
  // Past 4 GB a field is full, and its value stands in the first extra record.
  ByteReader extra(reader.take(extra_size), reader.file());
  if (std::max({entry.size, entry.packed_size, entry.offset}) == UINT32_MAX) extra.take(4);
  for (uint64_t* field : {&entry.size, &entry.packed_size, &entry.offset}) {
    if (*field == UINT32_MAX) *field = extra.number<uint64_t>();
  }
  reader.take(comment_size);
  return entry;
}

}  // namespace

std::map<std::string_view, std::string_view> zip_members(std::string_view bytes, const std::string& file) {
  ByteReader directory(bytes, file);
  ByteReader member(bytes, file);
  std::map<std::string_view, std::string_view> members;
  for (uint64_t left = find_directory(bytes, directory); left > 0; --left) {
    const Entry entry = read_entry(directory);
    member.seek(entry.offset);
    expect(member, kMember);
    member.take(22);
    const auto [name_size, extra_size] = member.number<std::array<uint16_t, 2>>();
    member.take(name_size + extra_size);
    members[entry.name.substr(entry.name.find('/') + 1)] = member.take(entry.size);
  }
  return members;
}

}  // namespace detr
