#include "base/own_process.h"

#include <malloc.h>

#include <atomic>
#include <climits>
#include <csignal>
#include <cstdlib>

namespace detr {
namespace {

std::atomic<bool> process_is_own{false};

}  // namespace

void keep_freed_memory() {
#ifdef __GLIBC__
  // A step frees and takes the same buffers again and again. Giving them back to the system in between costs a
  // page fault for every 4 KB.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);  // the most that glibc allows
  mallopt(M_TRIM_THRESHOLD, INT_MAX);
#endif
}

void take_over_process() {
  process_is_own = true;
  keep_freed_memory();
  std::signal(SIGXFSZ, SIG_IGN);  // so that a file past its limit fails as on a full disk
  // Or OpenCV would list each folder of libraries, in search of threads that we do not want.
  setenv("OPENCV_PARALLEL_BACKEND", "none", 1);  // NOLINT(concurrency-mt-unsafe): there is no other thread yet
}

bool is_own_process() { return process_is_own; }

void keep_large_buffers() {
#ifdef __GLIBC__
  if (process_is_own) mallopt(M_MMAP_MAX, 0);
#endif
}

}  // namespace detr
