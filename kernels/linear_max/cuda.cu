// LinearMax on a GPU.
#include <cmath>

#include "kernels/cuda/common.cuh"
#include "kernels/linear_max/launch.h"
#include "kernels/sizes.h"

namespace detr::linear_max_kernel {
namespace {

// A block takes 64 outputs of one set. Points and weights pass through shared memory in tiles, and each thread
// keeps the sums of one output for 8 points in registers.
constexpr int kOutputs = 64;
constexpr int kGroups = 4;
constexpr int kThreads = kOutputs * kGroups;
constexpr int kPointsEach = 8;
constexpr int kTilePoints = kGroups * kPointsEach;
constexpr int kTileInputs = 32;

struct Best {
  float value;
  int point;  // -1 for none yet
};

__device__ Best better(Best a, Best b) {
  if (a.point < 0 || b.point < 0) return a.point < 0 ? b : a;
  const bool a_is_nan = cuda::is_nan(a.value);
  if (a_is_nan != cuda::is_nan(b.value)) return a_is_nan ? a : b;
  if (a_is_nan || a.value == b.value) return a.point < b.point ? a : b;
  return a.value > b.value ? a : b;
}

struct Tiles {
  float points[kTilePoints][kTileInputs];
  float weight[kTileInputs][kOutputs];
};

__device__ void load_tiles(const Forward& args, const float* origin, int first_point, int first_input, int depth,
                           int first_output, Tiles& tiles) {
  for (auto at = static_cast<int>(threadIdx.x); at < kTilePoints * depth; at += kThreads) {
    const int64_t point = first_point + (at / depth);
    tiles.points[at / depth][at % depth] =
        point < args.sizes.points ? origin[(point * args.layout.point_stride) + first_input + (at % depth)] : 0;
  }
  const int64_t stride = round_up(args.sizes.out, kMaxLanes);
  for (auto at = static_cast<int>(threadIdx.x); at < kOutputs * depth; at += kThreads) {
    const int output = first_output + (at % kOutputs);
    tiles.weight[at / kOutputs][at % kOutputs] =
        output < args.sizes.out ? args.weight[((first_input + (at / kOutputs)) * stride) + output] : 0;
  }
}

__device__ Best best_of_my_points(const Forward& args, int64_t set, int first_output, Tiles& tiles) {
  const auto points = static_cast<int>(args.sizes.points);
  const auto in = static_cast<int>(args.sizes.in);
  const int column = static_cast<int>(threadIdx.x) % kOutputs;
  const int mine = static_cast<int>(threadIdx.x) / kOutputs * kPointsEach;
  const float* origin = args.points + args.layout.offset(set);
  Best best{0, -1};
  for (int first_point = 0; first_point < points; first_point += kTilePoints) {
    float sum[kPointsEach] = {};
    for (int first_input = 0; first_input < in; first_input += kTileInputs) {
      const int depth = cuda::smaller(in - first_input, kTileInputs);
      load_tiles(args, origin, first_point, first_input, depth, first_output, tiles);
      __syncthreads();
      for (int i = 0; i < depth; ++i) {
        const float weight = tiles.weight[i][column];
        for (int p = 0; p < kPointsEach; ++p) sum[p] += tiles.points[mine + p][i] * weight;
      }
      __syncthreads();
    }
    for (int p = 0; p < kPointsEach; ++p) {
      const int point = first_point + mine + p;
      const bool takes_part = point < points && (args.mask == nullptr || args.mask[(set * points) + point]);
      if (takes_part) best = better(best, {sum[p], point});
    }
  }
  return best;
}

__global__ void __launch_bounds__(kThreads) forward_kernel(const Forward args) {
  __shared__ Tiles tiles;
  __shared__ Best bests[kThreads];
  const int64_t blocks_a_set = divide_up(args.sizes.out, kOutputs);
  const int64_t set = blockIdx.x / blocks_a_set;
  const auto first_output = static_cast<int>(blockIdx.x % blocks_a_set) * kOutputs;
  bests[threadIdx.x] = best_of_my_points(args, set, first_output, tiles);
  __syncthreads();

  const int64_t output = int64_t{first_output} + threadIdx.x;
  if (threadIdx.x >= kOutputs || output >= args.sizes.out) return;
  Best best = bests[threadIdx.x];
  for (int group = 1; group < kGroups; ++group) best = better(best, bests[threadIdx.x + (group * kOutputs)]);
  const float bias = args.bias != nullptr ? args.bias[output] : 0;
  args.result[(set * args.sizes.out) + output] = best.point < 0 ? 0 : best.value + bias;
  args.winner[(set * args.sizes.out) + output] = best.point;
}

struct BackwardArgs {
  Backward in;
  int64_t sets, parts;
};

// A thread takes one weight, and every parts-th set.
__global__ void backward_kernel(const BackwardArgs all) {
  const Backward& args = all.in;
  const int64_t i = cuda::thread_index() % args.sizes.in;
  const int64_t row = cuda::thread_index() / args.sizes.in;  // of [parts * out]
  const int64_t output = row % args.sizes.out;
  if (row >= all.parts * args.sizes.out) return;
  const int64_t stride = round_up(args.sizes.in, kMaxLanes);
  const float weight = args.weight[(output * stride) + i];
  float weight_grad = 0;
  float bias_grad = 0;
  for (int64_t set = row / args.sizes.out; set < all.sets; set += all.parts) {
    const int64_t winner = args.winner[(set * args.sizes.out) + output];
    if (winner < 0) continue;
    const float grad = args.result_grad[(set * args.sizes.out) + output];
    bias_grad += grad;
    weight_grad += grad * args.points[args.layout.offset(set) + (winner * args.layout.point_stride) + i];
    if (args.points_grad == nullptr) continue;
    atomicAdd(args.points_grad + args.grad_layout.offset(set) + (winner * args.grad_layout.point_stride) + i,
              grad * weight);
  }
  args.weight_grad[(row * stride) + i] = weight_grad;
  if (i == 0) args.bias_grad[row] = bias_grad;
}

}  // namespace

void forward_cuda(const Forward& args, int64_t sets, CudaStream stream) {
  cuda::launch("linear_max", forward_kernel, {sets * divide_up(args.sizes.out, kOutputs), kThreads}, stream, args);
}

void backward_cuda(const Backward& args, int64_t sets, int64_t parts, CudaStream stream) {
  cuda::launch("linear_max's backward pass", backward_kernel, cuda::grid_of(parts * args.sizes.out * args.sizes.in),
               stream, BackwardArgs{args, sets, parts});
}

}  // namespace detr::linear_max_kernel
