#include "tools/bench/measure.h"

#include <ATen/DeviceAccelerator.h>
#include <ATen/Parallel.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <ATen/ops/empty.h>
#include <c10/core/Allocator.h>
#include <c10/util/ThreadLocalDebugInfo.h>
#include <malloc.h>
#include <omp.h>

#include <algorithm>
#include <fstream>
#include <future>
#include <vector>

#include "detr/train/schedule.h"

namespace detr::bench {
namespace {

// Shorter calls are timed several at a time, so that reading the clock does not count.
constexpr double kShortestSample = 50e-6;
constexpr double kNeedsNoWarmUp = 0.5;

class TensorBytes final : public c10::MemoryReportingInfoBase {
 public:
  explicit TensorBytes(c10::DeviceType device) : device_(device) {}

  void reportMemoryUsage(void* /*address*/, int64_t change, size_t /*allocated*/, size_t /*reserved*/,
                         c10::Device device) override {
    if (device.type() != device_) return;
    held_ += change;
    peak_ = std::max(peak_, held_);
  }
  [[nodiscard]] bool memoryProfilingEnabled() const override { return true; }
  [[nodiscard]] int64_t peak() const { return peak_; }

 private:
  c10::DeviceType device_;
  int64_t held_ = 0, peak_ = 0;
};

int64_t peak_tensor_bytes(const std::function<void()>& call, c10::Device device) {
  const auto bytes = std::make_shared<TensorBytes>(device.type());
  const c10::DebugInfoGuard reporting(c10::DebugInfoKind::PROFILER_STATE, bytes);
  call();
  return bytes->peak();
}

int64_t heap_bytes() {
#if __GLIBC_PREREQ(2, 33)
  const auto heap = mallinfo2();
#else
  const auto heap = mallinfo();
#endif
  return static_cast<int64_t>(heap.uordblks) + static_cast<int64_t>(heap.hblkhd);
}

}  // namespace

double microseconds_of(const std::function<void()>& call, c10::Device device, double seconds) {
  const auto time = [&](int calls) {
    const Stopwatch watch;
    for (int i = 0; i < calls; ++i) {
      call();
      if (device.is_cuda()) at::detail::getCUDAHooks().deviceSynchronize(device.index());
    }
    return watch.seconds() / calls;
  };
  if (const double first = time(1); first > kNeedsNoWarmUp && device.is_cpu()) return 1e6 * first;
  std::vector<double> samples;
  for (const Stopwatch watch; samples.empty() || watch.seconds() < seconds * (samples.size() < 3 ? 10 : 1);) {
    samples.push_back(time(samples.empty() ? 1 : 1 + static_cast<int>(kShortestSample / samples.back())));
  }
  std::ranges::sort(samples);
  return 1e6 * samples[samples.size() / 2];
}

int64_t peak_bytes_of(const std::function<void()>& call, c10::Device device) {
  if (!device.is_cpu()) return peak_tensor_bytes(call, device);
  const auto measure = [&] {
    at::get_num_threads();  // which would otherwise undo the next line, at this thread's first operation
    omp_set_num_threads(1);
    const int64_t before = heap_bytes();
    const int64_t tensors = peak_tensor_bytes(call, device);
    return tensors + std::max<int64_t>(heap_bytes() - before, 0);
  };
  return std::async(std::launch::async, measure).get();
}

int64_t peak_memory(c10::Device device) {
  if (!device.is_cpu()) return at::accelerator::getDeviceStats(device.index()).reserved_bytes[0].peak;
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("VmHWM:")) return 1024 * std::stoll(line.substr(6));
  }
  return 0;
}

void forget_peak_memory(c10::Device device) {
  if (device.is_cpu()) {
    malloc_trim(0);
    std::ofstream("/proc/self/clear_refs") << '5';
    return;
  }
  at::empty({1}, device);  // starts the allocator
  at::accelerator::emptyCache();
  at::accelerator::resetPeakStats(device.index());
}

}  // namespace detr::bench
