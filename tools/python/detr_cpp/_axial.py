"""The axial model's prediction in operations that ONNX has, for any batch, height and width.

It follows detr/models/axial, and each export checks that it still does.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional


class Weights:
    """The tensors below a name, and the layers that they make."""

    def __init__(self, tensors: Mapping[str, Tensor], prefix: str = "") -> None:
        self.tensors, self.prefix = tensors, prefix

    def __truediv__(self, name: str) -> "Weights":
        return Weights(self.tensors, f"{self.prefix}{name}.")

    def __getitem__(self, name: str) -> Tensor:
        return self.tensors[self.prefix + name]

    def linear(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(x, self[f"{name}.weight"], self[f"{name}.bias"])

    def mlp(self, name: str, x: Tensor) -> Tensor:
        return self.linear(f"{name}.second", self.linear(f"{name}.first", x).relu())

    def norm(self, name: str, x: Tensor) -> Tensor:
        weight = self[f"{name}.weight"]
        return functional.layer_norm(x, [int(weight.shape[0])], weight, self[f"{name}.bias"])

    def block(self, x: Tensor, stride: int | tuple[int, int]) -> Tensor:
        sums = functional.conv2d(x, self["conv.weight"], None, stride, 1)
        statistics = (self[f"norm.{name}"] for name in ("running_mean", "running_var", "weight", "bias"))
        return functional.batch_norm(sums, *statistics).relu()

    def context(self, tokens: Tensor, reach: int) -> Tensor:
        padded = functional.pad(tokens, (0, 0, reach, reach))
        mixed = self.linear("mix", torch.cat([padded[:, : -2 * reach], tokens, padded[:, 2 * reach :]], 2))
        normed = functional.group_norm(mixed.transpose(1, 2), 8, self["norm.weight"], self["norm.bias"])
        return tokens + normed.transpose(1, 2).relu()

    def line_pool(self, lines: Tensor) -> Tensor:
        return self.linear("merge", torch.cat([self.linear("probe", lines).amax(2), lines.mean(2)], 2))

    def cross_pool(self, lines: Tensor, crossing: Tensor) -> Tensor:
        at_points = crossing.reshape(lines.shape[0], lines.shape[2], -1, crossing.shape[2]).mean(2)
        return (self / "pool").line_pool((lines + self.linear("hint", self.norm("norm", at_points))[:, None]).relu())


class Lines(NamedTuple):
    """The row queries, or the column queries."""

    tokens: Tensor
    boxes: Tensor


class Bands(NamedTuple):
    start: Tensor
    end: Tensor
    real: Tensor


def _places(tokens: Tensor) -> Tensor:
    return torch.arange(tokens.shape[1])


def _centres(tokens: Tensor) -> Tensor:
    return (_places(tokens).float() + 0.5) / tokens.shape[1]


def _split(both: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    return both[:, : rows.shape[1]], both[:, rows.shape[1] :]


def _encode(weights: Weights, ink: Tensor, pools: bool) -> tuple[Tensor, ...]:
    first = (weights / "patches").block(ink, 2 if pools else 4)
    fine = (weights / "stem").block(functional.max_pool2d(first, 2) if pools else first, 1)
    tall, wide = (
        (weights / name / "second").block((weights / name / "first").block(fine, stride), stride).permute(order)
        for name, stride, order in [("tall", (1, 2), (0, 2, 3, 1)), ("wide", (2, 1), (0, 3, 2, 1))]
    )

    def in_context(name: str, tokens: Tensor) -> Tensor:
        for i in range(4):
            tokens = (weights / name / f"context{i}").context(tokens, 2**i)
        return tokens

    rows = in_context("rows", (weights / "row_pool").line_pool(tall))
    return rows, in_context("columns", (weights / "column_pool").cross_pool(wide, rows)), fine, tall, wide


def _attend(weights: Weights, x: Tensor, heads: int) -> Tensor:
    by_head = weights.linear("in", x).reshape(x.shape[0], x.shape[1], 3 * heads, -1).transpose(1, 2)
    parts = (by_head[:, i * heads : (i + 1) * heads] for i in range(3))
    return weights.linear("out", functional.scaled_dot_product_attention(*parts).transpose(1, 2).flatten(2))


def _point(weights: Weights, x: Tensor, tokens: Tensor, centre: Tensor, size: Tensor) -> tuple[Tensor, Tensor]:
    keys, asked, centres = weights.linear("key", tokens), weights.mlp("query", x) / math.sqrt(32), _centres(tokens)
    pitch = 2 * centres[0]
    edges = []
    for i, before in enumerate([centre - size / 2, centre + size / 2]):
        logits = asked[..., 32 * i : 32 * i + 32] @ keys[..., 33 * i : 33 * i + 32].transpose(1, 2)
        logits = logits - (centres - before[..., None]).abs() / (0.15 * size + pitch)[..., None]
        near = (logits.argmax(2, keepdim=True) + torch.tensor([-1, 0, 1])).clamp_min(0).minimum(_places(tokens)[-1])
        exact = (centres + keys[..., 33 * i + 32].tanh() * pitch)[:, None].expand_as(logits)
        edges.append((logits.gather(2, near).softmax(2) * exact.gather(2, near)).sum(2))
    extent = (edges[1] - edges[0]).clamp_min(1e-3)
    return edges[0] + extent / 2, extent


def _find_bands(scores: Tensor, centres: Tensor, sizes: Tensor) -> Bands:
    tokens = _places(scores)[-1] + 1
    count = (tokens // 3 + 8).minimum(tokens).clamp_max(256)
    best, queries = (sorted_[:, :count] for sorted_ in scores.sort(1, descending=True))
    centre, size = centres.gather(1, queries), sizes.gather(1, queries)
    edges = torch.stack([centre - size / 2, centre + size / 2], 2).flatten(1)
    score, reach = (torch.stack([x, x], 2).flatten(1) for x in (best, (0.35 * size).maximum(1 / tokens.float())))
    near = ((edges[:, :, None] - edges[:, None]).abs() < reach[:, :, None].minimum(reach[:, None])).float()
    kept = (score > 0.25) & ((near * (_places(edges) < _places(edges)[:, None])).sum(2) == 0)
    votes = near * score[:, None] ** 3
    cuts = ((votes * edges[:, None]).sum(2) / votes.sum(2)).clamp(0, 1).where(kept, 2).sort(1).values
    end = cuts[:, 1 : count + 1]
    return Bands(cuts[:, :count].clamp_max(1), end.clamp_max(1), end < 2)


def _zones(bands: Bands, tokens: Tensor) -> Tensor:
    start, end = bands.start * tokens.shape[1], bands.end * tokens.shape[1]
    middle, places = (start + end) / 2, _places(tokens).float()
    starts, ends = (torch.stack(x, 2).flatten(1)[..., None] for x in ([end - 1, start, middle], [end + 1, middle, end]))
    overlap = (ends.minimum(places + 1) - starts.maximum(places)).clamp_min(0)
    return overlap / overlap.sum(2, keepdim=True).clamp_min(1e-3)


def _read_cells(weights: Weights, fine: Tensor, lines: list[Lines], bands: list[Bands]) -> Tensor:
    down, across = (_zones(own, line.tokens) for own, line in zip(bands, lines, strict=True))
    means = down[:, None] @ fine @ across.transpose(1, 2)[:, None]
    means = means.reshape(fine.shape[0], fine.shape[1], bands[0].real.shape[1], 3, -1, 3).permute(0, 2, 4, 5, 3, 1)
    read = []
    for name, zones, own, (tokens, _) in zip(["rows", "columns"], [down, across], bands, lines, strict=True):
        size = (1 + (own.end - own.start) * tokens.shape[1]).log()[..., None]
        zoned = (zones @ (weights / name).norm("norm", tokens)).reshape(size.shape[0], size.shape[1], -1)
        read.append((weights / name).linear("read", torch.cat([zoned, size], 2)))
    return weights.linear("look", (means.flatten(3) + 0.01).sqrt()) + read[0][:, :, None] + read[1][:, None]


def _surroundings(cells: Tensor, real: Tensor) -> Tensor:
    x = cells * real
    padded = functional.pad(x, (0, 0, 1, 1, 1, 1))
    beside = [padded[:, :-2, 1:-1], padded[:, 2:, 1:-1], padded[:, 1:-1, :-2], padded[:, 1:-1, 2:]]
    means = [(x.sum(axis, keepdim=True) / real.sum(axis, keepdim=True).clamp_min(1)).expand_as(x) for axis in (1, 2)]
    return torch.cat([x, *beside, *means], 3)


def _follow(links: Tensor, forced: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Along the last axis: each run's last cell, and the logs of the chances that it begins and ends so."""
    index = torch.arange(links.shape[2])
    ends_here = (links <= 0)[:, :, None] & (index >= (index + forced.long())[..., None])
    last = index.where(ends_here, index[-1]).amin(3)
    joins = links.clamp_max(0) - (1 + (-links.abs()).exp()).log()
    parts, before = joins - links, joins.cumsum(2) - joins
    return last, functional.pad(parts, (1, 0))[..., :-1], (before + parts).gather(2, last) - before


def _propose_cells(
    weights: Weights, fine: Tensor, lines: list[Lines], scores: tuple[Tensor, ...]
) -> tuple[Tensor, Tensor]:
    rows = _find_bands(scores[0], lines[0].boxes[..., 1], lines[0].boxes[..., 3])
    columns = _find_bands(scores[1], lines[1].boxes[..., 0], lines[1].boxes[..., 2])
    real = (rows.real[:, :, None] & columns.real[:, None]).float()
    cells = _read_cells(weights, fine, lines, [rows, columns])
    for block in (weights / f"block{i}" for i in range(3)):
        cells = cells + block.mlp("mix", _surroundings(block.norm("norm", cells), real[..., None]))
    cells = weights.norm("norm", cells)

    beyond = functional.pad(real, (0, 1, 0, 1))
    possible = torch.stack([beyond[:, :-1, 1:], beyond[:, 1:, :-1]], 3)
    links = weights.linear("link", cells).where(possible > 0, -20)
    goes_across = links[..., 0] >= links[..., 1]
    last_column, *across = _follow(links[..., 0], goes_across)
    last_row, *down = (x.transpose(1, 2) for x in _follow(links[..., 1].transpose(1, 2), ~goes_across.transpose(1, 2)))
    chances = torch.stack([*across, *down], 3).clamp_min(-8)
    logits = weights.linear("label", weights.linear("judge", torch.cat([cells, chances.exp()], 3)).relu())
    logits = (logits + chances.sum(3, keepdim=True) + 2).where(possible.sum(3, keepdim=True) > 0, -20)

    left, top = columns.start[:, None].expand_as(real), rows.start[:, :, None].expand_as(real)
    right = columns.end[:, None].expand_as(real).gather(2, last_column)
    bottom = rows.end[:, :, None].expand_as(real).gather(1, last_row)
    boxes = [(left + right) / 2, (top + bottom) / 2, (right - left).clamp_min(1e-4), (bottom - top).clamp_min(1e-4)]
    return logits.flatten(1, 2), torch.stack(boxes, 3).flatten(1, 2)


class Axial(torch.nn.Module):
    def __init__(self, settings: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.settings, self.weights = settings, Weights(tensors)

    def place(self, boxes: Tensor) -> Tensor:
        angles = boxes[..., None] * (
            math.pi * 2 ** (torch.arange(count := self.settings["width"] // 8) * 6 / max(count - 1, 1))
        )
        return self.weights.mlp("place", torch.cat([angles.sin(), angles.cos()], 3).flatten(2))

    def propose(self, rows: Tensor, columns: Tensor) -> tuple[Tensor, Tensor]:
        y, x = _centres(rows), _centres(columns)
        tall = 8 * y[0]  # 16 pixels, since a row token has 4
        of_rows = torch.stack([0 * y + 0.5, y, 0 * y + 0.9, 0 * y + tall], 1)
        anchors = torch.cat([of_rows, torch.stack([x, 0 * x + 0.5, 0 * x + 0.12, 0 * x + 0.8], 1)])[None]
        tokens = torch.cat([rows, columns], 1) + self.place(anchors)
        moves = (self.weights / "proposer").mlp("box", (self.weights / "proposer").norm("norm", tokens))
        centres, sizes = anchors[..., :2], anchors[..., 2:]
        return tokens, torch.cat([centres + moves[..., :2] * sizes / 2, sizes * moves[..., 2:].clamp(-4, 4).exp()], 2)

    def forward(self, ink: Tensor) -> tuple[Tensor, Tensor]:
        rows, columns, fine, tall, wide = _encode(self.weights / "encoder", ink, self.settings["stem"] == "pool")
        x, boxes = self.propose(rows, columns)
        for i in range(self.settings["decoder_layers"]):
            layer, reach = self.weights / f"decoder{i}", 1 if i + 1 == self.settings["decoder_layers"] else 3
            rows, columns = _split(x, rows)
            rows = (layer / "rows.context").context(rows + (layer / "rows.pool").cross_pool(tall, columns), reach)
            columns = columns + (layer / "columns.pool").cross_pool(wide, rows)
            x = torch.cat([rows, (layer / "columns.context").context(columns, reach)], 1)
            placed = layer.norm("self_norm", x) + self.place(boxes)
            x = x + _attend(layer / "self_attention", placed, self.settings["heads"])
            x = x + layer.mlp("feed_forward", layer.norm("feed_norm", x))
            head = layer.norm("head_norm", x)
            across = _point(layer / "x_pointer", head, _split(head, rows)[1], boxes[..., 0], boxes[..., 2])
            down = _point(layer / "y_pointer", head, _split(head, rows)[0], boxes[..., 1], boxes[..., 3])
            logits, boxes = layer.linear("label", head), torch.stack([across[0], down[0], across[1], down[1]], 2)
        if self.settings["cell_channels"] == 0:
            return logits, boxes
        lines = [Lines(*pair) for pair in zip(_split(x, rows), _split(boxes, rows), strict=True)]
        cells = _propose_cells(self.weights / "cells", fine, lines, _split(logits.amax(2).sigmoid(), rows))
        return torch.cat([logits, cells[0]], 1), torch.cat([boxes, cells[1]], 1)
