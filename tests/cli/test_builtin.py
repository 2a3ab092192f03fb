"""The model that is built in."""

import json
import subprocess
from pathlib import Path

import pytest
from PIL import Image, ImageOps
from plain_tables import draw_plain_table, texts_of

ROOT = Path(__file__).resolve().parents[2]


def test_it_is_the_small_model_of_the_repository(detr, few_tables):
    assert sum(file.stat().st_size for file in ROOT.glob("models/*/model.*")) <= 20e6
    scores = [
        detr.json("eval", "--model", model, "--data", few_tables, "--split", "all", "--grits")
        for model in ["builtin", ROOT / "models/table"]
    ]
    assert scores[0] == scores[1]
    assert scores[0]["grits"]["con"] > 0.9


def test_it_keeps_its_scores_on_real_tables(detr, shared, tmp_path):
    subprocess.run(["tar", "-xJf", shared("data/pubtables1m.tar.xz"), "-C", tmp_path], check=True)
    scores = detr.json("eval", "--model", "builtin", "--data", tmp_path / "pubtables1m", "--grits")
    assert scores["coco"]["AP"] > 0.9
    assert scores["grits"]["con"] > 0.97


def test_training_can_start_from_it(detr, few_tables, tmp_path):
    train = ["train", "--config", "table", "--init", "builtin", "--data", few_tables, "--out", tmp_path, "--steps", 1]
    assert detr.json(*train, "--set=optimizer.learning_rate=1e-5")["val"]["per_class"]["table row"] > 0.7


@pytest.mark.parametrize("degrees", [-3, 2])
def test_extract_needs_no_model_and_undoes_skew(detr, few_tables, tmp_path, degrees):
    for file in sorted((few_tables / "images").iterdir())[:10]:
        with Image.open(file) as image:
            image.save(tmp_path / f"{file.stem}-level.png")
            turned = image.convert("L").rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
        turned.save(tmp_path / f"{file.stem}-turned.png")
    tables = json.loads(detr("extract", tmp_path, "--format", "json", "--ocr", "never").stdout)["tables"]
    lasts = [[max(cell[axis][-1] for cell in table["cells"]) for axis in ["rows", "columns"]] for table in tables]
    assert len(lasts) == 20
    assert sum(level == turned for level, turned in zip(lasts[::2], lasts[1::2], strict=True)) >= 7


def test_plain_tables_come_out_exact(detr, tmp_path):
    truths = [draw_plain_table(tmp_path / f"{seed:03}.png", seed) for seed in range(100)]
    tables = detr.json("extract", tmp_path, "--words")["tables"]
    wrong = [seed for seed, (table, truth) in enumerate(zip(tables, truths, strict=True)) if texts_of(table) != truth]
    assert len(wrong) <= 1, wrong


@pytest.mark.parametrize(("rows", "columns"), [(500, 5), (12, 40), (120, 30), (1, 5), (8, 1)])
def test_a_plain_table_of_any_size_comes_out_exact(detr, tmp_path, rows, columns):
    truth = draw_plain_table(tmp_path / "a.png", 100, rows, columns)
    assert texts_of(detr.json("extract", tmp_path / "a.png", "--words")["tables"][0]) == truth


def test_white_on_black_is_read_as_black_on_white(detr, tmp_path):
    truths = [draw_plain_table(tmp_path / f"{seed}.png", seed) for seed in range(5)]
    for file in tmp_path.glob("*.png"):
        with Image.open(file) as image:
            ImageOps.invert(image).save(file)
    assert [texts_of(table) for table in detr.json("extract", tmp_path, "--words")["tables"]] == truths


def test_the_finder_keeps_its_score_on_real_pages(detr, shared, tmp_path):
    subprocess.run(["tar", "-xJf", shared("data/pages.tar.xz"), "-C", tmp_path], check=True)
    assert detr.json("eval", "--model", "builtin-pages", "--data", tmp_path / "pages")["coco"]["AP50"] > 0.95


def test_the_finder_is_tuned_by_its_recipe_and_keeps_its_score(detr, tmp_path):
    detr("data", "synth", "--pages", "--out", tmp_path / "pages", "--count", 60, "--seed", 7)
    before = detr.json("eval", "--model", "builtin-pages", "--data", tmp_path / "pages")["coco"]["AP50"]
    train = ["train", "--init", "builtin-pages", "--data", tmp_path / "pages", "--out", tmp_path / "run", "--steps", 5]
    assert "page-finder" in detr.error(*train, "--config", "table-detection")
    result = detr(*train, "--config", "page-finder", "--overwrite", "--json")
    assert "do not fit" not in result.stderr
    assert json.loads(result.stdout)["val"]["coco"]["AP50"] >= before - 0.02 > 0.8
