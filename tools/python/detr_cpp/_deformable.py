"""Multi-scale deformable attention (Zhu et al., 2021)."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from detr_cpp._errors import Error
from detr_cpp._operations import call, kernels, register_gradients, self_tested

_MOST_LEVELS = 8  # that the kernels take

register_gradients("deformable_attention", differentiable=3)
torch.library.register_fake(
    "detr_cpp::deformable_attention",
    lambda value, _, weights, __: value.new_empty(*weights.shape[:2], value.shape[2] * value.shape[3]),
)


def _agrees_with_cpu(device: torch.device) -> bool:
    generator = torch.Generator().manual_seed(1)
    shapes = [(2, 5, 3 * 36), (2, 40, 3, 36), (2, 5, 3, 5, 2), (2, 5, 3, 5)]
    # No location is near a token's centre, where its gradient jumps.
    given = [(torch.randint(-2, 10, shape, generator=generator, device="cpu") + 0.25) / 8 for shape in shapes]

    def results(place: torch.device | str) -> Tensor:
        grad, *inputs = *(tensor.to(place) for tensor in given), [4, 8, 3, 2, 4, 2]
        found = kernels.deformable_attention(*inputs), *kernels.deformable_attention_backward(grad, *inputs)
        return torch.cat([tensor.flatten() for tensor in found]).cpu()

    return bool(results(device).allclose(results("cpu"), 1e-4, 1e-3))


_has_kernels = self_tested(_agrees_with_cpu, "deformable attention is computed by grid_sample")


def _sample_in_torch(
    value: Tensor, shapes: Sequence[Sequence[int]], locations: Tensor, weights: Tensor, points: Sequence[int]
) -> Tensor:
    wide = torch.promote_types(value.dtype, torch.float32)
    maps = value.to(wide).permute(0, 2, 3, 1).flatten(0, 1).split([height * width for height, width in shapes], 2)
    grids = (2 * locations.to(wide) - 1).transpose(1, 2).flatten(0, 1).split(list(points), 2)
    samples = [
        functional.grid_sample(tokens.unflatten(2, tuple(shape)), grid, align_corners=False)
        for tokens, shape, grid in zip(maps, shapes, grids, strict=True)
    ]
    sums = (torch.cat(samples, 3) * weights.to(wide).transpose(1, 2).flatten(0, 1)[:, None]).sum(3)
    return sums.unflatten(0, (value.shape[0], value.shape[2])).flatten(1, 2).mT.contiguous().to(value.dtype)


def deformable_attention(
    value: Tensor, shapes: Sequence[Sequence[int]], locations: Tensor, weights: Tensor, points: Sequence[int]
) -> Tensor:
    """[B, Q, heads * channels]: each query's weighted sum of bilinear samples.

    `value` [B, tokens, heads, channels] holds maps of those `shapes`, which are heights and widths. `locations`
    [B, Q, heads, P, 2] are x and y from 0 to 1, and `weights` are [B, Q, heads, P]. Each map has its `points` of P.
    """
    levels = [number for shape, count in zip(shapes, points, strict=True) for number in (*shape, count)]
    tokens = sum([height * width for height, width in shapes])
    if value.dim() != 4 or value.shape[1] != tokens or not value.is_floating_point():
        raise Error(
            f"deformable_attention: expected a floating-point value [B, {tokens}, heads, channels], found "
            f"{value.dtype} {list(value.shape)}."
        )
    batch, heads = value.shape[0], value.shape[2]
    if weights.shape[:1] + weights.shape[2:] != (batch, heads, sum(points)) or locations.shape != (*weights.shape, 2):
        raise Error(
            f"deformable_attention: expected weights [{batch}, Q, {heads}, {sum(points)}] and two coordinates for "
            f"each, found {list(weights.shape)} and {list(locations.shape)}."
        )
    if value.dtype == torch.float64 or len(shapes) > _MOST_LEVELS or not (value.is_cpu or _has_kernels(value.device)):
        return _sample_in_torch(value, shapes, locations, weights, points)
    sampled: Tensor = call(kernels.deformable_attention.default, value, locations, weights, levels)
    return sampled
