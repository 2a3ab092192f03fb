"""Trains and runs DETR-style detectors, and takes the tables out of documents.

Bad input raises `Error`, and a doubtful result gives an `InputWarning`. The log goes to the logger "detr_cpp".
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from detr_cpp._accelerate import accelerate
    from detr_cpp._detector import Detections, Detector
    from detr_cpp._errors import Error, InputWarning
    from detr_cpp._masks import Masks
    from detr_cpp._matcher import HungarianMatcher as HungarianMatcher
    from detr_cpp._tables import Cell, Table, Tables, extract_tables, grits, read_table, read_values
    from detr_cpp._training import Progress, evaluate, train

# Without HungarianMatcher, which needs torch.
__all__ = [
    "Cell",
    "Detections",
    "Detector",
    "Error",
    "InputWarning",
    "Masks",
    "Progress",
    "Table",
    "Tables",
    "accelerate",
    "evaluate",
    "extract_tables",
    "grits",
    "read_table",
    "read_values",
    "train",
]

_MODULES = {
    "_accelerate": ["accelerate"],
    "_detector": ["Detections", "Detector"],
    "_errors": ["Error", "InputWarning"],
    "_masks": ["Masks"],
    "_matcher": ["HungarianMatcher"],
    "_tables": ["Cell", "Table", "Tables", "extract_tables", "grits", "read_table", "read_values"],
    "_training": ["Progress", "evaluate", "train"],
    "ops": ["ops"],
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the command starts quickly and only some parts need torch."""
    for module, names in _MODULES.items():
        if name in names:
            found = importlib.import_module(f"detr_cpp.{module}")
            return globals().setdefault(name, getattr(found, name, found))
    raise AttributeError(f"module 'detr_cpp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
