// Files of named tensors: safetensors, and PyTorch's own.
#pragma once

#include <ATen/core/Tensor.h>

#include "base/files.h"
#include "detr/architecture.h"
#include "detr/weights/formats/stored_tensors.h"

namespace detr {

// Contiguous copies, on the CPU.
at::Tensor tensor_of(const StoredTensor& stored);
NamedTensors tensors_of(const StoredWeights& stored);

// Both throw if the file has a checksum, and its tensors do not match that.
StoredWeights index_checked_safetensors(std::string_view bytes, const std::string& file);
NamedTensors read_safetensors(const fs::path& file);

std::string encode_safetensors(const NamedTensors& tensors, bool with_checksum = false);

// With both, the old file stays whole until the new one is on disk.
void write_safetensors(const fs::path& file, const NamedTensors& tensors);

// A bare state_dict(), with `card` among its metadata, where PyTorch does not mind it.
void write_pth(const fs::path& file, const NamedTensors& tensors, const std::string& card);

}  // namespace detr
