#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "kernels/sizes.h"

namespace detr::window_kernel {

// Memory that the next block of work needs. It is asked for bit by bit, so that it arrives while this one computes.
class Prefetcher {
 public:
  void clear() {
    next_ = end_ = 0;
    spans_.clear();
  }

  void add(const float* map, int64_t first, int64_t count) {
    if (map != nullptr)
      spans_.emplace_back(reinterpret_cast<uintptr_t>(map) + (first * sizeof(float)), count * sizeof(float));
  }

  // How often `fetch` will be called.
  void spread_over(int64_t calls) {
    uintptr_t bytes = 0;
    for (const auto& span : spans_) bytes += span.second;
    bytes_a_call_ = round_up(divide_up(static_cast<int64_t>(bytes), calls), kLine);
  }

  [[gnu::always_inline]] void fetch() {
    if (next_ >= end_) {
      if (spans_.empty()) return;
      next_ = spans_.back().first;
      end_ = next_ + spans_.back().second;
      spans_.pop_back();
    }
    uintptr_t at = next_;
    next_ += bytes_a_call_;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the map
    for (; at < next_; at += kLine) __builtin_prefetch(reinterpret_cast<const void*>(at), 0, 2);
  }

 private:
  static constexpr int64_t kLine = 64;

  std::vector<std::pair<uintptr_t, uintptr_t>> spans_;
  uintptr_t next_ = 0, end_ = 0, bytes_a_call_ = 0;
};

}  // namespace detr::window_kernel
