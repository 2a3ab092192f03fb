"""From the forms that an image has in Python to what the library takes: a path, or pixels [H, W, channels]."""

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from detr_cpp._errors import Error
from detr_cpp._library import PathLike, path

if TYPE_CHECKING:
    import numpy as np
    import PIL.Image
    import torch

# Arrays are [H, W] or [H, W, C], and tensors [H, W] or [C, H, W]: grey, RGB or RGBA, scaled as a file of them would be.
Image: TypeAlias = "PathLike | np.ndarray[Any, Any] | torch.Tensor | PIL.Image.Image"

# A words file, a folder of them, or each word's text and (x0, y0, x1, y1).
Words: TypeAlias = PathLike | Sequence[tuple[str, Sequence[float]]]

_CHANNELS = (1, 3, 4)


def _is_unread_deep_file(image: Any) -> bool:
    """Of 16-bit colour Pillow would keep only the high bytes. Until it reads them, nothing can have changed them."""
    tiles = getattr(image, "tile", []) if getattr(image, "mode", "") in ("RGB", "RGBA") else []
    return any(";16" in str(tile[3]) for tile in tiles) and image.tell() == 0 and os.path.isfile(image.filename)


def _pixels_of_pil(image: "PIL.Image.Image") -> Any:
    import numpy as np
    from PIL import ImageOps

    upright = ImageOps.exif_transpose(image)
    if upright.mode == "F" or upright.mode.startswith("I"):  # convert would clip these to 255
        return np.asarray(upright)
    return np.asarray(upright.convert("RGBA" if upright.has_transparency_data else "RGB"))


def _pixels_of_tensor(image: "torch.Tensor") -> Any:
    tensor = image.detach().cpu()
    tensor = tensor.float() if tensor.is_floating_point() else tensor
    return (tensor.permute(1, 2, 0) if tensor.dim() == 3 and len(tensor) in _CHANNELS else tensor).numpy()


def _in_native_type(pixels: Any) -> Any:
    if pixels.dtype == "uint8":
        return pixels
    if pixels.dtype.kind in "uifb" and pixels.min() >= 0 and pixels.max() < 2**16:
        return pixels.astype("uint16" if pixels.dtype.kind in "ui" else "float32", copy=False)
    raise Error(
        f"the image: expected values from 0 to 65535, or floats from 0 to 1; found {pixels.dtype} from {pixels.min()} "
        f"to {pixels.max()}.\nGive the image as it is: the model does its own normalising."
    )


class _Pixels(dict[str, object]):
    """Where an array lies, which it keeps alive."""

    def __init__(self, array: Any) -> None:
        super().__init__(address=array.ctypes.data, shape=array.shape, item_size=array.itemsize)
        self.array = array


def picture_of(image: Any) -> object:
    if isinstance(image, str | os.PathLike):
        return path(image)
    import numpy as np

    if isinstance(image, getattr(sys.modules.get("torch"), "Tensor", ())):
        pixels = _pixels_of_tensor(image)
    elif isinstance(image, np.ndarray):
        pixels = image
    elif _is_unread_deep_file(image):
        return path(image.filename)
    elif hasattr(image, "getexif"):
        pixels = _pixels_of_pil(image)
    else:
        raise TypeError(f"expected a path, an array, a tensor or a PIL image, found {type(image).__name__}.")
    pixels = pixels[..., None] if pixels.ndim == 2 else pixels
    if pixels.ndim != 3 or pixels.shape[2] not in _CHANNELS or pixels.size == 0:
        raise Error(
            f"the image: expected an array [H, W, C] or a tensor [C, H, W], with 1, 3 or 4 channels; found "
            f"{list(np.shape(image))}.\nGive several images as a list."
        )
    return _Pixels(np.ascontiguousarray(_in_native_type(pixels)))


def words_of(words: Words | None, page: int = 0, scale: float = 0) -> object:
    given: dict[str, object] = {"page": page, "scale": scale}
    if isinstance(words, str | os.PathLike):
        return given | {"file": path(words)}
    return given if words is None else given | {"words": list(words)}
