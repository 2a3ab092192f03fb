#include "kernels/twins.h"

#include <ATen/core/Tensor.h>
#include <c10/core/GradMode.h>
#include <c10/util/Exception.h>
#include <c10/util/env.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "kernels/cuda/stream.h"

namespace detr {
namespace {

constexpr std::array<std::string_view, 16> kNames = {"matcher",
                                                     "linear_max",
                                                     "fused_mlp",
                                                     "sparse_linear",
                                                     "max_pool_backward",
                                                     "conv_relu",
                                                     "attention",
                                                     "residual",
                                                     "norm_relu",
                                                     "convolution",
                                                     "muon",
                                                     "tokens",
                                                     "layer_norm",
                                                     "deformable_attention",
                                                     "quality_loss",
                                                     "int8_encoder"};
constexpr unsigned kAll = ~0U;

// A bit for each kernel.
unsigned twins_of_environment() {
  constexpr std::string_view kSome = "aten:";
  const std::string value = c10::utils::get_env("DETR_KERNELS").value_or("");
  if (value.empty() || value == "fused") return 0;
  if (value == "aten") return kAll;
  unsigned twins = 0;
  std::istringstream names(value.starts_with(kSome) ? value.substr(kSome.size()) : "?");
  for (std::string name; std::getline(names, name, ',');) {
    const auto index = static_cast<size_t>(std::ranges::find(kNames, name) - kNames.begin());
    TORCH_CHECK_VALUE(index < kNames.size(), "DETR_KERNELS is \"", value,
                      "\"; expected fused, aten, or aten: and some of ", c10::Join(",", kNames), ".");
    twins |= 1U << index;
  }
  return twins;
}

std::atomic<unsigned>& selection() {
  static std::atomic<unsigned> selected{twins_of_environment()};
  return selected;
}

std::array<std::atomic<int64_t>, kNames.size()> calls;

thread_local int wishes_for_twins = 0;

}  // namespace

TwinsInThisThread::TwinsInThisThread() { ++wishes_for_twins; }

TwinsInThisThread::~TwinsInThisThread() { --wishes_for_twins; }

bool twin_selected(Kernel kernel) {
  return wishes_for_twins > 0 ||
         (selection().load(std::memory_order_relaxed) & (1U << static_cast<unsigned>(kernel))) != 0;
}

void select_twins(bool selected) { selection() = selected ? kAll : 0; }

void select_twin(Kernel kernel) { selection() |= 1U << static_cast<unsigned>(kernel); }

void restore_twins() { selection() = twins_of_environment(); }

SelfTest::SelfTest(std::string kernel, Check agrees_with_twin)
    : kernel_(std::move(kernel)), agrees_with_twin_(std::move(agrees_with_twin)) {}

bool SelfTest::passes(c10::Device device, bool capturing) {
  std::atomic<Verdict>& verdict = verdicts_[static_cast<uint8_t>(device.index())];
  if (capturing || verdict != Verdict::kUntested) return verdict != Verdict::kFailed;

  const std::scoped_lock lock(mutex_);
  if (checking_) return true;
  if (verdict == Verdict::kUntested) {
    std::string fault = "it disagrees with its ATen twin";
    bool passed = false;
    checking_ = true;
    try {
      passed = agrees_with_twin_(device);
    } catch (const c10::Error& error) {
      fault = error.what_without_backtrace();
    } catch (const std::exception& error) {
      fault = error.what();
    }
    checking_ = false;
    if (!passed) {
      TORCH_WARN("the ", kernel_, " kernel failed its self-test on ", device, " (", fault,
                 "). Its slower twin is used instead.");
    }
    verdict = passed ? Verdict::kPassed : Verdict::kFailed;
  }
  return verdict == Verdict::kPassed;
}

Path choose_path(Kernel kernel, c10::Device device, SelfTest& self_test) {
  if (twin_selected(kernel)) return Path::kTwin;
  const bool cuda = runs_cuda_kernels(device);
  const bool usable = cuda ? self_test.passes(device, is_capturing(current_stream(device))) : device.is_cpu();
  if (!usable) return Path::kTwin;
  calls.at(static_cast<size_t>(kernel)).fetch_add(1, std::memory_order_relaxed);
  return cuda ? Path::kCuda : Path::kCpu;
}

bool runs_on_cpu(Kernel kernel, const at::Tensor& input) {
  if (twin_selected(kernel) || !input.is_cpu() || input.scalar_type() != at::kFloat || input.numel() == 0) return false;
  calls.at(static_cast<size_t>(kernel)).fetch_add(1, std::memory_order_relaxed);
  return true;
}

void refuse_second_derivative(const char* operation) {
  TORCH_CHECK(!c10::GradMode::is_enabled(), operation, " has no second derivative. With create_graph, use its twin.");
}

int64_t fused_calls(Kernel kernel) { return calls.at(static_cast<size_t>(kernel)); }

}  // namespace detr
