"""Words land on their image, or a message says that they do not."""

import csv
import json
import shutil

import numpy as np
import pytest
from pages import CELLS, rows_of, run, write_pdf
from PIL import Image

WRONG = "do not lie on"


@pytest.fixture
def pdf(tmp_path):
    write_pdf(tmp_path / "a.pdf", [CELLS])
    run("pdftoppm", "-png", "-r", 150, "-singlefile", tmp_path / "a.pdf", tmp_path / "a")
    return tmp_path / "a.pdf"


def cells(detr, image, words):
    result = detr("extract", image, "--words", words, "--format", "csv")
    assert "warning" not in result.stderr
    return rows_of(result)


@pytest.mark.parametrize("options", [["-tsv"], ["-bbox", "-r", 150], ["-tsv", "-r", 150], ["-bbox", "-r", 300]])
def test_poppler_at_any_resolution(detr, pdf, options):
    run("pdftotext", *options, pdf, pdf.with_name("words"))
    assert cells(detr, pdf.with_suffix(".png"), pdf.with_name("words")) == CELLS


@pytest.mark.parametrize("kind", ["-bbox", "-tsv"])
@pytest.mark.parametrize("drawn", [(2, 4), (1, 4), (2, 2)])
def test_a_range_of_pages_gives_each_image_its_own(detr, tmp_path, kind, drawn):
    pages = [
        [CELLS[0], *([row[0], *(text * number for text in row[1:])] for row in CELLS[1:])] for number in (4, 1, 2, 3)
    ]
    write_pdf(tmp_path / "a.pdf", pages)
    run("pdftoppm", "-png", "-f", drawn[0], "-l", drawn[1], tmp_path / "a.pdf", tmp_path / "page")
    run("pdftotext", kind, "-f", 2, "-l", 4, tmp_path / "a.pdf", tmp_path / "words")
    assert cells(detr, tmp_path / "page-2.png", tmp_path / "words") == pages[1]


def test_words_of_the_media_box_on_a_picture_of_the_crop_box(detr, pdf):
    pdf.write_text(pdf.read_text().replace("/MediaBox[0 0 320 130]", "/MediaBox[-32 -13 352 143]/CropBox[0 0 320 130]"))
    run("pdftoppm", "-png", "-cropbox", "-singlefile", pdf, pdf.with_suffix(""))
    run("pdftotext", "-bbox", pdf, pdf.with_suffix(".html"))
    assert WRONG in detr("extract", pdf.with_suffix(".png"), "--words").stderr
    run("pdftotext", "-bbox", "-cropbox", pdf, pdf.with_suffix(".html"))
    assert cells(detr, pdf.with_suffix(".png"), pdf.with_suffix(".html")) == CELLS


@pytest.mark.parametrize("setting", ["hocr_char_boxes=1", "lstm_choice_mode=2"])
def test_hocr_with_an_element_for_each_character(detr, pdf, setting):
    run("pdftoppm", "-png", "-r", 250, "-singlefile", pdf, pdf.with_suffix(""))
    run("tesseract", pdf.with_suffix(".png"), pdf.with_suffix(""), "--psm", 6, "-c", setting, "hocr")
    assert cells(detr, pdf.with_suffix(".png"), pdf.with_suffix(".hocr")) == CELLS


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "saving",
    [None, {"delimiter": "\t"}, {"delimiter": ";", "lineterminator": "\r"}, {"quoting": csv.QUOTE_ALL}],
    ids=["as written", "tabs", "semicolons", "quoted"],
)
def test_a_tsv_that_a_spreadsheet_has_saved(detr, pdf, saving):
    run("pdftotext", "-tsv", pdf, pdf.with_suffix(".tsv"))
    text = pdf.with_suffix(".tsv").read_text().replace("North", '"No;rt"').replace("120", "1,2")
    pdf.with_suffix(".tsv").write_text(text)
    if saving:
        rows = [line.split("\t") for line in text.splitlines()]
        with pdf.with_suffix(".tsv").open("w", newline="", encoding="utf-8-sig") as file:
            csv.writer(file, **saving).writerows([field.replace(".", ",") for field in row] for row in rows)
    assert cells(detr, pdf.with_suffix(".png"), pdf.with_suffix(".tsv"))[1] == ['"No;rt"', "1,2", "45", "165"]


@pytest.mark.sanitized
def test_markup_in_the_encoding_that_it_declares(detr, pdf):
    run("pdftotext", "-bbox", pdf, pdf.with_suffix(".html"))
    text = pdf.with_suffix(".html").read_text().replace("North", "Север")
    pdf.with_suffix(".html").write_text('<?xml version="1.0" encoding="windows-1251"?>' + text, encoding="cp1251")
    assert cells(detr, pdf.with_suffix(".png"), pdf.with_suffix(".html"))[1][0] == "Север"


def test_two_images_of_one_stem_are_named(detr, pdf):
    run("pdftotext", "-bbox", pdf, pdf.with_suffix(".html"))
    run("pdftoppm", "-jpeg", "-singlefile", pdf, pdf.with_suffix(""))
    assert "both take their words" in detr.error("extract", pdf.parent, "--words")


def test_data_check_finds_words_at_another_scale_and_of_another_image(detr, tables):
    assert not [line for line in detr.json("data", "check", tables)["warnings"] if WRONG in line]
    files = sorted((tables / "words").iterdir())
    words = json.loads(files[0].read_text())
    files[0].write_text(json.dumps([word | {"bbox": [0.75 * side for side in word["bbox"]]} for word in words]))
    shutil.copy(files[2], files[1])
    named = [line.split(":")[0] for line in detr.json("data", "check", tables)["warnings"] if WRONG in line]
    assert sorted(named) == [str(file) for file in files[:2]]


@pytest.mark.parametrize("rotate", [90, 270])
def test_a_table_on_its_side_is_read_upright(detr, tmp_path, rotate):
    table = [[f"{row[0]} side", *row[1:]] for row in CELLS]
    write_pdf(tmp_path / "a.pdf", [table])
    (tmp_path / "a.pdf").write_text((tmp_path / "a.pdf").read_text().replace("/Rotate 0", f"/Rotate {rotate}"))
    run("pdftoppm", "-png", "-singlefile", tmp_path / "a.pdf", tmp_path / "a")
    run("pdftotext", "-bbox", tmp_path / "a.pdf", tmp_path / "a.html")
    result = detr("extract", tmp_path / "a.png", "--format", "csv", "--words")
    assert rows_of(result) == table
    assert "sideways" in result.stderr
    x, y, width, height = detr.json("extract", tmp_path / "a.png", "--words")["tables"][0]["cells"][0]["bbox"]
    assert (x + width / 2 > 135, y + height / 2 < 333) == (rotate == 90, rotate == 90)


def test_noise_is_not_passed_off_as_a_table(detr, tmp_path):
    for seed in range(4):
        Image.fromarray(np.random.default_rng(seed).integers(0, 256, (300, 600), np.uint8)).save(
            tmp_path / f"{seed}.png"
        )
    result = detr("extract", tmp_path)
    assert result.stderr.count("not look like print") + result.stderr.count("found no rows") == 4
