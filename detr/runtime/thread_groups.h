// Groups of threads, each of which shares libtorch's operations among its own members. libtorch does not nest OpenMP's
// teams, so each group is the team of a thread of its own.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace detr {

class ThreadGroups {
 public:
  ThreadGroups(int64_t groups, int threads_each);
  ~ThreadGroups();
  ThreadGroups(const ThreadGroups&) = delete;
  ThreadGroups& operator=(const ThreadGroups&) = delete;

  [[nodiscard]] int64_t size() const { return std::ssize(leaders_); }

  // Runs `work` in the first group, where it may call the next. The caller's own team then sleeps, and takes no cores.
  void lead(const std::function<void()>& work);

  // Calls work(group) in each group. All end before the first exception is passed on.
  void in_each(const std::function<void(int64_t)>& work);

  // Those that this thread leads, or null.
  static ThreadGroups* led_here();

 private:
  class Leader;
  std::vector<std::unique_ptr<Leader>> leaders_;
};

}  // namespace detr
