// What the .cu files share. They avoid <<<>>> and `extern __shared__`, so that the tests' emulator can compile
// the same source as plain C++.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "kernels/cuda/stream.h"

namespace detr::cuda {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kWholeWarp = 0xffffffffU;

// What a block may use on every GPU without asking for more.
inline constexpr int64_t kPortableSharedBytes = int64_t{48} * 1024;

#ifdef __CUDACC__
__device__ inline void* dynamic_shared_memory() {
  extern __shared__ __align__(16) unsigned char memory[];
  return memory;
}
#else
using emulator::dynamic_shared_memory;
#endif

__device__ inline float to_float(float value) { return value; }
__device__ inline float to_float(__half value) { return __half2float(value); }
__device__ inline float to_float(__nv_bfloat16 value) { return __bfloat162float(value); }

template <typename T>
__device__ inline T from_float(float value) {
  if constexpr (std::is_same_v<T, __half>) {
    return __float2half(value);
  } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
    return __float2bfloat16(value);
  } else {
    return value;
  }
}

__device__ inline bool is_nan(float value) { return (__float_as_uint(value) & 0x7fffffffU) > 0x7f800000U; }

// By value: std::min takes references, which a host constant cannot give on the device.
template <typename T>
__device__ inline T smaller(T a, T b) {
  return b < a ? b : a;
}

__device__ inline int64_t thread_index() { return (int64_t{blockIdx.x} * blockDim.x) + threadIdx.x; }

// Combines one value from each lane of a warp. Every lane gets the result.
template <typename T, typename Combine>
__device__ inline T warp_reduce(T value, Combine combine) {
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor_sync(kWholeWarp, value, distance));
  }
  return value;
}

struct Grid {
  int64_t blocks;
  int threads;
  int64_t shared_bytes = 0;
};

// At least `threads` threads, for a kernel in which they do not work together.
inline Grid grid_of(int64_t threads) { return {(threads + 255) / 256, 256}; }

// Queues `kernel` and returns without waiting. An empty grid is no work; a refused launch throws.
template <typename Args>
void launch(const char* name, void (*kernel)(Args), const Grid& grid, CudaStream stream, const Args& args) {
  if (grid.blocks == 0) return;
  if (grid.blocks > INT32_MAX) throw std::length_error(std::string(name) + ": more than 2^31 blocks.");
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(grid.blocks));
  config.blockDim = dim3(grid.threads);
  config.dynamicSmemBytes = grid.shared_bytes;
  config.stream = stream;
  const cudaError_t status = cudaLaunchKernelEx(&config, kernel, args);
  if (status != cudaSuccess) {
    cudaGetLastError();  // or libtorch would report it again at its next launch
    throw std::runtime_error(std::string(name) + " did not launch: " + cudaGetErrorString(status));
  }
}

}  // namespace detr::cuda
