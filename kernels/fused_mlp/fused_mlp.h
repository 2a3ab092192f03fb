// Public API.
#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

namespace detr {

struct MlpLayer {
  at::Tensor weight;  // [out, in]
  at::Tensor bias;    // [out], or undefined
};

// How a GPU computes. On the CPU there is one way, and this is ignored.
enum class MlpVariant : uint8_t {
  kDefault,     // up to 8,192 rows: kTensorCore or kTiled, where they apply. Otherwise kCublasLt
  kNaive,       // a launch for each product, and a thread for each of its values
  kTiled,       // one launch a pass, with hidden values in shared memory; no layer wider than 256
  kTensorCore,  // the same on tensor cores; float16 and bfloat16 only
  kCublasLt,    // a launch a layer, with bias and ReLU in its epilogue
};

struct MlpOptions {
  double dropout = 0;  // the share of hidden values that are set to 0, from 0 to below 1; the rest are scaled up
  MlpVariant variant = MlpVariant::kDefault;
};

// Two or three linear layers, with ReLU and dropout after all but the last: [..., in] to [..., out].
//
// Dropout follows libtorch's seed, but draws other numbers than at::dropout. The backward pass cannot be
// differentiated again.
//
// On the CPU, several rows of float32 run the fused kernel up to 524,288 weights a layer, and results repeat bit for
// bit with the same number of threads; anything else runs the ATen twin. A wrong shape, type or option throws
// c10::ValueError.
at::Tensor fused_mlp(const at::Tensor& input, const std::vector<MlpLayer>& layers, const MlpOptions& options = {});

// at::linear. On the CPU it is a layer of that kernel, which unlike MKL also uses the widest vectors of AMD's
// processors.
at::Tensor fused_linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias);

// fused_mlp in plain ATen.
at::Tensor fused_mlp_reference(const at::Tensor& input, const std::vector<MlpLayer>& layers, double dropout = 0);

}  // namespace detr
