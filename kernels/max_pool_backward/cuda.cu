// ReLU and max-pool on a GPU: one thread an output, with neighbours on neighbouring channels.
#include "kernels/cuda/common.cuh"
#include "kernels/max_pool_backward/launch.h"

namespace detr::pool_kernel {
namespace {

__global__ void forward_kernel(const Forward args) {
  const Geometry& geometry = args.geometry;
  const int64_t output = cuda::thread_index();
  const int64_t image = output / geometry.outputs_an_image();
  if (image >= geometry.batch) return;
  const int64_t within = output - (image * geometry.outputs_an_image());
  const auto pixel = static_cast<int>(within / geometry.channels);
  const auto channel = static_cast<int>(within % geometry.channels);
  const int row = pixel / geometry.x.out;
  const int column = pixel % geometry.x.out;
  const float* input = args.input + (image * geometry.inputs_an_image());

  float best = 0;  // the ReLU
  int winner = -1;
  for (int y = geometry.y.first(row); y < geometry.y.end(row); ++y) {
    for (int x = geometry.x.first(column); x < geometry.x.end(column); ++x) {
      const int at = (((y * geometry.x.in) + x) * geometry.channels) + channel;
      const float value = input[at];
      if (value > best || cuda::is_nan(value)) {
        best = value;
        winner = at;
      }
    }
  }
  args.result[output] = best;
  args.winner[output] = winner;
}

__global__ void backward_kernel(const Backward args) {
  const Geometry& geometry = args.geometry;
  const int64_t output = cuda::thread_index();
  if (output >= geometry.batch * geometry.outputs_an_image() || args.winner[output] < 0) return;
  const int64_t image = output / geometry.outputs_an_image();
  atomicAdd(args.input_grad + (image * geometry.inputs_an_image()) + args.winner[output], args.result_grad[output]);
}

cuda::Grid grid_over_outputs(const Geometry& geometry) {
  return cuda::grid_of(geometry.batch * geometry.outputs_an_image());
}

}  // namespace

void forward_cuda(const Forward& args, CudaStream stream) {
  cuda::launch("relu_max_pool", forward_kernel, grid_over_outputs(args.geometry), stream, args);
}

void backward_cuda(const Backward& args, CudaStream stream) {
  cuda::launch("relu_max_pool's backward pass", backward_kernel, grid_over_outputs(args.geometry), stream, args);
}

}  // namespace detr::pool_kernel
