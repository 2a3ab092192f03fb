"""Large pictures: when a model reads them in tiles, and what it then finds."""

import json
import math
import random

import detr_cpp
import numpy as np
import pytest
from noise import noise_image
from PIL import Image, ImageDraw
from test_photographs import COLOURS, SMALL, finds_squares, squares, tiny_dino  # noqa: F401


def write_set(folder, split, pictures):
    """Each picture is an image and its rows of class, x, y, width and height, as YOLO has them."""
    for kind in ("images", "labels"):
        (folder / split / kind).mkdir(parents=True)
    for i, (image, rows) in enumerate(pictures):
        image.save(folder / f"{split}/images/{i}.png")
        lines = [f"{int(label)} {x} {y} {w} {h}\n" for label, x, y, w, h in rows]
        (folder / f"{split}/labels/{i}.txt").write_text("".join(lines))
    splits = "train: train/images\n" * (folder / "train").exists() + "val: valid/images\n"
    (folder / "data.yaml").write_text(f"{splits}names: {COLOURS}\n")
    return folder


@pytest.fixture
def sixteen(squares):  # noqa: F811
    return [
        (Image.open(squares / f"valid/images/{i}.png").convert("RGB"), np.loadtxt(squares / f"valid/labels/{i}.txt"))
        for i in range(16)
    ]


def pasted(pictures):
    side = math.isqrt(len(pictures))
    whole, rows = Image.new("RGB", (112 * side, 112 * side)), []
    for i, (image, own) in enumerate(pictures):
        whole.paste(image, (112 * (i % side), 112 * (i // side)))
        rows += list(np.add(own, [0, i % side, i // side, 0, 0]) / [1, side, side, side, side])
    return whole, rows


@pytest.fixture
def run(finds_squares):  # noqa: F811
    return finds_squares / "run"


def ap50(detr, model, data, *options):
    return detr.json("eval", "--model", model, "--data", data, *options)["coco"]["AP50"]


def test_sixteen_pictures_pasted_into_one_keep_their_score(detr, run, sixteen, tmp_path):
    apart = ap50(detr, run, write_set(tmp_path / "apart", "valid", sixteen))
    joined = write_set(tmp_path / "joined", "valid", [pasted(sixteen)])
    assert ap50(detr, run, joined, "--tiles", "never") < 0.6 * apart
    assert ap50(detr, run, joined) > 0.9 * apart
    assert ap50(detr, run, joined, "--tiles", 112) > 0.9 * apart


def test_four_pictures_pasted_into_one_keep_their_score(detr, run, sixteen, tmp_path):
    apart = ap50(detr, run, write_set(tmp_path / "apart", "valid", sixteen))
    joined = write_set(tmp_path / "joined", "valid", [pasted(sixteen[i : i + 4]) for i in range(0, 16, 4)])
    assert ap50(detr, run, joined) > 0.9 * apart


def test_an_ordinary_scene_in_many_pixels_is_read_whole(run, sixteen):
    detector = detr_cpp.Detector(run)
    for image, _ in sixteen:
        large = image.resize((1000, 1000))
        assert np.array_equal(detector.predict(large).boxes, detector.predict(large, tiles="never").boxes)


def test_an_export_and_python_tile_as_the_command_does(detr, run, sixteen, tmp_path):
    pasted(sixteen)[0].save(tmp_path / "large.png")
    (image,) = detr.json("predict", "--model", run, tmp_path / "large.png")["images"]
    found = detr_cpp.Detector(run).predict(tmp_path / "large.png")
    assert found.scores == pytest.approx([one["score"] for one in image["detections"]], abs=1e-3)
    detr("export", "--model", run, "--to", "onnx", "--out", tmp_path / "model.onnx")
    assert abs(len(detr_cpp.Detector(tmp_path / "model.onnx").predict(tmp_path / "large.png")) - len(found)) <= 3


def test_a_bad_size_of_tiles_is_refused(detr, run, squares):  # noqa: F811
    image = squares / "valid/images/0.png"
    for bad in ("3", "some"):
        assert "auto" in detr.error("predict", "--model", run, image, "--tiles", bad, status=2)
    with pytest.raises(detr_cpp.Error, match="tiles"):
        detr_cpp.Detector(run).predict(image, tiles="some")


def test_training_tiles_large_pictures_of_small_objects(detr, tiny_dino, tmp_path):  # noqa: F811
    draws = random.Random(0)

    def picture():
        image, rows = noise_image((1500, 1500), draws.getrandbits(32), spread=10).convert("RGB"), []
        for cell in draws.sample(range(900), 40):
            label, side, x, y = draws.randrange(3), draws.randint(20, 36), 50 * (cell % 30), 50 * (cell // 30)
            ImageDraw.Draw(image).rectangle([x, y, x + side - 1, y + side - 1], COLOURS[label])
            rows.append([label, (x + side / 2) / 1500, (y + side / 2) / 1500, side / 1500, side / 1500])
        return image, rows

    data = write_set(tmp_path / "data", "train", [picture() for _ in range(8)])
    write_set(data, "valid", [picture()])
    start = ["train", "--config", "detector", "--data", data, "--out", tmp_path / "run", "--init", tiny_dino]
    start += [f"--set={x}" for x in [*SMALL["detector"], "train.batch_size=2", "train.validate_every=0"]]
    result = detr(*start, "--steps", 200, "--json")
    assert "augmentation.tile=" in result.stderr
    assert json.loads(result.stdout)["val"]["coco"]["AP50"] > 0.8
    assert ap50(detr, tmp_path / "run", data, "--tiles", "never") < 0.5
