// Rendered tables whose labels and words are exact, for training without any download.
#pragma once

#include <cstdint>

#include "data/base/files.h"

namespace detr {

struct SynthOptions {
  fs::path out;
  int64_t count = 0;
  uint64_t seed = 0;
  fs::path fonts;  // empty: the folder that the build chose
  int threads = 1;
  bool pages = false;  // whole pages, in which only the tables' own boxes are labelled
};

struct SynthCounts {
  int64_t train, val;
};

// Writes images/, train/, val/ and words/ as PubTables-1M has them.
SynthCounts write_synthetic_tables(const SynthOptions& options);

}  // namespace detr
