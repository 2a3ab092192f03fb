// The time and memory of one call.
#pragma once

#include <c10/core/Device.h>

#include <cstdint>
#include <functional>

namespace detr::bench {

// The median of the calls that fit in about `seconds`, after one to warm up; a very slow call is timed once.
// On a GPU each call is waited for.
double microseconds_of(const std::function<void()>& call, c10::Device device, double seconds);

// The most bytes of tensors that the call holds at once on `device`. On the CPU it runs on one new thread,
// and the scratch buffers that it leaves there count too.
int64_t peak_bytes_of(const std::function<void()>& call, c10::Device device);

// Since the last forget_peak_memory: on the CPU the whole process's resident bytes, on a GPU those reserved for
// tensors.
int64_t peak_memory(c10::Device device);
void forget_peak_memory(c10::Device device);

}  // namespace detr::bench
