// Threads that each run whole libtorch operations, for work whose operations are too small to share.
#pragma once

#include <ATen/Parallel.h>
#include <c10/util/ScopeExit.h>

#include <algorithm>
#include <atomic>

#include "detr/runtime/thread_groups.h"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace detr {

// Which task of for_each_task this thread is running; 0 outside it.
inline thread_local int64_t current_task = 0;

// Until the parallel region ends. Otherwise oneDNN plans for all threads, and waits forever for those that it lacks.
inline void keep_to_this_thread() {
#ifdef _OPENMP
  // On first use, libtorch and this program each set a thread's count, which would undo ours.
  at::get_num_threads();
  at::internal::lazy_init_num_threads();
  if (omp_in_parallel() != 0) omp_set_num_threads(1);
#endif
}

// Calls work(0) to work(count - 1). Threads take the tasks as they go, and take no more once one has thrown.
template <typename Work>
void for_each_task(int64_t count, const Work& work) {
  std::atomic<int64_t> next{0};
  const auto in_group = [&](int64_t /*group*/) {
    at::parallel_for(0, std::min<int64_t>(count, at::get_num_threads()), 1, [&](int64_t, int64_t) {
      keep_to_this_thread();
      const auto leave = c10::make_scope_exit([&] {
        current_task = 0;
        next = count;
      });
      for (int64_t task = next++; task < count; task = next++) {
        current_task = task;
        work(task);
      }
    });
  };
  ThreadGroups* groups = ThreadGroups::led_here();
  groups != nullptr ? groups->in_each(in_group) : in_group(0);
}

// The same, but if this thread leads as many groups as there are tasks, each task has a whole group.
template <typename Work>
void for_each_large_task(int64_t count, const Work& work) {
  ThreadGroups* groups = ThreadGroups::led_here();
  if (groups == nullptr || groups->size() != count) return for_each_task(count, work);
  groups->in_each([&](int64_t task) {
    current_task = task;
    const auto leave = c10::make_scope_exit([] { current_task = 0; });
    work(task);
  });
}

}  // namespace detr
