#include "detr/weights/tensor_files.h"

#include <ATen/ops/empty.h>
#include <caffe2/serialize/inline_container.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/byte_writer.h"
#include "base/checksum.h"
#include "base/json.h"
#include "base/messages.h"
#include "base/text.h"

namespace detr {
namespace {

// In the order of kElementTypes.
constexpr std::array<at::ScalarType, kElementTypes.size()> kScalarTypes = {
    at::kDouble, at::kFloat, at::kHalf, at::kBFloat16, at::kLong,
    at::kInt,    at::kShort, at::kChar, at::kByte,     at::kBool};

const ElementType& element_type_of(const at::Tensor& tensor) {
  const auto* found = std::ranges::find(kScalarTypes, tensor.scalar_type());
  TORCH_CHECK_VALUE(found != kScalarTypes.end(), "cannot store a tensor of ", tensor.scalar_type());
  return kElementTypes.at(found - kScalarTypes.begin());
}

// Pieces of a pickle of protocol 2.
namespace pickled {
std::string text(const std::string& value) { return "X" + bytes_of(static_cast<uint32_t>(value.size())) + value; }
std::string integer(int64_t value) { return "\x8a\x08" + bytes_of(value); }
std::string tuple(const std::string& items) { return "(" + items + "t"; }
std::string dictionary(const std::string& key, const std::string& value) { return "}" + text(key) + value + "s"; }
std::string ordered_dictionary() { return "ccollections\nOrderedDict\n)R"; }

std::string sizes(at::IntArrayRef values) {
  std::string items;
  for (const int64_t value : values) items += integer(value);
  return tuple(items);
}

std::string tensor(const at::Tensor& dense, const std::string& key) {
  const std::string type = "ctorch\n" + std::string(element_type_of(dense).storage_name) + "\n";
  const std::string storage = tuple(text("storage") + type + text(key) + text("cpu") + integer(dense.numel())) + "Q";
  return "ctorch._utils\n_rebuild_tensor_v2\n" +
         tuple(storage + integer(0) + sizes(dense.sizes()) + sizes(dense.strides()) + "\x89" + ordered_dictionary()) +
         "R";
}
}  // namespace pickled

}  // namespace

at::Tensor tensor_of(const StoredTensor& stored) {
  const at::Tensor values =
      at::empty({std::ssize(stored.bytes) / stored.type->bytes}, kScalarTypes.at(stored.type - kElementTypes.data()));
  std::ranges::copy(stored.bytes, static_cast<char*>(values.data_ptr()));
  return values.as_strided(stored.shape, stored.strides).contiguous();
}

NamedTensors tensors_of(const StoredWeights& stored) {
  NamedTensors tensors;
  for (const auto& [name, tensor] : stored.tensors) tensors[name] = tensor_of(tensor);
  return tensors;
}

// By the tensors' names, so that it holds when another program saves them in another order.
StoredWeights index_checked_safetensors(std::string_view bytes, const std::string& file) {
  StoredWeights stored = index_safetensors(bytes, file);
  if (stored.checksum.empty()) return stored;
  uint32_t crc = 0;
  for (const auto& [name, tensor] : stored.tensors) crc = crc32c(tensor.bytes, crc);
  if (stored.checksum == fmt::format("{:08x}", crc)) return stored;
  throw InputError(
      "{}: the file is damaged: expected the checksum {}, found {:08x}.\nCopy or download it again. If you changed its "
      "tensors yourself, remove \"{}\" from its metadata.",
      file, excerpt(stored.checksum), crc, kChecksumKey);
}

NamedTensors read_safetensors(const fs::path& file) {
  return tensors_of(index_checked_safetensors(read_bytes(file), file.string()));
}

std::string encode_safetensors(const NamedTensors& tensors, bool with_checksum) {
  constexpr size_t kAlignment = 8;
  Json header = {{"__metadata__", {{"format", "pt"}}}};
  std::string data;
  size_t size = 0;
  for (const auto& [name, tensor] : tensors) size += tensor.nbytes() + name.size() + 256;  // the header goes in too
  data.reserve(size);
  for (const auto& [name, tensor] : tensors) {
    const at::Tensor dense = tensor.detach().cpu().contiguous();
    header[name] = {{"dtype", element_type_of(tensor).safetensors_name},
                    {"shape", tensor.sizes().vec()},
                    {"data_offsets", {data.size(), data.size() + dense.nbytes()}}};
    data.append(static_cast<const char*>(dense.const_data_ptr()), dense.nbytes());
  }
  if (with_checksum) header["__metadata__"][kChecksumKey] = fmt::format("{:08x}", crc32c(data));
  std::string text = json_text(header);
  text.append((kAlignment - (text.size() % kAlignment)) % kAlignment, ' ');
  return data.insert(0, bytes_of(uint64_t{text.size()}) + text);
}

void write_safetensors(const fs::path& file, const NamedTensors& tensors) {
  write_file(file, encode_safetensors(tensors, /*with_checksum=*/true), /*durable=*/true);
}

void write_pth(const fs::path& file, const NamedTensors& tensors, const std::string& card) {
  std::string bytes;
  caffe2::serialize::PyTorchStreamWriter archive([&](const void* data, size_t size) {
    bytes.append(static_cast<const char*>(data), size);
    return size;
  });
  std::string pickle = "\x80\x02" + pickled::ordered_dictionary() + "(";
  int count = 0;
  for (const auto& [name, tensor] : tensors) {
    const at::Tensor dense = tensor.detach().cpu().contiguous();
    const std::string key = std::to_string(count++);
    archive.writeRecord("data/" + key, dense.const_data_ptr(), dense.nbytes());
    pickle += pickled::text(name) + pickled::tensor(dense, key);
  }
  const std::string metadata = pickled::dictionary("detr_cpp", pickled::dictionary("card", pickled::text(card)));
  pickle += "u" + pickled::dictionary("_metadata", metadata) + "b.";
  archive.writeRecord("data.pkl", pickle.data(), pickle.size());
  archive.writeEndOfFile();
  write_file(file, bytes, /*durable=*/true);
}

}  // namespace detr
