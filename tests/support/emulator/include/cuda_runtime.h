// The part of CUDA that our kernels use, for the host compiler. The names are NVIDIA's.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <utility>

#include "tests/support/emulator/emulator.h"

#define __global__
#define __device__
#define __launch_bounds__(threads)
#define __shared__ static  // blocks run one after another

inline const emulator::Index& threadIdx = emulator::place().thread;
inline const emulator::Index& blockIdx = emulator::place().block;
inline const emulator::Index& blockDim = emulator::place().block_size;
inline const emulator::Index& gridDim = emulator::place().grid_size;

inline void __syncthreads(int line = __builtin_LINE()) { emulator::block_barrier(false, line); }

inline int __syncthreads_or(int vote, int line = __builtin_LINE()) {
  return emulator::block_barrier(vote != 0, line) ? 1 : 0;
}

template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int distance) {
  static_assert(sizeof(T) <= sizeof(uint64_t));
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(T));
  const auto& lanes = emulator::warp_exchange(mask, bits);
  std::memcpy(&value, &lanes.at((threadIdx.x % emulator::kLanes) ^ static_cast<unsigned>(distance)), sizeof(T));
  return value;
}

// Only one fiber runs at a time.
inline int atomicMin(int* address, int value) { return std::exchange(*address, std::min(*address, value)); }

inline float atomicAdd(float* address, float value) { return std::exchange(*address, *address + value); }

inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }

struct CUstream_st;

struct dim3 {
  dim3(unsigned count = 1) : x(count) {}
  unsigned x;
};

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  CUstream_st* stream;
};

enum cudaError_t : uint8_t { cudaSuccess, cudaErrorInvalidConfiguration };

inline cudaError_t cudaGetLastError() { return cudaSuccess; }

inline const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaSuccess ? "no error" : "invalid configuration argument";
}

// Refuses what a GPU would.
template <typename Args>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Args), const Args& args) {
  static_assert(sizeof(Args) <= 4096 && std::is_trivially_copyable_v<Args>);
  const unsigned threads = config->blockDim.x;
  if (config->gridDim.x == 0 || threads == 0 || threads > 1024 || config->dynamicSmemBytes > size_t{48} * 1024) {
    return cudaErrorInvalidConfiguration;
  }
  emulator::run_grid(config->gridDim.x, threads, config->dynamicSmemBytes, [&] { kernel(args); });
  return cudaSuccess;
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
