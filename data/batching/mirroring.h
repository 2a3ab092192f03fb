// What a mirror does to each class, as far as its name tells.
#pragma once

#include <map>

#include "data/types.h"

namespace detr {

// The classes that become another in a mirror, as "left door" and "Door_R" do.
std::map<int, int> mirrored_classes(const std::vector<Category>& classes);

// Empty, unless a mirror would show some class as what it is not.
std::string why_not_to_mirror(const std::vector<Category>& classes);

}  // namespace detr
