// Rectangular assignment on a GPU: the shortest augmenting paths of solve_cpu.cpp, one block a problem.
//
// Thread i owns the columns i, i + threads, ...: it alone reads and writes their distances and prices, so a
// step of the search needs one barrier. The state lies in shared memory, or past 48 KB in a workspace.
#include <algorithm>
#include <climits>
#include <cmath>

#include "kernels/cuda/common.cuh"
#include "kernels/sizes.h"
#include "matcher/launch.h"

namespace detr::matching {
namespace {

using cuda::kWarpSize;

constexpr int kMostWarps = 8;
constexpr int kNone = INT_MAX;  // above every index, so that atomicMin claims a free column

// A distance above a column, in bits that sort as the pair does: one minimum finds both.
using Candidate = unsigned long long;
constexpr Candidate kNoCandidate = ~Candidate{0};

__device__ Candidate candidate(float distance, int column) {
  const unsigned bits = __float_as_uint(distance);
  const unsigned ordered = (bits >> 31U) != 0 ? ~bits : bits | 0x80000000U;
  return (Candidate{ordered} << 32U) | static_cast<unsigned>(column);
}

__device__ float distance_of(Candidate packed) {
  const auto ordered = static_cast<unsigned>(packed >> 32U);
  return __uint_as_float((ordered >> 31U) != 0 ? ordered & 0x7fffffffU : ~ordered);
}

__device__ int column_of(Candidate packed) { return static_cast<int>(packed & 0xffffffffU); }
__device__ Candidate nearer(Candidate a, Candidate b) { return a < b ? a : b; }
__device__ bool is_finite(float value) { return fabsf(value) < INFINITY; }

__device__ Candidate warp_nearest(Candidate mine) {
  return cuda::warp_reduce(mine, [](Candidate a, Candidate b) { return nearer(a, b); });
}

struct KernelArgs {
  SolveArgs solve;
  CostRows<const float> cost;
  int32_t* workspace;
  int64_t state_words;
};

constexpr int64_t kWordsPerColumn = 5;
constexpr int64_t kWordsPerRow = 2;

int64_t state_words(const Shape& shape, int64_t copies) {
  const int64_t wanted = copies * shape.max_targets;
  return (kWordsPerColumn * std::max(shape.queries, wanted)) + (kWordsPerRow * std::min(shape.queries, wanted));
}

bool fits_in_shared_memory(int64_t words) {
  constexpr int64_t kStaticBytes = 1024;  // room for the kernel's own variables
  return (words * 4) + kStaticBytes <= cuda::kPortableSharedBytes;
}

// One problem's costs, turned so that rows <= columns. Copies of a target share its costs.
struct Matrix {
  const float* values;
  int64_t row_stride;
  int count, rows, columns;
  bool rows_are_queries;

  [[nodiscard]] __device__ const float* row_start(int row) const {
    return rows_are_queries ? values + row : values + (row % count * row_stride);
  }
  [[nodiscard]] __device__ float at(const float* start, int column) const {
    return rows_are_queries ? start[column % count * row_stride] : start[column];
  }
};

// Every thread of the block calls every method, and all get the same answers.
class BlockAssignment {
 public:
  __device__ BlockAssignment(const Matrix& cost, int32_t* state, Candidate* warp_results)
      : cost_(cost),
        thread_(static_cast<int>(threadIdx.x)),
        threads_(static_cast<int>(blockDim.x)),
        warp_results_(warp_results),
        row_of_column_(state),
        predecessor_(row_of_column_ + cost.columns),
        closed_(predecessor_ + cost.columns),
        column_of_row_(closed_ + cost.columns),
        column_price_(reinterpret_cast<float*>(column_of_row_ + cost.rows)),
        distance_(column_price_ + cost.columns),
        row_price_(distance_ + cost.columns) {}

  // False if a cost is not finite, or the costs are so large that their sums are not.
  __device__ bool solve() {
    if (!take_cheapest_columns()) return false;
    for (int row = 0; row < cost_.rows; ++row) {
      if (column_of_row_[row] != kNone) continue;
      const Candidate end = search_from(row);
      if (end == kNoCandidate) return false;
      augment(row, end);
    }
    return true;
  }

  [[nodiscard]] __device__ int column_of_row(int row) const { return column_of_row_[row]; }

 private:
  // A warp finds each row's cheapest column; of the rows that want the same one, the first gets it.
  __device__ bool take_cheapest_columns() {
    for (int j = thread_; j < cost_.columns; j += threads_) {
      row_of_column_[j] = kNone;
      column_price_[j] = 0;
    }
    __syncthreads();
    const int lane = thread_ % kWarpSize;
    bool fault = false;
    for (int row = thread_ / kWarpSize; row < cost_.rows; row += threads_ / kWarpSize) {
      const float* start = cost_.row_start(row);
      Candidate cheapest = kNoCandidate;
      for (int j = lane; j < cost_.columns; j += kWarpSize) {
        const float value = cost_.at(start, j);
        fault |= !is_finite(value);
        cheapest = nearer(cheapest, candidate(value, j));
      }
      cheapest = warp_nearest(cheapest);
      if (lane == 0) {
        row_price_[row] = distance_of(cheapest);
        column_of_row_[row] = column_of(cheapest);
        atomicMin(&row_of_column_[column_of(cheapest)], row);
      }
    }
    if (__syncthreads_or(fault ? 1 : 0) != 0) return false;
    for (int row = thread_; row < cost_.rows; row += threads_) {
      if (row_of_column_[column_of_row_[row]] != row) column_of_row_[row] = kNone;
    }
    __syncthreads();
    return true;
  }

  // Two sets of slots take turns, so a fast warp cannot overwrite what a slow one has yet to read.
  __device__ Candidate block_nearest(Candidate mine) {
    turn_ = kMostWarps - turn_;
    mine = warp_nearest(mine);
    if (thread_ % kWarpSize == 0) warp_results_[turn_ + (thread_ / kWarpSize)] = mine;
    __syncthreads();
    for (int warp = 0; warp < threads_ / kWarpSize; ++warp) mine = nearer(mine, warp_results_[turn_ + warp]);
    return mine;
  }

  // Dijkstra's search for the nearest free column. Each step closes a column, so it ends whatever the costs.
  __device__ Candidate search_from(int row) {
    for (int j = thread_; j < cost_.columns; j += threads_) {
      distance_[j] = INFINITY;
      closed_[j] = 0;
    }
    Candidate nearest = candidate(0, kNone);
    while (row != kNone) {
      const float* start = cost_.row_start(row);
      const float offset = distance_of(nearest) - row_price_[row];
      Candidate mine = kNoCandidate;
      for (int j = thread_; j < cost_.columns; j += threads_) {
        if (j == column_of(nearest)) closed_[j] = 1;
        if (closed_[j] != 0) continue;
        const float through = (cost_.at(start, j) - column_price_[j]) + offset;
        if (through < distance_[j]) {
          distance_[j] = through;
          predecessor_[j] = row;
        }
        mine = nearer(mine, candidate(distance_[j], j));
      }
      nearest = block_nearest(mine);
      if (!is_finite(distance_of(nearest))) return kNoCandidate;
      row = row_of_column_[column_of(nearest)];
    }
    return nearest;
  }

  __device__ void augment(int first_row, Candidate end) {
    const float length = distance_of(end);
    for (int j = thread_; j < cost_.columns; j += threads_) {
      if (closed_[j] == 0) continue;
      const float slack = length - distance_[j];
      column_price_[j] -= slack;
      row_price_[row_of_column_[j]] += slack;
    }
    __syncthreads();  // the prices were found through the old pairs
    if (thread_ == 0) {
      row_price_[first_row] += length;
      for (int column = column_of(end); column != kNone;) {
        const int row = predecessor_[column];
        const int released = column_of_row_[row];
        row_of_column_[column] = row;
        column_of_row_[row] = column;
        column = released;
      }
    }
    __syncthreads();
  }

  Matrix cost_;
  int thread_, threads_;
  int turn_ = 0;
  Candidate* warp_results_;
  int32_t* row_of_column_;
  int32_t* predecessor_;
  int32_t* closed_;
  int32_t* column_of_row_;
  float* column_price_;
  float* distance_;
  float* row_price_;
};

// The place of the state is a template argument so that the compiler knows which memory it addresses.
template <bool kStateInShared>
__global__ void __launch_bounds__(kMostWarps* kWarpSize) solve_kernel(const KernelArgs args) {
  __shared__ Candidate warp_results[2 * kMostWarps];
  const Shape& shape = args.solve.shape;
  const int64_t problem = blockIdx.x;
  const int64_t width = args.solve.copies * shape.max_targets;
  int64_t* query_of_target = args.solve.query_of_target + (problem * width);
  for (int64_t i = threadIdx.x; i < width; i += blockDim.x) query_of_target[i] = -1;

  const int64_t count = args.solve.target_counts[problem % shape.batch];
  bool sound = count >= 0 && count <= shape.max_targets;
  if (sound && count > 0 && shape.queries > 0) {
    const auto wanted = static_cast<int>(count * args.solve.copies);
    const auto queries = static_cast<int>(shape.queries);
    const bool turned = wanted > queries;
    const Matrix cost{args.cost.values + (problem * args.cost.problem_stride),
                      args.cost.row_stride,
                      static_cast<int>(count),
                      turned ? queries : wanted,
                      turned ? wanted : queries,
                      turned};
    int32_t* state = kStateInShared ? static_cast<int32_t*>(cuda::dynamic_shared_memory())
                                    : args.workspace + (problem * args.state_words);
    BlockAssignment assignment(cost, state, warp_results);
    sound = assignment.solve();
    for (auto row = static_cast<int>(threadIdx.x); sound && row < cost.rows; row += static_cast<int>(blockDim.x)) {
      const int column = assignment.column_of_row(row);
      const int target = turned ? column : row;
      query_of_target[(target / cost.count * shape.max_targets) + (target % cost.count)] = turned ? row : column;
    }
  }
  if (threadIdx.x == 0) args.solve.failed[problem] = !sound;
}

}  // namespace

int64_t solve_cuda_workspace(const Shape& shape, int64_t copies) {
  const int64_t words = state_words(shape, copies);
  return fits_in_shared_memory(words) ? 0 : words * shape.problems;
}

void solve_cuda(const SolveArgs& args, CostRows<const float> cost, int32_t* workspace, CudaStream stream) {
  const int64_t words = state_words(args.shape, args.copies);
  const bool shared = fits_in_shared_memory(words);
  const int64_t columns = std::max(args.shape.queries, args.copies * args.shape.max_targets);
  const auto warps = static_cast<int>(std::clamp<int64_t>(divide_up(columns, kWarpSize), 1, kMostWarps));
  void (*kernel)(KernelArgs) = solve_kernel<false>;
  if (shared) kernel = solve_kernel<true>;
  cuda::launch("the matcher's solver", kernel, {args.shape.problems, warps * kWarpSize, shared ? words * 4 : 0}, stream,
               KernelArgs{args, cost, workspace, words});
}

}  // namespace detr::matching
