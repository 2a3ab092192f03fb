// Finding the fonts that tables are rendered in.
#pragma once

#include <array>
#include <vector>

#include "data/images/font.h"
#include "data/synth/texts.h"

namespace detr::synth {

enum class Weight : uint8_t { kRegular, kBold, kItalic };

struct Family {
  std::array<fs::path, 3> files;  // by Weight; a style that it lacks is its regular one
  std::vector<Script> scripts;    // those that it has, besides Latin
};

// The families of ordinary Latin text under `folder`. Proportional ones are listed several times, as they are
// far commoner in print. Throws if there is none.
std::vector<Family> find_families(const fs::path& folder);

}  // namespace detr::synth
