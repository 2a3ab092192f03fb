// How a batch's problems are shared among the CPU's threads, whoever's they are.
#pragma once

#include <algorithm>
#include <atomic>

#include "matcher/launch.h"

namespace detr::matching {

// About what a second thread has to be given to repay waking it.
inline constexpr int64_t kPairsPerThread = 6000;

// Calls work(first, last) over all problems. Their sizes differ widely, so threads take them as they go.
// parallel_for(n, body) calls body(first, last) over 0 .. n, on as many threads.
template <typename Work, typename CountThreads, typename ParallelFor>
void share_problems(const Shape& shape, const Work& work, const CountThreads& count_threads,
                    const ParallelFor& parallel_for) {
  const int64_t pairs = std::max<int64_t>(shape.queries * shape.max_targets, 1);
  const int64_t useful = std::min(shape.problems, shape.problems * pairs / kPairsPerThread);
  const int64_t threads = useful < 2 ? 1 : std::min<int64_t>(useful, count_threads());
  if (threads == 1) {
    work(0, shape.problems);
    return;
  }
  const int64_t share = std::max<int64_t>(kPairsPerThread / pairs / 2, 1);
  std::atomic<int64_t> next{threads * share};
  parallel_for(threads, [&](int64_t first_thread, int64_t last_thread) {
    for (int64_t thread = first_thread; thread < last_thread; ++thread) {
      for (int64_t first = thread * share; first < shape.problems; first = next.fetch_add(share)) {
        work(first, std::min(first + share, shape.problems));
      }
    }
  });
}

}  // namespace detr::matching
