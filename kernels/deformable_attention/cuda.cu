// Deformable attention on a GPU. Neighbouring threads take neighbouring channels, so a token is read in one piece.
#include "kernels/cuda/common.cuh"
#include "kernels/deformable_attention/launch.h"

namespace detr::deformable_kernel {
namespace {

// A row is one head of one query.
__device__ int64_t first_value_of(const Sampling& args, int64_t row) {
  const int64_t image = row / (args.queries * args.heads);
  return ((image * args.tokens * args.heads) + (row % args.heads)) * args.channels;
}

__global__ void forward_kernel(const Sampling args) {
  const int64_t output = cuda::thread_index();
  const int64_t row = output / args.channels;
  if (row >= args.batch * args.queries * args.heads) return;
  const float* value = args.value + first_value_of(args, row) + (output % args.channels);
  float sum = 0;
  for (int l = 0; l < args.level_count; ++l) {
    const Level level = args.levels[l];
    for (int64_t point = (row * args.points) + level.first_point; point < (row * args.points) + level.last_point;
         ++point) {
      const Neighbours round(level, args.locations + (2 * point));
      float sample = 0;
      for (int i = 0; i < 4; ++i) sample += round.share(i) * value[round.token(i) * args.heads * args.channels];
      sum += args.weights[point] * sample;
    }
  }
  args.result[output] = sum;
}

// A warp a row.
__global__ void backward_kernel(const Sampling args) {
  const int64_t row = cuda::thread_index() / cuda::kWarpSize;
  if (row >= args.batch * args.queries * args.heads) return;
  const auto lane = static_cast<int>(threadIdx.x % cuda::kWarpSize);
  const int64_t first_value = first_value_of(args, row);
  const auto add = [](float a, float b) { return a + b; };
  for (int l = 0; l < args.level_count; ++l) {
    const Level level = args.levels[l];
    for (int64_t point = (row * args.points) + level.first_point; point < (row * args.points) + level.last_point;
         ++point) {
      const Neighbours round(level, args.locations + (2 * point));
      const float weight = args.weights[point];
      float by_weight = 0;
      float by_x = 0;
      float by_y = 0;
      for (int c = lane; c < args.channels; c += cuda::kWarpSize) {
        const float grad = args.result_grad[(row * args.channels) + c];
        for (int i = 0; i < 4; ++i) {
          const int64_t at = first_value + (round.token(i) * args.heads * args.channels) + c;
          const float product = grad * args.value[at];
          by_weight += product * round.share(i);
          by_x += product * round.by_x(i);
          by_y += product * round.by_y(i);
          if (round.share(i) != 0) atomicAdd(args.value_grad + at, grad * weight * round.share(i));
        }
      }
      by_weight = cuda::warp_reduce(by_weight, add);
      by_x = cuda::warp_reduce(by_x, add);
      by_y = cuda::warp_reduce(by_y, add);
      if (lane != 0) continue;
      args.weights_grad[point] = by_weight;
      args.locations_grad[2 * point] = weight * by_x;
      args.locations_grad[(2 * point) + 1] = weight * by_y;
    }
  }
}

}  // namespace

void forward_cuda(const Sampling& args, CudaStream stream) {
  cuda::launch("deformable_attention", forward_kernel,
               cuda::grid_of(args.batch * args.queries * args.heads * args.channels), stream, args);
}

void backward_cuda(const Sampling& args, CudaStream stream) {
  cuda::launch("deformable_attention's backward pass", backward_kernel,
               cuda::grid_of(args.batch * args.queries * args.heads * cuda::kWarpSize), stream, args);
}

}  // namespace detr::deformable_kernel
