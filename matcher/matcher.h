// Public API: Hungarian matching of predictions to padded targets.
//
// Shapes: B images, Q queries, C logits, T the most targets in an image. "..." is any leading dimensions, such
// as decoder layers, which share the targets. Boxes are (cx, cy, w, h).
//
// All functions are safe to call from several threads and record no gradients. A wrong shape, type, device or
// option throws c10::ValueError. So does a count or label out of range on the CPU; on a GPU, where nothing
// waits for the device, it sets `failed`.
#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <string>

#include "matcher/options.h"

namespace detr {

// Entries past an image's count are padding, and may hold anything.
struct Targets {
  at::Tensor labels;  // [B, T] int64, in 0 .. C - 1
  at::Tensor boxes;   // [B, T, 4] floating point
  at::Tensor counts;  // [B] int64, in 0 .. T
  // The objects' own, by name. A number or an angle is float32 [B, T], and points are [B, T, N, 2], in shares of the
  // image. "mask" is uint8 [B, T, h, w] over the whole image, from 0 outside to 255 inside.
  std::map<std::string, at::Tensor> fields;
};

struct Match {
  // [..., B, copies * T] int64. Entry c * T + t is the query of copy c of target t; -1 for padding, and for
  // what is left over when the queries run out.
  at::Tensor query_of_target;
  // [..., B] bool. True where a cost was NaN or infinite; such an image has no matches.
  at::Tensor failed;
};

// The cost [..., B, Q, T] of giving each target to each query, from logits [..., B, Q, C] and boxes
// [..., B, Q, 4] of any floating-point type. It is float32, 0 in the padding, and stored with Q contiguous.
at::Tensor cost_matrix(const at::Tensor& logits, const at::Tensor& boxes, const Targets& targets,
                       const CostOptions& options = {});

// Adds to a result of cost_matrix, from the masks' logits [..., B, Q, P] at P points, and how far each of those lies
// inside each target, `wanted` [B, T, P], from 0 to 1.
void add_mask_costs(const at::Tensor& cost, const at::Tensor& logits, const at::Tensor& wanted,
                    const at::Tensor& counts, const MaskCostOptions& options = {});

// The assignment of least total cost for each image of cost [..., B, Q, T], in float32 arithmetic.
Match assign(const at::Tensor& cost, const at::Tensor& counts, const AssignOptions& options = {});

// assign(cost_matrix(...)), but on the CPU each image is solved while its costs are still in cache.
Match match(const at::Tensor& logits, const at::Tensor& boxes, const Targets& targets,
            const CostOptions& cost_options = {}, const AssignOptions& assign_options = {});

}  // namespace detr
