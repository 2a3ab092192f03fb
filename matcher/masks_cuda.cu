// The masks' part of the matching cost on a GPU. A warp takes one query of one problem, and its lanes share out the
// points.
#include <cmath>

#include "kernels/cuda/common.cuh"
#include "kernels/sizes.h"
#include "matcher/launch.h"

namespace detr::matching {
namespace {

using cuda::kWarpSize;

constexpr int kWarps = 8;

struct KernelArgs {
  MaskCostArgs in;
  CostRows<float> out;
};

__device__ float warp_sum(float value) {
  return cuda::warp_reduce(value, [](float a, float b) { return a + b; });
}

__device__ float chance_of(float logit) { return 1 / (1 + expf(-logit)); }

__global__ void __launch_bounds__(kWarps* kWarpSize) mask_cost_kernel(const KernelArgs args) {
  const MaskCostArgs& in = args.in;
  const int lane = static_cast<int>(threadIdx.x) % kWarpSize;
  const int64_t row = cuda::thread_index() / kWarpSize;
  if (row >= in.shape.problems * in.shape.queries) return;
  const int64_t problem = row / in.shape.queries;
  const int64_t image = problem % in.shape.batch;
  const float* logits = in.logits + (row * in.points);

  float softplus = 0;
  float chances = 0;
  for (int64_t i = lane; i < in.points; i += kWarpSize) {
    softplus += fmaxf(logits[i], 0.0F) + log1pf(expf(-fabsf(logits[i])));
    chances += chance_of(logits[i]);
  }
  for (int64_t t = 0; t < cuda::smaller(in.target_counts[image], in.shape.max_targets); ++t) {
    const float* wanted = in.wanted + (((image * in.shape.max_targets) + t) * in.points);
    float entropy = softplus;
    float shared = 0;
    float both = chances;
    for (int64_t i = lane; i < in.points; i += kWarpSize) {
      entropy -= logits[i] * wanted[i];
      shared += chance_of(logits[i]) * wanted[i];
      both += wanted[i];
    }
    entropy = warp_sum(entropy) / static_cast<float>(in.points);
    shared = warp_sum(shared);
    both = warp_sum(both);
    if (lane > 0) continue;
    args.out.values[(problem * args.out.problem_stride) + (t * args.out.row_stride) + (row % in.shape.queries)] +=
        (in.options.mask_weight * entropy) + (in.options.dice_weight * (1 - (((2 * shared) + 1) / (both + 1))));
  }
}

}  // namespace

void add_mask_costs_cuda(const MaskCostArgs& args, CostRows<float> cost, CudaStream stream) {
  if (args.shape.max_targets == 0) return;
  cuda::launch("the matcher's mask kernel", mask_cost_kernel,
               {divide_up(args.shape.problems * args.shape.queries, kWarps), kWarps * kWarpSize}, stream,
               KernelArgs{args, cost});
}

}  // namespace detr::matching
