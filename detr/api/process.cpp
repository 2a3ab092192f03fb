#include "detr/runtime/process.h"

#include <sched.h>

#include "detr/distributed/group.h"

namespace detr {
namespace {

int allowed_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

void set_up_process(int threads) { start_runtime(threads > 0 ? threads : threads_under_torchrun(allowed_cores())); }

}  // namespace detr
