// The safetensors format: a JSON header, then raw little-endian tensors.
#pragma once

#include <ATen/core/Tensor.h>

#include <map>

#include "data/base/files.h"

namespace detr {

using NamedTensors = std::map<std::string, at::Tensor>;

// CPU tensors. Every size and offset is checked against the file before anything is allocated.
NamedTensors read_safetensors(const fs::path& file);

// The old file stays whole until the new one is on disk.
void write_safetensors(const fs::path& file, const NamedTensors& tensors);

}  // namespace detr
