#pragma once

#include <algorithm>
#include <vector>

namespace detr {

// The value that this share of them lie below, or 0 of none. It reorders them.
inline double quantile(std::vector<double>& values, double share) {
  if (values.empty()) return 0;
  const auto place = values.begin() + static_cast<ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

}  // namespace detr
