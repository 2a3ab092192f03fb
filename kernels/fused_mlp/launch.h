// What the MLP's kernels take: pointers and sizes, no torch.
#pragma once

#include <cstdint>

#include "kernels/cuda/stream.h"
#include "kernels/dropout.h"
#include "kernels/precision.h"

namespace detr::mlp_kernel {

inline constexpr int kMostLayers = 3;

// Backward needs no mask: a saved hidden value is 0 or it is not.
using Dropout = HashedDropout;

// The CPU's kernels take all layers at once.

struct Layer {
  int64_t in, out;
  const float* weight;  // [out, in]
  const float* bias;    // [out]
  float* output;        // [rows, out]. Forward writes it, unless null; backward reads the hidden layers'
  float* weight_grad;   // [out, in], written by backward
  float* bias_grad;     // [out], likewise
  const float* packed;  // by pack_cpu, or null
};

struct Mlp {
  int count;
  Layer layers[kMostLayers];
  const float* input;
  Dropout dropout;
  const float* result_grad;
  float* input_grad;  // or null
};

// The weight as forward_cpu takes it. `packed` has room for `in` times `out` rounded up to 2 * kMaxLanes.
void pack_cpu(const Layer& layer, float* packed);

// Each handles the rows [first, last), and backward sums the parameters' gradients over only those.
void forward_cpu(const Mlp& mlp, int64_t first, int64_t last);
void backward_cpu(const Mlp& mlp, int64_t first, int64_t last);

// On a GPU both passes are a chain of products, each of which takes the output of the one before.

inline constexpr int kWidestOnChip = 256;

enum class Method : uint8_t { kNaive, kTiled, kTensorCore };

struct Link {
  int64_t in, out;
  const void* weight;  // element (i, o) lies at i * in_stride + o * out_stride
  int64_t in_stride, out_stride;
  const void* bias;  // [out], or null
  bool activates;    // ReLU and dropout
  const void* gate;  // [rows, out], or null: the saved hidden values that a gradient passes back through
  void* output;      // [rows, out]; may be null, except for Method::kNaive
};

struct Chain {
  Precision precision;
  int64_t rows;
  const void* input;  // [rows, in]
  bool transposed;    // the input is [in, rows]; only for Method::kNaive
  int count;
  Link links[kMostLayers];
  Dropout dropout;
};

void chain_cuda(const Chain& chain, Method method, CudaStream stream);

}  // namespace detr::mlp_kernel
