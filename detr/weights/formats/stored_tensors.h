// Where the tensors of a file lie, found without libtorch, so that the readers can be fuzzed under sanitizers.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace detr {

struct ElementType {
  std::string_view safetensors_name, storage_name;
  int64_t bytes;
};

inline constexpr std::array<ElementType, 10> kElementTypes = {{{"F64", "DoubleStorage", 8},
                                                               {"F32", "FloatStorage", 4},
                                                               {"F16", "HalfStorage", 2},
                                                               {"BF16", "BFloat16Storage", 2},
                                                               {"I64", "LongStorage", 8},
                                                               {"I32", "IntStorage", 4},
                                                               {"I16", "ShortStorage", 2},
                                                               {"I8", "CharStorage", 1},
                                                               {"U8", "ByteStorage", 1},
                                                               {"BOOL", "BoolStorage", 1}}};

inline constexpr size_t kMostDimensions = 8;

// In the metadata of safetensors: the CRC-32C of the tensors' bytes, in the order of their names.
inline constexpr const char* kChecksumKey = "detr_crc32c";

struct StoredTensor {
  const ElementType* type;
  std::vector<int64_t> shape, strides;
  std::string_view bytes;  // within the file or one of its members, from the first element to the last
};

struct StoredWeights {
  std::map<std::string, StoredTensor> tensors;
  std::string card;  // our description of the model, in a .pth that we wrote
  // From the arguments that DETR's training saves beside the tensors, which do not show them.
  std::optional<bool> dilation;
  std::optional<int64_t> heads;
  // Of a zip archive, whose own bytes are then no longer needed.
  std::shared_ptr<const std::map<std::string, std::string>> members;
  std::string checksum;  // empty if the file has none
};

// Both check every size and offset against `bytes`, and throw InputErrors that begin with `file`.
StoredWeights index_safetensors(std::string_view bytes, const std::string& file);
StoredWeights index_pth(std::string_view bytes, const std::string& file);

// By its first bytes: a zip archive or a pickle.
bool is_pth(std::string_view bytes);

// The bytes of a tensor that has no gaps; nothing if they are past counting.
inline std::optional<int64_t> dense_bytes(const ElementType& type, const std::vector<int64_t>& shape) {
  int64_t bytes = type.bytes;
  bool empty = false;
  for (const int64_t size : shape) {
    empty |= size == 0;
    if (size < 0 || __builtin_mul_overflow(bytes, size > 0 ? size : 1, &bytes)) return {};
  }
  return empty ? 0 : bytes;
}

}  // namespace detr
