#pragma once

#include <hwy/aligned_allocator.h>

#include <cstdint>
#include <new>

namespace detr {

// A vector-aligned buffer that only grows, so that a kernel called in a loop allocates once.
template <typename T>
class Scratch {
 public:
  // Room for `count` values. What the buffer held before is not kept.
  T* reserve(int64_t count) {
    if (count > capacity_) {
      capacity_ = 0;
      values_ = hwy::AllocateAligned<T>(count);
      if (!values_) throw std::bad_alloc();
      capacity_ = count;
    }
    return values_.get();
  }

 private:
  hwy::AlignedFreeUniquePtr<T[]> values_;
  int64_t capacity_ = 0;
};

}  // namespace detr
