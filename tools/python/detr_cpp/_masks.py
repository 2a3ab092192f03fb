"""Masks that stay compact until one is looked at."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np


class Masks:
    """Acts as a bool array [N, H, W]: masks[i] makes one, and numpy.asarray(masks) all."""

    def __init__(self, given: list[dict[str, Any]], size: list[int]) -> None:
        import numpy as np

        self.shape = (len(given), size[0], size[1])
        self.rle = [{"size": list(size), "counts": one["counts"]} for one in given]  # as pycocotools takes them
        self._runs = [np.array(one["runs"], np.int32) for one in given]

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator["np.ndarray[Any, Any]"]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index: Any) -> "np.ndarray[Any, Any]":
        """By a number, a slice, or an array of numbers or of bools."""
        import numpy as np

        chosen, (height, width) = np.arange(len(self))[index], self.shape[1:]
        masks = np.empty((chosen.size, height, width), bool)
        for mask, runs in zip(masks, (self._runs[i] for i in chosen.flat), strict=True):
            mask[:] = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height).T
        return masks.reshape(*chosen.shape, height, width)

    def __array__(self, dtype: Any = None, copy: object = None) -> "np.ndarray[Any, Any]":
        return self[:].astype(dtype or bool, copy=False)
