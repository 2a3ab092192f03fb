import json

import pytest
from noise import noise_image
from PIL import Image

pytestmark = pytest.mark.sanitized

LABELS = "1 0.5 0.25 0.2 0.1\n0 0.1 0.1 0.3 0.1 0.2 0.5\n"
BOXES = [("row", [80, 20, 40, 10]), ("no", [20, 10, 40, 40])]
NAMES = "names: [no, 'row']\n"

# The folders of images and labels for each split, and the other files.
LAYOUTS = {
    "ultralytics": (
        "images/{}",
        "labels/{}",
        {"my.yaml": "path: /far/away\ntrain: images/train\nval: images/val\n" + NAMES},
    ),
    "roboflow": (
        "{}/images",
        "{}/labels",
        {"data.yaml": "train: ../train/images\nval: ../val/images\ntest: x\n" + NAMES},
    ),
    "numbered": ("images/{}", "labels/{}", {"data.yaml": "names:\n  1: row  # a comment\n  0: no\n"}),
    "lists": (
        "images/all",
        "labels/all",
        {
            "data.yaml": "train: t.txt\nval: v.txt\n" + NAMES,
            "t.txt": "./images/all/train.jpg",
            "v.txt": "C:\\x\\images\\all\\val.jpg",
        },
    ),
    "labelimg": (".", ".", {"classes.txt": "no\nrow\n\n", "README.txt": "2 images"}),
    "label_studio": ("images", "labels", {"classes.txt": "no\nrow", "notes.json": "{}"}),
    "cvat": ("obj_train_data", "obj_train_data", {"obj.names": "no\nrow\n"}),
}


def write_set(root, layout, **saving):
    images, labels, others = LAYOUTS[layout]
    for split in ["train", "val"]:
        for folder in [images, labels]:
            (root / folder.format(split)).mkdir(parents=True, exist_ok=True)
        noise_image((200, 100), list(split.encode())).save(root / images.format(split) / f"{split}.jpg")
        (root / labels.format(split) / f"{split}.txt").write_text(LABELS, **saving)
    for name, text in others.items():
        (root / name).write_text(text, **saving)
    return root


def read_back(detr, path, out):
    detr("data", "convert", path, "--to", "coco", "--out", out)
    coco = json.loads(out.read_text())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    return coco, [(names[entry["category_id"]], [round(v, 6) for v in entry["bbox"]]) for entry in coco["annotations"]]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("saving", [{}, {"encoding": "utf-16", "newline": "\r\n"}])
def test_each_tools_layout(detr, tmp_path, layout, saving):
    coco, boxes = read_back(detr, write_set(tmp_path / "set", layout, **saving), tmp_path / "out.json")
    assert boxes == 2 * BOXES
    assert coco["categories"] == [{"id": 0, "name": "no"}, {"id": 1, "name": "row"}]
    if "data.yaml" in LAYOUTS[layout][2]:
        assert [image["split"] for image in coco["images"]] == ["train", "val"]


def test_a_turned_jpeg_and_a_batch_of_images_without_labels(detr, quick_train, tmp_path):
    root = write_set(tmp_path / "set", "roboflow")
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (100, 200)).save(root / "train/images/train.jpg", exif=exif)
    for i in range(20):
        Image.new("L", (90, 60), 255).save(root / f"train/images/{i}.png")
    assert read_back(detr, root / "data.yaml", tmp_path / "out.json")[1] == 2 * BOXES
    result = detr(*quick_train, "--data", root, "--steps", 5, "--json")
    assert "20 of 22 images have no file of labels" in result.stderr
    assert json.loads(result.stdout)["skipped_steps"] == 0


def test_bad_lines_and_labels_without_an_image_are_named(detr, tmp_path):
    root = write_set(tmp_path, "ultralytics")
    faults = {
        "0 0,5 0.5 0.1 0.1": "0,5",
        "0 50 50 10 10": "Divide pixels",
        "2 .5 .5 .1 .1": "my.yaml",
        "0 .5 .5 .1 .1 .9": "6 numbers",
    }
    (root / "labels/val/val.txt").write_text("\n".join(faults))
    (root / "labels/val/lost.txt").write_text(LABELS)
    *lines, lost = json.loads(detr("data", "check", root, "--json", status=1).stdout)["errors"]
    for number, (line, part) in enumerate(zip(lines, faults.values(), strict=True), 1):
        assert f"val.txt:{number}: " in line
        assert part in line
    assert '"lost" is annotated but was not found' in lost
