// The WMMA calls that our kernels use, for 16 x 16 x 16 tiles in row-major order. The names are NVIDIA's.
// NOLINTBEGIN(readability-identifier-naming)
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
enum layout_t : uint8_t { mem_row_major };

// Every lane holds the whole of an operand, and 8 of the sums.
template <typename Use, int M, int N, int K, typename T, typename Layout = void>
struct fragment {
  static_assert(M == 16 && N == 16 && K == 16);
  float values[std::is_same_v<Use, accumulator> ? 8 : 256];
};

using Sums = fragment<accumulator, 16, 16, 16, float>;

// The whole warp must come, with one address aligned to 32 bytes, and rows a multiple of 16 bytes apart.
template <typename T>
void check_tile(const T* tile, unsigned stride) {
  const auto address = reinterpret_cast<uintptr_t>(tile);
  const auto& lanes = emulator::warp_exchange(~0U, address);
  if (lanes[0] != address || address % 32 != 0 || stride * sizeof(T) % 16 != 0) std::abort();
}

inline float widened(__half value) { return __half2float(value); }
inline float widened(__nv_bfloat16 value) { return __bfloat162float(value); }

inline unsigned first_sum() { return threadIdx.x % emulator::kLanes * 8; }

inline void fill_fragment(Sums& sums, float value) { std::ranges::fill(sums.values, value); }

template <typename Use, typename T>
void load_matrix_sync(fragment<Use, 16, 16, 16, T, row_major>& operand, const T* tile, unsigned stride) {
  check_tile(tile, stride);
  for (unsigned i = 0; i < 256; ++i) operand.values[i] = widened(tile[(i / 16 * stride) + (i % 16)]);
}

template <typename T>
void mma_sync(Sums& result, const fragment<matrix_a, 16, 16, 16, T, row_major>& a,
              const fragment<matrix_b, 16, 16, 16, T, row_major>& b, const Sums& start) {
  const unsigned first = first_sum();
  for (unsigned i = 0; i < 8; ++i) {
    float sum = start.values[i];
    for (unsigned k = 0; k < 16; ++k) sum += a.values[(first / 16 * 16) + k] * b.values[(k * 16) + (first % 16) + i];
    result.values[i] = sum;
  }
}

inline void store_matrix_sync(float* tile, const Sums& sums, unsigned stride, layout_t /*layout*/) {
  check_tile(tile, stride);
  std::ranges::copy(sums.values, tile + ((first_sum() / 16 * stride) + (first_sum() % 16)));
}

}  // namespace nvcuda::wmma
// NOLINTEND(readability-identifier-naming)
