"""Checks that several functions share, and the messages that come back."""

import inspect
import logging
import warnings
from typing import Any

from detr_cpp._errors import Error, InputWarning

_INFO, _ERROR = 1, 3  # of the library's levels


def pass_on(messages: list[tuple[int, str]]) -> None:
    """Warnings name the line that called the package."""
    depth, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        depth, frame = depth + 1, frame.f_back
    for level, text in messages:
        if level == _INFO:
            logging.getLogger("detr_cpp").info("%s", text)
        else:
            warnings.warn(text, InputWarning, stacklevel=depth)


def errors_among(messages: list[tuple[int, str]]) -> list[str]:
    return [text for level, text in messages if level == _ERROR]


def as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def device_name(device: object) -> str:
    return "" if device is None else str(device)


def tile_side(tiles: object) -> int:
    """As the library takes it."""
    if type(tiles) is int and 0 < tiles < 2**31:
        return tiles
    if tiles not in ("auto", "never"):
        raise Error(f'tiles: expected "auto", "never" or a number of pixels, found {tiles!r}.')
    return -1 if tiles == "auto" else 0


def share(name: str, value: float | None) -> float:
    """0 stands for the model's usual one."""
    if value is not None and not 0 <= value <= 1:
        raise Error(f"{name}: expected a number from 0 to 1, found {value}.")
    return value or 0.0
