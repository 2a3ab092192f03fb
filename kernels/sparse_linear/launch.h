// What the SparseLinear kernels take: pointers and sizes, no torch.
#pragma once

#include <cstdint>
#include <functional>

#include "kernels/cuda/stream.h"

namespace detr::sparse_kernel {

struct Sizes {
  int64_t rows, in, out, entries;
};

// Row r has the entries [offsets[r], offsets[r + 1]).
template <typename Index>
struct Csr {
  const Index* offsets;
  const Index* columns;
  const float* values;
};

// result[r] = bias + the sum of value * dense[column] over row r, for the rows [first, last). `bias` may be null.
void multiply_cpu(const Csr<int64_t>& sparse, const float* dense, const float* bias, int64_t out, float* result,
                  int64_t first, int64_t last);

// weight_grad[column] += value * result_grad[r], for the rows [first, last).
void weight_grad_cpu(const Csr<int64_t>& sparse, const float* result_grad, int64_t out, float* weight_grad,
                     int64_t first, int64_t last);

// From entries sorted by row to what cuSPARSE can safely read. An entry whose row or column is out of range
// becomes a NaN within range.
struct Prepare {
  Sizes sizes;
  const int64_t* rows;
  const int64_t* columns;
  const float* values;
  int32_t* offsets_out;  // [rows + 1]
  int32_t* columns_out;
  float* values_out;
};

struct Product {
  Sizes sizes;
  Csr<int32_t> sparse;
  const float* weight;
  float* result;  // added to
};

struct WeightGrad {
  Sizes sizes;
  Csr<int32_t> sparse;
  const float* result_grad;
  float* weight_grad;  // added to
};

// Gives device memory of at least so many bytes.
using Workspace = std::function<void*(size_t)>;

void prepare_cuda(const Prepare& args, CudaStream stream);
void multiply_cusparse(const Product& args, const Workspace& workspace, CudaStream stream);
void weight_grad_cuda(const WeightGrad& args, CudaStream stream);

}  // namespace detr::sparse_kernel
