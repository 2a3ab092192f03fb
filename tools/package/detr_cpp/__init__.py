"""Trains and runs DETR-style detectors, and takes the tables out of documents.

Bad input raises `Error`, and a doubtful result gives an `InputWarning`. The log goes to the logger
"detr_cpp". The threads are torch's.
"""

from detr_cpp._accelerate import accelerate
from detr_cpp._detector import Detections, Detector
from detr_cpp._library import Error, InputWarning
from detr_cpp._matcher import HungarianMatcher
from detr_cpp._tables import Cell, Table, Tables, extract_tables, grits, read_table, read_values
from detr_cpp._training import Progress, evaluate, train

__all__ = [
    "Cell",
    "Detections",
    "Detector",
    "Error",
    "HungarianMatcher",
    "InputWarning",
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
