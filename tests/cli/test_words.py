import shutil
from pathlib import Path

import pytest

STORED = Path(__file__).resolve().parents[1] / "stored"


@pytest.fixture(scope="module")
def model(detr, few_tables, tmp_path_factory):
    run = tmp_path_factory.mktemp("words") / "run"
    detr("train", "--config", "table-words", "--data", few_tables, "--out", run, "--steps", 3)
    return run


def test_words_are_used_only_when_asked_and_found_three_ways(detr, model, few_tables, tmp_path):
    image = min((few_tables / "images").iterdir())

    def predict(*options):
        return detr.json("predict", "--model", model, image, "--threshold", 0, *options)

    with_words = predict("--words")
    assert with_words != predict()
    assert with_words == predict("--words", few_tables / "words")
    assert with_words == predict("--words", few_tables / f"words/{image.stem}_words.json")
    for name, options in [("with", ["--words"]), ("without", [])]:
        detr("eval", "--model", model, "--data", few_tables, "--save-detections", tmp_path / name, *options)
    assert (tmp_path / "with").read_text() != (tmp_path / "without").read_text()


def test_missing_and_broken_words(detr, model, tables, tmp_path):
    train = ["train", "--config", "table-words", "--data", tables, "--out", tmp_path / "run", "--steps", 1]
    file = min((tables / "words").iterdir())
    file.write_text('[{"text": "a"}]')
    assert f"{file}: words[0]" in detr.error(*train)
    other = max((tables / "words").iterdir())
    assert "Give a folder" in detr.error("predict", "--model", model, tables / "images", "--words", other)
    shutil.rmtree(tables / "words")
    assert "no words file" in detr(*train).stderr
    assert "_words.json" in detr.error("eval", "--model", model, "--data", tables, "--words")


def test_a_model_without_a_word_encoder_refuses_words(detr, few_tables):
    assert "table-words" in detr.error("eval", "--model", STORED / "model_v1", "--data", few_tables, "--words")
