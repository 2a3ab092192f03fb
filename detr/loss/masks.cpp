#include "detr/loss/masks.h"

namespace detr {

MaskCostOptions read_mask_weights(const Settings& loss) {
  return {static_cast<float>(loss.number("mask_weight", 0, 1e3)),
          static_cast<float>(loss.number("dice_weight", 0, 1e3))};
}

at::Tensor whole_mask_logits(const at::Tensor& queries, const at::Tensor& map) {
  const auto parts = queries.to(at::kFloat).split_with_sizes({map.size(1), 1}, 2);
  return (at::bmm(parts[0], map.to(at::kFloat).flatten(2)).to(at::kFloat) + parts[1])
      .unflatten(2, {map.size(2), map.size(3)});
}

at::Tensor have_masks(const at::Tensor& masks) { return masks.flatten(2).amax(2).gt(0).to(at::kFloat); }

Losses mask_losses(const at::Tensor& logits, const at::Tensor& wanted, const at::Tensor& share,
                   const MaskCostOptions& weights) {
  const at::Tensor entropy = at::binary_cross_entropy_with_logits(logits, wanted, {}, {}, at::Reduction::None).mean(-1);
  const at::Tensor found = logits.sigmoid();
  const at::Tensor dice = ((2 * (found * wanted).sum(-1)) + 1) / (found.sum(-1) + wanted.sum(-1) + 1);
  Losses losses;
  losses.add("mask", (entropy * share).sum(), weights.mask_weight);
  losses.add("dice", ((1 - dice) * share).sum(), weights.dice_weight);
  return losses;
}

}  // namespace detr
