// The process's threads, memory and signals.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <string>
#include "base/error.h"

namespace detr {

// Call once, first. 0 threads: one for each core that the process may use. Without it, as in someone
// else's program, malloc and signals are left alone.
void start_runtime(int threads);
int thread_count();

// From here on, freed buffers of any size are kept for the next step. For after the data set is read.
void keep_large_buffers();

// Calls work(i) for each i below `count`, one image to a thread: that beats sharing each small operation.
void for_each_image(size_t count, const std::function<void(size_t)>& work);

// While one lives, Ctrl-C or SIGTERM only makes stop_if_interrupted throw. A second Ctrl-C ends the process.
class DeferredInterrupts {
 public:
  DeferredInterrupts();
  ~DeferredInterrupts();
  DeferredInterrupts(const DeferredInterrupts&) = delete;
  DeferredInterrupts& operator=(const DeferredInterrupts&) = delete;

 private:
  void (*on_interrupt_)(int) = nullptr;
  void (*on_terminate_)(int) = nullptr;
};

bool was_interrupted();
void stop_if_interrupted();

// An exception's message, without libtorch's stack trace.
std::string describe(const std::exception& error);

}  // namespace detr
