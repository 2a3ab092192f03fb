#include "detr/runtime/process.h"

#include <sched.h>

#include <algorithm>
#include <cstdlib>

#include "detr/distributed/group.h"
#include "detr/runtime/cpu_quota.h"

namespace detr {
namespace {

int allowed_cores() {
  cpu_set_t cores;
  const int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  return std::min(count, cpu_quota().value_or(count));
}

int default_threads() {
  if (std::getenv("OMP_NUM_THREADS") == nullptr) return std::min(thread_count(), allowed_cores());
  return threads_under_torchrun(allowed_cores());
}

}  // namespace

void set_up_process(int threads) { start_runtime(threads > 0 ? threads : default_threads()); }

}  // namespace detr
