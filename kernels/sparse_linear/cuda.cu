// SparseLinear's own kernels on a GPU. cusparse.cpp has the forward product.
#include <algorithm>
#include <cmath>

#include "kernels/cuda/common.cuh"
#include "kernels/sparse_linear/launch.h"

namespace detr::sparse_kernel {
namespace {

__device__ int64_t within(int64_t index, int64_t size) { return index < 0 ? 0 : cuda::smaller(index, size - 1); }

// Thread i converts entry i, and finds where row i starts.
__global__ void prepare_kernel(const Prepare args) {
  const Sizes& sizes = args.sizes;
  const int64_t i = cuda::thread_index();
  if (i < sizes.entries) {
    const int64_t column = within(args.columns[i], sizes.in);
    const bool sound = column == args.columns[i] && within(args.rows[i], sizes.rows) == args.rows[i];
    args.columns_out[i] = static_cast<int32_t>(column);
    args.values_out[i] = sound ? args.values[i] : NAN;
  }
  if (i > sizes.rows) return;
  int64_t low = 0;
  for (int64_t high = sizes.entries; low < high;) {
    const int64_t middle = (low + high) / 2;
    if (within(args.rows[middle], sizes.rows) < i) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  args.offsets_out[i] = static_cast<int32_t>(low);
}

// One thread for each value of the result's gradient, so that a warp adds to neighbouring weights.
__global__ void weight_grad_kernel(const WeightGrad args) {
  const int64_t row = cuda::thread_index() / args.sizes.out;
  const int64_t output = cuda::thread_index() % args.sizes.out;
  if (row >= args.sizes.rows) return;
  const float grad = args.result_grad[cuda::thread_index()];
  const int end = args.sparse.offsets[row + 1];
  for (int i = args.sparse.offsets[row]; i < end; ++i) {
    atomicAdd(args.weight_grad + (args.sparse.columns[i] * args.sizes.out) + output, args.sparse.values[i] * grad);
  }
}

}  // namespace

void prepare_cuda(const Prepare& args, CudaStream stream) {
  cuda::launch("sparse_linear's row offsets", prepare_kernel,
               cuda::grid_of(std::max(args.sizes.entries, args.sizes.rows + 1)), stream, args);
}

void weight_grad_cuda(const WeightGrad& args, CudaStream stream) {
  cuda::launch("sparse_linear's backward pass", weight_grad_kernel, cuda::grid_of(args.sizes.rows * args.sizes.out),
               stream, args);
}

}  // namespace detr::sparse_kernel
