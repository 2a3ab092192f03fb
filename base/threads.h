// Sharing images out among threads, where there is no libtorch to lend its own.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <string>

namespace detr {

// Those that the process may run on, within a container's quota.
int allowed_cores();

// OMP_NUM_THREADS, or else allowed_cores.
int usual_threads();

// While one lives, this thread is one of several that each have an image or a page, and so must start no others.
class SharingOut {
 public:
  explicit SharingOut(bool shares = true);
  ~SharingOut();
  SharingOut(const SharingOut&) = delete;
  SharingOut& operator=(const SharingOut&) = delete;

 private:
  bool before_;
};

bool sharing_out();

// Calls work(i) for each i below `count`, until one throws or the work is interrupted.
void share_out(size_t count, int threads, const std::function<void(size_t)>& work);

// An exception's message, with a remedy if memory ran out.
std::string describe_failure(const std::exception& error);

}  // namespace detr
