"""`detr train` and `detr eval`."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from detr_cpp._arguments import as_list, device_name, share, tile_side
from detr_cpp._detector import Detector, library_for_all
from detr_cpp._errors import Error
from detr_cpp._library import PathLike, path, whole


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

    def report(fields: list[Any]) -> bool:
        answer = callback(Progress(*fields)) if callback else None
        return answer is None or bool(answer)

    result = whole().work(
        "train",
        report,
        config=path(config),
        settings=settings,
        data=[path(one) for one in paths],
        weights=weights,
        out=path(out),
        minutes=minutes,
        epochs=epochs,
        steps=steps,
        init=path(init),
        seed=seed,
        device=device_name(device),
        resume=bool(resume),
        overwrite=bool(overwrite),
        strict=bool(strict),
    )
    return dict(result)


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
    tiles: str | int = "auto",
) -> dict[str, Any]:
    """Returns what `detr eval --json` prints."""
    if max_detections < 1:
        raise Error(f"max_detections: expected 1 or more, found {max_detections}.")
    given = [model] if baseline is None else [model, baseline]
    models = [one if isinstance(one, Detector) else Detector(one, device) for one in given]
    library = library_for_all(models, device_name(device))
    handle, other, *_ = *(one._handle(library) for one in models), None
    scores = library.work(
        "evaluate",
        detector=handle,
        baseline=other,
        data=[path(one) for one in as_list(data)],
        split=split,
        words=bool(words),
        grits=bool(grits),
        threshold=share("threshold", threshold),
        max_detections=max_detections,
        save_detections=path(save_detections),
        report=path(report),
        tiles=tile_side(tiles),
        strict=bool(strict),
    )
    return dict(scores)
