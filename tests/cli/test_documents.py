"""From a PDF or a scan to its tables, in one command."""

import json
import random
import subprocess
import sys
from pathlib import Path

import openpyxl
import pypdf
import pytest
from pages import rows_of, run
from PIL import Image, ImageChops, ImageDraw, ImageOps
from plain_tables import texts_of
from reports import cells_of, page_with, prose, table, text, write_report

CELLS = cells_of(0)


@pytest.fixture
def report(tmp_path):
    two = prose(70, 5) + table(170, cells_of(1), grid=True) + prose(320, 8) + table(470, cells_of(2, 9))
    return write_report(tmp_path / "report.pdf", [page_with(CELLS), prose(70, 48), two])


def tables_in(detr, *arguments):
    return [(found.get("page"), texts_of(found)) for found in detr.json("extract", *arguments)["tables"]]


def picture_of(pdf, dpi=200):
    run("pdftoppm", "-gray", "-r", dpi, "-singlefile", pdf, pdf.with_suffix(""))
    with Image.open(pdf.with_suffix(".pgm")) as image:
        picture = image.copy()
    pdf.with_suffix(".pgm").unlink()
    return picture


@pytest.mark.sanitized
def test_a_pdf_gives_its_tables_and_nothing_else(detr, report, tmp_path):
    found = detr.json("extract", report, "--draw", tmp_path / "drawn")["tables"]
    assert [(one["page"], texts_of(one)) for one in found] == [(1, CELLS), (3, cells_of(1)), (3, cells_of(2, 9))]
    assert [one["caption"] for one in found] == ["Table 1. Fruit by region", "", ""]
    assert all(0.3 < one["score"] <= 1 for one in found)
    assert sorted(file.name for file in (tmp_path / "drawn").iterdir()) == ["report-page-1.png", "report-page-3.png"]


def test_pages_are_chosen(detr, report):
    assert [page for page, _ in tables_in(detr, report, "--pages", "2-")] == [3, 3]
    assert "last page, which is 3" in detr("extract", report, "--pages", "1,4-7").stderr
    assert "last page, which is 3" in detr.error("extract", report, "--pages", "9")
    for wrong in ["0", "3-1", "-2", "1,,2", "one"]:
        assert "1,4-7" in detr.error("extract", report, f"--pages={wrong}", status=2)


@pytest.mark.parametrize(
    ("entries", "matrix"),
    [
        ("/MediaBox[0 0 612 792]", "1 0 0 1 0 0"),
        ("/MediaBox[0 0 792 612]/Rotate 90", "0 1 -1 0 792 0"),
        ("/MediaBox[0 0 612 792]/Rotate 180", "-1 0 0 -1 612 792"),
        ("/MediaBox[-50 -50 900 900]/CropBox[100 30 712 822]", "1 0 0 1 100 30"),
        ("/MediaBox[0 0 153 198]/UserUnit 4", "0.25 0 0 0.25 0 0"),
    ],
)
def test_boxes_are_in_points_of_the_page_as_it_is_shown(detr, tmp_path, entries, matrix):
    (found,) = detr.json("extract", write_report(tmp_path / "a.pdf", [page_with(CELLS)], entries, matrix))["tables"]
    assert texts_of(found) == CELLS
    assert found["bbox"] == pytest.approx([77, 285, 367, 111], abs=2)


def test_a_page_that_is_cut_down_to_its_table_gives_it(detr, tmp_path):
    slip = write_report(tmp_path / "slip.pdf", [table(100, CELLS)], "/MediaBox[52 552 552 712]")
    assert tables_in(detr, slip) == tables_in(detr, slip, "--without", "read-by-layout") == [(1, CELLS)]


@pytest.mark.parametrize("matrix", ["0 1 -1 0 792 0", "0 -1 1 0 0 612"])
def test_a_page_that_lies_sideways(detr, tmp_path, matrix):
    pdf = write_report(tmp_path / "a.pdf", [page_with(CELLS)], "/MediaBox[0 0 792 612]", matrix)
    (found,) = detr.json("extract", pdf)["tables"]
    assert (texts_of(found), found["turned"], found["caption"]) == (CELLS, True, "Table 1. Fruit by region")


@pytest.mark.sanitized
def test_a_workbook_has_merged_cells_and_no_formulas(detr, tmp_path, monkeypatch):
    cells = [
        ["Region", "Fruit", None, "Total"],
        ["=1+1", "007", "1/2", "<b>&"],
        ["_x0041_", "1e5", "-3", "@a"],
        *CELLS[1:],
    ]
    write_report(tmp_path / "a.pdf", [page_with(cells, grid=True), page_with(CELLS)])
    monkeypatch.chdir(tmp_path)
    assert detr("extract", "a.pdf", "--format", "xlsx", "--text").stdout == "./a.xlsx\n"
    book = openpyxl.load_workbook("a.xlsx")
    assert book.sheetnames == ["Table 1, page 1", "Table 2, page 2"]
    first, second = ([[cell.value for cell in row] for row in sheet.rows] for sheet in book)
    first[2][0] = openpyxl.utils.escape.unescape(first[2][0])
    assert (first, second) == (cells, CELLS)
    assert [str(merged) for merged in book.worksheets[0].merged_cells.ranges] == ["B1:C1"]
    assert (book.worksheets[1]["A1"].font.b, book.worksheets[1]["A2"].font.b) == (True, False)
    assert {cell.data_type for cell in book.worksheets[0][2]} == {"s"}


def test_leaders_and_repeats_are_for_the_user_to_choose(detr, tmp_path):
    cells = [["Region", "Fruit", None, "Total"], ["North " + "." * 25, *CELLS[1][1:]], [""] * 4, *CELLS[2:]]
    call = ["extract", write_report(tmp_path / "a.pdf", [page_with(cells, grid=True)]), "--format", "csv"]
    assert rows_of(detr(*call)) == [["Region", "Fruit", "Fruit", "Total"], *cells[1:]]
    chosen = rows_of(detr(*call, "--drop-leaders", "--span-text-once"))
    assert chosen == [["Region", "Fruit", "", "Total"], ["North", *cells[1][1:]], *cells[2:]]


def test_blank_lines_without_rules_are_kept_if_asked(detr, tmp_path):
    cells = [*CELLS[:3], [""] * 4, *CELLS[3:]]
    call = ["extract", write_report(tmp_path / "a.pdf", [page_with(cells)]), "--format", "csv"]
    assert (rows_of(detr(*call)), rows_of(detr(*call, "--keep-blank-rows"))) == (CELLS, cells)


def test_a_table_that_runs_over_pages_is_joined(detr, tmp_path):
    cells, other = cells_of(3, 50), cells_of(4)
    pages = [prose(70, 20) + text(72, 375, "Table 1. Fruit") + table(400, cells[:16], grid=True)]
    pages += [table(70, [cells[0], *cells[16:44]], grid=True), table(70, cells[44:], grid=True) + prose(230, 30)]
    pdf = write_report(tmp_path / "a.pdf", [*pages, page_with(other, "Table 2. More fruit")])
    first, second = detr.json("extract", pdf, "--join")["tables"]
    assert (texts_of(first), first["page"], first["last_page"], first["cells"][-1]["page"]) == (cells, 1, 3, 3)
    assert (texts_of(second), second["page"]) == (other, 4)


def test_a_password(detr, report, tmp_path):
    writer = pypdf.PdfWriter(clone_from=report)
    writer.encrypt("sesame", "owner")
    writer.write(tmp_path / "locked.pdf")
    assert "no password was given" in detr.error("extract", tmp_path / "locked.pdf")
    assert "does not open it" in detr.error("extract", tmp_path / "locked.pdf", "--password", "barley")
    assert tables_in(detr, tmp_path / "locked.pdf", "--password", "sesame", "--pages", 1) == [(1, CELLS)]


@pytest.mark.sanitized
def test_a_bad_page_or_file_loses_no_others_tables(detr, tmp_path):
    usual, vast = "/MediaBox[0 0 612 792]", "/MediaBox[0 0 9000000 9000000]"
    write_report(tmp_path / "b.pdf", [page_with(CELLS)] * 3, [usual, vast, usual])
    (tmp_path / "a.pdf").write_text("%PDF-1.4\nand no more")
    (tmp_path / "c.PDF").write_text("")
    result = detr("extract", tmp_path, "--json", status=1)
    assert [(found["page"], texts_of(found)) for found in json.loads(result.stdout)["tables"]] == [
        (1, CELLS),
        (3, CELLS),
    ]
    for fault in ["a.pdf: cannot read the PDF", "b.pdf, page 2: the page is 9e+06", "the file is empty"]:
        assert fault in result.stderr


def test_damaged_pdfs_give_a_result_or_an_error(detr, tmp_path):
    good = write_report(tmp_path / "good.pdf", [table(100, CELLS)]).read_bytes()
    rng = random.Random(0)
    for i in range(30):
        damaged = bytearray(good[: rng.randint(1, len(good))] if i % 3 == 0 else good)
        for _ in range(rng.randint(1, 20)):
            damaged[rng.randrange(len(damaged))] = rng.choice(b"0123456789-/<>[] ")
        (tmp_path / f"{i}.pdf").write_bytes(damaged)
    result = detr("extract", tmp_path, "--json", "--ocr", "never", status=1)
    assert texts_of(json.loads(result.stdout)["tables"][-1]) == CELLS
    assert all(f"/{i}.pdf" in result.stderr for i in range(30))


@pytest.mark.parametrize("ending", ["pdf", "tif"])
def test_a_scan_is_read_by_ocr(detr, tmp_path, ending):
    page = picture_of(write_report(tmp_path / "a.pdf", [page_with(CELLS)]))
    askew = page.rotate(1.5, Image.Resampling.BICUBIC, fillcolor=255)
    scan = tmp_path / f"scan.{ending}"
    page.save(scan, save_all=True, append_images=[askew], resolution=200, **{"quality": 90} if ending == "pdf" else {})
    found = detr.json("extract", scan)["tables"]
    assert [(one["page"], texts_of(one)) for one in found] == [(1, CELLS), (2, CELLS)]
    assert all(0.5 < cell["confidence"] <= 1 for cell in found[0]["cells"])
    assert "has no text" in detr("extract", scan, "--ocr", "never").stderr


def test_a_tiff_that_is_cut_off_keeps_its_first_pages(detr, tmp_path):
    page = picture_of(write_report(tmp_path / "a.pdf", [page_with(CELLS)]), 100)
    page.save(tmp_path / "a.tif", save_all=True, append_images=[page])
    (tmp_path / "a.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:-500_000])
    result = detr("extract", tmp_path / "a.tif", "--ocr", "never", "--json", status=1)
    assert [found["page"] for found in json.loads(result.stdout)["tables"]] == [1]
    assert "a.tif, page 2: cannot decode" in result.stderr


def with_dark_header(image):
    band = (55, 55, image.width - 55, 111)
    image.paste(ImageOps.invert(image.crop(band)).point(lambda value: 50 + value * 0.8), band)
    return image


def photographed(image):
    width, height = image.size
    corners = (-50, -30, -5, height + 5, width + 5, height + 30, width + 40, -5)
    seen = image.transform(image.size, Image.Transform.QUAD, corners, Image.Resampling.BICUBIC, fillcolor=255)
    return ImageChops.multiply(
        seen, Image.linear_gradient("L").resize(image.size).point(lambda value: 220 - value // 4)
    )


def table_picture(tmp_path):
    return picture_of(write_report(tmp_path / "a.pdf", [table(280, CELLS, grid=True)])).crop((145, 722, 1533, 1167))


@pytest.mark.parametrize(
    "change",
    [
        ImageOps.invert,
        with_dark_header,
        photographed,
        lambda image: image.rotate(-90, expand=True),
        lambda image: image.resize((image.width // 2, image.height // 2), Image.Resampling.LANCZOS),
    ],
)
def test_an_image_with_no_words_gives_text(detr, tmp_path, change):
    change(table_picture(tmp_path)).save(tmp_path / "a.png")
    assert tables_in(detr, tmp_path / "a.png") == [(None, CELLS)]


def test_a_row_that_ocr_cannot_read_is_kept_and_doubted(detr, tmp_path):
    image = table_picture(tmp_path)
    draw = ImageDraw.Draw(image)
    for left in range(62, 1300, 319):
        draw.rectangle((left, 228, left + 200, 270), fill=255)
        for x in range(left + 6, left + 80, 16):
            draw.regular_polygon((x, 250, 10), 3, rotation=x, outline=0, width=2)
    image.save(tmp_path / "a.png")
    (found,) = detr.json("extract", tmp_path / "a.png")["tables"]
    assert len(texts_of(found)) == len(CELLS)
    assert min(cell["confidence"] for cell in found["cells"] if cell["rows"] == [3]) < 0.5


def test_what_is_missing_is_named(detr, report, tmp_path, monkeypatch):
    table_picture(tmp_path).save(tmp_path / "a.png")
    assert " deu " in detr.error("extract", report, "--language", "german")
    monkeypatch.setenv("DETR_TESSERACT", str(tmp_path / "none"))
    assert "DETR_TESSERACT" in detr.error("extract", tmp_path / "a.png")
    assert len(tables_in(detr, report)) == 3
    monkeypatch.setenv("DETR_PDFIUM", str(tmp_path / "none.so"))
    assert "DETR_PDFIUM" in detr.error("extract", report)


def test_real_documents_keep_their_score(detr, shared, tmp_path):
    subprocess.run(["tar", "-xJf", shared("data/documents.tar.xz"), "-C", tmp_path], check=True)
    tables = detr.json("extract", tmp_path / "documents/pdf")["tables"]
    for file in {Path(found["file"]) for found in tables}:
        own = [found for found in tables if found["file"] == str(file)]
        (tmp_path / f"{file.stem}.json").write_text(json.dumps({"tables": own}))
    judge = [sys.executable, shared("judge/relations.py"), tmp_path / "documents/truth", tmp_path]
    scores = json.loads(subprocess.run(judge, check=True, capture_output=True).stdout)
    assert scores["f1"] > 0.97
    assert scores["exact"] > 0.75
