"""Numbers and dates get their values, codes stay text, and what is unsettled is a doubt."""

import csv
import datetime
import json
import random
import shutil
import subprocess
import zipfile

import detr_cpp
import openpyxl
import pandas
import pytest
from detr_cpp import Cell, Table
from printed_values import document
from reports import page_with, prose, text, write_report


def table_of(rows, header_rows=1):
    slots = [(r, c, words) for r, row in enumerate(rows) for c, words in enumerate(row)]
    return Table(
        [Cell(range(r, r + 1), range(c, c + 1), words, column_header=r < header_rows) for r, c, words in slots]
    )


def column_of(texts):
    """The first of the texts, which bars part, is the heading."""
    return table_of([["Row", words] for words in texts.split("|")])


def values_in(table, column=1):
    return [cell.value for cell in table.cells if cell.columns.start == column and not cell.column_header]


def read(*tables, locale=""):
    detr_cpp.read_values(tables, locale)
    return tables[0]


def test_2000_tables_of_fourteen_countries_get_no_wrong_value():
    known, found, wrong = 0, 0, []
    for seed in range(500):
        truths = document(seed)
        tables = [table_of([[words for words, _ in row] for row in rows]) for rows in truths]
        detr_cpp.read_values(tables)
        for rows, table in zip(truths, tables, strict=True):
            for cell in table.cells:
                truth = rows[cell.rows.start][cell.columns.start][1]
                known += truth is not None
                found += cell.value is not None
                wrong += [(seed, cell.text, cell.value, truth)] if cell.value not in (None, truth) else []
    assert wrong == []
    assert found >= 0.99 * known > 30_000


READ = {
    "Sum|1,234|5.5|(2,000)": [1234, 5.5, -2000],
    "Sum|1.234|5,5|2.000-": [1234, 5.5, -2000],
    "Sum|1,234|0,125": [1.234, 0.125],
    "Sum|1,234|1,234,567": [1234, 1234567],
    "Sum|1,234|415|872|2,950": [1234, 415, 872, 2950],
    "Sum|1,234|15|1,249": [1234, 15, 1249],
    "Sum|1,234|15|16,234": [1.234, 15, 16.234],
    "Sum|$ (12.50)|-$3|€ -9.32|Rs.50|.5|3·5": [-12.5, -3, -9.32, 50, 0.5, 3.5],
    "Share|12.5%|(3)%|+0.07 %": [0.125, -0.03, 0.0007],
    "Error|0.156E-01|1.9 \xd7 10⁻³|2e-6": [0.0156, 0.0019, 2e-6],
    "Count|97²|*12|15†|44 (a)|8": [97, 12, 15, 44, 8],
    "金額|△75|\uff11\uff12": [-75, 12],
    "Market cap|12|7": [12, 7],
    "Amount due|12.50|7": [12.5, 7],
    "No. of accounts|1200|3400": [1200, 3400],
    "Year|2019|2020": [2019, 2020],
    "Day|03/04/25|13/04/25": ["2025-04-03", "2025-04-13"],
    "Day|03/04/25|04/13/25": ["2025-03-04", "2025-04-13"],
    "Day|1st March 2024|Sept. 3, 2024|2024-02-29*": ["2024-03-01", "2024-09-03", "2024-02-29"],
    "Dne|3. listopadu 2024|4. ledna 2025": ["2024-11-03", "2025-01-04"],
    "Dana|3. listopada 2024.|4. siječnja 2025.": ["2024-10-03", "2025-01-04"],
}


@pytest.mark.parametrize("texts", READ)
def test_a_column_is_read(texts):
    table = read(column_of(texts))
    assert (values_in(table), table.doubts) == (READ[texts], [])


@pytest.mark.parametrize(
    "texts",
    [
        *("Agent|007|123|450", "ZIP|90210|10001", "Account|4471|9023", "Any|12345678901234|52345678901234"),
        *("Any|1234567890123456789", "Any|+4930123456", "Any|555-1234|555.123.4567", "Any|A-1|4711|B7", "Any|12E3|1e5"),
        *("Version|1.1|2.10", "Any|1.2|1.2.3|2", "Any|1,2|3|4,5,6", "Time|9.30|14.15", "Any|09.30|14.15", "Any|12:30"),
        *("Any|192.168.100.200", "Date|20240131|31.12", "Any|10³|10⁴|2⁸", "Any|12 (5)|14 (7)", "Any|TOP 10|PHP 7.4"),
        *("Any|$10.8M|5 M€|50¢|<5|~7|3 kg|70+", "Any|2019-20|1/2|1.|31/02/2025", "Sort code|20-04-15|30-09-12"),
        *("Any|1403/01/15|15/01/2568", "Any|=1+1|-5-|(5|(-5)"),
    ],
)
def test_what_is_no_quantity_stays_text(texts):
    assert set(values_in(read(column_of(texts)))) == {None}


@pytest.mark.parametrize(
    ("texts", "values", "reason"),
    [
        ("Sum|1,234|5,678|12", [None, None, 12], "thousands or decimals"),
        ("Sum|7.704|90.560|1,250", [None] * 3, "both points and commas"),
        ("Sum|1.5|2,5|1,234", [None] * 3, "both points and commas"),
        ("Sum|1,317,12 5|2.5|3.5", [None, 2.5, 3.5], "the rest of its column"),
        ("Sum|32 256|0.5 0.2", [None] * 2, "two numbers"),
        ("Sum|(0.02)|-0.5", [None, -0.5], "brackets"),
        ("(SD)|(1.2)|(0.7)", [None] * 2, "brackets"),
        ("Study|(2019)|(2021)", [None] * 2, "brackets"),
        ("Day|03/04/25|05/06/25", [None] * 2, "which of its parts is the day"),
        ("Day|25/04/13|25/05/20", [None] * 2, "which of its parts is the day"),
        ("Day|23/03/31|24/03/31", [None] * 2, "which of its parts is the day"),
        ("Day|25/04/55|13/05/61", [None] * 2, "century"),
        ("Dose|10/20/30", [None], "whether it is a date"),
    ],
)
def test_what_is_unsettled_is_a_doubt(texts, values, reason):
    table = read(column_of(texts))
    (doubt,) = table.doubts
    assert values_in(table) == values
    assert doubt.startswith(f'Row 2, column 2 ("{texts.split("|")[0]}"): "{texts.split("|")[1]}"')
    assert reason in doubt


def test_standard_errors_and_sections_have_no_value_and_decide_nothing():
    errors = read(table_of([["", "A", "B"], ["", "(1)", "(2)"], ["Age", "0.25**", "0.5"], ["", "(0.06)", "(0.1)"]]))
    assert values_in(errors) == [None, 0.25, None]
    sections = read(table_of([["", "Leistung", "Menge"], ["1.9", "Aushub", "1.250"], ["1.10", "Beton", "2.400"]]))
    assert values_in(sections, 0) == values_in(sections, 2) == [None, None]


def test_the_document_or_a_locale_decides_what_a_table_leaves_open():
    def values(*others, locale=""):
        table = read(table_of([["Sum", "Date"], ["1,234", "03/04/2025"]]), *map(column_of, others), locale=locale)
        return values_in(table, 0) + values_in(table)

    assert values() == [None, None]
    assert values("A|2.5", "B|04/13/2025") == values(locale="en-US") == [1234, "2025-03-04"]
    assert values("A|2,5", "B|13/04/2025") == values("A|2.5", locale="fr_FR") == [1.234, "2025-04-03"]
    assert values("A|2.5", "B|2,5", "C|13/04/2025", "D|04/13/2025") == [None, None]
    with pytest.raises(detr_cpp.Error, match=r'such as en-US or de-CH, found "english"'):
        values(locale="english")


@pytest.mark.parametrize("across", [False, True])
def test_a_misread_digit_is_a_doubt_at_its_total(across):
    for seed in range(100):
        rng = random.Random(seed)
        count, width = rng.randint(3, 9), rng.randint(3, 6)
        body = [[rng.randint(10_000, 99_999) for _ in range(width)] for _ in range(count)]
        body.append([sum(column) for column in zip(*body, strict=True)])
        last = rng.choice(["Total", "All"])

        def doubts(body=body, last=last):
            rows = [[last if row is body[-1] else "Part", *(f"{n / 100:,.2f}" for n in row)] for row in body]
            rows.insert(0, ["Of", *["Year"] * len(body[0])])
            return read(table_of(list(zip(*rows, strict=True)) if across else rows)).doubts

        assert doubts() == []
        place = rng.randrange(width)
        body[rng.randrange(count + 1)][place] += rng.randint(2, 9) * 10 ** rng.randint(0, 3)
        (doubt,) = doubts()
        row, column = (place + 2, count + 2) if across else (count + 2, place + 2)
        assert doubt.startswith(f"Row {row}, column {column} ")
        assert f"adds up to {sum(row[place] for row in body[:-1]) / 100:.2f}." in doubt


def test_subtotals_count_and_rounding_and_means_are_no_doubts():
    rows = [["", "A", "B", "C", "Mean"], ["x", "10.4", "20.1", "7.7", "12.37"], ["y", "11.3", "30.2", "8.8", "16.81"]]
    assert read(table_of([*rows, ["Total", "21.8", "50.3", "16.5", "14.62"]])).doubts == []
    groups = "Item,Sum a,10 b,25 Subtotal,35 c,41 d,17 Subtotal,53 e,12 f,19 Subtotal,31"
    (doubt,) = read(table_of([row.split(",") for row in groups.split()])).doubts
    assert doubt.startswith('Row 7, column 2 ("Sum"): the total is "53", but its column adds up to 58.')


def test_a_dataframe_has_numeric_and_date_columns():
    rows = [["Code", "Day", "Units", "Sum", "Note"], ["007", "2025-03-04", "3", "(1,200.50)", "12"]]
    frame = table_of([*rows, ["120", "", "4", "—", "see below"]]).to_pandas(types=True)
    assert [dtype.kind for dtype in frame.dtypes] == ["O", "M", "i", "f", "O"]
    assert frame.iloc[0].tolist() == ["007", pandas.Timestamp(2025, 3, 4), 3, -1200.5, 12]
    assert frame.iloc[1].isna().tolist() == [False, True, False, True, False]
    assert frame["Note"][1] == "see below"
    assert Table([]).to_pandas(types=True).empty


ACCOUNT = [
    ["Item", "Booked", "Amount", "Share"],
    ["007", "03.04.2025", "1.234,50", "12,5 %"],
    ["=1+1", "28.04.2025", "(200,25)", "7,0 %"],
    ["Rent", "2. Mai 2025", "3.000", "0,5 %"],
    ["Fees", "30.05.2025", "45,75*", "80,0 %"],
]


@pytest.fixture(scope="module")
def account(detr, tmp_path_factory):
    file = write_report(tmp_path_factory.mktemp("account") / "a.pdf", [page_with(ACCOUNT, grid=True)])
    file.with_suffix(".json").write_text(detr("extract", file, "--format=xlsx", "--out", file.parent, "--json").stdout)
    return file


def test_a_workbook_holds_numbers_and_dates_and_grits_sees_the_print(detr, account, tmp_path):
    workbook = account.with_suffix(".xlsx")
    sheet = openpyxl.load_workbook(workbook).active
    assert sum(cell.value for cell in sheet["C"][1:]) == 4080
    assert [cell.value for cell in sheet[2]] == ["007", datetime.datetime(2025, 4, 3), 1234.5, 0.125]
    assert (sheet["A3"].value, sheet["A3"].data_type) == ("=1+1", "s")
    assert [cell.text for cell in detr_cpp.read_table(workbook).cells] == [words for row in ACCOUNT for words in row]
    assert detr.json("grits", account.with_suffix(".json"), workbook)["exact"]

    with zipfile.ZipFile(workbook) as old, zipfile.ZipFile(tmp_path / "changed.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"<v>1234.5</v>", b"<v>9876.5</v>"))
    assert detr_cpp.read_table(tmp_path / "changed.xlsx").cells[6].text == "9,876.50"


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_libreoffice_shows_them_as_printed_and_sums_them(account, tmp_path):
    with zipfile.ZipFile(account.with_suffix(".xlsx")) as old, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as new:
        total = b'<row r="6"><c r="C6"><f>SUM(C2:C5)</f></c></row></sheetData>'
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</sheetData>", total))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    as_shown = "csv:Text - txt - csv (StarCalc):44,34,76,1,,1033,false,true,true"
    convert = ["--headless", "--convert-to", as_shown, "--outdir", tmp_path, tmp_path / "a.xlsx"]
    subprocess.run(["soffice", profile, *convert], check=True, capture_output=True, env={"LANG": "C.UTF-8"})
    *rows, total = csv.reader((tmp_path / "a.csv").read_text().splitlines())
    swapped = str.maketrans(".,", ",.")  # it has its own marks
    assert [[*row[:2], *(words.translate(swapped) for words in row[2:])] for row in rows] == ACCOUNT
    assert float(total[2].replace(",", "")) == 4080


def test_text_keeps_everything_as_text(detr, account, tmp_path):
    (table,) = detr.json("extract", account, "--format=xlsx", "--out", tmp_path, "--text")["tables"]
    assert not any("value" in cell for cell in table["cells"])
    assert [list(row) for row in openpyxl.load_workbook(tmp_path / "a.xlsx").active.values] == ACCOUNT
    assert set(values_in(detr_cpp.extract_tables(account, text=True)[0], 2)) == {None}


def test_json_and_python_agree_and_json_reads_back(account, tmp_path):
    (table,) = detr_cpp.extract_tables(account)
    (entry,) = json.loads(account.with_suffix(".json").read_text())["tables"]
    assert [cell.get("value") for cell in entry["cells"]] == [cell.value for cell in table.cells]
    assert values_in(table, 2) == [1234.5, -200.25, 3000, 45.75]
    (tmp_path / "a.json").write_text(json.dumps({"tables": [entry | {"doubts": ["Look."]}]}))
    again = detr_cpp.read_table(tmp_path / "a.json")
    assert ([cell.value for cell in again.cells], again.doubts) == ([cell.value for cell in table.cells], ["Look."])


OPEN = [
    ["Region", "Apples", "Pears"],
    ["North", "1,234", "5,678"],
    ["South", "2,345", "6,789"],
    ["East", "3,456", "7,891"],
]


def test_a_later_page_decides_but_no_other_file_does(detr, tmp_path):
    pages = [page_with(OPEN, grid=True), prose(70, 30) + text(72, 500, "and so it rose by 3.5%.")]
    files = [write_report(tmp_path / "a.pdf", pages), write_report(tmp_path / "b.pdf", pages[:1])]
    settled, unsettled = detr.json("extract", *files, "--threads=2")["tables"]
    assert (settled["cells"][4]["value"], settled["doubts"]) == (1234, [])
    assert ("value" in unsettled["cells"][4], len(unsettled["doubts"])) == (False, 2)
    assert f"b.pdf, page 1: {unsettled['doubts'][0]}" in detr("extract", files[1], "--format=csv").stderr
    assert detr.json("extract", files[1], "--locale=de")["tables"][0]["cells"][4]["value"] == 1.234
    assert "such as en-US" in detr.error("extract", files[1], "--locale=German")


def test_a_joined_table_is_read_as_one(detr, tmp_path):
    rest = [OPEN[0], ["West", "0.5", "9,012"], ["Isles", "1.5", "8,123"], ["Coast", "4,5 6", "7,234"]]
    file = write_report(tmp_path / "a.pdf", [page_with(rows, grid=True) for rows in (OPEN, rest)])
    (table,) = detr_cpp.extract_tables(file, join=True)
    assert values_in(table) == [1234, 2345, 3456, 0.5, 1.5, None]
    assert [doubt.split(":")[0] for doubt in table.doubts] == ['Row 7, column 2 ("Apples"), on page 2']


def test_one_header_joins_the_rows_of_a_header(detr, tmp_path):
    rows = [["Region", "Fruit", None], ["", "Apples", "Pears"], *OPEN[1:]]
    file = write_report(tmp_path / "a.pdf", [page_with(rows, grid=True)])
    (table,) = detr_cpp.extract_tables(file, one_header=True)
    assert list(table.to_pandas().columns) == ["Region", "Fruit / Apples", "Fruit / Pears"]
    assert detr("extract", file, "--one-header", "--format=csv").stdout.splitlines() == table.to_csv().splitlines()
