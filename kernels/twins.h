// Every fused kernel has a twin in plain ATen. This file decides which of the two runs.
#pragma once

#include <c10/core/Device.h>

#include <array>
#include <atomic>
#include <functional>
#include <mutex>
#include <string>

namespace at {
class Tensor;
}

namespace detr {

enum class Kernel : uint8_t {
  kMatcher,
  kLinearMax,
  kFusedMlp,
  kSparseLinear,
  kMaxPoolBackward,
  kConvRelu,
  kAttention,
  kResidual,
  kNormRelu,
  kConvolution,
  kMuon,
  kTokens,
  kLayerNorm,
  kDeformableAttention,
  kQualityLoss,
  kInt8Encoder
};

// By select_twins, or by DETR_KERNELS: "aten" selects every twin, and "aten:linear_max,fused_mlp" those named.
bool twin_selected(Kernel kernel);
void select_twins(bool selected);
void select_twin(Kernel kernel);
void restore_twins();  // to those of DETR_KERNELS

// While one lives, this thread has every twin.
class TwinsInThisThread {
 public:
  TwinsInThisThread();
  ~TwinsInThisThread();
  TwinsInThisThread(const TwinsInThisThread&) = delete;
  TwinsInThisThread& operator=(const TwinsInThisThread&) = delete;
};

// Checks a GPU kernel against its twin the first time that it is wanted on each device.
class SelfTest {
 public:
  using Check = std::function<bool(c10::Device)>;

  SelfTest(std::string kernel, Check agrees_with_twin);

  // False, with one warning, if the kernel disagreed or threw. True within the check itself, so that it can
  // call the public function. Safe to call from several threads. The check waits for the device, which a graph's
  // capture forbids: while `capturing`, only a kernel that has failed already is refused.
  bool passes(c10::Device device, bool capturing = false);

 private:
  enum class Verdict : uint8_t { kUntested, kPassed, kFailed };

  std::string kernel_;
  Check agrees_with_twin_;
  std::recursive_mutex mutex_;
  bool checking_ = false;
  std::array<std::atomic<Verdict>, 256> verdicts_{};  // by device index
};

enum class Path : uint8_t { kTwin, kCpu, kCuda };

Path choose_path(Kernel kernel, c10::Device device, SelfTest& self_test);

// For a kernel that only the CPU has, and only in float32: whether it is to run on `input`.
bool runs_on_cpu(Kernel kernel, const at::Tensor& input);

// For a kernel's backward pass. Throws if that pass is itself being recorded.
void refuse_second_derivative(const char* operation);

// How often the kernel has been chosen over its twin.
int64_t fused_calls(Kernel kernel);

}  // namespace detr
