// What the matcher's kernels take: pointers and sizes, no torch.
//
// A "problem" is one image of one decoder layer; problem p has the targets of image p % batch. Its costs are T
// rows of Q, because a solver's inner loop runs over the queries of one target.
#pragma once

#include <cstdint>

#include "kernels/cuda/stream.h"
#include "kernels/precision.h"
#include "matcher/options.h"

namespace detr::matching {

// Keeps GIoU finite for boxes of no area.
inline constexpr float kSmallestArea = 1e-12F;

struct Shape {
  int64_t problems, batch, queries, max_targets;
};

struct CostArgs {
  Shape shape;
  int64_t classes;
  CostOptions options;
  Precision precision;  // of logits and boxes; the CPU takes only kFloat
  const void* logits;   // [problems, Q, C]
  const void* boxes;    // [problems, Q, 4]
  const int64_t* target_labels;
  const float* target_boxes;
  const int64_t* target_counts;
};

// Row t of problem p starts at values + p * problem_stride + t * row_stride.
template <typename Float>
struct CostRows {
  Float* values;
  int64_t problem_stride, row_stride;
};

struct MaskCostArgs {
  Shape shape;
  int64_t points;
  MaskCostOptions options;
  const float* logits;  // [problems, Q, points]
  const float* wanted;  // [batch, T, points]
  const int64_t* target_counts;
};

struct SolveArgs {
  Shape shape;
  int64_t copies;
  const int64_t* target_counts;
  int64_t* query_of_target;  // [problems, copies * T]
  bool* failed;              // [problems]
};

// The CPU functions handle the problems [first, last). Rows that they write are padded to kMaxLanes.
void cost_cpu(const CostArgs& args, CostRows<float> cost, int64_t first, int64_t last);
void add_mask_costs_cpu(const MaskCostArgs& args, CostRows<float> cost, int64_t first, int64_t last);
void solve_cpu(const SolveArgs& args, CostRows<const float> cost, int64_t first, int64_t last);
void solve_dlib(const SolveArgs& args, CostRows<const float> cost, int64_t first, int64_t last);

// cost_cpu, then solve_cpu, through a buffer of one problem.
void match_cpu(const CostArgs& cost_args, const SolveArgs& solve_args, int64_t first, int64_t last);

// The CUDA functions queue one kernel each; they neither allocate nor wait.
void cost_cuda(const CostArgs& args, CostRows<float> cost, CudaStream stream);
void add_mask_costs_cuda(const MaskCostArgs& args, CostRows<float> cost, CudaStream stream);
void solve_cuda(const SolveArgs& args, CostRows<const float> cost, int32_t* workspace, CudaStream stream);

// How many int32 of `workspace` solve_cuda needs: 0 while a problem's state fits in shared memory.
int64_t solve_cuda_workspace(const Shape& shape, int64_t copies);

}  // namespace detr::matching
