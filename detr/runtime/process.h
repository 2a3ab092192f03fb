// The process's threads, memory and signals.
#pragma once

#include "detr/process.h"

namespace detr {

// Call once, first. 0 threads: one for each core that the process may use. Without it, as in someone
// else's program, malloc and signals are left alone.
void start_runtime(int threads);

// From here on, freed buffers of any size are kept for the next step. For after the data set is read.
void keep_large_buffers();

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

}  // namespace detr
