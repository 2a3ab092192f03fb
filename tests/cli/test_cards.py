"""A model's card says all that running it takes."""

import json
import shutil
from pathlib import Path

import detr_cpp
import pytest
from reports import cells_of, page_with, write_report

STORED = Path(__file__).resolve().parents[1] / "stored"


def changed_copy(model, folder, **changes):
    detr_cpp.Detector(model).save(folder)
    card = json.loads((folder / "config.json").read_text()) | changes
    (folder / "config.json").write_text(json.dumps(card))
    return card


def test_format_1_becomes_format_2_and_loses_nothing(tmp_path):
    old = json.loads((STORED / "model_v1_words/config.json").read_text())
    new = changed_copy(STORED / "model_v1_words", tmp_path)
    assert old["format_version"] == 1
    assert new == old | {
        "format_version": 2,
        "model": new["model"] | old["model"],
        "preprocessing": new["preprocessing"] | old["preprocessing"] | {"margin": 30},
        "scaling": "text",
        "scores": "sigmoid",
        "threshold": 0.4,
        "word_features": old["model"]["word_features"],
    }
    assert changed_copy(tmp_path, tmp_path / "again") == new


def test_the_cards_threshold_is_followed(detr, tmp_path):
    pdf = write_report(tmp_path / "a.pdf", [page_with(cells_of(0))])
    for threshold, count in [(0.4, 1), (1, 0)]:
        changed_copy("builtin-pages", tmp_path / "finder", threshold=threshold)
        assert len(detr.json("extract", pdf, "--detector", tmp_path / "finder")["tables"]) == count
        shutil.rmtree(tmp_path / "finder")


def test_a_card_that_its_architecture_cannot_follow_is_refused(tmp_path):
    changed_copy("builtin", tmp_path, scores="softmax")
    with pytest.raises(detr_cpp.Error, match="sigmoid"):
        detr_cpp.Detector(tmp_path)
