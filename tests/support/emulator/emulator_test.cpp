// The emulator is only worth having if it catches faults, so these kernels have them planted.
#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include "kernels/cuda/common.cuh"

namespace detr {
namespace {

using emulator::Order;

constexpr int kThreads = 96;

enum class Flaw : uint8_t { kNone, kReadsPastInput, kNoBarrier, kTwoBarriers, kLaneLeavesEarly };

struct Args {
  const int* in;
  int* out;
  Flaw flaw;
};

// Each thread takes the value of the thread before it, through shared memory, and adds its warp's sum.
__global__ void shift_kernel(const Args args) {
  int* shared = static_cast<int*>(cuda::dynamic_shared_memory());
  const unsigned i = threadIdx.x;
  shared[i] = args.in[args.flaw == Flaw::kReadsPastInput ? i + 1 : i];
  if (args.flaw == Flaw::kTwoBarriers && i == 0) __syncthreads();
  if (args.flaw != Flaw::kNoBarrier) __syncthreads();
  const int before = shared[i == 0 ? 0 : i - 1];
  if (args.flaw == Flaw::kLaneLeavesEarly && i == 3) return;
  args.out[i] = before + cuda::warp_reduce(args.in[i], [](int a, int b) { return a + b; });
}

bool shifts_correctly(Flaw flaw, Order order, int64_t shared_bytes = kThreads * sizeof(int)) {
  std::vector<int> in(kThreads);
  std::vector<int> out(kThreads);
  std::iota(in.begin(), in.end(), 0);
  emulator::set_order(order);
  cuda::launch("shift", shift_kernel, {1, kThreads, shared_bytes}, nullptr, Args{in.data(), out.data(), flaw});
  for (int i = 0; i < kThreads; ++i) {
    const auto warp = in.begin() + (i - (i % cuda::kWarpSize));
    if (out[i] != std::max(i - 1, 0) + std::accumulate(warp, warp + cuda::kWarpSize, 0)) return false;
  }
  return true;
}

TEST(Emulator, RunsASoundKernelInBothOrders) {
  EXPECT_TRUE(shifts_correctly(Flaw::kNone, Order::kForward));
  EXPECT_TRUE(shifts_correctly(Flaw::kNone, Order::kReverse));
}

TEST(Emulator, CatchesARemovedBarrierThatOneOrderHides) {
  EXPECT_TRUE(shifts_correctly(Flaw::kNoBarrier, Order::kForward));
  EXPECT_FALSE(shifts_correctly(Flaw::kNoBarrier, Order::kReverse));
}

TEST(EmulatorDeathTest, CatchesAReadPastGlobalMemory) {
  EXPECT_DEATH(shifts_correctly(Flaw::kReadsPastInput, Order::kForward), "heap-buffer-overflow.*READ of size 4");
}

TEST(EmulatorDeathTest, CatchesAWritePastSharedMemory) {
  EXPECT_DEATH(shifts_correctly(Flaw::kNone, Order::kForward, (kThreads - 1) * sizeof(int)),
               "heap-buffer-overflow.*WRITE of size 4");
}

TEST(Emulator, CatchesDivergentBarriers) {
  EXPECT_THROW(shifts_correctly(Flaw::kTwoBarriers, Order::kForward), emulator::Fault);
}

TEST(Emulator, CatchesALaneMissingFromAShuffle) {
  EXPECT_THROW(shifts_correctly(Flaw::kLaneLeavesEarly, Order::kForward), emulator::Fault);
}

TEST(Emulator, RefusesMoreSharedMemoryThanEveryGpuHas) {
  EXPECT_THROW(shifts_correctly(Flaw::kNone, Order::kForward, cuda::kPortableSharedBytes + 1), std::runtime_error);
}

}  // namespace
}  // namespace detr
