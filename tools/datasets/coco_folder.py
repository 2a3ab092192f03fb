"""Writes pictures and their boxes as a data set in COCO's format."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from PIL import Image


class CocoFolder:
    def __init__(self, folder: Path, classes: Sequence[str]) -> None:
        folder.mkdir(parents=True)
        self.folder = folder
        self.categories = [{"id": number, "name": name} for number, name in enumerate(classes)]
        self.images: list[dict[str, object]] = []
        self.annotations: list[dict[str, object]] = []

    def add(
        self, stem: str, picture: Image.Image, objects: Iterable[tuple[int, Sequence[float]]], quality: int = 85
    ) -> None:
        """An object is its class's number, and its left, top, width and height."""
        image, name = len(self.images), f"{stem}.jpg"
        picture.save(self.folder / name, quality=quality)
        self.images.append({"id": image, "file_name": name, "width": picture.width, "height": picture.height})
        for kind, box in objects:
            number = len(self.annotations) + 1
            self.annotations.append({"id": number, "image_id": image, "category_id": kind, "bbox": box})

    def save_labels(self) -> None:
        coco = {"images": self.images, "annotations": self.annotations, "categories": self.categories}
        (self.folder / "_annotations.coco.json").write_text(json.dumps(coco))
