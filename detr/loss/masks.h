// A mask's logits are the products of its query and a map's tokens. In training a network gives those two.
#pragma once

#include "base/settings.h"
#include "detr/network.h"

namespace detr {

// Among a set's extras, in training.
inline constexpr const char* kMaskQueries = "mask_queries";  // [L, B, Q, D + 1], where the last is a bias
inline constexpr const char* kMaskMap = "mask_map";          // [B, D, h, w], with contiguous channels

// loss.mask_weight and loss.dice_weight.
MaskCostOptions read_mask_weights(const Settings& loss);

// float32 [B, N, h, w], of queries [B, N, D + 1].
at::Tensor whole_mask_logits(const at::Tensor& queries, const at::Tensor& map);

// [B, T]: 1 for a target whose mask has a pixel, and else 0.
at::Tensor have_masks(const at::Tensor& masks);

// "mask" and "dice", as in MaskCostOptions, of logits and `wanted` [..., P]. Each pair counts for its `share` [...].
Losses mask_losses(const at::Tensor& logits, const at::Tensor& wanted, const at::Tensor& share,
                   const MaskCostOptions& weights);

}  // namespace detr
