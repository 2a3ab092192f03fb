#include "kernels/twins.h"

#include <c10/util/Exception.h>
#include <c10/util/env.h>

#include <utility>

namespace detr {
namespace {

bool environment_selects_twins() {
  const std::string value = c10::utils::get_env("DETR_KERNELS").value_or("");
  TORCH_CHECK_VALUE(value.empty() || value == "fused" || value == "aten", "DETR_KERNELS is \"", value,
                    "\"; expected fused or aten.");
  return value == "aten";
}

std::atomic<bool>& selection() {
  static std::atomic<bool> selected{environment_selects_twins()};
  return selected;
}

}  // namespace

bool twins_selected() { return selection().load(std::memory_order_relaxed); }

void select_twins(bool selected) { selection() = selected; }

SelfTest::SelfTest(std::string kernel, Check agrees_with_twin)
    : kernel_(std::move(kernel)), agrees_with_twin_(std::move(agrees_with_twin)) {}

bool SelfTest::passes(c10::Device device) {
  std::atomic<Verdict>& verdict = verdicts_[static_cast<uint8_t>(device.index())];
  if (verdict != Verdict::kUntested) return verdict == Verdict::kPassed;

  const std::scoped_lock lock(running_);
  if (verdict == Verdict::kUntested) {
    std::string fault = "it disagrees with its ATen twin";
    bool passed = false;
    try {
      passed = agrees_with_twin_(device);
    } catch (const c10::Error& error) {
      fault = error.what_without_backtrace();
    } catch (const std::exception& error) {
      fault = error.what();
    }
    if (!passed) {
      TORCH_WARN("the ", kernel_, " kernel failed its self-test on ", device, " (", fault,
                 "). Its slower twin is used instead.");
    }
    verdict = passed ? Verdict::kPassed : Verdict::kFailed;
  }
  return verdict == Verdict::kPassed;
}

}  // namespace detr
