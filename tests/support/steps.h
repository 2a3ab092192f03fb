// For tests that take a training step in more than one way.
#pragma once

#include <ATen/Parallel.h>
#include <c10/util/ScopeExit.h>

#include <algorithm>

#include "data/batch.h"

namespace detr::test {

// libtorch has `count` threads for as long as the result lives.
[[nodiscard]] inline auto with_threads(int count) {
  const int before = at::get_num_threads();
  at::set_num_threads(count);
  return c10::make_scope_exit([before] { at::set_num_threads(before); });
}

// Of two batches of one shape, without words.
inline Batch joined(Batch first, const Batch& second) {
  first.size += second.size;
  const auto join = [&](auto... fields) {
    (std::ranges::copy(second.*fields, std::back_inserter(first.*fields)), ...);
  };
  join(&Batch::pixels, &Batch::labels, &Batch::boxes, &Batch::counts, &Batch::extents);
  return first;
}

}  // namespace detr::test
