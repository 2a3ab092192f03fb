import json

import pytest
import yaml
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


def test_a_turned_jpeg_and_a_batch_of_images_without_objects(detr, quick_train, tmp_path):
    root = write_set(tmp_path / "set", "roboflow")
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (100, 200)).save(root / "train/images/train.jpg", exif=exif)
    for i in range(20):
        Image.new("L", (90, 60), 255).save(root / f"train/images/{i}.png")
        (root / f"train/labels/{i}.txt").touch()
    assert read_back(detr, root / "data.yaml", tmp_path / "out.json")[1] == 2 * BOXES
    result = detr(*quick_train, "--data", root, "--steps", 5, "--json")
    assert "on 21 images" in result.stderr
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


@pytest.mark.parametrize(("bare", "used", "told"), [(1, 3, "count as having no objects"), (2, 2, "an empty file")])
def test_images_without_a_file_are_negatives_only_if_they_are_few(detr, tmp_path, bare, used, told):
    root = write_set(tmp_path / "set", "roboflow")
    for i in range(bare):
        noise_image((90, 60), i).save(root / f"train/images/{i}.png")
    checked = detr("data", "check", root, "--json")
    assert (json.loads(checked.stdout)["images"], told in checked.stderr) == (used, True)
    assert told in detr("data", "convert", root, "--to", "coco", "--out", tmp_path / "a.json").stderr
    assert len(json.loads((tmp_path / "a.json").read_text())["images"]) == used


@pytest.mark.parametrize("split", ["all", "train", "val", "none"])
def test_a_written_set_has_the_splits_that_ultralytics_needs(detr, few_tables, tmp_path, split):
    source = [few_tables, "--split", split]
    if split == "none":
        source = [tmp_path / "a.json"]
        detr("data", "convert", few_tables, "--split", "train", "--to", "coco", "--out", *source)
    out = tmp_path / "out"
    detr("data", "convert", *source, "--to", "yolo", "--out", out)
    described = yaml.safe_load((out / "data.yaml").read_text())

    def images_of(key):
        place = out / (described[key] or "nothing")
        return {out / line for line in place.read_text().splitlines()} if place.is_file() else set(place.glob("*"))

    train, val = images_of("train"), images_of("val")
    assert val
    assert bool(train) == (split != "val")
    assert sorted([*train, *val]) == sorted(out.rglob("*.jpg"))
    if split == "none":
        assert detr.json("data", "check", out)["splits"] == {"all": 18}


@pytest.mark.parametrize("above", ["/", ".."])
def test_a_folder_above_the_set_is_no_split(detr, tmp_path, above):
    (tmp_path / "set/train").mkdir(parents=True)
    for file in ["set/train/a.png", "private.png"]:
        noise_image((200, 100), 0).save(tmp_path / file)
    (tmp_path / "set/train/a.txt").write_text(LABELS)
    (tmp_path / "set/data.yaml").write_text(f"train: train\nval: {above}\n{NAMES}")
    report = detr.json("data", "check", tmp_path / "set")
    assert report["images"] == 1
    assert any(f'"{above}" was not found' in warning for warning in report["warnings"])
