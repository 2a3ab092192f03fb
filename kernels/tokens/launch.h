// What the tokens' kernels take: pointers and sizes, no torch.
#pragma once

#include <cstdint>

namespace detr::tokens_kernel {

// Each works on one image. A backward pass reads the gradient of the wide result, and writes the input's.

struct Line {
  int64_t count, channels, reach;
};

void gather_neighbours_cpu(const Line& line, const float* tokens, float* result);
void neighbours_backward_cpu(const Line& line, const float* result_grad, float* tokens_grad);

struct Grid {
  int64_t rows, columns, channels;
  const float* real;
};

inline constexpr int64_t kSurroundings = 7;

void gather_surroundings_cpu(const Grid& grid, const float* cells, float* result);
void surroundings_backward_cpu(const Grid& grid, const float* result_grad, float* cells_grad);

struct Pointers {
  int64_t rows, count;
  float* logits;
  const float *expected, *reach;
  int64_t* best;
};

void favour_nearby_cpu(const Pointers& pointers);

}  // namespace detr::tokens_kernel
