#include "base/threads.h"

#include <sched.h>

#include <cstdlib>
#include <utility>

#include "base/cpu_quota.h"
#include "base/interrupts.h"
#include "base/parallel.h"
#include "base/text.h"

namespace detr {
namespace {

thread_local bool has_own_image = false;

}  // namespace

int allowed_cores() {
  cpu_set_t cores;
  const int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  return std::min(count, cpu_quota().value_or(count));
}

int usual_threads() {
  const char* given = std::getenv("OMP_NUM_THREADS");  // NOLINT(concurrency-mt-unsafe): nothing sets it
  const double count = parse_number(given != nullptr ? given : "").value_or(0);
  return count >= 1 && count <= 1024 ? static_cast<int>(count) : allowed_cores();
}

SharingOut::SharingOut(bool shares) : before_(std::exchange(has_own_image, has_own_image || shares)) {}

SharingOut::~SharingOut() { has_own_image = before_; }

bool sharing_out() { return has_own_image; }

void share_out(size_t count, int threads, const std::function<void(size_t)>& work) {
  parallel_each(count, sharing_out() ? 1 : threads, [&](size_t i) {
    const SharingOut shared(count > 1);
    stop_if_interrupted();
    work(i);
  });
}

std::string describe_failure(const std::exception& error) {
  const std::string text = error.what();
  const auto says = [&](const char* sign) { return text.find(sign) != std::string::npos; };
  // libtorch's, OpenCV's and ONNX Runtime's
  const bool lacks_memory = says("DefaultCPUAllocator") || says("(-4:Insufficient memory)") || says("bad_alloc");
  return lacks_memory ? "out of memory. Use fewer --threads or smaller images, or to train, a smaller train.batch_size."
                      : text;
}

}  // namespace detr
