// Every fused kernel has a twin in plain ATen. This file decides which of the two runs.
#pragma once

#include <c10/core/Device.h>

#include <array>
#include <atomic>
#include <functional>
#include <mutex>
#include <string>

namespace detr {

// True when the twins are selected for all kernels: by DETR_KERNELS=aten, or by select_twins.
bool twins_selected();
void select_twins(bool selected);

// Checks a GPU kernel against its twin the first time that it is wanted on each device.
class SelfTest {
 public:
  using Check = std::function<bool(c10::Device)>;

  SelfTest(std::string kernel, Check agrees_with_twin);

  // False, with one warning, if the kernel disagreed or threw. Safe to call from several threads.
  bool passes(c10::Device device);

 private:
  enum class Verdict : uint8_t { kUntested, kPassed, kFailed };

  std::string kernel_;
  Check agrees_with_twin_;
  std::mutex running_;
  std::array<std::atomic<Verdict>, 256> verdicts_{};  // by device index
};

}  // namespace detr
