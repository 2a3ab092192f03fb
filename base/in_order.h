// Public API: results that come from several threads, passed on in their order.
#pragma once

#include <functional>
#include <map>
#include <mutex>

namespace detr {

class InOrder {
 public:
  // Calls `pass_on` as soon as those of 0 to i - 1 have been called, one at a time. After one throws, none is.
  void add(size_t i, std::function<void()> pass_on) {
    const std::scoped_lock lock(mutex_);
    waiting_.emplace(i, std::move(pass_on));
    for (; waiting_.contains(next_); ++next_) waiting_.extract(next_).mapped()();
  }

 private:
  std::mutex mutex_;
  std::map<size_t, std::function<void()>> waiting_;
  size_t next_ = 0;
};

}  // namespace detr
