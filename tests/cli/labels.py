"""Labels in one form, whatever their layout."""

import json
import tempfile
from pathlib import Path

import numpy as np


def labels_in(detr, data):
    """For each image's stem, its sorted classes and boxes."""
    with tempfile.TemporaryDirectory() as folder:
        detr("data", "convert", data, "--to", "coco", "--out", Path(folder, "all.json"))
        coco = json.loads(Path(folder, "all.json").read_text())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    found = {image["id"]: (Path(image["file_name"]).stem, []) for image in coco["images"]}
    for item in coco["annotations"]:
        found[item["image_id"]][1].append((names[item["category_id"]], item["bbox"]))
    return {
        stem: sorted(objects, key=lambda item: (item[0], *(round(value + 0.013, 1) for value in item[1])))
        for stem, objects in found.values()
    }


def assert_same_labels(found, wanted, pixels=0.011):
    assert found.keys() == wanted.keys()
    for stem, objects in wanted.items():
        assert [name for name, _ in found[stem]] == [name for name, _ in objects], stem
        for name, box in objects:
            nearest = min(np.abs(np.subtract(box, other)).max() for own, other in found[stem] if own == name)
            assert nearest <= pixels, (stem, name, box)


def assert_checks_clean(detr, data):
    checked = detr.json("data", "check", data)
    faults = checked["errors"] + [text for text in checked["warnings"] if "no training object" not in text]
    assert not faults
    return checked
