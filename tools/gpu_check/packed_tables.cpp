#include "tools/gpu_check/packed_tables.h"

#include <ATen/ops/tensor.h>

#include "base/messages.h"
#include "detr/weights/tensor_files.h"

namespace detr::gpu_check {
namespace {

constexpr int kFormatVersion = 1;

void pack(const std::string& split, const std::vector<Batch>& batches, NamedTensors& tensors) {
  for (size_t i = 0; i < batches.size(); ++i) {
    const Batch& batch = batches[i];
    const std::string prefix = fmt::format("{}.{}.", split, i);
    tensors[prefix + "pixels"] = at::tensor(batch.pixels).view({batch.size, batch.height, batch.width});
    tensors[prefix + "labels"] = at::tensor(batch.labels).view({batch.size, batch.max_targets});
    tensors[prefix + "boxes"] = at::tensor(batch.boxes).view({batch.size, batch.max_targets, 4});
    tensors[prefix + "counts"] = at::tensor(batch.counts);
  }
}

template <typename T>
std::vector<T> values_of(const at::Tensor& tensor) {
  return {tensor.const_data_ptr<T>(), tensor.const_data_ptr<T>() + tensor.numel()};
}

std::vector<Batch> unpack(const std::string& split, const NamedTensors& tensors) {
  std::vector<Batch> batches;
  const auto key = [&](const char* field) { return fmt::format("{}.{}.{}", split, batches.size(), field); };
  while (tensors.contains(key("pixels"))) {
    const at::Tensor& pixels = tensors.at(key("pixels"));
    const at::Tensor& labels = tensors.at(key("labels"));
    batches.push_back({pixels.size(0), pixels.size(1), pixels.size(2), labels.size(1), values_of<uint8_t>(pixels),
                       values_of<int64_t>(labels), values_of<float>(tensors.at(key("boxes"))),
                       values_of<int64_t>(tensors.at(key("counts")))});
  }
  return batches;
}

}  // namespace

void write_packed_tables(const fs::path& file, const PackedTables& tables) {
  NamedTensors tensors = {{"format_version", at::tensor(int64_t{kFormatVersion})}};
  pack("train", tables.train, tensors);
  pack("val", tables.val, tensors);
  write_safetensors(file, tensors);
}

PackedTables read_packed_tables(const fs::path& file) {
  const NamedTensors tensors = read_safetensors(file);
  const auto version = tensors.find("format_version");
  if (version == tensors.end() || version->second.item<int64_t>() != kFormatVersion) {
    throw InputError("{}: expected packed tables of format version {}.\nRun ./run gpu-kit again.", file.string(),
                     kFormatVersion);
  }
  return {unpack("train", tensors), unpack("val", tensors)};
}

}  // namespace detr::gpu_check
