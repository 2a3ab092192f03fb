// The safetensors format: a JSON header, then raw little-endian tensors.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/byte_reader.h"
#include "base/json.h"
#include "detr/weights/formats/stored_tensors.h"

namespace detr {
namespace {

// A model's header has under 100 KB. Reading keys in order takes quadratic time.
constexpr uint64_t kLongestHeader = 1U << 20U;

std::vector<int64_t> read_sizes(const Settings& entry, const std::string& key) {
  const Json& list = entry.value(key);
  const auto is_size = [](const Json& item) { return item.is_number_unsigned() && item.get<uint64_t>() <= INT64_MAX; };
  if (!list.is_array() || list.size() > kMostDimensions || !std::ranges::all_of(list, is_size)) {
    entry.refuse(key, "a short list of sizes");
  }
  return list.get<std::vector<int64_t>>();
}

StoredTensor locate(const Settings& entry, std::string_view data) {
  const auto* type = std::ranges::find(kElementTypes, entry.text("dtype"), &ElementType::safetensors_name);
  if (type == kElementTypes.end()) entry.refuse("dtype", "a type such as F32, BF16 or I64");
  const std::vector<int64_t> shape = read_sizes(entry, "shape");
  const std::optional<int64_t> bytes = dense_bytes(*type, shape);
  if (!bytes) entry.refuse("shape", "of a size that exists");
  const std::vector<int64_t> range = read_sizes(entry, "data_offsets");
  if (range.size() != 2 || range[1] > std::ssize(data) || range[1] - range[0] != *bytes) {
    entry.refuse("data_offsets", fmt::format("{} bytes apart and within the file's {} bytes of data (is it cut off?)",
                                             *bytes, data.size()));
  }
  std::vector<int64_t> strides(shape.size(), 1);
  for (size_t i = shape.size(); i > 1; --i) strides[i - 2] = strides[i - 1] * shape[i - 1];
  return {type, shape, strides, data.substr(range[0], *bytes)};
}

}  // namespace

StoredWeights index_safetensors(std::string_view bytes, const std::string& file) {
  ByteReader reader(bytes, file);
  const std::string_view text = reader.take(reader.number<uint64_t>());
  if (text.size() > kLongestHeader) {
    throw InputError("{}: expected a header of at most {} bytes, found {}.", file, kLongestHeader, text.size());
  }
  const std::string_view data = bytes.substr(sizeof(uint64_t) + text.size());
  const Json header = parse_json_object(text, file);
  const Settings entries(header, file);

  StoredWeights weights;
  size_t total = 0;
  for (const auto& item : header.items()) {
    if (item.key() == "__metadata__") {
      const auto checksum = item.value().find(kChecksumKey);
      if (checksum != item.value().end() && checksum->is_string()) weights.checksum = *checksum;
      continue;
    }
    total += (weights.tensors[item.key()] = locate(entries.section(item.key()), data)).bytes.size();
    if (total > data.size()) reader.refuse("the tensors overlap");
  }
  return weights;
}

}  // namespace detr
