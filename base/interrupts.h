// Public API: ending work early. Link detr::data or any target above it.
#pragma once

#include <map>

namespace detr {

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

bool was_interrupted();
void stop_if_interrupted();

}  // namespace detr
