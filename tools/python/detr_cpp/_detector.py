"""A trained model, and what it finds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from detr_cpp._images import Image, Words, picture_of
from detr_cpp._library import Error, PathLike, device_name, errors_among, native, pass_on, share


@dataclass(frozen=True, eq=False)
class Detections:
    """Best first."""

    boxes: "np.ndarray[Any, Any]"  # [N, 4]: x0, y0, x1, y1 in the image's pixels
    scores: "np.ndarray[Any, Any]"  # [N]
    labels: "np.ndarray[Any, Any]"  # [N] int64: places in Detector.classes
    names: list[str]

    def __len__(self) -> int:
        return len(self.names)


class Detector:
    """Several threads may use one at once."""

    def __init__(self, model: PathLike = "builtin", device: object = None) -> None:
        """`model` is "builtin", "builtin-pages", a run, a model's folder, a .pth file or "hf:OWNER/NAME"."""
        self._native = native.Detector(model, device_name(device))
        self.category_ids: list[int | str] = [given for given, _ in self._native.classes()]  # as the data set had them
        self.classes: list[str] = [name for _, name in self._native.classes()]

    def predict(self, image: Image, threshold: float = 0.5, words: Words | None = None) -> Detections:
        """`words` are for a model that reads them."""
        return self.predict_all([image], threshold, [words])[0]

    def predict_all(
        self, images: Sequence[Image], threshold: float = 0.5, words: Sequence[Words | None] | None = None
    ) -> list[Detections]:
        """Faster than one at a time. If an image fails, the Error's `results` has the others', and None for it."""
        pictures = [picture_of(image) for image in images]
        words = [None] * len(pictures) if words is None else list(words)
        if len(words) != len(pictures):
            raise Error(f"words: expected an entry for each of the {len(pictures)} images, found {len(words)}.")
        given = [native.Words(own, 0, 0) for own in words]
        arrays, messages = self._native.predict(pictures, given, share("threshold", threshold))
        found = []
        for rows in arrays:
            labels = rows[:, 5].astype(np.int64)
            found.append(Detections(rows[:, :4].copy(), rows[:, 4].copy(), labels, [self.classes[i] for i in labels]))
        said = [message for own in messages for message in own]
        if errors := errors_among(said):
            error = Error("\n".join(errors))
            results = [None if errors_among(own) else one for one, own in zip(found, messages, strict=True)]
            vars(error)["results"] = results
            raise error
        pass_on(said)
        return found

    def prepare(self, image: Image) -> "np.ndarray[Any, Any]":
        """The bytes [H, W, channels] that the network gets."""
        pixels: np.ndarray[Any, Any] = self._native.prepare(picture_of(image))
        return pixels

    def export(self, out: PathLike, to: Literal["hf", "pth"] = "hf", overwrite: bool = False) -> None:
        """As `detr export`."""
        if to not in ("hf", "pth"):
            raise Error(f'to: expected "hf" or "pth", found {to!r}.')
        self._native.export(out, to == "pth", overwrite)

    def export_onnx(self, path: PathLike) -> None:
        """From pixel_values to logits and pred_boxes. It writes nothing unless ONNX Runtime gives our results."""
        try:
            from detr_cpp._onnx import export
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(f"export_onnx needs {error.name}. Install detr-cpp[onnx].") from error
        export(self._native, path)


def loaded(model: "PathLike | Detector", device: object) -> Any:
    return (model if isinstance(model, Detector) else Detector(model, device))._native
