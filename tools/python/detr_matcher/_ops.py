"""Loads the operations, and decides which devices run them."""

import functools
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

torch.ops.load_library(str(Path(__file__).with_name("libdetr_matcher_ops.so")))
ops = torch.ops.detr_matcher

_LANES = 16  # the rows of a cost matrix are padded to whole vectors


def _fake_match(like: Tensor, targets: int) -> tuple[Tensor, Tensor]:
    images = like.shape[:-2]
    return like.new_empty((*images, targets), dtype=torch.int64), like.new_empty(images, dtype=torch.bool)


def _fake_cost_matrix(logits: Tensor, boxes: Tensor, labels: Tensor, *_: Any) -> Tensor:
    *images, queries, _classes = logits.shape
    padded = (queries + _LANES - 1) // _LANES * _LANES
    return logits.new_empty((*images, labels.shape[1], padded), dtype=torch.float32)[..., :queries].mT


torch.library.register_fake("detr_matcher::cost_matrix", _fake_cost_matrix)
torch.library.register_fake("detr_matcher::assign", lambda cost, _, copies: _fake_match(cost, copies * cost.shape[-1]))
torch.library.register_fake("detr_matcher::match", lambda *given: _fake_match(given[0], given[-1] * given[2].shape[1]))


def _agrees_with_cpu(device: torch.device) -> bool:
    generator = torch.Generator().manual_seed(1)
    logits, boxes, wanted = (
        torch.rand(3, *shape, generator=generator, device="cpu") for shape in [(70, 7), (70, 4), (90, 4)]
    )
    labels, counts = (7 * wanted[..., 0]).long(), torch.tensor([20, 0, 90], device="cpu")
    problem = [logits, boxes, labels, wanted, counts]
    for focal in ([], [0.25, 2.0]):
        cost = ops.cost_matrix(*problem, [1.0, 5.0, 2.0], focal)
        found = ops.cost_matrix(*(tensor.to(device) for tensor in problem), [1.0, 5.0, 2.0], focal)
        if not found.cpu().allclose(cost, 1e-4, 1e-4):
            return False

    whole = (100 * cost).round()  # sums are exact, so totals are equal whichever way ties fall

    def total(query: Tensor) -> Tensor:
        return ((whole + 1e4).gather(1, query.clamp_min(0)[:, None])[:, 0] * (query >= 0)).sum(1)

    on_device = ops.assign(whole.to(device), counts.to(device), 1)[0].cpu()
    return bool(total(on_device).equal(total(ops.assign(whole, counts, 1)[0])))


@functools.cache
def _has_sound_kernels(device: torch.device) -> bool:
    try:
        if _agrees_with_cpu(device):
            return True
        reason = "its kernels disagree with the CPU's"
    except NotImplementedError:
        reason = "this build has no kernels for it"
    except RuntimeError as error:
        reason = str(error)
    warnings.warn(f"detr_matcher: tensors on {device} are matched on the CPU, because {reason}.", stacklevel=4)
    return False


def run(operation: Any, tensors: list[Tensor], *options: object) -> Any:
    """Calls the operation where the tensors lie, or else on the CPU, and leaves the result with them."""
    device = tensors[0].device
    tensors = [tensor.detach() if tensor.requires_grad else tensor for tensor in tensors]
    try:
        if device.type == "cpu" or _has_sound_kernels(device):
            return operation(*tensors, *options)
        result = operation(*(tensor.cpu() for tensor in tensors), *options)
    except RuntimeError as error:
        # Our std::invalid_argument is a ValueError in torch 2.10, but not in 2.16.
        if str(error).startswith("detr_matcher: "):
            raise ValueError(str(error)) from None
        raise
    return result.to(device) if isinstance(result, Tensor) else [tensor.to(device) for tensor in result]
