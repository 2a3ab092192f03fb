import json
import shutil
import signal
import subprocess
import time

import numpy as np
from safetensors.numpy import load_file


def metrics_of(run):
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def test_the_model_learns_rendered_tables(trained):
    result = trained["result"]
    assert (result["steps"], result["images_seen"], result["resumed_from_step"]) == (300, 2400, 0)
    assert result["val"]["coco"]["AP"] > 0.3
    assert result["val"]["per_class"]["table row"] > 0.3
    assert result["val"]["per_class"]["table column"] > 0.3
    assert result["val"]["per_class"]["table spanning cell"] > 0.1
    losses = [line["loss"] for line in metrics_of(trained["run"]) if "loss" in line]
    assert losses[-1] < losses[0] / 2


def test_the_best_model_is_kept_in_files_that_others_can_read(trained):
    scores = [line["val"]["coco"]["AP"] for line in metrics_of(trained["run"]) if "val" in line]
    assert len(scores) > 1
    assert trained["result"]["val"]["coco"]["AP"] == max(scores)
    weights = load_file(trained["run"] / "model/model.safetensors")
    assert 1e6 < sum(tensor.size for tensor in weights.values()) < 2e6
    assert all(np.isfinite(tensor).all() for tensor in weights.values())
    card = json.loads((trained["run"] / "model/config.json").read_text())
    assert card["classes"][2] == {"id": 2, "name": "table row"}


def test_a_seed_fixes_the_weights(detr, quick_train, few_tables, tmp_path):
    def weights(seed):
        detr(*quick_train, "--data", few_tables, "--steps", 4, "--seed", seed, "--overwrite")
        return (tmp_path / "run/model/model.safetensors").read_bytes()

    assert weights(1) == weights(1) != weights(2)


def test_a_run_is_not_overwritten_unasked(detr, quick_train, few_tables):
    assert detr.json(*quick_train, "--data", few_tables, "--epochs", 2)["images_seen"] == 36
    assert "--overwrite" in detr.error(*quick_train, "--data", few_tables, "--steps", 1)


def test_a_timed_run_with_dlibs_solver(detr, quick_train, few_tables):
    assert detr.json(*quick_train, "--data", few_tables, "--minutes", 0.02, "--set", "loss.solver=dlib")["steps"] > 0


def test_several_data_sets_join_by_class_name_and_a_tenth_is_held_out(detr, quick_train, few_tables, tmp_path):
    converted = tmp_path / "other.json"
    detr("data", "convert", few_tables, "--to", "coco", "--split", "train", "--out", converted)
    other = json.loads(converted.read_text())
    for category in other["categories"]:
        category.update(id=2900000 - category["id"], name=category["name"].title() + " ")
    for annotation in other["annotations"]:
        annotation["category_id"] = 2900000 - annotation["category_id"]
    converted.write_text(json.dumps(other))

    result = detr(*quick_train, "--data", converted, "--data", few_tables, "--steps", 2)
    assert "holding out" in result.stderr
    card = json.loads((tmp_path / "run/model/config.json").read_text())
    assert sorted(entry["id"] for entry in card["classes"]) == list(range(2899995, 2900001))
    # What the first held out, the second gave to train on.
    assert "Leaving out" in result.stderr
    assert "trained on all 18" in detr.error("eval", "--model", tmp_path / "run", "--data", converted)


def test_photographs_and_images_without_objects(detr, quick_train, formats):
    assert detr.json(*quick_train, "--data", formats / "coco2017_images", "--steps", 4)["skipped_steps"] == 0


def test_a_diverging_run_stops_and_says_why(detr, quick_train, few_tables):
    message = detr.error(*quick_train, "--data", few_tables, "--steps", 200, "--set", "optimizer.learning_rate=1e25")
    assert "NaN" in message
    assert "optimizer.learning_rate" in message


def test_ctrl_c_keeps_the_weights(detr, quick_train, few_tables, tmp_path):
    command = detr.command(*quick_train, "--data", few_tables, "--steps", 10**6)
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None and not (tmp_path / "run/metrics.jsonl").exists():
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            assert process.wait(120) == 130
        finally:
            process.kill()
    shutil.move(tmp_path / "run/model", tmp_path / "moved")
    assert detr.json("eval", "--model", tmp_path / "moved", "--data", few_tables)["images"] == 2


def test_the_batch_grows_with_the_threads_and_a_resumed_run_keeps_its_own(detr, many_tables, tmp_path):
    def batch_of(*options):
        detr("train", "--config", "table", "--data", many_tables, "--out", tmp_path, *small, *options)
        return json.loads((tmp_path / "recipe.json").read_text())["train"]["batch_size"]

    small = ["--device=cpu", "--set=model.width=32", "--set=train.max_validation_images=2"]
    assert batch_of("--steps", 1, "--threads", 6) == 12
    assert batch_of("--steps", 2, "--threads", 1, "--resume") == 12
    assert batch_of("--steps", 1, "--threads", 6, "--overwrite", "--set=train.batch_size=8") == 8
