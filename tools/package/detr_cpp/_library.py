"""Loads the C++ library, after the torch whose libraries it uses."""

import importlib
import os
from pathlib import Path
from typing import Any

import torch  # noqa: F401

PathLike = str | os.PathLike[str]

native: Any = importlib.import_module("detr_cpp._native")
Error: type[ValueError] = native.Error

# A build that was not assembled has neither, and keeps its own.
if (_fonts := Path(__file__).with_name("fonts")).exists():
    native.set_resources(_fonts, _fonts.with_name("cacert.pem"))


def as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def device_name(device: object) -> str:
    return "" if device is None else str(device)


def share(name: str, value: float | None) -> float:
    """0 stands for the model's usual one."""
    if value is not None and not 0 <= value <= 1:
        raise Error(f"{name}: expected a number from 0 to 1, found {value}.")
    return value or 0.0
