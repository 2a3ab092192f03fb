"""`detr train` and `detr eval`."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from detr_cpp._detector import Detector, loaded
from detr_cpp._library import Error, PathLike, as_list, device_name, native, share


@dataclass(frozen=True)
class Progress:
    step: int
    images_seen: int
    share_done: float
    loss: float  # the mean of the last train.log_every steps
    validation: dict[str, Any] | None  # as `evaluate` gives it, if one has just ended


def train(
    config: PathLike = "table",
    *,
    data: PathLike | Sequence[PathLike] | Mapping[PathLike, float],
    out: PathLike,
    minutes: float = 0,
    epochs: int = 0,
    steps: int = 0,
    init: PathLike = "",
    set: Mapping[str, object] | Sequence[str] = (),
    seed: int = 0,
    device: object = None,
    resume: bool = False,
    overwrite: bool = False,
    strict: bool = False,
    callback: Callable[[Progress], bool | None] | None = None,
) -> dict[str, Any]:
    """Returns what `detr train --json` prints. Run one at a time in a process: it seeds torch's generators.

    `data` may map each data set to its weight. `set` changes settings, as in {"train.batch_size": 8}. `callback` is
    called every train.log_every steps and after each validation, and ends the run by returning False. Ctrl-C, or an
    exception in the callback, saves a checkpoint for `resume`.
    """
    settings = (
        [f"{key}={json.dumps(value)}" for key, value in set.items()] if isinstance(set, Mapping) else as_list(set)
    )
    paths, weights = (list(data), list(data.values())) if isinstance(data, Mapping) else (as_list(data), [])

    def report(step: int, images_seen: int, share_done: float, loss: float, scores: str) -> bool:
        answer = callback(Progress(step, images_seen, share_done, loss, json.loads(scores))) if callback else None
        return answer is None or bool(answer)

    length, flags = (minutes, epochs, steps), (resume, overwrite, strict)
    text = native.train(
        config, settings, paths, weights, out, length, init or "", seed, device_name(device), flags, report
    )
    return dict(json.loads(text))


def evaluate(
    model: PathLike | Detector,
    data: PathLike | Sequence[PathLike],
    *,
    split: str = "",
    words: bool = False,
    grits: bool = False,
    threshold: float | None = None,
    max_detections: int = 100,
    save_detections: PathLike = "",
    report: PathLike = "",
    baseline: PathLike | Detector | None = None,
    device: object = None,
    strict: bool = False,
) -> dict[str, Any]:
    """Returns what `detr eval --json` prints."""
    if max_detections < 1:
        raise Error(f"max_detections: expected 1 or more, found {max_detections}.")
    scoring = (split, words, grits, share("threshold", threshold), max_detections)
    other = None if baseline is None else loaded(baseline, device)
    files = (os.fspath(save_detections or ""), strict, os.fspath(report or ""))
    return dict(json.loads(native.evaluate(loaded(model, device), as_list(data), *scoring, *files, other)))
