// Rendered tables whose labels and words are exact, for training without any download. data.h writes them to files.
#pragma once

#include "data/types.h"

namespace detr::synth {

// Always the same ones, with their images in memory, and without words. `kinds` are as in SynthOptions.
Dataset render_tables(size_t count, const std::vector<std::string>& kinds, int threads);

}  // namespace detr::synth
