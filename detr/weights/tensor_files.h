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

NamedTensors read_safetensors(const fs::path& file);
std::string encode_safetensors(const NamedTensors& tensors);

// With both, the old file stays whole until the new one is on disk.
void write_safetensors(const fs::path& file, const NamedTensors& tensors);

// A bare state_dict(), with `card` among its metadata, where PyTorch does not mind it.
void write_pth(const fs::path& file, const NamedTensors& tensors, const std::string& card);

}  // namespace detr
