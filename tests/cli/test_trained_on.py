"""`eval` leaves out the images that a model was trained on."""

import json
import shutil
from pathlib import Path

import pytest
from noise import noise_image
from PIL import Image
from test_overwrite import training

STORED = Path(__file__).resolve().parents[1] / "stored"


def write_set(folder, seeds, name="{}.png"):
    """In YOLO's layout, with no splits. An image's seed gives its pixels and its box."""
    folder.mkdir(parents=True, exist_ok=True)
    for i, seed in enumerate(seeds):
        noise_image((96, 96), seed).save(folder / name.format(i))
        (folder / name.format(i)).with_suffix(".txt").write_text(f"0 0.5 0.5 {0.1 + seed / 90} 0.5\n")
    return folder


@pytest.fixture(scope="session")
def learned(detr, made_once):
    def make(folder):
        result = detr.json(*training(write_set(folder / "set", range(30)), folder / "run"), "--steps", 1)
        (folder / "held_out").write_text(str(result["val"]["images"]))

    folder = made_once("learned", make)
    return folder / "run", int((folder / "held_out").read_text())


def scored(detr, model, data, *options):
    return detr.json("eval", "--model", model, "--data", data, "--device=cpu", "--threads=1", *options)["images"]


def test_after_images_are_added_renamed_and_moved_and_the_model_is_too(detr, learned, tmp_path):
    run, held_out = learned
    model = shutil.copytree(run / "model", tmp_path / "elsewhere")
    data = write_set(tmp_path / "moved", range(34), "photo {}.png")
    assert scored(detr, model, data) == held_out + 4
    assert scored(detr, model, data, "--split=all") == 34
    assert scored(detr, STORED / "run_v2", data, "--baseline", model) == held_out + 4


def test_after_one_is_deleted_and_the_rest_are_saved_anew(detr, learned, tmp_path):
    run, held_out = learned
    data = write_set(tmp_path / "set", range(29))
    for file in data.glob("*.png"):
        Image.open(file).save(file.with_suffix(".jpg"))
        file.unlink()
    assert held_out - 1 <= scored(detr, run, data) <= held_out


def test_other_images_of_the_same_names_are_all_scored(detr, learned, tmp_path):
    assert scored(detr, learned[0], write_set(tmp_path / "set", range(30, 60))) == 30


def test_a_later_run_knows_what_its_start_and_its_earlier_steps_saw(detr, learned, tmp_path):
    run, held_out = learned
    for split, seeds in [("train", range(40, 46)), ("val", [*range(30), 50])]:
        write_set(tmp_path / "set" / split, seeds, split + "{}.png")
    train = training(tmp_path / "set", tmp_path / "run")
    assert detr.json(*train, "--init", run, "--steps", 1)["val"]["images"] == held_out + 1
    for file in (tmp_path / "set/train").glob("train0.*"):
        file.unlink()
    detr(*train, "--resume", "--steps", 2)
    assert scored(detr, tmp_path / "run", tmp_path / "set") == held_out + 1
    seen = write_set(tmp_path / "seen", [40, 41])
    assert "--split all" in detr.error("eval", "--model", tmp_path / "run", "--data", seen)


def test_the_list_is_small_and_a_damaged_or_newer_one_is_refused(detr, learned, tmp_path):
    model = shutil.copytree(learned[0] / "model", tmp_path / "model")
    whole = (model / "trained_on.bin").read_bytes()
    assert len(whole) < 32 + 14 * 30
    for content, fault in [(whole[:-9], "damaged"), (whole.replace(b" 1\n", b" 2\n", 1), "newer release")]:
        (model / "trained_on.bin").write_bytes(content)
        assert fault in detr.error("eval", "--model", model, "--data", learned[0].parent / "set")


def test_a_stored_list_still_tells_its_images(detr, tmp_path):
    model = shutil.copytree(STORED / "run_v2/model", tmp_path / "model")
    card = json.loads((model / "config.json").read_text())
    (model / "config.json").write_text(json.dumps(card | {"held_out_from": ["another set"]}))
    result = detr("eval", "--model", model, "--data", STORED / "run_v1/data", "--json")
    assert json.loads(result.stdout)["images"] == 2
    assert "no list of its training images" in result.stderr
    shutil.copy(STORED / "trained_on_v1.bin", model / "trained_on.bin")
    assert scored(detr, model, STORED / "run_v1/data") == 1
