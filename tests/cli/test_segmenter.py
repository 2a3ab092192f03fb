"""`segmenter`, from its training to the masks that each interface gives."""

import json
import random

import detr_cpp
import numpy as np
import pytest
from noise import noise_image
from PIL import Image, ImageDraw
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from test_photographs import COLOURS, small_training, squares, tiny_dino  # noqa: F401

# pycocotools' own decoder has one.
pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")


def write_triangles(folder):
    """Each is half of its box, so a mask that is only the box has an IoU of 0.5. A flip must turn it."""
    draws = random.Random(0)
    for split, count in [("train", 90), ("valid", 16)]:
        (folder / split).mkdir(parents=True)
        images, objects = [], []
        for i in range(count):
            image = noise_image((128, 112), draws.getrandbits(32), spread=10).convert("RGB")
            for left in (0, 64):
                label, side = draws.randrange(3), draws.randint(36, 56)
                x, y = left + draws.randint(0, 62 - side), draws.randint(0, 110 - side)
                corners = draws.sample([(x, y), (x + side, y), (x + side, y + side), (x, y + side)], 3)
                ImageDraw.Draw(image).polygon(corners, COLOURS[label])
                one = {"id": len(objects) + 1, "image_id": i, "category_id": label, "bbox": [x, y, side, side]}
                objects.append(one | {"segmentation": [np.ravel(corners).tolist()], "area": side**2 / 2, "iscrowd": 0})
            image.save(folder / split / f"{i}.png")
            images.append({"id": i, "file_name": f"{i}.png", "width": 128, "height": 112})
        classes = [{"id": i, "name": name} for i, name in enumerate(COLOURS)]
        labels = {"images": images, "annotations": objects, "categories": classes}
        (folder / split / "_annotations.coco.json").write_text(json.dumps(labels))


@pytest.fixture(scope="session")
def triangles(made_once):
    return made_once("triangles", write_triangles)


@pytest.fixture(scope="session")
def run(detr, triangles, tiny_dino, made_once):  # noqa: F811
    return made_once(
        "segmenter", lambda out: detr(*small_training("segmenter", triangles, out, tiny_dino), "--steps", 400)
    )


def mask_ious(ours, others):
    return coco_masks.iou(ours, others, [0] * len(others)).max(1)


def test_it_learns_masks_and_pycocotools_gives_the_same_score(detr, run, triangles):
    ours = detr.json("eval", "--model", run, "--data", triangles)["segm"]
    assert ours["AP75"] > 0.8
    files = [triangles / f"valid/{i}.png" for i in range(16)]
    images = detr.json("predict", "--model", run, *files, "--threshold", 0)["images"]
    kept = ("category_id", "score", "segmentation")
    found = [
        {"image_id": i} | {key: one[key] for key in kept}
        for i, image in enumerate(images)
        for one in image["detections"]
    ]
    truth = COCO(triangles / "valid/_annotations.coco.json")
    scoring = COCOeval(truth, truth.loadRes(found), "segm")
    scoring.evaluate()
    scoring.accumulate()
    scoring.summarize()
    assert ours["AP"] == pytest.approx(scoring.stats[0], abs=1e-3)


def test_python_and_an_export_give_the_commands_masks(detr, run, triangles, tmp_path):
    file = triangles / "valid/0.png"
    (image,) = detr.json("predict", "--model", run, file)["images"]
    expected = [one["segmentation"] for one in image["detections"]]
    masks = detr_cpp.Detector(run).predict(file).masks
    assert masks.shape == (2, 112, 128)
    assert masks.rle == expected
    assert np.array_equal(masks, coco_masks.decode(expected).transpose(2, 0, 1))
    detr("export", "--model", run, "--to", "onnx", "--out", tmp_path / "model.onnx")
    assert mask_ious(expected, detr_cpp.Detector(tmp_path / "model.onnx").predict(file, 0.2).masks.rle).min() > 0.95


def test_masks_come_from_tiles_in_the_pixels_of_the_whole(run, triangles):
    small = Image.open(triangles / "valid/0.png")
    large = noise_image((400, 300), spread=10).convert("RGB")
    large.paste(small, (200, 150))
    detector = detr_cpp.Detector(run)
    expected = np.zeros((300, 400, 2), np.uint8, order="F")
    expected[150:262, 200:328] = np.asarray(detector.predict(small).masks).transpose(1, 2, 0)
    assert mask_ious(coco_masks.encode(expected), detector.predict(large, tiles=128).masks.rle).min() > 0.7


@pytest.mark.parametrize("form", ["coco", "yolo"])
def test_saved_labels_have_the_masks(detr, run, triangles, tmp_path, form):
    files = [triangles / f"valid/{i}.png" for i in range(4)]
    images = detr.json("predict", "--model", run, *files)
    detr("predict", "--model", run, *files, "--save-labels", tmp_path / "labels", "--to", form)
    detr("data", "convert", tmp_path / "labels", "--to", "coco", "--out", tmp_path / "again")
    (file,) = (tmp_path / "again").rglob("*.json")
    saved = COCO(file)
    expected = [one["segmentation"] for image in images["images"] for one in image["detections"]]
    assert mask_ious(expected, [saved.annToRLE(one) for one in saved.anns.values()]).min() > 0.9


def test_a_drawing_tints_the_mask_and_not_the_rest_of_its_box(detr, run, triangles, tmp_path):
    file = triangles / "valid/0.png"
    detr("predict", "--model", run, file, "--draw", tmp_path)
    (drawn,) = tmp_path.glob("0*.png")
    shown = np.asarray(Image.open(drawn).convert("RGB"), int)[1:336:3, 1::3]  # enlarged, and with a legend below
    changed = np.abs(shown - np.asarray(Image.open(file))).max(2) > 20
    masks = np.asarray(detr_cpp.Detector(run).predict(file).masks).any(0)
    assert changed[masks].mean() > 0.8
    assert changed[~masks].mean() < 0.4


def test_a_set_with_no_masks_is_refused(detr, squares, tiny_dino, tmp_path):  # noqa: F811
    error = detr.error(*small_training("segmenter", squares, tmp_path / "run", tiny_dino), "--steps", 1)
    assert "mask" in error
    assert "detector" in error
