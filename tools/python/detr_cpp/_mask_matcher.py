"""RF-DETR's matcher with masks, under the signature that transformers calls."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn.functional import grid_sample
from torch.nn.utils.rnn import pad_sequence

from detr_cpp._errors import Error
from detr_cpp._matcher import ListedTargets, pad_targets
from detr_cpp._operations import call, kernels, untraced
from detr_cpp._padded import Costs, Match, Pairs, cost_matrix, linear_sum_assignment, mask_costs

_WORST_COST = 1e30  # sums of it stay finite


def _wanted_at(points: Tensor, targets: ListedTargets) -> Tensor:
    """[B, T, P], from the nearest pixels, without first making floats of the whole masks."""
    parts = []
    for image, target in enumerate(targets):
        masks, count = target["masks"], len(target["boxes"])
        if count == 0:
            parts.append(points.new_empty(0, len(points)))
            continue
        if masks.dim() != 3 or len(masks) != count or masks.numel() == 0:
            raise Error(f"image {image}: expected masks [{count}, height, width], found {list(masks.shape)}.")
        height, width = masks.shape[1:]
        x, y = ((points[:, i] * side).long().clamp_max(side - 1) for i, side in enumerate([width, height]))
        parts.append(masks.to(points.device).flatten(1).index_select(1, y * width + x).float())
    return pad_sequence(parts, batch_first=True)


class MaskMatcher(torch.nn.Module):
    """Stands in for transformers' RfDetrHungarianMatcher. It draws the same random points."""

    def __init__(
        self,
        class_cost: float = 1,
        bbox_cost: float = 1,
        giou_cost: float = 1,
        mask_point_sample_ratio: int = 16,
        cost_mask_class_cost: float = 1,
        cost_mask_dice_cost: float = 1,
    ) -> None:
        super().__init__()
        self.costs = Costs(class_cost, bbox_cost, giou_cost, focal=True)
        self.weights = cost_mask_class_cost, cost_mask_dice_cost
        self.ratio = mask_point_sample_ratio

    def forward(self, outputs: Mapping[str, Tensor], targets: ListedTargets, group_detr: int = 1) -> Pairs:
        """As HungarianMatcher, but each of `group_detr` runs of queries is matched to all the targets.

        `outputs` has "logits", "pred_boxes" and "pred_masks" [B, Q, h, w], and each target has "masks" [n, H, W] too.
        """
        return untraced(self._match)(outputs, targets, group_detr).pairs()

    def _match(self, outputs: Mapping[str, Tensor], targets: ListedTargets, groups: int) -> Match:
        logits, boxes, masks = (outputs[key].detach() for key in ("logits", "pred_boxes", "pred_masks"))
        if masks.dim() != 4 or masks.shape[:2] != logits.shape[:2]:
            raise Error(f"expected masks {list(logits.shape[:2])} x height x width, found {list(masks.shape)}.")
        if groups < 1:
            raise Error(f"expected at least 1 group, found {groups}.")
        padded = pad_targets(targets, logits)
        cost = cost_matrix(logits, boxes, *padded, self.costs)
        # transformers counts its points by the size of the boxes, and not of the masks.
        points = torch.rand(max(boxes.numel() // self.ratio, 1), 2, device=masks.device)
        cost += self._mask_costs(masks, points, targets, padded.counts)
        cost.nan_to_num_(_WORST_COST, _WORST_COST, _WORST_COST)

        each = logits.shape[1] // groups  # any others are left out
        by_group = cost[:, : groups * each].unflatten(1, (groups, each)).transpose(0, 1)
        query, failed, _ = linear_sum_assignment(by_group, padded.counts)
        first = each * torch.arange(groups, device=query.device).view(-1, 1, 1)
        return Match(query.where(query < 0, query + first).transpose(0, 1).flatten(1), failed.any(0), groups)

    def _mask_costs(self, masks: Tensor, points: Tensor, targets: ListedTargets, counts: Tensor) -> Tensor:
        if masks.is_cpu:
            points = points[points[:, 1].argsort()]  # so that a mask is read from its top to its bottom
            wanted = _wanted_at(points, targets)
            cost: Tensor = call(kernels.whole_mask_costs.default, masks, points, wanted, counts, *self.weights)
            return cost
        found = grid_sample(masks.float(), (2 * points - 1).expand(len(masks), 1, -1, 2), align_corners=False)
        return mask_costs(found[:, :, 0], _wanted_at(points, targets), counts, *self.weights)
