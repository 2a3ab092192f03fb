#pragma once

#include <hwy/targets.h>

#include <functional>

#include <gtest/gtest.h>

namespace detr::test {

// Runs `check` with Highway held to each instruction set that this CPU has. Sets that we do not compile fall
// back to the baseline.
inline void for_each_vector_target(const std::function<void()>& check) {
  for (int64_t left = hwy::SupportedTargets(); left != 0; left &= left - 1) {
    const int64_t target = left & -left;
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target | HWY_STATIC_TARGET);
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace detr::test
