"""What a run shows of itself, and the settings that steer it."""

import base64
import io
import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

pytestmark = pytest.mark.sanitized


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(file.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def test_the_report_stands_alone_and_keeps_names_as_text(detr, quick_train, tables, tmp_path):
    for file in tables.glob("*/*.xml"):
        file.write_text(file.read_text().replace("table row<", "&lt;script&gt;row<"))
    result = detr.json(*quick_train, "--data", tables, "--steps", 3)
    page = Page(tmp_path / "run/report.html")
    for part in [
        "Training loss",
        "precision",
        "recall",
        "backward",
        "<script>row",
        f"AP {result['val']['coco']['AP']:.3f}",
    ]:
        assert part in page.text
    names = [tag for tag, _ in page.tags]
    assert names.count("svg") == 4
    assert not {"script", "link"} & set(names)
    sources = [attributes["src"] for _, attributes in page.tags if "src" in attributes]
    assert len(sources) == 4
    for source in sources:
        Image.open(io.BytesIO(base64.b64decode(source.removeprefix("data:image/jpeg;base64,"), validate=True))).load()
    objects = sum(file.read_text().count("<object>") for file in tables.glob("val/*.xml"))
    assert (
        sum(int(right) + int(missed) for right, missed in re.findall(r"(\d+) right, \d+ wrong, (\d+)", page.text))
        == objects
    )


def test_tensorboard_reads_each_step_once_after_a_resume(detr, quick_train, few_tables, tmp_path):
    train = [*quick_train, "--data", few_tables, "--set=train.log_every=1", "--resume"]
    detr(*train, "--steps", 2)
    detr(*train, "--steps", 4)
    lines = [json.loads(line) for line in (tmp_path / "run/metrics.jsonl").read_text().splitlines()]
    events = EventAccumulator(str(tmp_path / "run/tensorboard")).Reload()
    assert [event.step for event in events.Scalars("train/loss")] == [1, 2, 3, 4]
    losses = [line["loss"] for line in lines if "loss" in line]
    assert [event.value for event in events.Scalars("train/loss")] == pytest.approx(losses)
    assert events.Scalars("val/AP50")[-1].value == pytest.approx(lines[-1]["val"]["coco"]["AP50"])


def test_a_run_that_stops_improving_stops_early(detr, quick_train, few_tables):
    stuck = ["optimizer.learning_rate=0", "train.validate_every=0.01", "train.patience=2"]
    result = detr.json(*quick_train, "--data", few_tables, "--steps", 1000, *(f"--set={setting}" for setting in stuck))
    assert result["stopped_early"]
    assert 3 <= result["steps"] < 100


def test_the_saved_model_is_the_average_of_the_weights(detr, quick_train, few_tables, tmp_path):
    name = "place.first.weight"
    weights = []
    train = [*quick_train, "--data", few_tables, "--set=train.ema_span=1", "--set=train.checkpoint_minutes=0"]
    detr(*train, "--steps", 2, "--set=optimizer.warmup_steps=0")
    for file in ["checkpoint-previous", "checkpoint"]:
        weights.append(load_file(tmp_path / f"run/{file}.safetensors")[f"model/{name}"])
    assert np.abs(weights[0] - weights[1]).max() > 1e-4
    np.testing.assert_allclose(
        load_file(tmp_path / "run/model/model.safetensors")[name], np.mean(weights, 0), atol=1e-7
    )
