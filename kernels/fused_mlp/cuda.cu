// A chain of products on a GPU, three ways.
//
//   naive        one launch a product and one thread a value, all through global memory
//   tiled        one launch: a block keeps 16 rows in shared memory through every product, and stages the weights
//   tensor core  the same, with each warp's 16 x 16 sums on the tensor cores
#include <mma.h>

#include <type_traits>

#include "kernels/cuda/common.cuh"
#include "kernels/fused_mlp/launch.h"
#include "kernels/sizes.h"

namespace detr::mlp_kernel {
namespace {

using cuda::to_float;

__device__ bool is_dropped(const Dropout& dropout, int layer, int64_t place) {
  uint32_t hash = (static_cast<uint32_t>(place) * Dropout::kPlaceStep) + dropout.key(layer);
  hash = (hash ^ (hash >> 16U)) * Dropout::kFirstFactor;
  hash = (hash ^ (hash >> 13U)) * Dropout::kSecondFactor;
  return (hash >> 8U) < dropout.threshold;
}

// From one sum of a product to its output, which is also stored if the link asks.
template <typename T>
__device__ T finish(const Link& link, const Dropout& dropout, int layer, int64_t row, int64_t column, float sum) {
  const int64_t place = (row * link.out) + column;
  if (link.bias != nullptr) sum += to_float(static_cast<const T*>(link.bias)[column]);
  if (link.activates && sum < 0) sum = 0;
  if (link.activates && dropout.seed != nullptr) sum *= is_dropped(dropout, layer, place) ? 0 : dropout.scale;
  if (link.gate != nullptr) sum = to_float(static_cast<const T*>(link.gate)[place]) <= 0 ? 0 : sum * dropout.scale;
  const T value = cuda::from_float<T>(sum);
  if (link.output != nullptr) static_cast<T*>(link.output)[place] = value;
  return value;
}

template <typename T>
__device__ T weight_at(const Link& link, int64_t i, int64_t o) {
  return static_cast<const T*>(link.weight)[(i * link.in_stride) + (o * link.out_stride)];
}

struct NaiveArgs {
  Link link;
  int layer;
  const void* input;
  int64_t rows, row_stride, in_stride;
  Dropout dropout;
};

template <typename T>
__global__ void naive_kernel(const NaiveArgs args) {
  const int64_t row = cuda::thread_index() / args.link.out;
  const int64_t column = cuda::thread_index() % args.link.out;
  if (row >= args.rows) return;
  const T* input = static_cast<const T*>(args.input) + (row * args.row_stride);
  float sum = 0;
  for (int64_t i = 0; i < args.link.in; ++i) {
    sum += to_float(input[i * args.in_stride]) * to_float(weight_at<T>(args.link, i, column));
  }
  finish<T>(args.link, args.dropout, args.layer, row, column, sum);
}

constexpr int kRows = 16;
constexpr int kColumns = 128;  // at a time: 16 for each warp
constexpr int kThreads = 256;
constexpr int kRowsEach = kRows * kColumns / kThreads;
constexpr int kSkew = 8;  // moves each row to other banks, and keeps it aligned for the tensor cores

template <typename T>
struct alignas(32) Shared {
  static constexpr int kDepth = sizeof(T) == 2 ? 64 : 16;  // weights staged at a time

  T values[2][kRows][kWidestOnChip + kSkew];  // a product's input and output take turns; padded with 0 to 16
  T weights[kDepth][kColumns + kSkew];
};

// Each policy ends with the sums of one column and kRowsEach rows in each thread.
template <typename T>
class Tiled {
 public:
  __device__ void add(const Shared<T>& shared, int side, int first, int depth) {
    const unsigned top = threadIdx.x / kColumns * kRowsEach;
    for (int k = 0; k < depth; ++k) {
      const float weight = to_float(shared.weights[k][threadIdx.x % kColumns]);
      for (int r = 0; r < kRowsEach; ++r) sums_[r] += to_float(shared.values[side][top + r][first + k]) * weight;
    }
  }
  __device__ void collect() {}
  [[nodiscard]] __device__ float sum(int r) const { return sums_[r]; }

 private:
  float sums_[kRowsEach] = {};
};

template <typename T>
class TensorCore {
 public:
  __device__ TensorCore() { nvcuda::wmma::fill_fragment(sums_, 0.0F); }

  __device__ void add(const Shared<T>& shared, int side, int first, int depth) {
    namespace wmma = nvcuda::wmma;
    wmma::fragment<wmma::matrix_a, 16, 16, 16, T, wmma::row_major> values;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, T, wmma::row_major> weights;
    for (int k = 0; k < depth; k += 16) {
      wmma::load_matrix_sync(values, &shared.values[side][0][first + k], kWidestOnChip + kSkew);
      wmma::load_matrix_sync(weights, &shared.weights[k][first_column()], kColumns + kSkew);
      wmma::mma_sync(sums_, values, weights, sums_);
    }
  }
  // Which lane holds which sum is not specified, so they go through shared memory.
  __device__ void collect() {
    nvcuda::wmma::store_matrix_sync(tile() + first_column(), sums_, kColumns, nvcuda::wmma::mem_row_major);
    __syncthreads();
  }
  [[nodiscard]] __device__ static float sum(int r) {
    return tile()[(((threadIdx.x / kColumns * kRowsEach) + r) * kColumns) + (threadIdx.x % kColumns)];
  }

 private:
  __device__ static unsigned first_column() { return threadIdx.x / cuda::kWarpSize * 16; }
  __device__ static float* tile() {
    struct alignas(32) Tile {
      float values[kRows * kColumns];
    };
    __shared__ Tile sums;
    return sums.values;
  }

  nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> sums_;
};

// Tensor cores take bfloat16 only from Ampere on.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
template <>
class TensorCore<__nv_bfloat16> : public Tiled<__nv_bfloat16> {};
#endif

// Neighbouring threads read along whichever axis is contiguous.
template <typename T>
__device__ void stage_weights(const Link& link, int first, int first_column, Shared<T>& shared) {
  constexpr int kDepth = Shared<T>::kDepth;
  for (auto at = static_cast<int>(threadIdx.x); at < kDepth * kColumns; at += kThreads) {
    const int k = link.in_stride == 1 ? at % kDepth : at / kColumns;
    const int c = link.in_stride == 1 ? at / kDepth : at % kColumns;
    const bool real = first + k < link.in && first_column + c < link.out;
    shared.weights[k][c] = real ? weight_at<T>(link, first + k, first_column + c) : cuda::from_float<T>(0);
  }
}

template <typename T, typename Product>
__device__ void run_link(const Chain& chain, const Link& link, int layer, Shared<T>& shared) {
  const int side = layer % 2;
  const auto padded = static_cast<int>(round_up(link.in, 16));
  for (int first_column = 0; first_column < link.out; first_column += kColumns) {
    Product product;
    for (int first = 0; first < padded; first += Shared<T>::kDepth) {
      stage_weights(link, first, first_column, shared);
      __syncthreads();  // also for the values, which were written before
      product.add(shared, side, first, cuda::smaller(padded - first, Shared<T>::kDepth));
      __syncthreads();
    }
    product.collect();
    const int column = first_column + static_cast<int>(threadIdx.x % kColumns);
    for (int r = 0; r < kRowsEach; ++r) {
      const unsigned own = (threadIdx.x / kColumns * kRowsEach) + r;
      const int64_t row = (int64_t{blockIdx.x} * kRows) + own;
      shared.values[1 - side][own][column] = row < chain.rows && column < link.out
                                                 ? finish<T>(link, chain.dropout, layer, row, column, product.sum(r))
                                                 : cuda::from_float<T>(0);
    }
  }
}

template <typename T, typename Product>
__global__ void __launch_bounds__(kThreads) fused_kernel(const Chain chain) {
  __shared__ Shared<T> shared;
  const int64_t in = chain.links[0].in;
  const auto padded = static_cast<int>(round_up(in, 16));
  for (auto at = static_cast<int>(threadIdx.x); at < kRows * padded; at += kThreads) {
    const int64_t row = (int64_t{blockIdx.x} * kRows) + (at / padded);
    const bool real = row < chain.rows && at % padded < in;
    shared.values[0][at / padded][at % padded] =
        real ? static_cast<const T*>(chain.input)[(row * in) + (at % padded)] : cuda::from_float<T>(0);
  }
  for (int layer = 0; layer < chain.count; ++layer) run_link<T, Product>(chain, chain.links[layer], layer, shared);
}

template <typename T>
void launch_chain(const Chain& chain, Method method, CudaStream stream) {
  if (method == Method::kNaive) {
    for (int layer = 0; layer < chain.count; ++layer) {
      const Link& link = chain.links[layer];
      const NaiveArgs args{link,
                           layer,
                           layer == 0 ? chain.input : chain.links[layer - 1].output,
                           chain.rows,
                           chain.transposed ? 1 : link.in,
                           chain.transposed ? chain.rows : 1,
                           chain.dropout};
      cuda::launch("fused_mlp", naive_kernel<T>, cuda::grid_of(chain.rows * link.out), stream, args);
    }
    return;
  }
  void (*kernel)(Chain) = fused_kernel<T, Tiled<T>>;
  if constexpr (!std::is_same_v<T, float>) {
    if (method == Method::kTensorCore) kernel = fused_kernel<T, TensorCore<T>>;
  }
  cuda::launch("fused_mlp", kernel, {divide_up(chain.rows, kRows), kThreads}, stream, chain);
}

}  // namespace

void chain_cuda(const Chain& chain, Method method, CudaStream stream) {
  if (chain.precision == Precision::kFloat) launch_chain<float>(chain, method, stream);
  if (chain.precision == Precision::kHalf) launch_chain<__half>(chain, method, stream);
  if (chain.precision == Precision::kBFloat16) launch_chain<__nv_bfloat16>(chain, method, stream);
}

}  // namespace detr::mlp_kernel
