// The losses of RT-DETR's family for all layers at once: the label loss, L1 and GIoU as one operation.
#pragma once

#include "detr/network.h"
#include "kernels/quality_loss/launch.h"

namespace detr {

using quality_kernel::LabelLoss;

inline constexpr LabelLoss kVarifocal{0.75F, 2, 1, true};             // Zhang et al., 2021
inline constexpr LabelLoss kMatchabilityAware{1, 1.5F, 1.5F, false};  // Huang et al., 2025

// K targets of each image, and the query that each has in each layer.
struct Pairing {
  at::Tensor query;   // int64 [L, B, K]; -1 for none, and then the target may hold anything
  at::Tensor labels;  // int64 [B, K]
  at::Tensor boxes;   // float32 [B, K, 4]
};

Pairing pairing_of(const Match& match, const Targets& targets);

// [3]: the sums over layers, images and queries, in the order of quality_kernel::Term. Of float32 predictions.
at::Tensor layer_losses(const Predictions& predictions, const Pairing& pairing, const LabelLoss& label);
at::Tensor layer_losses_reference(const Predictions& predictions, const Pairing& pairing, const LabelLoss& label);

// Those sums times `factor`, as "label", "l1" and "giou".
Losses named_layer_losses(const at::Tensor& sums, const at::Tensor& factor, const CostOptions& weights);

// [L, B, K, ...]: the matched queries' rows of `values` [L, B, Q, ...], or the first query's.
at::Tensor rows_of_pairs(const at::Tensor& values, const Pairing& pairing);

// [L, B, K, 4], and harmless where there is no query.
at::Tensor wanted_boxes(const Pairing& pairing);

// `base` [L, B, N] with each pair's value at its index.
at::Tensor with_pairs_set(const at::Tensor& base, const Pairing& pairing, const at::Tensor& index,
                          const at::Tensor& values);

}  // namespace detr
