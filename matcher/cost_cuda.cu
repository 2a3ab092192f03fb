// The matching cost on a GPU. A block takes 32 queries of one problem: a lane is a query, so that writes
// coalesce, and the warps share out the targets.
#include <cmath>

#include "kernels/cuda/common.cuh"
#include "kernels/sizes.h"
#include "matcher/launch.h"

namespace detr::matching {
namespace {

using cuda::kWarpSize;
using cuda::to_float;

constexpr int kWarps = 8;

struct KernelArgs {
  CostArgs in;
  CostRows<float> out;
  int tiles;  // blocks a problem
};

struct Box {
  float cx, cy, w, h, x0, y0, x1, y1;
};

template <typename Scalar>
__device__ Box load_box(const Scalar* values) {
  const float cx = to_float(values[0]);
  const float cy = to_float(values[1]);
  const float w = to_float(values[2]);
  const float h = to_float(values[3]);
  return {cx, cy, w, h, cx - (0.5F * w), cy - (0.5F * h), cx + (0.5F * w), cy + (0.5F * h)};
}

__device__ float box_cost(const Box& a, const Box& b, const CostOptions& options) {
  const float l1 = (fabsf(a.cx - b.cx) + fabsf(a.cy - b.cy)) + (fabsf(a.w - b.w) + fabsf(a.h - b.h));
  const float overlap =
      fmaxf(fminf(a.x1, b.x1) - fmaxf(a.x0, b.x0), 0.0F) * fmaxf(fminf(a.y1, b.y1) - fmaxf(a.y0, b.y0), 0.0F);
  const float hull = (fmaxf(a.x1, b.x1) - fminf(a.x0, b.x0)) * (fmaxf(a.y1, b.y1) - fminf(a.y0, b.y0));
  const float both = ((a.x1 - a.x0) * (a.y1 - a.y0)) + ((b.x1 - b.x0) * (b.y1 - b.y0)) - overlap;
  const float giou = (overlap / fmaxf(both, kSmallestArea)) - ((hull - both) / fmaxf(hull, kSmallestArea));
  return (options.l1_weight * l1) - (options.giou_weight * giou);
}

// Through -log(p) and -log(1 - p), which stay finite for any finite logit.
__device__ float focal_cost(float logit, const CostOptions& options) {
  const float soft = log1pf(expf(-fabsf(logit)));
  const float if_present = fmaxf(-logit, 0.0F) + soft;
  const float if_absent = fmaxf(logit, 0.0F) + soft;
  return (options.focal_alpha * expf(-options.focal_gamma * if_absent) * if_present) -
         ((1 - options.focal_alpha) * expf(-options.focal_gamma * if_present) * if_absent);
}

struct Softmax {
  float largest, scale;
};

// A whole warp reads one query's logits. The scale is NaN if any of them is not finite.
template <typename Scalar>
__device__ Softmax normalise(const Scalar* logits, int classes, int lane) {
  float largest = -INFINITY;
  for (int c = lane; c < classes; c += kWarpSize) largest = fmaxf(largest, to_float(logits[c]));
  largest = cuda::warp_reduce(largest, [](float a, float b) { return fmaxf(a, b); });
  float sum = 0;
  for (int c = lane; c < classes; c += kWarpSize) {
    const float logit = to_float(logits[c]);
    sum += expf(logit - largest) + (0.0F * logit);
  }
  return {largest, 1 / cuda::warp_reduce(sum, [](float a, float b) { return a + b; })};
}

template <typename Scalar>
__global__ void __launch_bounds__(kWarps* kWarpSize) cost_kernel(const KernelArgs args) {
  __shared__ Softmax softmax[kWarpSize];
  const CostArgs& in = args.in;
  const int lane = static_cast<int>(threadIdx.x) % kWarpSize;
  const int warp = static_cast<int>(threadIdx.x) / kWarpSize;
  const int64_t problem = blockIdx.x / args.tiles;
  const int64_t first_query = int64_t{blockIdx.x % args.tiles} * kWarpSize;
  const auto* logits = static_cast<const Scalar*>(in.logits) + (problem * in.shape.queries * in.classes);
  const bool focal = in.options.class_cost == ClassCost::kFocal;

  if (!focal) {
    for (int i = warp; i < kWarpSize && first_query + i < in.shape.queries; i += kWarps) {
      const Softmax terms = normalise(logits + ((first_query + i) * in.classes), static_cast<int>(in.classes), lane);
      if (lane == 0) softmax[i] = terms;
    }
    __syncthreads();
  }

  const int64_t query = first_query + lane;
  if (query >= in.shape.queries) return;
  const Box box = load_box(static_cast<const Scalar*>(in.boxes) + (((problem * in.shape.queries) + query) * 4));
  const int64_t image = problem % in.shape.batch;
  const int64_t count = in.target_counts[image];
  float* out = args.out.values + (problem * args.out.problem_stride) + query;

  for (int64_t t = warp; t < in.shape.max_targets; t += kWarps) {
    float cost = 0;
    if (t < count) {
      const int64_t target = (image * in.shape.max_targets) + t;
      const int64_t label = in.target_labels[target];
      // A bad label becomes a bad cost, which the solver reports.
      const float logit = label >= 0 && label < in.classes ? to_float(logits[(query * in.classes) + label]) : NAN;
      const float class_cost =
          focal ? focal_cost(logit, in.options) : -expf(logit - softmax[lane].largest) * softmax[lane].scale;
      cost =
          (in.options.class_weight * class_cost) + box_cost(box, load_box(in.target_boxes + (4 * target)), in.options);
    }
    out[t * args.out.row_stride] = cost;
  }
}

}  // namespace

void cost_cuda(const CostArgs& args, CostRows<float> cost, CudaStream stream) {
  if (args.shape.max_targets == 0) return;
  const int64_t tiles = divide_up(args.shape.queries, kWarpSize);
  void (*kernel)(KernelArgs) = cost_kernel<float>;
  if (args.precision == Precision::kHalf) kernel = cost_kernel<__half>;
  if (args.precision == Precision::kBFloat16) kernel = cost_kernel<__nv_bfloat16>;
  cuda::launch("the matcher's cost kernel", kernel, {args.shape.problems * tiles, kWarps * kWarpSize}, stream,
               KernelArgs{args, cost, static_cast<int>(tiles)});
}

}  // namespace detr::matching
