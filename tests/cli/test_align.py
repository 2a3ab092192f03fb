"""Labels from a table's picture and its true text: `data align`, and the files that `grits` reads for it."""

import csv
import datetime
import html
import json
from xml.etree import ElementTree

import openpyxl
import pytest
from labels import assert_checks_clean, labels_in
from pages import run
from plain_tables import draw_plain_table
from reports import cells_of, table, write_report

SPANNING = [["Region", "Fruit", None, "Total"], *cells_of(0)[1:]]


def write_html(file, cells):
    rows = ["".join(f"<td>{html.escape(text)}</td>" for text in row) for row in cells]
    file.with_suffix(".html").write_text("<table><tr>" + "<tr>".join(rows) + "</table>")


def write_csv(file, cells):
    with file.with_suffix(".csv").open("w", encoding="utf-8-sig", newline="") as stream:
        csv.writer(stream, delimiter=";").writerows(cells)


def write_xlsx(file, cells):
    book = openpyxl.Workbook()
    for y, row in enumerate(cells):
        for x, text in enumerate(row):
            if text.replace(",", "").isdigit():
                book.active.cell(y + 3, x + 2, int(text.replace(",", ""))).number_format = "#,##0"
            else:
                book.active.cell(y + 3, x + 2, text)
    book.save(file.with_suffix(".xlsx"))


def align(detr, folder, *options, **status):
    return json.loads(
        detr("data", "align", folder, "--tables", folder, "--out", folder / "out", "--json", *options, **status).stdout
    )


@pytest.mark.sanitized
@pytest.mark.parametrize(("write", "ending"), [(write_html, "html"), (write_csv, "csv"), (write_xlsx, "xlsx")])
def test_plain_tables_are_labelled_from_each_format(detr, tmp_path, write, ending):
    truths = [draw_plain_table(tmp_path / f"{seed}.png", seed) for seed in range(12)]
    for seed, cells in enumerate(truths):
        write(tmp_path / str(seed), cells)
    assert align(detr, tmp_path) == {"images": 12, "kept": 12, "dropped": []}
    classes = assert_checks_clean(detr, tmp_path / "out")["classes"]
    assert (classes["table row"], classes["table column header"]) == (sum(map(len, truths)), 12)
    assert detr.json("grits", tmp_path / f"3.{ending}", tmp_path / "out/Annotations/3.xml")["exact"]


def test_what_cannot_be_verified_is_dropped_with_its_reason(detr, tmp_path):
    for name in "abcdef":
        cells = draw_plain_table(tmp_path / f"{name}.png", 1, 6, 4)
    write_html(tmp_path / "a", [[*row, ""] for row in [cells[0], [""] * 4, *cells[1:]]])
    write_html(tmp_path / "b", cells[:2] + cells[3:])
    write_html(tmp_path / "c", [*cells, ["Nowhere"] * 4])
    write_html(tmp_path / "d", [row[::-1] for row in cells])
    write_html(tmp_path / "e", [[""]])
    reasons = {item["file"][-5]: item["reason"] for item in align(detr, tmp_path)["dropped"]}
    assert reasons.keys() == set("bcdef")
    assert "should say" in reasons["b"]
    assert "no text of row 7" in reasons["c"]
    assert "has no text" in reasons["e"]
    assert "there is no" in reasons["f"]
    assert [name for name, _ in labels_in(detr, tmp_path / "out")["a"]].count("table row") == 6


@pytest.mark.parametrize("by_ocr", [False, True])
def test_a_repeated_text_that_is_printed_once_is_a_span(detr, tmp_path, by_ocr):
    pdf = write_report(tmp_path / "a.pdf", [table(280, SPANNING)])
    run("pdftoppm", "-r", 200, "-png", "-singlefile", pdf, tmp_path / "a")
    (tmp_path / "words").mkdir()
    run("pdftotext", "-bbox", pdf, tmp_path / "words/a.html")
    write_csv(tmp_path / "a", [["Region", "Fruit", "Fruit", "Total"], *SPANNING[1:]])
    assert align(detr, tmp_path, *[] if by_ocr else ["--words", tmp_path / "words"])["kept"] == 1
    names = [name for name, _ in labels_in(detr, tmp_path / "out")["a"]]
    assert (names.count("table spanning cell"), names.count("table column")) == (1, 4)


def test_a_workbook_is_read_as_it_is_shown(detr, tmp_path):
    book = openpyxl.Workbook()
    shown = [(0.1 + 0.2, "General", "0.3"), (0.125, "0.0%", "12.5%"), (-1234.5, "#,##0.00;(#,##0.00)", "(1,234.50)")]
    shown += [(datetime.date(2024, 1, 31), "yyyy-mm-dd", "2024-01-31"), (True, "General", "TRUE"), ("<é>", "@", "<é>")]
    for column, (value, code, _) in enumerate(shown):
        book.active.cell(2, column + 1, value).number_format = code
    book.active["A1"] = "All"
    book.active.merge_cells("A1:F1")
    book.save(tmp_path / "a.xlsx")
    cells = "".join(f"<td>{html.escape(text)}" for _, _, text in shown)
    (tmp_path / "a.html").write_text(f"<table><tr><td colspan=6>All<tr>{cells}</table>")
    assert detr.json("grits", tmp_path / "a.html", tmp_path / "a.xlsx") == {"top": 1, "con": 1, "exact": True}
    (tmp_path / "a.xlsx").write_bytes((tmp_path / "a.xlsx").read_bytes()[:-100])
    assert "cannot read this workbook" in detr.error("grits", tmp_path / "a.html", tmp_path / "a.xlsx")


DAY = 45322.39583333334
# As LibreOffice shows them, but for General's digits, which are Excel's.
SHOWN = [
    *[(1 / 3, "General", "0.333333333"), (123456789012, "General", "123456789012"), (1.5e-12, "General", "1.5E-12")],
    *[(1250.5, '"$"#,##0.00', "$1,250.50"), (1250.5, "#,##0.00\\ [$€-407]", "1,250.50 €"), (2134, "00000", "02134")],
    *[(1.005, "0.00", "1.01"), (3.2, "#,##0.##", "3.2"), (1250000, '#,##0.0,," M"', "1.3 M"), (3, "+0;-0", "+3")],
    *[(-0.001, "0.0", "0.0"), (-5, "$0", "-$5"), (0, '0;(0);"nil"', "nil"), (-7, "0;[Red]0", "7"), (5, ";;;", "")],
    *[(5551234, "[<=9999999]###-####;(###) ###-####", "555-1234"), ("a", '0;0;0;"<"@">"', "<a>"), (0.5, "#.00", ".50")],
    *[(12345, "0.00E+00", "1.23E+04"), (0.09999, "0.0E+0", "1.0E-1"), (12345, "##0.0E+0", "12.3E+3")],
    *[(0.5, "# ?/?", "1/2"), (3.14159, "# ??/??", "3 14/99"), (1.3, "?/8", "10/8"), (2, "# ?/?", "2")],
    *[(value, openpyxl.styles.numbers.BUILTIN_FORMATS[43], text) for value, text in [(-12, "(12.00)"), (0, "-")]],
    *[(DAY, "h:mm", "9:30"), (DAY, "DD/MM/YYYY hh:mm", "31/01/2024 09:30"), (DAY, "d mmm yy", "31 Jan 24")],
    *[(DAY, "dddd, mmmm d", "Wednesday, January 31"), (0.75, "h:mm AM/PM", "6:00 PM"), (1.5, "[h]:mm", "36:00")],
    *[(61.25 / 86400, "mm:ss.00", "01:01.25"), (DAY, "mm-dd-yy", "1/31/2024")],
]


def assert_reads_as(detr, file, rows):
    file.with_suffix(".json").write_text(json.dumps(rows))
    assert detr.json("grits", file.with_suffix(".json"), file)["exact"]


@pytest.mark.sanitized
def test_each_number_format(detr, tmp_path):
    book = openpyxl.Workbook()
    for row, (value, code, _) in enumerate(SHOWN, 1):
        book.active.cell(row, 1, value).number_format = code
    book.save(tmp_path / "a.xlsx")
    assert_reads_as(detr, tmp_path / "a.xlsx", [[text] for _, _, text in SHOWN])


@pytest.mark.parametrize("iso_dates", [False, True])
def test_what_a_sheet_hides_is_left_out_and_its_dates_may_count_from_1904(detr, tmp_path, iso_dates):
    book = openpyxl.Workbook(iso_dates=iso_dates)
    book.epoch = openpyxl.utils.datetime.MAC_EPOCH
    for row in [["a", "hidden", datetime.datetime(2024, 1, 31, 9, 30)], ["hidden"] * 3, ["b", "hidden", "c"]]:
        book.active.append(row)
    book.active.merge_cells("A5:C5")
    book.active.row_dimensions[2].hidden = book.active.column_dimensions["B"].hidden = True
    book.save(tmp_path / "a.xlsx")
    assert_reads_as(detr, tmp_path / "a.xlsx", [["a", "2024-01-31 9:30:00"], ["b", "c"]])
    book.active["A1"] = "=1+1"
    book.save(tmp_path / "a.xlsx")
    assert "A1 has never been calculated" in detr.error("grits", tmp_path / "a.json", tmp_path / "a.xlsx")


def test_the_empty_edges_of_a_csv_file_are_left_out(detr, tmp_path):
    (tmp_path / "a.csv").write_text(",,,,\n,a,,b,\n,,,,\n,c,,d,\n" + ",,,,\n" * 5000)
    assert_reads_as(detr, tmp_path / "a.csv", [["a", "", "b"], ["", "", ""], ["c", "", "d"]])


def test_labels_without_words_have_no_grits(detr, tables):
    labels = min((tables / "val").iterdir())
    assert len(ElementTree.parse(labels).findall("object")) > 3
    assert detr.json("grits", labels, labels)["loc"] == 1
    (tables / f"words/{labels.stem}_words.json").unlink()
    assert "labels have no text" in detr.error("grits", labels, labels)
