"""RF-DETR's matcher with masks, under the signature that transformers calls."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import grid_sample
from torch.nn.utils.rnn import pad_sequence

from detr_cpp._matcher import ListedTargets, pad_targets
from detr_cpp._padded import Costs, Pairs, cost_matrix, linear_sum_assignment, mask_costs


def _nearest(masks: Tensor, points: Tensor) -> Tensor:
    """[n, P], without first making floats of the whole masks."""
    x, y = ((points[:, i] * side).long().clamp_max(side - 1) for i, side in enumerate([masks.shape[2], masks.shape[1]]))
    return masks[:, y, x].float()


class MaskMatcher(torch.nn.Module):
    """Takes as many points as transformers does, and the same random ones."""

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.costs = Costs(config.class_cost, config.bbox_cost, config.giou_cost, focal=True)
        self.weights = config.mask_class_loss_coefficient, config.mask_dice_loss_coefficient
        self.ratio = config.mask_point_sample_ratio

    def forward(self, outputs: Mapping[str, Tensor], targets: ListedTargets, group_detr: int) -> Pairs:
        def by_group(rows: Tensor) -> Tensor:
            return rows.detach().unflatten(1, (group_detr, -1)).transpose(0, 1)

        masks, padded = outputs["pred_masks"].detach().float(), pad_targets(targets, outputs["logits"])
        images, queries = masks.shape[:2]
        points = torch.rand(1, max(images * queries // self.ratio, 1), 2, device=masks.device)
        found = grid_sample(masks, (2 * points - 1).expand(images, 1, -1, 2), align_corners=False)[:, :, 0]
        wanted = pad_sequence([_nearest(target["masks"], points[0]) for target in targets], batch_first=True)
        cost = cost_matrix(by_group(outputs["logits"]), by_group(outputs["pred_boxes"]), *padded, self.costs)
        cost += by_group(mask_costs(found, wanted, padded.counts, *self.weights))
        match = linear_sum_assignment(cost, padded.counts)
        first = torch.arange(0, queries, queries // group_detr, device=cost.device).view(-1, 1, 1)
        query = match.query_of_target.where(match.query_of_target < 0, match.query_of_target + first)
        return match._replace(
            query_of_target=query.transpose(0, 1).flatten(1), failed=match.failed.any(0), copies=group_detr
        ).pairs()
