#include "detr/process.h"

#include <algorithm>
#include <cstdlib>

#include "base/own_process.h"
#include "base/threads.h"
#include "detr/distributed/group.h"
#include "detr/runtime/allocator.h"
#include "detr/runtime/warnings.h"

namespace detr {
namespace {

int default_threads() {
  if (std::getenv("OMP_NUM_THREADS") == nullptr) return std::min(thread_count(), allowed_cores());
  return threads_under_torchrun(allowed_cores());
}

}  // namespace

void set_up_process(int threads) {
  take_over_process();
  allocate_tensors_by_malloc();
  // Images are shared out among our own threads; OpenCV's would only fight them.
  setenv("OPENCV_FOR_THREADS_NUM", "1", 1);  // NOLINT(concurrency-mt-unsafe): there is no other thread yet
  static const LoggedWarnings for_this_thread;
  threads = threads > 0 ? threads : default_threads();
  set_thread_count(threads > 0 ? threads : thread_count());
}

void require_runnable(const std::string& /*model*/, const std::string& /*device*/) {}

}  // namespace detr
