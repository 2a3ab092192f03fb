"""--area, --columns and --template are obeyed, whatever the models make of a page."""

import bisect
import json
import random
from collections import Counter

import detr_cpp
import pytest
from pages import poppler_words, run
from PIL import Image
from plain_tables import texts_of
from reports import cells_of, page_with, prose, table, write_report

CELLS = cells_of(0)
AREA = "72,280,460,120"
JOINED = [[f"{a} {b}", f"{c} {d}"] for a, b, c, d in CELLS]  # by the one edge at 290


@pytest.fixture
def report(tmp_path):
    return write_report(tmp_path / "report.pdf", [page_with(CELLS)])


def tables_in(detr, *arguments):
    return [texts_of(found) for found in detr.json("extract", *arguments)["tables"]]


def test_an_area_has_its_own_words_and_no_others(detr, report):
    assert tables_in(detr, "--area", AREA, report) == [CELLS]
    result = detr("extract", report, "--area", "72,280,230,60", "302,340,230,60", "--json")
    corners = [[row[:2] for row in CELLS[:3]], [row[2:] for row in CELLS[3:]]]
    assert [texts_of(found) for found in json.loads(result.stdout)["tables"]] == corners
    assert result.stderr.count("seems to run on below its area") == 1


def test_an_area_always_gives_a_table(detr, report):
    areas = ["10,700,300,60", "185,300,60,20", "72,255,460,145", "100,100,1,1"]
    blank, lone, captioned, _ = tables_in(detr, report, *(f"--area={area}" for area in areas))
    assert (blank, lone) == ([[""]], [[CELLS[1][1]]])
    assert captioned[1:] == CELLS
    assert captioned[0][0] == "Table 1. Fruit by region"


@pytest.mark.sanitized
def test_each_word_of_any_area_is_in_the_column_that_holds_its_centre(detr, tmp_path):
    rng = random.Random(0)
    pdf = write_report(tmp_path / "a.pdf", [page_with(cells_of(seed), grid=seed % 2) for seed in range(16)])
    areas = []
    for page, words in enumerate(poppler_words(pdf), 1):
        xs = [x for x in range(60, 560) if all(abs(x - word[1]) > 0.4 for word in words)]
        ys = [y for y in range(150, 520) if all(abs(y - word[2]) > 4 for word in words)]
        left, *edges, right = sorted(rng.sample(xs, rng.randint(2, 6)))
        top, bottom = sorted(rng.sample(ys, 2))
        inside = [word for word in words if left < word[1] < right and top < word[2] < bottom]
        area = {"pages": page, "bbox": [left, top, right - left, bottom - top], "columns": edges}
        areas.append((area, Counter((text, bisect.bisect(edges, x)) for text, x, _ in inside)))
    (tmp_path / "layout.json").write_text(json.dumps({"areas": [area for area, _ in areas]}))
    tables = detr.json("extract", pdf, "--template", tmp_path / "layout.json")["tables"]
    assert sum(expected.total() for _, expected in areas) > 100
    for found, (area, expected) in zip(tables, areas, strict=True):
        cells, edges = found["cells"], area["columns"]
        placed = Counter((word, cell["columns"][0] if edges else 0) for cell in cells for word in cell["text"].split())
        assert placed == expected
        if edges:
            assert {len(cell["columns"]) for cell in cells} == {1}
            assert sorted({round(cell["bbox"][0], 6) for cell in cells})[1:] == edges


def test_columns_divide_the_tables_that_are_found(detr, report):
    assert tables_in(detr, report, "--columns", 290) == [JOINED]
    assert tables_in(detr, report, "--columns", "290,580") == [[[*row, ""] for row in JOINED]]


def test_a_table_on_its_side_has_its_edges_from_the_top(detr, tmp_path):
    pdf = write_report(tmp_path / "a.pdf", [page_with(CELLS)], "/MediaBox[0 0 792 612]", "0 1 -1 0 792 0")
    assert tables_in(detr, pdf, "--area", "280,80,120,460", "--columns", 612 - 290) == [JOINED]


@pytest.mark.parametrize(("name", "degrees"), [("page.png", 0), ("askew.tif", 1.5)])
def test_a_picture_is_pointed_at_in_pixels(detr, report, name, degrees):
    run("pdftoppm", "-gray", "-r", 216, "-singlefile", report, report.with_suffix(""))
    with Image.open(report.with_suffix(".pgm")) as page:
        page.rotate(degrees, Image.Resampling.BICUBIC, fillcolor=255).save(report.with_name(name))
    assert tables_in(detr, report.with_name(name), "--area", "190,826,1430,394", "--columns", 3 * 280) == [JOINED]


def test_tabulas_templates_are_read_by_page(detr, tmp_path):
    pdf = write_report(tmp_path / "a.pdf", [page_with(CELLS), page_with(CELLS), prose(70, 5) + table(170, cells_of(1))])
    size = {"extraction_method": "guess", "x1": 72.3, "x2": 532.1, "width": 459.8, "height": 120.2}
    chosen = [{"page": 1, "y1": 279.9, "y2": 400.1, **size}, {"page": 3, "y1": 169.9, "y2": 290.1, **size}]
    (template := tmp_path / "a.tabula-template.json").write_text(json.dumps(chosen))
    found = detr.json("extract", pdf, "--template", template)["tables"]
    assert [(one["page"], texts_of(one)) for one in found] == [(1, CELLS), (3, cells_of(1))]
    assert [one.page for one in detr_cpp.extract_tables(pdf, template=template)] == [1, 3]


def test_python_points_as_the_command_does(report):
    for area in [(72, 280, 460, 120), [[72.0, 280, 460, 120]], AREA]:
        (found,) = detr_cpp.extract_tables(report, area=area, columns=[290])
        assert [cell.text for cell in found.cells] == [text for row in JOINED for text in row]
    with pytest.raises(detr_cpp.Error, match="expected X,Y,W,H"):
        detr_cpp.extract_tables(report, area=(72, 280, 460))
    with pytest.raises(detr_cpp.Error, match="its own areas"):
        detr_cpp.extract_tables(report, columns=[290], template="layout.json")


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--area=1,2,3"], 2, "expected X,Y,W,H"),
        (["--area=1,2,nan,4"], 2, "expected X,Y,W,H"),
        (["--columns=300,200"], 2, "rising"),
        (["--columns=300", "--template=a.json"], 2, "excludes"),
        (["--area=900,0,50,50"], 1, "page 1: expected an area on the page, which is 612 x 792"),
        ([f"--area={AREA}", "--columns=30"], 1, "within an area, found 30"),
    ],
)
def test_what_cannot_be_obeyed_is_refused(detr, report, options, status, message):
    assert message in detr.error("extract", report, *options, status=status)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"page": 1, "x1": 5, "y1": 5, "x2": 1, "y2": 9}]', "areas[0].x2"),
        ('{"areas": [{"bbox": [1, 2, 3, 4], "colums": [2]}]}', "areas[0].colums"),
        ('{"areas": [{"bbox": [1, 2, 3, 4], "pages": "0"}]}', "areas[0].pages"),
        ('{"format_version": 2, "areas": []}', "later release"),
        ("[{", "layout.json:1:"),
    ],
)
def test_a_faulty_template_is_named(detr, report, text, message):
    (template := report.with_name("layout.json")).write_text(text)
    assert message in detr.error("extract", report, "--template", template)
