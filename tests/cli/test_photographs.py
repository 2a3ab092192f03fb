"""The recipes for photographs: what they learn, what they start from, and data at its extremes."""

import json
import random
import re
import shutil
from pathlib import Path

import detr_cpp
import pytest
import torch
import transformers
from noise import noise_image
from PIL import ImageDraw
from safetensors.torch import load_file
from test_processes import finish

COLOURS = ["red", "lime", "blue"]
HYBRID = ["model.width=32", "model.encoder_width=32", "model.feed_forward=48", "model.encoder_feed_forward=48"]
HYBRID += ["model.heads=2", "model.queries=40", "model.denoising=10", "model.stage_widths=[16,16,32,64]"]
SMALL = {
    "rtdetr-r18": [*HYBRID, "model.stem_width=16", "model.stage_depths=[1,1,1,1]"],
    "dfine-n": [*HYBRID, "model.stage_inner_widths=[16,16,16,16]"],
    "detector": ["model.backbone_width=64", "model.backbone_layers=2", "model.backbone_taps=[1,2]", "model.width=32"],
}
SMALL["detector"] += ["model.fine_width=16", "model.queries=40"]


def write_squares(folder, counts, classes=3, others=2):
    """In YOLO's layout, with `counts` squares in the training images, and two in each of the others."""
    draws = random.Random(0)
    for split, numbers in [("train", counts), ("valid", [2] * others)]:
        for kind in ("images", "labels"):
            (folder / split / kind).mkdir(parents=True)
        for i, count in enumerate(numbers):
            image, lines = noise_image((112, 112), draws.getrandbits(32), spread=10).convert("RGB"), ""
            for _ in range(count):
                label, side, x, y = (
                    draws.randrange(classes),
                    draws.randint(16, 30),
                    draws.randint(0, 80),
                    draws.randint(0, 80),
                )
                ImageDraw.Draw(image).rectangle([x, y, x + side - 1, y + side - 1], COLOURS[label])
                lines += f"{label} {(x + side / 2) / 112} {(y + side / 2) / 112} {side / 112} {side / 112}\n"
            image.save(folder / f"{split}/images/{i}.png")
            (folder / f"{split}/labels/{i}.txt").write_text(lines)
    (folder / "data.yaml").write_text(f"train: train/images\nval: valid/images\nnames: {COLOURS[:classes]}\n")
    return folder


@pytest.fixture(scope="session")
def squares(made_once):
    return made_once("squares", lambda out: write_squares(out, [1, 2, 3] * 30, others=24))


@pytest.fixture(scope="session")
def tiny_dino(made_once):
    config = transformers.Dinov2Config(
        hidden_size=64, num_hidden_layers=2, num_attention_heads=1, image_size=518, initializer_range=0.1
    )
    torch.manual_seed(0)
    return made_once("tiny_dino", transformers.Dinov2Model(config).save_pretrained)


def small_training(recipe, data, out, dino, *settings):
    side = 112 if recipe in ("detector", "segmenter") else 96
    changes = [*SMALL.get(recipe, SMALL["detector"]), f"preprocessing.height={side}", f"preprocessing.width={side}"]
    start = ["--init", dino] if side == 112 else []
    sets = [f"--set={x}" for x in (*changes, *settings)]
    return ["train", "--config", recipe, "--data", data, "--out", out, "--device=cpu", *start, *sets]


@pytest.fixture
def train(tiny_dino, tmp_path):
    return lambda recipe, data, *settings, out="run": small_training(recipe, data, tmp_path / out, tiny_dino, *settings)


@pytest.fixture(scope="session")
def finds_squares(detr, squares, tiny_dino, made_once):
    """A folder with the `run` of `detector`, and its result.json."""

    def make(out):
        result = detr.json(*small_training("detector", squares, out / "run", tiny_dino), "--steps", 400)
        (out / "result.json").write_text(json.dumps(result))

    return made_once("finds_squares", make)


def test_detector_learns_to_find_coloured_squares(detr, finds_squares, squares):
    scores = json.loads((finds_squares / "result.json").read_text())["val"]["coco"]
    assert scores["AP50"] > 0.88
    again = detr.json("eval", "--model", finds_squares / "run", "--data", squares)
    assert again["coco"] == pytest.approx(scores, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["rtdetr-r18", "dfine-n"])
def test_the_hybrids_learn_to_find_coloured_squares(detr, train, squares, tmp_path, recipe):
    quick = ["model.freeze_norms=false", "optimizer.learning_rate=0.002", "optimizer.clip_norm=1"]
    quick += ["augmentation.zoom_out=0", "train.batch_size=8"]
    result = detr.json(*train(recipe, squares, *quick), "--steps", 900)
    assert result["val"]["coco"]["AP50"] > 0.7
    assert detr.json("eval", "--model", tmp_path / "run", "--data", squares)["coco"] == pytest.approx(
        result["val"]["coco"], abs=1e-3
    )


def test_the_int8_backbone_scores_as_the_float_one_of_an_export_does(detr, finds_squares, squares, tmp_path):
    detr("export", "--model", finds_squares / "run", "--to", "onnx", "--out", tmp_path / "model.onnx")
    ours, exported = (
        detr.json("eval", "--model", model, "--data", squares)["coco"]
        for model in (finds_squares / "run", tmp_path / "model.onnx")
    )
    assert ours["AP"] == pytest.approx(exported["AP"], abs=0.02)


def test_an_ensemble_is_tuned_whole_and_an_early_model_keeps_its_one_detector(detr, finds_squares, squares, tmp_path):
    def tuned(start, out):
        call = ["train", "--config", "detector", "--init", start, "--data", squares, "--out", tmp_path / out]
        assert "do not fit" not in detr(*call, "--steps", 1, "--device=cpu").stderr
        model = json.loads((tmp_path / out / "recipe.json").read_text())["model"]
        return model["ensemble"], model["feature_norm"]

    assert tuned(finds_squares / "run", "two") == (2, True)
    shutil.unpack_archive(Path(__file__).parents[1] / "stored/stopped_vit.tar.xz", tmp_path / "early", filter="data")
    assert tuned(tmp_path / "early", "one") == (1, False)


def test_predict_uses_the_threshold_that_the_run_advises(detr, finds_squares, squares):
    run = finds_squares / "run"
    advised = json.loads((run / "model/config.json").read_text())["advised_threshold"]
    assert detr_cpp.Detector(run).threshold == advised

    def scores(*options):
        images = detr.json("predict", "--model", run, squares / "valid/images", *options)["images"]
        return [one["score"] for image in images for one in image["detections"]]

    assert scores() == [score for score in scores("--threshold", 0.01) if score >= advised]
    assert 40 <= len(scores()) <= 56  # there are 48 squares


@pytest.mark.parametrize("recipe", SMALL)
@pytest.mark.parametrize(("counts", "classes"), [([0, 0, 0, 0, 0, 1], 3), ([500, 1], 1)])
def test_empty_images_one_class_and_500_objects_train(detr, train, tmp_path, recipe, counts, classes):
    data = write_squares(tmp_path / "data", counts, classes)
    result = detr(*train(recipe, data, "train.batch_size=2", "augmentation.iou_crop=0"), "--steps", 4, "--json")
    assert json.loads(result.stdout)["skipped_steps"] == 0
    assert ("Raise model.queries" in result.stderr) == (500 in counts)


def test_the_queries_are_fitted_to_the_data(detr, train, tmp_path):
    data = write_squares(tmp_path / "data", [170, 1])
    call = [x for x in train("detector", data, "train.batch_size=2") if "model.queries" not in str(x)]
    said = detr(*call, "--steps", 1).stderr
    assert "model.queries=200" in said
    assert "cannot learn" not in said
    assert json.loads((tmp_path / "run/model/config.json").read_text())["model"]["queries"] == 200
    assert "cannot learn" not in detr(*call, "--steps", 2, "--resume").stderr


def test_a_label_equal_to_the_class_count_and_no_objects_at_all_are_refused(detr, train, tmp_path):
    data, recipe = write_squares(tmp_path / "data", [0, 0]), "dfine-n"
    assert "nothing to learn" in detr.error(*train(recipe, data), "--steps", 1)
    (data / "train/labels/0.txt").write_text("3 0.5 0.5 0.2 0.2\n")
    assert re.search(r"0\.txt.*3", detr.error(*train(recipe, data), "--steps", 1, "--strict"))


@pytest.mark.parametrize("recipe", SMALL)
def test_one_of_two_processes_may_have_only_empty_images(two, train, tmp_path, recipe):
    """A batch is the whole set, and each process has one of its two images."""
    data = write_squares(tmp_path / "data", [0, 3])
    result = finish(two(*train(recipe, data, "train.batch_size=1", "train.log_every=1"), "--steps", 3))
    assert (result["images_seen"], result["skipped_steps"]) == (6, 0)


@pytest.mark.parametrize("recipe", ["dfine-n", "detector"])
def test_a_run_resumes_exactly_through_its_calm_end(detr, train, squares, tmp_path, recipe):
    """The resumed one starts with no features in its cache."""
    settings = [
        "augmentation.mosaic=0.5",
        "augmentation.calm_fraction=0.5",
        "train.checkpoint_minutes=0",
        "train.validate_every=0",
    ]
    detr(*train(recipe, squares, *settings), "--steps", 6)
    whole = load_file(tmp_path / "run/checkpoint.safetensors")
    earlier = [file for file in (tmp_path / "run").glob("checkpoint*") if file.name != "checkpoint.safetensors"]
    assert len(earlier) == 1
    (tmp_path / "run/checkpoint.safetensors").unlink()
    shutil.rmtree(tmp_path / "run/model")
    assert detr.json(*train(recipe, squares, *settings), "--resume")["resumed_from_step"] == 5
    resumed = load_file(tmp_path / "run/checkpoint.safetensors")
    detr(*train(recipe, squares, *settings, "augmentation.calm_fraction=0", out="wild"), "--steps", 6)
    wild = load_file(tmp_path / "wild/checkpoint.safetensors")
    weights = [name for name in whole if name.startswith("model/")]
    assert all(resumed[name].equal(whole[name]) for name in weights)
    assert not all(wild[name].equal(whole[name]) for name in weights)


def test_detector_says_what_to_fetch_offline(detr, squares, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    error = detr.error("train", "--config", "detector", "--data", squares, "--out", tmp_path / "run")
    assert all(part in error for part in ["facebook/dinov2-small", "model.safetensors", "--init"])


def test_detector_starts_from_a_file_or_a_run_and_can_train_its_backbone(detr, train, tiny_dino, squares, tmp_path):
    shutil.copy(tiny_dino / "model.safetensors", tmp_path / "dino.safetensors")
    name = "encoder.layer.1.mlp.fc1.weight"
    start = load_file(tiny_dino / "model.safetensors")[name]
    arguments = [tmp_path / "dino.safetensors" if word == tiny_dino else word for word in train("detector", squares)]
    detr(*arguments, "--steps", 2)
    assert load_file(tmp_path / "run/model/model.safetensors")[f"backbone.{name}"].equal(start)
    again = [
        "train",
        "--config",
        "detector",
        "--data",
        squares,
        "--out",
        tmp_path / "again",
        "--init",
        tmp_path / "run",
    ]
    detr(*again, "--steps", 2, "--set=optimizer.backbone_lr_scale=0.1")
    assert not load_file(tmp_path / "again/checkpoint.safetensors")[f"model/backbone.{name}"].equal(start)


def test_table_suggests_detector_for_other_classes(detr, quick_train, squares, few_tables):
    assert "--config detector" in detr(*quick_train, "--data", squares, "--steps", 1).stderr
    assert "--config detector" not in detr(*quick_train, "--data", few_tables, "--steps", 1, "--overwrite").stderr


def test_data_show_draws_a_mosaic(detr, squares, tmp_path):
    show = ["data", "show", squares, "--count", 1, "--augment", "--config", "rtdetr-r18", "--set=augmentation.colour=0"]
    show += ["--set=augmentation.zoom_out=0", "--set=augmentation.iou_crop=0"]
    pictures = [
        detr.json(*show, f"--set=augmentation.mosaic={share}", "--out", tmp_path / str(share))["files"]
        for share in (0, 1)
    ]
    assert len({Path(file).read_bytes() for (file,) in pictures}) == 2
