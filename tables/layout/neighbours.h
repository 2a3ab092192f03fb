// Which phrases of a page lie next to each other.
#pragma once

#include "tables/layout/phrases.h"

namespace detr {

struct Neighbours {
  std::array<std::array<int, 2>, 2> next;  // along each axis, the nearest before and after; -1 if there is none
  std::vector<int> near;                   // those, others that are in sight, and the nearest in each corner
  std::vector<int> far;                    // some way along its row and column, and those drawn before and after it
};

// The time grows with the square of their number.
std::vector<Neighbours> neighbours_of(std::span<const PagePhrase> phrases);

}  // namespace detr
