#pragma once

#include <ATen/Parallel.h>

namespace detr {

// Shares out an attention kernel's heads among the CPU's threads. A task is image * heads + head.
template <typename Arguments>
void for_each_head(void (*run)(const Arguments&, int64_t task), const Arguments& arguments, int64_t images) {
  at::parallel_for(0, images * arguments.heads, 1, [&](int64_t first, int64_t last) {
    for (int64_t task = first; task < last; ++task) run(arguments, task);
  });
}

}  // namespace detr
