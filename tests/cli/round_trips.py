"""Takes pre-labels through Datumaro's and Label Studio's own converters and back. `./run test --slow` runs this."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import datumaro
from label_studio_sdk.converter import Converter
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


def main():
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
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
