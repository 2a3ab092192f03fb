"""A picture of a page is a page, and a text layer that lies gives way to the picture."""

import csv
import subprocess

import pypdf
import pytest
from pages import run
from PIL import Image, ImageDraw, ImageFont
from plain_tables import texts_of
from reports import HEIGHT, WIDTH, cells_of, page_with, prose, table, text, write_report

CELLS = cells_of(0)


def only_table(detr, *arguments):
    (found,) = detr.json("extract", *arguments)["tables"]
    return found


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    run("pdftoppm", "-gray", "-r", 200, "-singlefile", write_report(folder / "a.pdf", [page_with(CELLS)]), folder / "a")
    with Image.open(folder / "a.pgm") as image:
        return image.copy()


def on_a_desk(page):
    width, height = page.size
    corners = (-260, -200, -120, height + 150, width + 150, height + 220, width + 330, -170)
    dim = page.point(lambda value: 30 + 0.75 * value)
    return dim.transform((2000, 2500), Image.Transform.QUAD, corners, Image.Resampling.BICUBIC, fillcolor=70)


def legal(page):
    longer = Image.new("L", (1700, 2800), 255)
    longer.paste(page)
    return longer


@pytest.mark.parametrize(
    ("name", "change", "options"),
    [
        ("legal.tif", legal, {}),
        ("fax.tif", lambda page: page.resize((1728, 1078), Image.Resampling.BOX), {"dpi": (204, 98)}),
        ("upside-down.png", lambda page: page.rotate(180), {}),
        ("photograph.jpg", on_a_desk, {}),
    ],
)
def test_a_picture_of_a_page_gives_its_table(detr, page, tmp_path, name, change, options):
    change(page).save(tmp_path / name, **options)
    assert texts_of(only_table(detr, tmp_path / name)) == CELLS


def test_the_picture_models_keep_crowded_tables_apart(detr, shared, tmp_path):
    subprocess.run(["tar", "-xJf", shared("data/crowded.tar.xz"), "-C", tmp_path], check=True)
    found = detr.json("extract", tmp_path / "crowded/pdf", "--without=read-by-layout", "--ocr=never")["tables"]
    assert 86 <= len(found) <= 94  # there are 90


def test_a_scan_keeps_the_signs_for_missing_figures(detr, tmp_path):
    cells = cells_of(0)
    cells[1][1], cells[2][2], cells[4][3] = ":", "*****", "-"
    run(
        "pdftoppm",
        "-gray",
        "-r",
        200,
        "-png",
        "-singlefile",
        write_report(tmp_path / "a.pdf", [page_with(cells)]),
        tmp_path / "a",
    )
    assert texts_of(only_table(detr, tmp_path / "a.png")) == cells


def test_a_pdf_that_is_upside_down(detr, tmp_path):
    pdf = write_report(tmp_path / "a.pdf", [page_with(CELLS)], matrix=f"-1 0 0 -1 {WIDTH} {HEIGHT}")
    assert texts_of(only_table(detr, pdf)) == CELLS


def scan_with(page, content, file, under=False):
    page.save(file, resolution=200, quality=90)
    writer = pypdf.PdfWriter(clone_from=file)
    writer.pages[0].merge_page(pypdf.PdfReader(write_report(file, [content])).pages[0], over=not under)
    writer.write(file)
    return file


def words_only(cells):
    return "".join(text(77 + 115 * c, 280 + 20 * r, cell) for r, row in enumerate(cells) for c, cell in enumerate(row))


@pytest.mark.parametrize("under", [False, True])
def test_a_scans_hidden_text_stays_where_it_lies_on_its_print(detr, page, tmp_path, under):
    covered = page.copy()
    ImageDraw.Draw(covered).rectangle((520, 840, 700, 882), fill=0)
    layer = "3 Tr " * (not under) + words_only(CELLS) + text(480, 320, "77051")
    found = only_table(detr, scan_with(covered, layer, tmp_path / "a.pdf", under), "--ocr", "never")
    assert texts_of(found) == [CELLS[0], [CELLS[1][0], "", *CELLS[1][2:]], *CELLS[2:]]


def test_one_misread_figure_of_an_old_layer_is_put_right(detr, page, tmp_path):
    misread = [*CELLS[:2], [*CELLS[2][:3], "7" * len(CELLS[2][3])], *CELLS[3:]]
    assert texts_of(only_table(detr, scan_with(page, "3 Tr " + words_only(misread), tmp_path / "a.pdf"))) == CELLS


def test_a_font_whose_digits_are_shuffled_is_read_from_the_picture(detr, tmp_path):
    writer = pypdf.PdfWriter(clone_from=write_report(tmp_path / "a.pdf", [page_with(CELLS)]))
    pairs = "".join(f"<3{digit}> <003{(3 * digit + 1) % 10}> " for digit in range(10))
    lie = pypdf.generic.DecodedStreamObject()
    lie.set_data(f"1 begincodespacerange <00> <FF> endcodespacerange 10 beginbfchar {pairs}endbfchar".encode())
    writer.pages[0]["/Resources"]["/Font"]["/F"][pypdf.generic.NameObject("/ToUnicode")] = writer._add_object(lie)
    writer.write(tmp_path / "a.pdf")
    assert texts_of(only_table(detr, tmp_path / "a.pdf")) == CELLS


@pytest.mark.parametrize("reader", ["ppocr", "tesseract"])
def test_a_scans_language_is_found(detr, tmp_path, monkeypatch, reader):
    import matplotlib

    if reader == "tesseract":
        monkeypatch.setenv("DETR_PPOCR", "")
    font = ImageFont.truetype(f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSans.ttf", 28)
    names = [["Größe", "Königsallee", "Mühlenweg", "Düsseldorf", "Nürnberg"]]
    names += [["Город", "Москва", "Казань", "Самара", "Воронеж"]]
    expected = [[[name, *row[1:]] for name, row in zip(own, CELLS, strict=False)] for own in names]
    for i, cells in enumerate(expected):
        draw = ImageDraw.Draw(image := Image.new("L", (1200, 400), 255))
        for r, row in enumerate(cells):
            draw.line((50, 60 + 56 * r, 1150, 60 + 56 * r), width=2)
            for c, cell in enumerate(row):
                draw.text((60 + 290 * c, 72 + 56 * r), cell, font=font)
        image.save(tmp_path / f"{i}.png")
    assert [texts_of(found) for found in detr.json("extract", tmp_path)["tables"]] == expected


def test_a_page_of_prose_has_no_table(detr, tmp_path):
    run("pdftoppm", "-png", "-singlefile", write_report(tmp_path / "a.pdf", [prose(70, 48)]), tmp_path / "a")
    assert detr.json("extract", tmp_path / "a.png", "--ocr", "never")["tables"] == []


def test_a_drawn_grid_keeps_its_empty_rows_and_columns(detr, tmp_path):
    cells = [[row[0], "", *row[2:]] for row in CELLS]
    cells = [*cells[:3], [""] * 4, *cells[3:], [""] * 4]
    pdf = write_report(tmp_path / "a.pdf", [prose(70, 12) + table(280, cells, grid=True)])
    assert list(csv.reader(detr("extract", pdf, "--format", "csv").stdout.splitlines())) == cells
