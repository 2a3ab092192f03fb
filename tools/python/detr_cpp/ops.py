"""Differentiable operations for PyTorch's trainers. They work under autocast and torch.compile.

Importing this module registers them as torch.ops.detr_cpp. Shapes: L layers, B images, Q queries, C logits, T the
most targets in an image. Boxes are (cx, cy, w, h).
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from detr_cpp._library import native

_TRAINED = ("logits", "boxes", "edges")


def _sample(value: Tensor, locations: Tensor, weights: Tensor, levels: list[int]) -> Tensor:
    return native.deformable_attention(value, locations, weights, levels)


def _sample_backward(
    grad: Tensor, value: Tensor, locations: Tensor, weights: Tensor, levels: list[int]
) -> list[Tensor]:
    return list(native.deformable_attention_backward(grad, value, locations, weights, levels))


def _keep_sampled(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:3])
    ctx.levels = inputs[3]


_sampling = torch.library.custom_op("detr_cpp::deformable_attention", _sample, mutates_args=())
_sampling_backward = torch.library.custom_op(
    "detr_cpp::deformable_attention_backward", _sample_backward, mutates_args=()
)
_sampling.register_fake(
    lambda value, _, weights, __: value.new_empty(*weights.shape[:2], value.shape[2] * value.shape[3])
)
_sampling_backward.register_fake(lambda _, *given: [tensor.new_empty(tensor.shape) for tensor in given[:3]])
_sampling.register_autograd(
    lambda ctx, grad: (*_sampling_backward(grad, *ctx.saved_tensors, ctx.levels), None), setup_context=_keep_sampled
)


def deformable_attention(
    value: Tensor, shapes: Sequence[Sequence[int]], locations: Tensor, weights: Tensor, points: Sequence[int]
) -> Tensor:
    """[B, Q, heads * channels]: each query's weighted sum of bilinear samples.

    `value` [B, tokens, heads, channels] holds maps of those `shapes`, which are heights and widths. `locations`
    [B, Q, heads, P, 2] are x and y from 0 to 1, and `weights` are [B, Q, heads, P]. Each map has its `points` of P.
    """
    levels = [number for shape, count in zip(shapes, points, strict=True) for number in (*shape, count)]
    return _sampling(value, locations, weights, levels)


class Targets(NamedTuple):
    labels: Tensor  # int64 [B, T]
    boxes: Tensor  # [B, T, 4]
    counts: Tensor  # int64 [B]; what lies past an image's count is ignored


def pad_targets(targets: Sequence[Mapping[str, Tensor]], like: Tensor) -> Targets:
    """From each image's "labels" (or "class_labels") and "boxes", on the device of `like`."""
    labels = [target["class_labels" if "class_labels" in target else "labels"] for target in targets]
    call = torch.compiler.disable(native.pad_targets) if torch.compiler.is_compiling() else native.pad_targets
    return Targets(*call(labels, [target["boxes"] for target in targets], like))


@functools.cache
def _criterion(recipe: str) -> Any:
    name, *settings = recipe.split(" ")
    return native.Criterion(name, settings)


def _term_names(keys: str) -> list[str]:
    first, *later = (names.split(",") for names in keys.split(";"))
    names = ["label", "l1", "giou"] + (["edge", "distillation"] if "edges" in first else [])
    return names + ([f"denoising_{name}" for name in names] if later else [])


def _trained_places(keys: str) -> list[int]:
    return [place for place, key in enumerate(keys.replace(";", ",").split(",")) if key in _TRAINED]


def _differentiate(recipe: str, keys: str, tensors: list[Tensor], targets: list[Tensor]) -> list[Tensor]:
    """The total, the terms, and the total's gradients: one pass gives them all. `keys` names each set's tensors."""
    rest = iter(tensors)
    sets = [{key: next(rest) for key in names.split(",")} for names in keys.split(";")]
    trained = [key for key in _TRAINED if key in sets[0]]
    count = targets[3] if len(targets) > 3 else None
    names, terms, gradients = _criterion(recipe).differentiate(sets, trained, targets[:3], count)
    if names != _term_names(keys):
        raise ValueError(f"set_loss: the recipe {recipe.split()[0]} gives {names}, which do not fit these predictions.")
    return [terms.sum(), terms, *gradients]


def _fake_losses(recipe: str, keys: str, tensors: list[Tensor], targets: list[Tensor]) -> list[Tensor]:
    shapes = [(), (len(_term_names(keys)),), *(tensors[place].shape for place in _trained_places(keys))]
    return [tensors[0].new_empty(shape) for shape in shapes]


def _keep_gradients(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    ctx.save_for_backward(*output[2:])
    ctx.set_materialize_grads(False)
    ctx.places, ctx.counts = _trained_places(inputs[1]), (len(inputs[2]), len(inputs[3]))


def _scale_gradients(ctx: Any, grads: list[Tensor]) -> tuple[Any, ...]:
    scaled = {place: gradient * grads[0] for place, gradient in zip(ctx.places, ctx.saved_tensors, strict=True)}
    return None, None, [scaled.get(place) for place in range(ctx.counts[0])], [None] * ctx.counts[1]


_losses = torch.library.custom_op("detr_cpp::set_loss", _differentiate, mutates_args=())
_losses.register_fake(_fake_losses)
_losses.register_autograd(_scale_gradients, setup_context=_keep_gradients)


class Losses(NamedTuple):
    total: Tensor  # NaN if a cost was not finite
    terms: dict[str, Tensor]  # weighted, summed over layers, and without gradients


def set_loss(
    predictions: Mapping[str, Tensor],
    targets: Targets,
    recipe: str = "detr-r50",
    settings: Sequence[str] = (),
    *,
    denoising: Mapping[str, Tensor] | None = None,
    target_count: Tensor | None = None,
) -> Losses:
    """Matches every layer to the targets, and gives the losses of a recipe of DETR, RT-DETR or D-FINE.

    `predictions` has "logits" [L, B, Q, C] and "boxes" [L, B, Q, 4]; docs/python.md lists what D-FINE and `denoising`
    add. `settings` change the recipe, as in "loss.giou_weight=1". Sums are divided by `target_count`, by default the
    batch's own.
    """
    sets = [predictions] if denoising is None else [predictions, denoising]
    orders = [[key for key in _TRAINED if key in one] + [key for key in one if key not in _TRAINED] for one in sets]
    tensors = [one[key] for one, order in zip(sets, orders, strict=True) for key in order]
    tensors = [tensor.float() if tensor.is_floating_point() else tensor for tensor in tensors]
    keys = ";".join([",".join(order) for order in orders])
    given = [*targets] if target_count is None else [*targets, target_count.float()]
    total, terms, *_ = _losses(" ".join([recipe, *settings]), keys, tensors, given)
    return Losses(total, dict(zip(_term_names(keys), terms.detach().unbind(), strict=True)))
