// The matcher's kernels under AddressSanitizer: the CPU's as they are, and the GPU's in the emulator.
#include "matcher/device.h"
#include "tests/matcher/suite.h"
#include "tests/support/emulator/orders.h"
#include "tests/support/vector_targets.h"

namespace detr::test {
namespace {

std::vector<MatcherBackend> backends() {
  MatcherBackend cpu = public_backend("cpu", at::kCPU);
  cpu.each_way = for_each_vector_target;
  cpu.random_problems = 500;
  return {cpu,
          {.name = "emulated_cuda",
           .cost = matching::cost_on_device,
           .assign = matching::assign_on_device,
           .add_masks = matching::add_mask_costs_on_device,
           .each_way = in_both_orders,
           .random_problems = 100,
           .flags_bad_targets = true}};
}

INSTANTIATE_TEST_SUITE_P(Sanitized, MatcherSuite, testing::ValuesIn(backends()), testing::PrintToStringParamName());

TEST(EmulatedMatcher, PassesItsSelfTest) { EXPECT_TRUE(matching::kernels_agree_with_twins(at::kCPU)); }

}  // namespace
}  // namespace detr::test
