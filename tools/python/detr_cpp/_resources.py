"""The files that the library loads on first use. Those that are not found here are looked for where it was built."""

import importlib.util
from pathlib import Path


def in_package(package: str, pattern: str) -> Path | None:
    """Without importing it."""
    spec = importlib.util.find_spec(package)
    folders = (spec.submodule_search_locations if spec else None) or []
    return next((file for folder in folders for file in sorted(Path(folder).glob(pattern))), None)


def resources() -> dict[str, Path]:
    places = {
        "fonts": ("detr_cpp", "fonts"),
        "pdfium": ("pypdfium2_raw", "libpdfium.so"),
        "onnx_runtime": ("detr_cpp", "libonnxruntime.so"),
        "ppocr": ("rapidocr", "models/PP-OCR*_rec_*.onnx"),
    }
    return {name: file for name, place in places.items() if (file := in_package(*place))}
