#include "detr/runtime/process.h"

#include <ATen/Parallel.h>
#include <c10/util/env.h>
#include <malloc.h>
#include <sched.h>

#include <atomic>
#include <climits>
#include <csignal>

#include "base/messages.h"
#include "detr/distributed/group.h"
#include "detr/runtime/allocator.h"
#include "detr/runtime/tasks.h"

namespace detr {
namespace {

std::atomic<bool> started{false}, interrupted{false};

void note_interrupt(int signal) {
  // Schedulers and `timeout` send SIGTERM to both the process and its group.
  if (interrupted.exchange(true) && signal == SIGINT) _Exit(128 + signal);
}

// A step frees and takes the same buffers again and again. Giving them back to the system in between costs a
// page fault for every 4 KB.
void keep_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 32 << 20);  // the most that glibc allows
  mallopt(M_TRIM_THRESHOLD, INT_MAX);
#endif
}

int allowed_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

class PlainWarnings final : public c10::WarningHandler {
  void process(const c10::Warning& warning) override {
    if (!warning.msg().starts_with("Sparse CSR tensor support is in beta")) warn("{}", warning.msg());
  }
};

}  // namespace

void start_runtime(int threads) {
  started = true;
  keep_freed_memory();
  allocate_tensors_by_malloc();
  std::signal(SIGXFSZ, SIG_IGN);  // so that a file past its limit fails as on a full disk
  static PlainWarnings plain_warnings;
  c10::WarningUtils::set_warning_handler(&plain_warnings);
  if (threads == 0) threads = threads_under_torchrun(allowed_cores());
  at::set_num_threads(threads > 0 ? threads : at::get_num_threads());
  // Images are shared out among our own threads; OpenCV's would only fight them.
  c10::utils::set_env("OPENCV_FOR_THREADS_NUM", "1");
}

void keep_large_buffers() {
#ifdef __GLIBC__
  if (started) mallopt(M_MMAP_MAX, 0);
#endif
}

int thread_count() { return at::get_num_threads(); }

void for_each_image(size_t count, const std::function<void(size_t)>& work) {
  for_each_task(static_cast<int64_t>(count), [&](int64_t i) {
    stop_if_interrupted();
    work(i);
  });
}

DeferredInterrupts::DeferredInterrupts() {
  if (!started) return;
  on_interrupt_ = std::signal(SIGINT, note_interrupt);
  on_terminate_ = std::signal(SIGTERM, note_interrupt);
}

DeferredInterrupts::~DeferredInterrupts() {
  if (!started) return;
  std::signal(SIGINT, on_interrupt_);
  std::signal(SIGTERM, on_terminate_);
  interrupted = false;
}

bool was_interrupted() { return interrupted; }

void stop_if_interrupted() {
  if (interrupted) throw Interrupted();
}

std::string describe(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) {
    return "out of memory. Use a smaller train.batch_size or fewer --threads.";
  }
  if (std::string_view(error.what()).find("DefaultCPUAllocator") != std::string_view::npos)
    return describe(std::bad_alloc());
  const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
  return torch_error != nullptr ? torch_error->what_without_backtrace() : error.what();
}

}  // namespace detr
