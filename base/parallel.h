#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace detr {

inline int threads_or_cores(int threads) {
  return threads > 0 ? threads : std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
}

// Calls work(i) for each i below `count`, for code that has no libtorch to lend it threads. If calls throw,
// the exception of the lowest i is rethrown, so that a user sees the same first error every time.
template <typename Work>
void parallel_each(size_t count, int threads, const Work& work) {
  std::atomic<size_t> next{0};
  std::mutex guard;
  size_t failed_at = count;
  std::exception_ptr failure;
  const auto drain = [&] {
    for (size_t i = next++; i < count; i = next++) {
      try {
        work(i);
      } catch (...) {
        next = count;
        const std::scoped_lock lock(guard);
        if (i < failed_at) failure = std::current_exception();
        failed_at = std::min(failed_at, i);
      }
    }
  };
  {
    std::vector<std::jthread> helpers;
    for (size_t i = 1; i < std::min<size_t>(threads, count); ++i) helpers.emplace_back(drain);
    drain();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace detr
