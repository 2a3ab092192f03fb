"""Masks for tests, with pycocotools as the judge of their pixels."""

import json

import numpy as np
from PIL import Image
from pycocotools import mask as rle


def as_runs(segmentation, height, width):
    if isinstance(segmentation, list):
        return rle.merge(rle.frPyObjects(segmentation, height, width))
    return rle.frPyObjects(segmentation, height, width) if isinstance(segmentation["counts"], list) else segmentation


def pixels_of(segmentation, height, width):
    return rle.decode(as_runs(segmentation, height, width)).astype(bool)


def compressed(pixels):
    runs = rle.encode(np.asfortranarray(pixels, np.uint8))
    return {"size": runs["size"], "counts": runs["counts"].decode()}


def runs_along(values):
    """Outside and inside in turn."""
    changes = np.flatnonzero(np.diff(values, prepend=False))
    return np.diff(changes, prepend=0, append=len(values)).tolist()


def plain(pixels):
    return {"size": list(pixels.shape), "counts": runs_along(pixels.T.ravel())}


def bounds_of(pixels):
    return rle.toBbox(compressed(pixels)).tolist()


def blob(rng, centre, radius, corners=12):
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    reach = radius * rng.uniform(0.6, 1, (corners, 1))
    return (centre + reach * np.column_stack([np.cos(angles), np.sin(angles)])).round(2).ravel().tolist()


def speckled(rng, height, width):
    """Pieces with holes, and pieces in those, some of which touch only at a corner."""
    pixels = np.kron(rng.random((height // 3 + 1, width // 3 + 1)) < 0.6, np.ones((3, 3), bool))[:height, :width]
    return pixels ^ (rng.random((height, width)) < 0.05)


def write_coco(folder, entries, height, width):
    """One image, and an object of class "a" for each entry."""
    folder.mkdir(exist_ok=True)
    Image.new("L", (width, height), "white").save(folder / "a.png")
    coco = {
        "images": [{"id": 1, "file_name": "a.png", "width": width, "height": height}],
        "categories": [{"id": 1, "name": "a"}],
        "annotations": [{"id": i, "image_id": 1, "category_id": 1} | entry for i, entry in enumerate(entries, 1)],
    }
    (folder / "a.json").write_text(json.dumps(coco))
    return folder


def objects_in(detr, data):
    """As `data convert` writes them for COCO, with the `pixels` of those that have a mask. It must lose nothing."""
    out = data.with_name(data.stem + "_as_coco.json")
    assert "warning" not in detr("data", "convert", data, "--to", "coco", "--out", out).stderr
    coco = json.loads(out.read_text())
    sizes = {image["id"]: (image["height"], image["width"]) for image in coco["images"]}
    for item in coco["annotations"]:
        if "segmentation" in item:
            item["pixels"] = pixels_of(item["segmentation"], *sizes[item["image_id"]])
    return coco["annotations"]
