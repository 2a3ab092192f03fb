"""Matching against padded targets, which never waits for a GPU that has our kernels.

Shapes: B images, Q queries, C logits, T the most targets in an image. "..." is any leading dimensions, such as decoder
layers, which share the targets. Boxes are (cx, cy, w, h). Costs are float32, and no gradients are recorded.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from detr_cpp._errors import Error
from detr_cpp._operations import call, kernels, self_tested, untraced

Pairs = list[tuple[Tensor, Tensor]]

_LANES = 16  # the rows of a cost matrix are padded to whole vectors


class Costs(NamedTuple):
    """cost_class * (minus the class's probability, or the focal cost) + cost_bbox * L1 - cost_giou * GIoU."""

    cost_class: float = 1.0
    cost_bbox: float = 5.0
    cost_giou: float = 2.0
    focal: bool = False
    focal_alpha: float = 0.25
    focal_gamma: float = 2.0


_USUAL_COSTS = Costs()


def in_twos(parts: list[Tensor]) -> Pairs:
    return list(zip(parts[::2], parts[1::2], strict=True))


class Match(NamedTuple):
    query_of_target: Tensor  # int64 [..., B, copies * T]; -1 for padding, and where the queries ran out
    failed: Tensor  # bool [..., B]: a cost was NaN or infinite, and the image has no matches
    copies: int = 1

    def pairs(self) -> Pairs:
        """For each image, as SciPy gives them: its matched queries in order, and their targets. On the CPU."""
        found = self.query_of_target.cpu(), self.failed.cpu()
        return in_twos(untraced(call)(kernels.pairs.default, *found, self.copies))


def _fake_match(like: Tensor, targets: int) -> tuple[Tensor, Tensor]:
    images = like.shape[:-2]
    return like.new_empty((*images, targets), dtype=torch.int64), like.new_empty(images, dtype=torch.bool)


def _fake_cost_matrix(logits: Tensor, boxes: Tensor, labels: Tensor, *_: Any) -> Tensor:
    *images, queries, _classes = logits.shape
    padded = (queries + _LANES - 1) // _LANES * _LANES
    return logits.new_empty((*images, labels.shape[1], padded), dtype=torch.float32)[..., :queries].mT


def _fake_mask_costs(logits: Tensor, wanted: Tensor, *_: Any) -> Tensor:
    *images, queries, _points = logits.shape
    return logits.new_empty((*images, wanted.shape[1], queries), dtype=torch.float32).mT


torch.library.register_fake("detr_cpp::cost_matrix", _fake_cost_matrix)
torch.library.register_fake("detr_cpp::mask_costs", _fake_mask_costs)
torch.library.register_fake("detr_cpp::assign", lambda cost, _, copies: _fake_match(cost, copies * cost.shape[-1]))
torch.library.register_fake("detr_cpp::match", lambda *given: _fake_match(given[0], given[-1] * given[2].shape[1]))


def _agrees_with_cpu(device: torch.device) -> bool:
    generator = torch.Generator().manual_seed(1)
    logits, boxes, wanted = (
        torch.rand(3, *shape, generator=generator, device="cpu") for shape in [(70, 7), (70, 4), (90, 4)]
    )
    labels, counts = (7 * wanted[..., 0]).long(), torch.tensor([20, 0, 90], device="cpu")
    problem = [logits, boxes, labels, wanted, counts]
    for costs in (Costs(), Costs(focal=True)):
        cost = kernels.cost_matrix(*problem, *costs)
        found = kernels.cost_matrix(*(tensor.to(device) for tensor in problem), *costs)
        if not found.cpu().allclose(cost, 1e-4, 1e-4):
            return False

    masks = [boxes, wanted, counts]  # as if at four points
    found = kernels.mask_costs(*(tensor.to(device) for tensor in masks), 1, 1)
    if not found.cpu().allclose(kernels.mask_costs(*masks, 1, 1), 1e-4, 1e-4):
        return False

    whole = (100 * cost).round()  # sums are exact, so totals are equal whichever way ties fall

    def total(query: Tensor) -> Tensor:
        return ((whole + 1e4).gather(1, query.clamp_min(0)[:, None])[:, 0] * (query >= 0)).sum(1)

    on_device = kernels.assign(whole.to(device), counts.to(device), 1)[0].cpu()
    return bool(total(on_device).equal(total(kernels.assign(whole, counts, 1)[0])))


_has_kernels = self_tested(_agrees_with_cpu, "tensors are matched on the CPU")


def _run(operation: Any, tensors: list[Tensor], *options: object) -> Any:
    """Calls the operation where the tensors lie, or else on the CPU, and leaves the result with them."""
    device = tensors[0].device
    tensors = [tensor.detach() if tensor.requires_grad else tensor for tensor in tensors]
    if tensors[0].is_cpu or _has_kernels(device):
        return call(operation, *tensors, *options)
    result = call(operation, *(tensor.cpu() for tensor in tensors), *options)
    return result.to(device) if isinstance(result, Tensor) else [tensor.to(device) for tensor in result]


def cost_matrix(
    logits: Tensor, boxes: Tensor, labels: Tensor, target_boxes: Tensor, counts: Tensor, costs: Costs = _USUAL_COSTS
) -> Tensor:
    """[..., B, Q, T], and 0 in the padding, from the arguments of `match`."""
    cost: Tensor = _run(kernels.cost_matrix.default, [logits, boxes, labels, target_boxes, counts], *costs)
    return cost


def mask_costs(
    logits: Tensor, wanted: Tensor, counts: Tensor, cost_mask: float = 5.0, cost_dice: float = 5.0
) -> Tensor:
    """[..., B, Q, T], to add to a cost_matrix: the mean cross-entropy and the Dice loss of masks at the same P points.

    logits are [..., B, Q, P]. `wanted` [B, T, P] is 1 inside a target and 0 outside.
    """
    cost: Tensor = _run(kernels.mask_costs.default, [logits, wanted, counts], cost_mask, cost_dice)
    return cost


def linear_sum_assignment(cost: Tensor, counts: Tensor | None = None, *, copies: int = 1) -> Match:
    """The cheapest assignment for each matrix of cost [..., B, Q, T], or for its first counts [B] columns."""
    if cost.dim() < 3:
        raise Error(f"expected costs [..., batch, queries, targets], found {list(cost.shape)}.")
    if counts is None:
        counts = torch.full([cost.shape[-3]], cost.shape[-1], device=cost.device)
    query_of_target, failed = _run(kernels.assign.default, [cost, counts], copies)
    return Match(query_of_target, failed, copies)


def match(
    logits: Tensor,
    boxes: Tensor,
    labels: Tensor,
    target_boxes: Tensor,
    counts: Tensor,
    costs: Costs = _USUAL_COSTS,
    *,
    copies: int = 1,
) -> Match:
    """Gives each target `copies` queries.

    logits are [..., B, Q, C] and boxes [..., B, Q, 4]. labels are int64 [B, T], target_boxes [B, T, 4] and counts
    int64 [B]; what lies past an image's count is ignored.
    """
    tensors = [logits, boxes, labels, target_boxes, counts]
    query_of_target, failed = _run(kernels.match.default, tensors, *costs, copies)
    return Match(query_of_target, failed, copies)
