#include "detr/runtime/process.h"

#include <ATen/Parallel.h>
#include <c10/util/env.h>
#include <malloc.h>

#include <atomic>
#include <climits>
#include <csignal>

#include "detr/runtime/allocator.h"
#include "detr/runtime/tasks.h"
#include "detr/runtime/warnings.h"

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

}  // namespace

void start_runtime(int threads) {
  started = true;
  keep_freed_memory();
  allocate_tensors_by_malloc();
  std::signal(SIGXFSZ, SIG_IGN);  // so that a file past its limit fails as on a full disk
  static const LoggedWarnings for_this_thread;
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
    const LoggedWarnings logged;
    stop_if_interrupted();
    work(i);
  });
}

DeferredInterrupts::DeferredInterrupts() {
  if (!started) return;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) earlier_handlers_[signal] = std::signal(signal, note_interrupt);
  if (earlier_handlers_[SIGHUP] == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // as `nohup` leaves it
  earlier_handlers_[SIGPIPE] = std::signal(SIGPIPE, SIG_IGN);
}

DeferredInterrupts::~DeferredInterrupts() {
  for (const auto& [signal, handler] : earlier_handlers_) std::signal(signal, handler);
  interrupted = false;
}

void interrupt() { interrupted = true; }

bool was_interrupted() { return interrupted; }

void stop_if_interrupted() {
  if (interrupted) throw Interrupted();
}

std::string describe(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) {
    return "out of memory. Use fewer --threads or smaller images, or to train, a smaller train.batch_size.";
  }
  for (const std::string_view sign : {"DefaultCPUAllocator", "(-4:Insufficient memory)"}) {  // libtorch's and OpenCV's
    if (std::string_view(error.what()).find(sign) != std::string_view::npos) return describe(std::bad_alloc());
  }
  const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
  return torch_error != nullptr ? torch_error->what_without_backtrace() : error.what();
}

}  // namespace detr
