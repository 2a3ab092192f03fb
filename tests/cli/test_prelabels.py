"""Whole data sets that the program writes: `predict --save-labels` and `data convert`."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from labels import assert_checks_clean, assert_same_labels, labels_in
from PIL import Image
from plain_tables import draw_plain_table, texts_of
from pycocotools.coco import COCO
from reports import cells_of, page_with, prose, write_report

FORMATS = ["coco", "yolo", "voc"]


def cells_by_labels(detr, data, stem, tmp_path, cells):
    (tmp_path / "truth.json").write_text(json.dumps(cells))
    return detr.json("grits", tmp_path / "truth.json", data / f"Annotations/{stem}.xml")


def labels_and_grits(detr, data):
    return labels_in(detr, data), detr.json("eval", "--model", "builtin", "--data", data, "--grits")["grits"]


@pytest.fixture(scope="module")
def original(detr, few_tables):
    return labels_and_grits(detr, few_tables)


@pytest.mark.sanitized
@pytest.mark.parametrize("layout", FORMATS)
def test_a_converted_data_set_keeps_its_labels_splits_and_words(detr, few_tables, original, tmp_path, layout):
    detr("data", "convert", few_tables, "--to", layout, "--copy-images", "--out", tmp_path / "out")
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    assert assert_checks_clean(detr, moved)["splits"] == {"train": 18, "val": 2}
    labels, grits = labels_and_grits(detr, moved)
    assert_same_labels(labels, original[0])
    assert grits == pytest.approx(original[1], abs=1e-3)
    assert "is not empty" in detr.error("data", "convert", moved, "--to", layout, "--copy-images", "--out", moved)


def test_prelabels_are_a_clean_grid_in_each_layout_with_the_least_sure_first(detr, few_tables, tmp_path):
    labels = []
    for layout in FORMATS:
        call = ["predict", "--model", "builtin", few_tables / "images", "--save-labels", tmp_path / layout]
        images = detr.json(*call, "--to", layout)["images"]
        assert assert_checks_clean(detr, tmp_path / layout)["images"] == 20
        labels.append(labels_in(detr, tmp_path / layout))
        assert_same_labels(labels[-1], labels[0])
    scores, names = [image["score"] for image in images], [Path(image["file"]).name for image in images]
    assert scores == sorted(scores)
    assert scores[0] < scores[-1]
    assert [row["image"] for row in csv.DictReader((tmp_path / "voc/review.csv").read_text().splitlines())] == names
    coco = COCO(tmp_path / "coco/annotations/instances_default.json")
    assert [image["file_name"] for image in coco.dataset["images"]] == names
    assert min(coco.cats) == 1


def test_prelabels_give_the_table_that_extract_does(detr, tmp_path):
    cells = draw_plain_table(tmp_path / "a.png", 1)
    assert texts_of(detr.json("extract", tmp_path / "a.png", "--words")["tables"][0]) == cells
    detr("predict", "--model", "builtin", tmp_path / "a.png", "--words", "--save-labels", tmp_path / "out", "--to=voc")
    assert cells_by_labels(detr, tmp_path / "out", "a", tmp_path, cells)["exact"]


@pytest.mark.parametrize(
    ("entries", "matrix"),
    [
        ("/MediaBox[0 0 612 792]", "1 0 0 1 0 0"),
        *(("/MediaBox[0 0 792 612]", m) for m in ["0 1 -1 0 792 0", "0 -1 1 0 0 612"]),
    ],
)
def test_a_pdf_gives_upright_crops_with_their_words(detr, tmp_path, entries, matrix):
    pdf = write_report(tmp_path / "a.pdf", [prose(70, 40), page_with(cells_of(0))], entries, matrix)
    (image,) = detr.json("predict", "--model", "builtin", pdf, "--save-labels", tmp_path / "out", "--to=voc")["images"]
    assert (Path(image["file"]).name, image["source"]) == ("a-page-2-1.png", f"{pdf}, page 2")
    assert_checks_clean(detr, tmp_path / "out")
    assert cells_by_labels(detr, tmp_path / "out", "a-page-2-1", tmp_path, cells_of(0))["exact"]
    assert detr.json("eval", "--model", "builtin", "--data", tmp_path / "out", "--grits")["grits"]["exact"] == 1


def test_any_other_model_gives_its_detections(detr, tmp_path):
    pdf = write_report(tmp_path / "a.pdf", [page_with(cells_of(0)), prose(70, 40)])
    detr("predict", "--model", "builtin-pages", pdf, "--save-labels", tmp_path / "out")
    labels = labels_in(detr, tmp_path / "out")
    found = detr.json("predict", "--model", "builtin-pages", tmp_path / "out/images/a-page-1-1.png")["images"][0]
    assert_same_labels(labels, {"a-page-1-1": [("table", found["detections"][0]["bbox"])], "a-page-2-1": []}, pixels=2)


@pytest.mark.sanitized
@pytest.mark.parametrize("layout", FORMATS)
def test_odd_files_cost_the_others_nothing(detr, few_tables, tmp_path, layout):
    source, given = min((few_tables / "images").iterdir()), tmp_path / "given"
    given.mkdir()
    shutil.copy(source, given / "a.jpg")
    shutil.copy(source, given / "=1+1 <b>.jpg")
    with Image.open(source) as image:
        image.save(given / "A.bmp")
        exif = Image.Exif()
        exif[0x0112] = 6
        image.rotate(90, expand=True).save(given / "turned.png", exif=exif)
    (given / "broken.png").write_text("no image")
    result = detr("predict", "--model", "builtin", given, "--save-labels", tmp_path / "out", "--to", layout, status=1)
    assert "broken.png: cannot decode" in result.stderr
    labels = labels_in(detr, tmp_path / "out")
    assert labels.keys() == {"=1+1 <b>", "A", "a-2", "turned"}
    assert_same_labels({"": labels["turned"]}, {"": labels["A"]})
    assert "\n'=1+1 <b>.jpg," in (tmp_path / "out/review.csv").read_text()
