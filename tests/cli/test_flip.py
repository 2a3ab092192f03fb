"""The flip, where classes have a side or are letters."""

import json

import pytest
from PIL import Image, ImageDraw
from test_overwrite import SMALL


def write_set(folder, names):
    """The first class is always on the left, and the second nowhere."""
    folder.mkdir()
    for i in range(12):
        image = Image.new("L", (64, 64), 255)
        ImageDraw.Draw(image).rectangle([4, 16 + i, 23, 35 + i], 0)
        image.save(folder / f"{i}.png")
        (folder / f"{i}.txt").write_text(f"0 {14 / 64} {(26 + i) / 64} {20 / 64} {20 / 64}\n")
    (folder / "classes.txt").write_text("\n".join(names))
    return folder


def train(data, out, config="table-detection"):
    shape = ["--set=preprocessing.min_height=64", "--set=preprocessing.text_height=0"]
    return ["train", "--config", config, "--data", data, "--out", out, *SMALL, *shape]


def flip_of(run):
    return json.loads((run / "recipe.json").read_text())["augmentation"]["flip"]


def test_a_mirrored_left_door_is_learned_as_a_right_door(detr, tmp_path):
    data = write_set(tmp_path / "set", ["front_left_door", "Right Door (front)"])
    faster = ["--set=optimizer.learning_rate=0.01", "--set=optimizer.warmup_steps=0", "--set=model.width=16"]
    detr(*train(data, tmp_path / "run"), "--steps", 150, *faster)
    Image.open(data / "5.png").transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(tmp_path / "mirrored.png")
    found = detr.json(
        "predict", "--model", tmp_path / "run", data / "5.png", tmp_path / "mirrored.png", "--threshold=0"
    )
    assert [image["detections"][0]["label"] for image in found["images"]] == ["front_left_door", "Right Door (front)"]


@pytest.mark.parametrize(("names", "reason"), [(["turnLeft", "stop"], "has a side"), (["b", "d"], "letters or digits")])
def test_what_a_mirror_would_falsify_is_not_flipped(detr, tmp_path, names, reason):
    data = write_set(tmp_path / "set", names)
    (tmp_path / "mine.json").write_text('{"augmentation": {"flip": 0.5}}')
    call = train(data, tmp_path / "run", "table-detection" if reason == "has a side" else tmp_path / "mine.json")
    assert reason in detr(*call, "--steps", 1).stderr
    assert detr.json(*call, "--steps", 2, "--resume")["resumed_from_step"] == 1
    assert flip_of(tmp_path / "run") == 0


def test_set_insists_and_a_run_that_flipped_resumes_so(detr, tmp_path):
    call = train(write_set(tmp_path / "set", ["6", "9"]), tmp_path / "run")
    detr(*call, "--steps", 1, "--set=augmentation.flip=0.3")
    assert "this run flips images" in detr(*call, "--steps", 2, "--resume").stderr
    assert flip_of(tmp_path / "run") == 0.3
