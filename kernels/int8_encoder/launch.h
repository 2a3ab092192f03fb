// What the int8 encoder takes: pointers and sizes, no torch.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace detr::int8_kernel {

inline constexpr int64_t kHeadWidth = 64;

// Each row in 8 bits, with a scale of its own. It suits only the CPU that made it.
struct Matrix {
  int64_t rows = 0, depth = 0;
  std::vector<int8_t> codes;
  std::vector<float> scales, totals, biases;  // a row's total is the sum of its rounded values
};

// A transformer's layer with its norms first, and GELU. The gains and biases of the norms, and any scales of the
// results, are folded into the matrices.
struct Layer {
  Matrix query_key_value, mix, widen, narrow;
};

// Calls its second argument for each number below its first, on any threads.
using ForEach = std::function<void(int64_t, const std::function<void(int64_t)>&)>;

struct Encoding {
  std::span<const Layer> layers;
  std::span<const int64_t> taps;  // the layers whose results are wanted, from 1
  int64_t tokens, width;
  float epsilon;
  const float* input;  // [tokens, width]
  float* tapped;       // [taps, tokens, width]
};

// Whether this CPU has the instructions, from AVX2 on. The rest may be called only if so.
bool is_available();

// Of weights [rows, depth], which are multiples of kHeadWidth.
Matrix quantized(const float* weights, const float* biases, int64_t rows, int64_t depth);

void encode_cpu(const Encoding& encoding, const ForEach& for_each);

}  // namespace detr::int8_kernel
