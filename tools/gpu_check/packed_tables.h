// Decoded tables in one safetensors file, for training on a machine that has no OpenCV.
#pragma once

#include <vector>

#include "base/files.h"
#include "data/batch.h"

namespace detr::gpu_check {

struct PackedTables {
  std::vector<Batch> train, val;
};

void write_packed_tables(const fs::path& file, const PackedTables& tables);
PackedTables read_packed_tables(const fs::path& file);

}  // namespace detr::gpu_check
