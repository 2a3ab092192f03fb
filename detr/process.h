// Public API: for a program whose main work is this library's. Link detr::detr. detr.h includes it.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <map>
#include <string>

#include "base/error.h"

namespace detr {

// Optional, and for the start of a program that does little else, before any use of libtorch. It sets libtorch's
// threads (0: one a core, within a container's quota), has tensors come from a malloc that keeps freed memory, which
// speeds a step, and lets `train` save a checkpoint on Ctrl-C or SIGTERM.
void set_up_process(int threads = 0);

// After set_up_process, and while one lives, Ctrl-C, SIGTERM and SIGHUP do not end the process: for_each_image and
// Detector::detect_each begin no more images, and throw Interrupted. A second Ctrl-C does end it. A write to a closed
// pipe fails, and ends nothing. `train` has one of its own.
class DeferredInterrupts {
 public:
  DeferredInterrupts();
  ~DeferredInterrupts();
  DeferredInterrupts(const DeferredInterrupts&) = delete;
  DeferredInterrupts& operator=(const DeferredInterrupts&) = delete;

 private:
  std::map<int, void (*)(int)> earlier_handlers_;
};

// For a program that handles signals itself, and safe in a handler. Work that is under way ends as after Ctrl-C. The
// request lasts until a DeferredInterrupts ends, so have one alive round the work.
void interrupt();

// libtorch's, and so the library's.
int thread_count();

// Calls work(i) for each i below `count`, one image to a thread: that beats sharing each small operation. Once a call
// has thrown no more are begun, and the exception is passed on.
void for_each_image(size_t count, const std::function<void(size_t)>& work);

// Whether it is "cpu", "cuda" or "cuda:N". The machine need not have it.
bool is_device(const std::string& value);

// An exception's message for a user: without libtorch's stack trace, and with a remedy if memory ran out.
std::string describe(const std::exception& error);

}  // namespace detr
