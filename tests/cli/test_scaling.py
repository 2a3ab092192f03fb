"""Cost follows size, under a cap of 2 GB."""

import json
import os
import random
import resource
import shutil
import subprocess

import pytest
from pages import CELLS, run, write_pdf
from PIL import Image


def capped(detr, *arguments, status=0):
    """The processor's seconds, and what was printed."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))

    before = os.times()
    result = subprocess.run(
        detr.command(*arguments, "--threads", 2),
        preexec_fn=cap,
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    after = os.times()
    assert result.returncode == status, result.stderr
    assert "memory" not in result.stderr
    assert "OpenCV" not in result.stderr
    return sum(after[2:4]) - sum(before[2:4]), result


@pytest.mark.parametrize("size", [(100_000, 40), (1_000_000, 1), (1, 1_000_000), (1, 1)])
def test_a_sliver_of_an_image(detr, tmp_path, size):
    Image.effect_noise(size, 50).save(tmp_path / "a.png")
    _, result = capped(detr, "extract", tmp_path / "a.png", "--json")
    assert len(json.loads(result.stdout)["tables"]) == 1


def test_a_model_with_too_many_classes(detr, small_tatr, few_tables, tmp_path):
    card = shutil.copytree(small_tatr / "model", tmp_path / "model") / "config.json"
    classes = [{"id": i, "name": str(i)} for i in range(500_000)]
    card.write_text(json.dumps(json.loads(card.read_text()) | {"classes": classes}))
    assert "config.json" in capped(detr, "predict", "--model", card.parent, few_tables / "images", status=1)[1].stderr


def image_call(folder, tables, factor):
    with Image.open(min((tables / "images").iterdir())) as image:
        image.resize([round(4 * side * factor**0.5) for side in image.size]).save(folder / "a.png")
    return ["extract", folder / "a.png"]


def folder_call(folder, tables, factor):
    for i in range(100 * factor):
        shutil.copy(min((tables / "images").iterdir()), folder / f"{i}.jpg")
        shutil.copy(min((tables / "words").iterdir()), folder / f"{i}_words.json")
    return ["extract", folder, "--words", "--out", folder / "out"]


def document_call(folder, _, factor):
    write_pdf(folder / "a.pdf", [CELLS] * 50 * factor)
    run("pdftoppm", "-png", folder / "a.pdf", folder / "page")
    run("pdftotext", "-bbox", folder / "a.pdf", folder / "words.html")
    return ["extract", folder, "--words", folder / "words.html"]


def table_call(folder, _, factor):
    chance = random.Random(0)
    rows = [[str(chance.randrange(10**6)) for _ in range(20)] for _ in range(100 * factor)]
    (folder / "a.json").write_text(json.dumps(rows))
    (folder / "b.json").write_text(
        json.dumps([["x", *row[1:]] if i % 50 == 0 else row for i, row in enumerate(rows[1:])])
    )
    return ["grits", folder / "a.json", folder / "b.json"]


@pytest.mark.slow
@pytest.mark.parametrize("call", [image_call, folder_call, document_call, table_call])
def test_ten_times_the_input_takes_at_most_twelve_times_the_work(detr, few_tables, tmp_path, call):
    usual, large = (capped(detr, *call(tmp_path, few_tables, factor))[0] for factor in (1, 10))
    assert large <= 12 * usual
