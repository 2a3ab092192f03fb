"""A trained model, and what it finds."""

import ctypes
import math
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from detr_cpp._arguments import device_name, errors_among, pass_on, share, tile_side
from detr_cpp._errors import Error
from detr_cpp._images import Image, Words, picture_of, words_of
from detr_cpp._library import Library, PathLike, library_for, light, path, whole
from detr_cpp._masks import Masks

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True, eq=False)
class Detections:
    """Best first."""

    boxes: "np.ndarray[Any, Any]"  # [N, 4]: x0, y0, x1, y1 in the image's pixels
    scores: "np.ndarray[Any, Any]"  # [N]
    labels: "np.ndarray[Any, Any]"  # [N] int64: places in Detector.classes
    names: list[str]
    masks: Masks | None = None  # if the model has them

    def __len__(self) -> int:
        return len(self.names)


class Detector:
    """Several threads may use one at once."""

    def __init__(self, model: PathLike = "builtin", device: object = None) -> None:
        """`model` is "builtin", "builtin-pages", a run, a model's folder, "hf:OWNER/NAME", a .pth or .onnx file."""
        self._model, self._device = model, device_name(device)
        self._library = library_for(model, self._device)
        self._handles: dict[Library, int] = {}
        loaded = self._load(self._library)
        classes, self._has_masks = loaded["classes"], loaded["has_masks"]
        self.threshold: float = loaded["threshold"]  # what its run advised, or 0.5: the default of predictions
        self.category_ids: list[int | str] = [given for given, _ in classes]  # as the data set had them
        self.classes: list[str] = [name for _, name in classes]

    def _load(self, library: Library) -> Any:
        loaded = library.work("load", model=path(self._model), device=self._device or "cpu" * bool(self._handles))
        self._handles[library] = loaded["handle"]
        release: Any = weakref.finalize(self, library.call, "release", detector=loaded["handle"])
        release.atexit = False  # another thread may still be using it
        return loaded

    def _handle(self, library: Library) -> int:
        """A model that needs no libtorch is loaded again, to work with one that does."""
        if library not in self._handles:
            self._load(library)
        return self._handles[library]

    def _work(self, name: str, *listen: Any, **request: object) -> Any:
        return self._library.work(name, *listen, detector=self._handle(self._library), **request)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, or another process, loads the model anew."""
        return Detector, (self._model, self._device or None)

    def predict(
        self, image: Image, threshold: float | None = None, words: Words | None = None, tiles: str | int = "auto"
    ) -> Detections:
        """`words` are for a model that reads them. `tiles` is "auto", "never", or their side in pixels."""
        return self.predict_all([image], threshold, [words], tiles)[0]

    def predict_all(
        self,
        images: Sequence[Image],
        threshold: float | None = None,
        words: Sequence[Words | None] | None = None,
        tiles: str | int = "auto",
    ) -> list[Detections]:
        """Faster than one at a time. If an image fails, the Error's `results` has the others', and None for it."""
        pictures = [picture_of(image) for image in images]
        words = [None] * len(pictures) if words is None else list(words)
        if len(words) != len(pictures):
            raise Error(f"words: expected an entry for each of the {len(pictures)} images, found {len(words)}.")
        given = [words_of(own) for own in words]
        results = self._work("predict", images=pictures, words=given, **self._options(threshold, tiles))
        found, messages = [self._detections(one) for one in results], [one["messages"] for one in results]
        said = [message for own in messages for message in own]
        if errors := errors_among(said):
            error = Error("\n".join(errors))
            pairs = zip(found, messages, strict=True)
            vars(error)["results"] = [None if errors_among(own) else one for one, own in pairs]
            raise error
        pass_on(said)
        return found

    def predict_video(
        self, video: PathLike, threshold: float | None = None, tiles: str | int = "auto"
    ) -> list[tuple[float, Detections]]:
        """Each frame's time in seconds, and what is found in it. It needs the program ffmpeg."""
        frames: list[tuple[float, Detections]] = []

        def keep(frame: Any) -> None:
            frames.append((frame["time"], self._detections(frame["found"])))

        self._work("predict_video", keep, video=path(video), **self._options(threshold, tiles))
        return frames

    def _options(self, threshold: float | None, tiles: str | int) -> dict[str, float]:
        return {
            "threshold": share("threshold", self.threshold if threshold is None else threshold),
            "tiles": tile_side(tiles),
        }

    def _detections(self, found: Any) -> Detections:
        import numpy as np

        rows = np.array(found["rows"], float).reshape(-1, 6)
        labels = rows[:, 5].astype(np.int64)
        masks = Masks(found["masks"], found["size"]) if self._has_masks else None
        return Detections(rows[:, :4].copy(), rows[:, 4].copy(), labels, [self.classes[i] for i in labels], masks)

    def prepare(self, image: Image) -> "np.ndarray[Any, Any]":
        """The bytes [H, W, channels] that the network gets."""
        import numpy as np

        copies: list[np.ndarray[Any, Any]] = []

        def copy(given: Any) -> None:
            pixels = bytearray(ctypes.string_at(given["address"], math.prod(given["shape"])))
            copies.append(np.frombuffer(pixels, np.uint8).reshape(given["shape"]))

        self._work("prepare", copy, image=picture_of(image))
        return copies[0]

    def save(self, folder: PathLike) -> None:
        """As a model folder. One that is there is replaced."""
        whole().work("save", detector=self._handle(whole()), out=path(folder))

    def export(self, out: PathLike, to: Literal["onnx", "hf", "pth"] = "hf", overwrite: bool = False) -> None:
        """As `detr export`."""
        if to not in ("onnx", "hf", "pth"):
            raise Error(f'to: expected "onnx", "hf" or "pth", found {to!r}.')
        whole().work("export", detector=self._handle(whole()), out=path(out), to=to, overwrite=bool(overwrite))

    def export_onnx(self, path: PathLike) -> None:
        """From pixel_values to logits and pred_boxes. It writes nothing unless ONNX Runtime gives our results."""
        self.export(path, "onnx", overwrite=True)


def library_for_all(models: "Sequence[PathLike | Detector]", device: str) -> Library:
    """The one that can run them together."""
    each = (model._library if isinstance(model, Detector) else library_for(model, device) for model in models)
    return next((library for library in each if library is not light()), light())
