"""Takes pre-labels and masks through Datumaro's and Label Studio's own converters and back: `./run test --slow`."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import datumaro
import numpy as np
from drawn_masks import blob, compressed, pixels_of, speckled, write_coco
from label_studio_sdk.converter import Converter
from label_studio_sdk.converter.brush import mask2rle
from labels import assert_same_labels, labels_in

PROGRAM = Path(__file__).resolve().parents[2] / "build/bin/detr"


def detr(*arguments):
    subprocess.run([PROGRAM, *arguments], check=True, stdout=subprocess.DEVNULL)


def through_datumaro(labels, layout, out):
    name = {"coco": "coco_instances", "voc": "voc", "yolo": "yolo"}[layout]
    datumaro.Dataset.import_from(str(labels), name).export(str(out), name, save_media=True)


def through_label_studio(labels, layout, out):
    source = labels / "annotations/instances_default.json" if layout == "coco" else labels
    shutil.copytree(labels / "images", out / "images")
    tasks = out.with_suffix(".json")
    converter = Path(sys.executable).with_name("label-studio-converter")
    call = [converter, "import", layout, "--input", source, "--output", tasks, "--image-root-url", out / "images"]
    subprocess.run(call, check=True, stdout=subprocess.DEVNULL)
    tasks.write_text(json.dumps([task | {"id": i} for i, task in enumerate(json.loads(tasks.read_text()), 1)]))
    settings = tasks.with_suffix(".label_config.xml").read_text()
    Converter(settings, str(out), download_resources=False).convert(str(tasks), str(out), layout.upper(), is_dir=False)


def masks_in(data):
    out = data.with_suffix(".json")
    detr("data", "convert", data, "--to", "coco", "--out", out, "--overwrite")
    coco = json.loads(out.read_text())
    size = coco["images"][0]["height"], coco["images"][0]["width"]
    masks = [item["segmentation"] for item in coco["annotations"] if "segmentation" in item]  # Datumaro adds boxes
    return sorted(compressed(pixels_of(mask, *size))["counts"] for mask in masks)


def masks_through_both(folder):
    """Datumaro writes CVAT's polygons and masks, and Label Studio's converter its brush strokes.

    Corners lie on quarters of a pixel, which Datumaro's 32-bit numbers hold.
    """
    rng, size = np.random.default_rng(0), (300, 400)
    outlines = [[[round(4 * v) / 4 for v in blob(rng, rng.uniform(100, 200, 2), 90)]] for _ in range(10)]
    painted = [pixels_of(outline, *size) & speckled(rng, *size) for outline in outlines]
    entries = [{"segmentation": mask} for mask in outlines + [compressed(pixels) for pixels in painted]]
    source = write_coco(folder / "masks", entries, *size)
    detr("data", "convert", source, "--to", "coco", "--copy-images", "--out", folder / "ours")
    for name, options in {"coco_instances": {"segmentation_mode": "mask"}, "cvat": {}}.items():
        imported = datumaro.Dataset.import_from(str(folder / "ours"), "coco_instances")
        imported.export(str(folder / name), name, save_media=True, **options)
        assert masks_in(folder / name) == masks_in(source)
        print(f"masks, {name} of Datumaro: unchanged")
    regions = [
        {"original_height": size[0], "original_width": size[1], "rle": mask2rle(pixels * 255), "brushlabels": ["a"]}
        for pixels in painted
    ]
    (source / "a.json").write_text(json.dumps([{"image": "a.png", "annotation_id": 1, "tag": regions}]))
    source = source.rename(folder / "brush")
    assert masks_in(source) == sorted(compressed(pixels)["counts"] for pixels in painted)
    print("masks, Label Studio's brush: unchanged")


def main():
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        masks_through_both(folder)
        detr("data", "synth", "--out", folder / "tables", "--count", "20")
        for layout in ["coco", "yolo", "voc"]:
            labels = folder / layout
            detr("predict", "--model", "builtin", folder / "tables/images", "--save-labels", labels, "--to", layout)
            for through in [through_datumaro, through_label_studio][: 1 if layout == "voc" else 2]:
                out = folder / f"{layout}_{through.__name__}"
                through(labels, layout, out)
                assert_same_labels(labels_in(detr, out), labels_in(detr, labels))
                print(f"{layout}, {through.__name__}: unchanged")


if __name__ == "__main__":
    main()
