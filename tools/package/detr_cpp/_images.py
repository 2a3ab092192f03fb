"""From the forms that an image has in Python to what the library takes: a path, or bytes [H, W, channels]."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import torch

from detr_cpp._library import Error, PathLike

if TYPE_CHECKING:
    import PIL.Image

# Arrays are [H, W] or [H, W, C], and tensors [H, W] or [C, H, W]: grey, RGB or RGBA, in bytes or from 0 to 1.
Image: TypeAlias = "PathLike | np.ndarray[Any, Any] | torch.Tensor | PIL.Image.Image"

# A words file, a folder of them, or each word's text and (x0, y0, x1, y1).
Words: TypeAlias = PathLike | Sequence[tuple[str, Sequence[float]]]

_CHANNELS = (1, 3, 4)


def _pixels_of_pil(image: "PIL.Image.Image") -> Any:
    from PIL import ImageOps

    upright = ImageOps.exif_transpose(image)
    if upright.mode == "F" or upright.mode.startswith("I"):  # convert would clip these to 255
        pixels = np.asarray(upright)
        return pixels.astype(np.uint16) if upright.mode.startswith("I;16") else pixels
    return np.asarray(upright.convert("RGBA" if upright.has_transparency_data else "RGB"))


def _pixels_of_tensor(image: torch.Tensor) -> Any:
    tensor = image.detach().cpu()
    tensor = tensor.float() if tensor.is_floating_point() else tensor
    return (tensor.permute(1, 2, 0) if tensor.dim() == 3 and len(tensor) in _CHANNELS else tensor).numpy()


def _as_bytes(pixels: Any) -> Any:
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype == np.uint16:
        return (pixels / 257).round().astype(np.uint8)
    if pixels.dtype.kind in "fb" and pixels.min() >= 0 and pixels.max() <= 1:
        return (pixels.astype(np.float32) * 255).round().astype(np.uint8)
    raise Error(
        f"the image: expected uint8, uint16, or floats from 0 to 1; found {pixels.dtype} from {pixels.min()} to "
        f"{pixels.max()}.\nGive the image as it is: the model does its own normalising."
    )


def picture_of(image: Image) -> Any:
    if isinstance(image, str | os.PathLike):
        return image
    if isinstance(image, torch.Tensor):
        pixels = _pixels_of_tensor(image)
    elif isinstance(image, np.ndarray):
        pixels = image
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
    return np.ascontiguousarray(_as_bytes(pixels))
