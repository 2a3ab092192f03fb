// The fused operations under AddressSanitizer: the CPU's kernels as they are, and the GPU's in the emulator.
#include "tests/kernels/suite.h"
#include "tests/support/emulator/orders.h"
#include "tests/support/vector_targets.h"

namespace detr::test {
namespace {

void emulated(const std::function<void()>& check) {
  emulator::take_cpu_tensors(true);
  in_both_orders(check);
  emulator::take_cpu_tensors(false);
}

INSTANTIATE_TEST_SUITE_P(Sanitized, KernelSuite,
                         testing::Values(KernelBackend{"cpu", at::kCPU, false, 20, for_each_vector_target},
                                         KernelBackend{"emulated_cuda", at::kCPU, true, 18, emulated}),
                         testing::PrintToStringParamName());

INSTANTIATE_TEST_SUITE_P(Sanitized, CpuKernelSuite,
                         testing::Values(KernelBackend{"cpu", at::kCPU, false, 8, for_each_vector_target}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace detr::test
