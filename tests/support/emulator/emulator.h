// Runs CUDA kernels on the CPU, for tests: one block at a time, with a fiber for each thread.
//
// A warp runs as far as it can before the next one starts, and so does each lane within it. Whatever a kernel
// reads without a barrier is therefore too early in one of the two orders.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <stdexcept>

namespace emulator {

inline constexpr unsigned kLanes = 32;

enum class Order : uint8_t { kForward, kReverse };

// Of blocks, warps and lanes, for later launches.
void set_order(Order order);

// While true, the fused operations send CPU tensors through their CUDA kernels.
void take_cpu_tensors(bool taken);

// What would hang a GPU, or is undefined there.
struct Fault : std::logic_error {
  using std::logic_error::logic_error;
};

struct Index {
  unsigned x = 0, y = 0, z = 0;
};

struct Place {
  Index thread, block, block_size, grid_size;
};

// Calls `kernel` once for each thread of a one-dimensional grid.
void run_grid(unsigned blocks, unsigned threads, size_t shared_bytes, const std::function<void()>& kernel);

// The rest is for a running kernel.

const Place& place();

// Exactly as large as the launch asked, and at first full of bytes that read as NaN or -1.
void* dynamic_shared_memory();

// Waits for every thread that has not returned; all must come from the same `line`. True if any voted so.
bool block_barrier(bool vote, int line);

// Waits for the whole warp, and gives each lane's `value`.
const std::array<uint64_t, kLanes>& warp_exchange(unsigned mask, uint64_t value);

}  // namespace emulator
