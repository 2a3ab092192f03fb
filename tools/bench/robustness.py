"""Scores a table model on a validation set at other resolutions, and with other margins."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from PIL import Image

CORNERS = ("xmin", "ymin", "xmax", "ymax")
CHANGES = [(1.0, None), (0.5, None), (2.0, None), (1.0, 2), (1.0, 10), (1.0, 30), (1.0, 60)]


def write_changed(labels: Path, out: Path, scale: float, margin: int | None) -> None:
    """A margin is the page's own as far as that goes, and then white."""
    data, tree = labels.parents[1], ElementTree.parse(labels)
    boxes = [[box.findall(corner)[0] for corner in CORNERS] for box in tree.iter("bndbox")]
    edges = [[float(box[i].text or "") for box in boxes] for i in range(4)]
    with Image.open(next((data / "images").glob(f"{labels.stem}.*"))) as page:
        left, top, right, bottom = 0, 0, page.width, page.height
        if margin is not None:
            left, top = (round(min(edges[i])) - margin for i in (0, 1))
            right, bottom = (round(max(edges[i])) + margin for i in (2, 3))
        image = Image.new("RGB", (right - left, bottom - top), "white")
        image.paste(page, (-left, -top))
    size = (round(image.width * scale), round(image.height * scale))
    image.resize(size, Image.Resampling.BICUBIC).save(out / f"images/{labels.stem}.png", compress_level=1)

    def moved(value: float, i: int) -> float:
        return float((value - (left, top)[i % 2]) * size[i % 2] / image.size[i % 2])

    for box in boxes:
        for i, corner in enumerate(box):
            corner.text = str(moved(float(corner.text or ""), i))
    for key, value in {"filename": f"{labels.stem}.png", "size/width": size[0], "size/height": size[1]}.items():
        tree.findall(key)[0].text = str(value)
    tree.write(out / "val" / labels.name)
    words = json.loads((data / f"words/{labels.stem}_words.json").read_text())
    for word in words:
        word["bbox"] = [moved(value, i) for i, value in enumerate(word["bbox"])]
    (out / f"words/{labels.stem}_words.json").write_text(json.dumps(words))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detr", default="build/bin/detr")
    parser.add_argument("--model", default="builtin")
    parser.add_argument("--data", type=Path, required=True, help="in PubTables-1M's layout, with words")
    options = parser.parse_args()
    print("| resolution | margin, px | AP | GriTS-Con | exact | Con over 40 rows |\n|---:|---:|---:|---:|---:|---:|")
    for scale, margin in CHANGES:
        with tempfile.TemporaryDirectory() as out:
            for folder in ["images", "val", "words"]:
                Path(out, folder).mkdir()
            for labels in (options.data / "val").glob("*.xml"):
                write_changed(labels, Path(out), scale, margin)
            command = [options.detr, "eval", "--model", options.model, "--data", out, "--grits", "--json"]
            scores = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        tables, long = scores["grits"], scores["grits_by_group"].get("over_40_rows")
        figures = f"{scores['coco']['AP']:.3f} | {tables['con']:.3f} | {tables['exact']:.0%}"
        print(f"| {scale:g}x | {margin or 'as it is'} | {figures} | {format(long['con'], '.3f') if long else '-'} |")


if __name__ == "__main__":
    main()
