"""Training from a model that is good already, on several data sets, and within a budget."""

import json
import shutil
from pathlib import Path

import pytest
from numpy.testing import assert_allclose
from safetensors.numpy import load_file
from test_overwrite import training

TUNE = ["train", "--config", "table", "--init", "builtin", "--device", "cpu"]


def validations(run):
    return [line for line in map(json.loads, (run / "metrics.jsonl").read_text().splitlines()) if "val" in line]


def weights_of(file):
    return {name: tensor.tobytes() for name, tensor in load_file(file).items() if name not in ("state", "~crc32c")}


def test_a_worse_model_never_replaces_the_start(detr, few_tables, tmp_path):
    ruinous = ["--set=optimizer.learning_rate=0.3", "--set=train.replay=0"]
    result = detr(*TUNE, "--data", few_tables, "--out", tmp_path, "--steps=3", *ruinous, "--json")
    assert "no step did better" in result.stderr
    assert json.loads(result.stdout)["best_step"] == 0
    first, last = validations(tmp_path)
    assert (first["step"], last["step"]) == (0, 3)
    assert last["val"]["coco"]["AP"] < first["val"]["coco"]["AP"]
    for model in [tmp_path, "builtin"]:
        assert detr.json("eval", "--model", model, "--data", few_tables)["coco"] == first["val"]["coco"]


def test_it_picks_its_own_settings_and_resumes_bit_for_bit(detr, few_tables, tmp_path):
    call = [*TUNE, "--data", few_tables, "--out", tmp_path, "--steps=4", "--set=train.checkpoint_minutes=0"]
    assert "train.replay=" in detr(*call).stderr
    recipe = json.loads((tmp_path / "recipe.json").read_text())
    assert recipe["optimizer"]["learning_rate"] < 1e-3
    unbroken = weights_of(tmp_path / "checkpoint.safetensors")
    (tmp_path / "checkpoint-previous.safetensors").replace(tmp_path / "checkpoint.safetensors")
    assert "from step 3" in detr(*(word for word in call if word not in ("--init", "builtin")), "--resume").stderr
    assert weights_of(tmp_path / "checkpoint.safetensors") == unbroken


def test_the_rate_is_higher_where_there_is_more_to_learn(detr, few_tables, tables, tmp_path):
    def rate_for(data):
        detr(*TUNE, "--data", data, "--out", tmp_path / "run", "--steps=1", "--set=train.replay=0", "--overwrite")
        return json.loads((tmp_path / "run/recipe.json").read_text())["optimizer"]["learning_rate"]

    for file in tables.glob("*/*.xml"):
        file.write_text(file.read_text().replace(">table<", ">table column header<"))
    assert rate_for(few_tables) < rate_for(tables) <= 7e-4


def test_the_saved_model_keeps_a_share_of_the_start(detr, few_tables, tmp_path):
    settings = ["--set=train.ema_span=0", "--set=train.replay=0", "--set=train.init_share=0.4"]
    detr(*TUNE, "--data", few_tables, "--out", tmp_path, "--steps=3", *settings)
    stored = load_file(tmp_path / "checkpoint.safetensors")
    start = load_file(Path(__file__).parents[2] / "models/table/model.safetensors")
    names = [name for name in start if f"ema/{name}" in stored]
    assert sum((stored[f"model/{name}"] != start[name]).any() for name in names) > 200
    for name in names:
        assert_allclose(stored[f"ema/{name}"], 0.4 * start[name] + 0.6 * stored[f"model/{name}"], rtol=1e-5, atol=1e-6)


def test_an_epoch_is_one_pass_over_the_users_own_images(detr, few_tables, tmp_path):
    call = [*TUNE, "--data", few_tables, "--epochs=1", "--set=train.batch_size=2", "--out", tmp_path, "--overwrite"]
    assert [detr.json(*call, f"--set=train.replay={share}")["images_seen"] for share in (0, 0.25)] == [18, 24]


def test_weights_repeat_a_data_set_and_weigh_its_score(detr, quick_train, few_tables, many_tables, tmp_path):
    mine = shutil.copytree(few_tables, tmp_path / "my:tables")
    limit = "--set=train.max_validation_images=6"
    result = detr.json(*quick_train, "--data", f"{mine}:5", "--data", f"{many_tables}:0.5", "--epochs=1", limit)
    assert result["images_seen"] == 10 * 18 + 360
    sets = [(found["name"], found["weight"], found["images"]) for found in result["val"]["per_set"]]
    assert sets[0] == (str(mine), 5, 2)
    assert sets[1][:2] == (str(many_tables), 0.5)
    assert "AP of my:tables" in (tmp_path / "run/report.html").read_text()


@pytest.mark.parametrize("weight", ["0", "-1", "1e9", "nan"])
def test_a_weight_must_be_sensible(detr, quick_train, few_tables, weight):
    assert "expected a weight" in detr.error(*quick_train, "--data", f"{few_tables}:{weight}")


def test_a_budget_too_short_to_score_in_is_said_to_be_and_all_images_are_scored(detr, many_tables, tmp_path):
    slow = ["--config", "table", "--set=model.width=32", "--device", "cpu", "--threads", 1]
    result = detr("train", *slow, "--data", many_tables, "--out", tmp_path, "--minutes", 0.001, "--json")
    assert "lower train.max_validation_images" in result.stderr
    assert "gives only about" in result.stderr
    assert json.loads(result.stdout)["val"]["images"] == 40


def test_a_sample_chooses_the_model_and_all_images_score_it(detr, few_tables, tmp_path):
    """The start is the best model, so its weights are no longer in memory at the end."""
    coco = tmp_path / "set.json"
    detr("data", "convert", few_tables, "--to", "coco", "--out", coco)
    tables = json.loads(coco.read_text())
    for i in range(225):
        for image in [image for image in tables["images"][:20] if image["split"] == "val"]:
            copies = [note for note in tables["annotations"] if note["image_id"] == image["id"]][i % 3 :]
            number = 1000 + len(tables["images"])
            tables["images"].append(image | {"id": number})
            tables["annotations"] += [note | {"image_id": number, "id": 1000 * number + note["id"]} for note in copies]
    coco.write_text(json.dumps(tables))
    start = detr.json(*training(few_tables, tmp_path / "start"), "--steps", 30, "--set=optimizer.warmup_steps=0")
    call = [*training(coco, tmp_path / "run"), "--init", start["model"], "--minutes", 0.001, "--json"]
    result = detr(*call, "--set=train.replay=0", "--set=optimizer.learning_rate=30")
    assert "on 200 of the 452" in result.stderr
    final = json.loads(result.stdout)
    assert (final["best_step"], final["val"]["images"]) == (0, 452)
    assert final["val"] == detr.json("eval", "--model", tmp_path / "run", "--data", coco)
    assert final["val"] == json.loads(detr(*call, "--set=train.replay=0", "--resume").stdout)["val"]
