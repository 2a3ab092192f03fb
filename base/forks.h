// Forking a process that may have other threads, which are not in the child to give back the locks that they hold.
#pragma once

#include <functional>

namespace detr {

// Marks work that takes locks which a worker may need too, such as PDFium's or a model's. It can be nested.
class NoFork {
 public:
  NoFork();
  ~NoFork();
  NoFork(const NoFork&) = delete;
  NoFork& operator=(const NoFork&) = delete;
};

// Calls `fork` while no thread has a NoFork. False if this thread has one, or another keeps its own for too long.
// A child must not return from `fork`.
bool when_safe_to_fork(const std::function<void()>& fork);

}  // namespace detr
