#include "detr/weights/safetensors.h"

#include <ATen/ops/empty.h>
#include <c10/util/safe_numerics.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

#include "data/base/messages.h"
#include "detr/config/settings.h"

namespace detr {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors are copied as they lie in memory");

constexpr size_t kLengthBytes = 8;

struct NamedType {
  std::string_view name;
  at::ScalarType type;
};

constexpr std::array<NamedType, 10> kTypes = {{{"F64", at::kDouble},
                                               {"F32", at::kFloat},
                                               {"F16", at::kHalf},
                                               {"BF16", at::kBFloat16},
                                               {"I64", at::kLong},
                                               {"I32", at::kInt},
                                               {"I16", at::kShort},
                                               {"I8", at::kChar},
                                               {"U8", at::kByte},
                                               {"BOOL", at::kBool}}};

std::vector<int64_t> read_sizes(const Settings& entry, const std::string& key) {
  const Json& list = entry.value(key);
  const auto is_size = [](const Json& item) { return item.is_number_unsigned() && item.get<uint64_t>() <= INT64_MAX; };
  if (!list.is_array() || !std::ranges::all_of(list, is_size)) entry.refuse(key, "a list of sizes");
  return list.get<std::vector<int64_t>>();
}

at::Tensor read_tensor(const Settings& entry, std::string_view data) {
  const auto* type = std::ranges::find(kTypes, entry.text("dtype"), &NamedType::name);
  if (type == kTypes.end()) entry.refuse("dtype", "a type such as F32, BF16 or I64");
  const std::vector<int64_t> shape = read_sizes(entry, "shape");
  uint64_t bytes = c10::elementSize(type->type);
  for (const int64_t size : shape) {
    if (c10::mul_overflows(bytes, static_cast<uint64_t>(size), &bytes)) entry.refuse("shape", "of a size that exists");
  }
  const std::vector<int64_t> range = read_sizes(entry, "data_offsets");
  if (range.size() != 2 || range[0] > range[1] || range[1] > std::ssize(data) ||
      std::cmp_not_equal(range[1] - range[0], bytes)) {
    entry.refuse("data_offsets", fmt::format("{} bytes apart and within the file's {} bytes of data (is it cut off?)",
                                             bytes, data.size()));
  }
  at::Tensor tensor = at::empty(shape, type->type);
  std::copy_n(data.data() + range[0], bytes, static_cast<char*>(tensor.data_ptr()));
  return tensor;
}

}  // namespace

NamedTensors read_safetensors(const fs::path& file) {
  const std::string bytes = read_bytes(file);
  uint64_t header_size = 0;
  std::memcpy(&header_size, bytes.data(), std::min(bytes.size(), kLengthBytes));
  if (bytes.size() < kLengthBytes || header_size > bytes.size() - kLengthBytes) {
    throw InputError("{}: not a whole safetensors file: its header runs past its {} bytes.\nCopy it again.",
                     file.string(), bytes.size());
  }
  const std::string_view data = std::string_view(bytes).substr(kLengthBytes + header_size);
  const Json header = parse_json_object(std::string_view(bytes).substr(kLengthBytes, header_size), file.string());
  const Settings entries(header, file.string());

  NamedTensors tensors;
  size_t total = 0;
  for (const auto& item : header.items()) {
    if (item.key() == "__metadata__") continue;
    total += (tensors[item.key()] = read_tensor(entries.section(item.key()), data)).nbytes();
    if (total > data.size())
      throw InputError("{}: its tensors overlap, so it is damaged.\nCopy it again.", file.string());
  }
  return tensors;
}

void write_safetensors(const fs::path& file, const NamedTensors& tensors) {
  Json header = {{"__metadata__", {{"format", "pt"}}}};
  std::string data;
  for (const auto& [name, tensor] : tensors) {
    const auto* type = std::ranges::find(kTypes, tensor.scalar_type(), &NamedType::type);
    TORCH_CHECK_VALUE(type != kTypes.end(), "safetensors cannot hold ", name, ", of type ", tensor.scalar_type());
    const at::Tensor dense = tensor.detach().cpu().contiguous();
    header[name] = {{"dtype", type->name},
                    {"shape", tensor.sizes().vec()},
                    {"data_offsets", {data.size(), data.size() + dense.nbytes()}}};
    data.append(static_cast<const char*>(dense.const_data_ptr()), dense.nbytes());
  }
  std::string text = json_text(header);
  text.append((kLengthBytes - (text.size() % kLengthBytes)) % kLengthBytes, ' ');
  const auto length = std::bit_cast<std::array<char, kLengthBytes>>(uint64_t{text.size()});
  write_file(file, std::string(length.data(), length.size()) + text + data, /*durable=*/true);
}

}  // namespace detr
