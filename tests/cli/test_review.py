"""Each correction is made in a real Chromium, and then looked for in the files."""

import http.client
import json
import os
import random
import re
import shutil
import signal
from collections import Counter
from pathlib import Path

import detr_cpp
import openpyxl
import pytest
from pages import poppler_words, run
from PIL import Image
from plain_tables import texts_of
from reports import cells_of, page_with, prose, table, write_report
from reviews import Chromium, Server, Tab

CELLS = cells_of(0)


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    browser = Chromium(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    chromium.events.clear()
    yield chromium
    chromium.open("about:blank")
    assert not [event for event in chromium.events if event["method"] == "Runtime.exceptionThrown"]
    assert "Content Security Policy" not in json.dumps(chromium.events)


@pytest.fixture
def report(tmp_path):
    return write_report(tmp_path / "report.pdf", [page_with(CELLS)])


@pytest.fixture
def review(detr, tmp_path):
    servers = []

    def start(*arguments, flags=("--no-browser",), **options):
        servers.append(Server(detr.command("review", *arguments, *flags, "--threads=1"), tmp_path / "out", **options))
        return servers[-1]

    yield start
    for server in servers:
        if server.process.returncode is None:
            server.end(signal.SIGKILL)


def ask(server, path, change=None, root=None, **headers):
    connection = http.client.HTTPConnection(server.url.hostname, server.url.port, timeout=120)
    try:
        body = change and json.dumps(change)
        connection.request("POST" if change else "GET", (root or server.url.path) + path, body, headers)
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


def view_of(server, page=0):
    return json.loads(ask(server, f"pages/{page}")[1])


def correct(server, kind, page=0, **details):
    change = {"do": kind, "revision": view_of(server, page)["revision"], "table": 0, **details}
    return ask(server, f"pages/{page}", change)[0]


def joined(rows, first):
    return [[*row[:first], " ".join(row[first : first + 2]), *row[first + 2 :]] for row in rows]


def header_of(server):
    return [cell["text"] for cell in server.truth()["tables"][0]["cells"] if cell["column_header"]]


def test_lines_are_removed_added_and_moved_by_mouse(browser, review, report):
    tab = Tab(browser, server := review(report))
    assert not (server.out / "truth").exists()
    (found,) = view_of(server)["tables"]
    tab.click(tab.on_screen((found["columns"][2], 350)), times=2)
    assert tab.saved() == [joined(CELLS, 1)]
    tab.click((tab.on_screen((280, 0))[0], tab.element(".strip[data-axis=columns]")[1]))
    assert tab.saved() == [CELLS]
    tab.drag(tab.on_screen((280, 350)), tab.on_screen((340, 350)))
    assert tab.saved() == [[[a, f"{b} {c}", "", d] for a, b, c, d in CELLS]]
    tab.click(tab.labelled("Undo"))
    tab.click(tab.on_screen((120, found["rows"][5])))
    tab.click(tab.labelled("Remove line"))
    assert tab.saved() == [[*CELLS[:4], [f"{a} {b}" for a, b in zip(*CELLS[4:], strict=True)]]]
    tab.click((tab.element(".strip[data-axis=rows]")[0], tab.on_screen((0, 380))[1]))
    assert tab.saved() == [CELLS]
    tab.drag(tab.on_screen((120, found["rows"][6])), tab.on_screen((120, 384)))
    assert tab.saved() == [[*CELLS[:5], [""] * 4]]


def test_cells_are_merged_split_marked_and_typed_by_mouse(browser, review, report):
    tab = Tab(browser, server := review(report))
    tab.drag(tab.labelled("Apples"), tab.labelled("Pears"))
    tab.click(tab.labelled("Merge"))
    assert tab.saved() == [[["Region", "Apples Pears", "Apples Pears", "Total"], *CELLS[1:]]]
    assert server.truth()["tables"][0]["cells"][1]["columns"] == [1, 2]
    tab.click(tab.labelled("Split"))
    assert tab.saved() == [CELLS]
    tab.click(tab.on_screen((90, 310)))
    tab.click(tab.labelled("Header"))
    assert header_of(server) == CELLS[0] + CELLS[1]
    tab.click(tab.labelled("Total"), times=2)
    tab.write("Summe in €")
    assert tab.saved()[0][0] == [*CELLS[0][:3], "Summe in €"]
    tab.drag(tab.on_screen((310, 290)), tab.on_screen((430, 290)))
    tab.click(tab.labelled("Merge"))
    assert tab.saved()[0][0][3] == "Pears Summe in €"
    tab.click(tab.labelled("Start again"))
    assert not [*server.out.glob("truth/*"), *server.out.glob("pdf/*")]
    tab.click(tab.labelled("Undo"))
    assert tab.saved()[0][0][3] == "Pears Summe in €"


def test_a_table_is_deleted_drawn_and_moved_by_mouse(browser, review, report):
    tab = Tab(browser, server := review(report))
    tab.click(tab.labelled("Delete table"))
    assert server.truth() == {"format_version": 1, "pages": [1], "tables": []}
    tab.drag(tab.on_screen((66, 279)), tab.on_screen((540, 360)))
    assert tab.saved() == [CELLS[:4]]
    x, y = tab.element(".handle")
    tab.drag((x, y), (x, y + tab.on_screen((0, 40))[1] - tab.on_screen((0, 0))[1]))
    assert tab.saved() == [CELLS[2:]]


def test_every_correction_is_made_by_keyboard(browser, review, report):
    tab = Tab(browser, server := review(report))
    tab.press("l Delete")
    assert tab.saved() == [joined(CELLS, 0)]
    tab.press("c ArrowDown l l Delete")
    assert tab.saved()[0][1] == [f"{a} {b}" for a, b in zip(*CELLS[1:3], strict=True)]
    tab.press("r h")
    assert (tab.saved(), header_of(server)) == ([CELLS], CELLS[0] + CELLS[1])
    tab.press("h Shift+ArrowRight m")
    assert (tab.saved()[0][1][:2], header_of(server)) == ([" ".join(CELLS[1][:2])] * 2, [])
    tab.press("s ArrowLeft Enter")
    tab.write("007")
    assert tab.saved()[0][1] == ["007", *CELLS[1][1:]]
    tab.press("Ctrl+z Ctrl+Shift+z u l" + " Shift+ArrowRight" * 7)
    assert tab.saved()[0][1] == [" ".join(CELLS[1][:2]), "", *CELLS[1][2:]]
    tab.press("d t" + " ArrowDown" * 10 + " Shift+ArrowUp" * 9 + " Enter")
    assert tab.saved() == [CELLS]
    tab.press("l l l l l Shift+ArrowDown Shift+ArrowDown")
    assert tab.saved()[0][0] == CELLS[1]


def test_corrections_survive_a_kill_and_a_move(browser, review, report, tmp_path):
    tab = Tab(browser, server := review(report))
    tab.press("l Delete Enter")
    tab.write("Kept")
    server.end(signal.SIGKILL)
    expected = [[["Kept", *CELLS[0][2:]], *joined(CELLS, 0)[1:]]]
    assert tab.saved() == expected
    assert (server.out / "pdf/report.pdf").read_bytes() == report.read_bytes()
    tab.press("h")
    assert "has ended" in tab.texts("#status")[0]

    shutil.rmtree(server.out / "truth")  # as if the kill had come before it was written
    report.rename(tmp_path / "moved.pdf")
    write_report(report, [page_with(cells_of(1))])
    tab = Tab(browser, server := review(tmp_path))
    assert tab.saved() == expected
    assert len(tab.texts("#pages li")) == 2
    tab.press("a a")
    assert [texts_of(one) for one in server.truth("report-2")["tables"]] == [cells_of(1)]
    assert [texts_of(one) for one in server.truth()["tables"]] == expected


def test_the_corrected_tables_and_their_template_are_downloaded(browser, detr, review, report, tmp_path):
    tab = Tab(browser, server := review(report))
    tab.press("l Delete")
    sheet = openpyxl.load_workbook(tab.download("Excel", tmp_path)).active
    assert [[str(value) for value in row] for row in sheet.values] == joined(CELLS, 0)
    frame = detr_cpp.read_table(server.out / "truth/report.json").to_pandas()
    assert [list(frame.columns), *frame.to_numpy().tolist()] == joined(CELLS, 0)
    template = tab.download("Save the layout as a template", tmp_path)
    assert template.name == "report-template.json"
    longer = [[*row[:3], f"{row[3]} net"] for row in cells_of(5)]
    other = write_report(tmp_path / "other.pdf", [page_with(longer)])
    assert texts_of(detr.json("extract", other, "--template", template)["tables"][0]) == joined(longer, 0)
    assert f"--config layout --init builtin-layout --data {server.out} " in tab.texts("#teach-words")[0]


def test_the_most_doubtful_page_comes_first(browser, detr, review, tmp_path):
    ragged = [[cell if (r + c) % 3 else "" for c, cell in enumerate(row)] for r, row in enumerate(cells_of(2, 9))]
    pdf = write_report(tmp_path / "report.pdf", [prose(70, 48), page_with(CELLS, grid=True), page_with(ragged)])
    scores = {found["page"]: found["score"] for found in detr.json("extract", pdf)["tables"]}
    assert scores[3] < scores[2]
    tab = Tab(browser, server := review(pdf), page=2)
    browser.until("!document.getElementById('progress').textContent.includes('to be read')")
    assert tab.texts("#pages span") == ["Page 3", "Page 2", "Page 1"]
    tab.press("a")
    assert tab.texts("#name") == [f"{pdf}, page 2"]
    tab.click(tab.labelled("Page 1", "#pages span"))
    tab.click(tab.element("#reviewed"))
    assert (server.truth()["pages"], [found["page"] for found in server.truth()["tables"]]) == ([1, 3], [3])


def test_a_documents_text_stays_text(browser, review, tmp_path):
    markup = "<b>x</b><img src=x>"
    pdf = write_report(tmp_path / "<i>it's.pdf", [page_with([[markup, *CELLS[0][1:]], *CELLS[1:]], "Table 1 <u>u</u>")])
    tab = Tab(browser, review(pdf))
    assert (tab.texts("#tables :is(th, td)")[0], tab.texts("#name")) == (markup, [f"{pdf}, page 1"])
    assert tab.texts("#tables h2")[0].startswith("Table 1 <u>u</u>")
    assert tab.texts("b, i, u, img:not(#picture)") == []
    assert tab.download("CSV", tmp_path).read_text().startswith(markup)


def test_a_scan_is_corrected_and_becomes_pictures_to_train_on(browser, detr, review, report):
    run("pdftoppm", "-gray", "-r", 180, "-singlefile", report, report.with_suffix(""))
    with Image.open(report.with_suffix(".pgm")) as page:
        page.rotate(1.5, Image.Resampling.BICUBIC, fillcolor=255).save(scan := report.with_name("scan.tif"))
    tab = Tab(browser, server := review(scan, "--area", "160,690,1190,225"))
    assert tab.texts("#tables :is(th, td)") == [text for row in CELLS[:4] for text in row]
    tab.press("ArrowDown " * 3 + "l l" + " Shift+ArrowDown" * 4 + " Escape r ArrowDown r l Delete")
    assert tab.texts("#tables :is(th, td)") == [text for row in joined(CELLS, 0) for text in row]
    assert server.end(signal.SIGINT) == 130
    assert not (server.out / "truth").exists()
    tables, pages = (detr.json("data", "check", server.out / "pictures" / part) for part in ("tables", "pages"))
    assert [tables["classes"][f"table{part}"] for part in ("", " column", " row")] == [1, 3, 6]
    assert (pages["classes"], tables["errors"], pages["errors"]) == ({"table": 1}, [], [])


def test_after_any_corrections_a_cell_holds_the_words_whose_centres_its_box_does(review, tmp_path):
    pdf = write_report(tmp_path / "report.pdf", [table(280, CELLS)])
    words = sorted(poppler_words(pdf)[0], key=lambda word: (word[2], word[1]))
    server, rng, made = review(pdf), random.Random(0), Counter()
    for _ in range(150):
        (found,) = view_of(server)["tables"]
        axis = rng.choice(["rows", "columns"])
        ends = {key: sorted(rng.sample(range(len(found[key])), 2)) for key in ("rows", "columns")}
        slots = {key: {"first": first, "end": min(end, first + 2)} for key, (first, end) in ends.items()}
        at = 280 + 20 * rng.randint(0, 6) + rng.uniform(-5, 5) if axis == "rows" else rng.choice([40, 150, 260, 380])
        line = {"axis": axis, "line": rng.randrange(len(found[axis]))}
        edits = [("add-line", {"axis": axis, "at": at})] * 3 + [("remove-line", line), ("undo", {})]
        kind, details = rng.choice([*edits, ("merge", slots), ("split", slots), ("header", {"rows": ends["rows"][0]})])
        made[kind] += correct(server, kind, **details) == 200
        for cell in server.truth()["tables"][0]["cells"] if view_of(server)["reviewed"] else []:
            x, y, w, h = cell["bbox"]
            assert cell["text"].split() == [text for text, cx, cy in words if x < cx < x + w and y < cy < y + h]
    assert min(made.values()) >= 3


def test_stored_corrections_open_and_their_doubts_are_shown(browser, review, tmp_path):
    out = shutil.copytree(Path(__file__).parents[1] / "stored/review_v1", tmp_path / "out")
    stored = out / "corrections/report/1.json"
    stored.write_text(stored.read_text().replace('"doubts":[]', '"doubts":["Row 2 may be <two> rows."]'))
    tab = Tab(browser, server := review(out / "pdf"))
    assert tab.saved() == [[["Where", "Fruit", "Fruit"], ["Oslo", "12", "34"], ["Lima", "56", "78"]]]
    assert tab.texts(".doubts li") == ["Row 2 may be <two> rows."]
    tab.press("x")
    assert (list(server.out.glob("truth/*")), (out / "pdf/report.pdf").exists()) == ([], True)


def test_it_answers_only_its_own_page(review, report):
    server = review(report)
    sockets = [line.split() for name in ("tcp", "tcp6") for line in Path("/proc/net", name).read_text().splitlines()]
    listening = [local.split(":") for _, local, _, state, *_ in sockets if state == "0A"]
    assert [host for host, port in listening if int(port, 16) == server.url.port] == ["0100007F"]
    assert re.fullmatch("/[0-9a-f]{32}/", server.url.path)
    change = {"do": "delete", "revision": 0, "table": 0}
    strangers = [{"root": "/"}, {"root": f"/{'0' * 32}/"}, {"Origin": "http://other.invalid"}, {"Origin": "null"}]
    for stranger in [*strangers, {"Host": f"other.invalid:{server.url.port}"}]:
        assert [ask(server, "pages/0", body, **stranger)[0] for body in (None, change)] == [403, 403]
    for path in ["report.pdf", "../report.pdf", "%2e%2e/report.pdf", str(report)]:
        assert ask(server, path)[0] == 404
    assert ask(server, "pages/1")[0] == 400
    for fault in [{"revision": 1}, {"table": 1}, {"do": "explode"}, {"do": "remove-line", "axis": "rows", "line": 99}]:
        assert ask(server, "pages/0", change | fault)[0] == 400
    assert not list(server.out.iterdir())
    assert ask(server, "pages/0", change, Origin=f"http://{server.url.netloc}")[0] == 200


def test_the_browser_gets_an_address_that_works_once(review, report, tmp_path):
    os.mkfifo(told := tmp_path / "told")
    (opener := tmp_path / "xdg-open").write_text(f'#!/bin/sh\necho "$1" >{told}\n')
    opener.chmod(0o755)
    server = review(report, flags=(), env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    path = told.read_text().strip().removeprefix(f"http://{server.url.netloc}")
    assert path.strip("/") not in server.address
    assert [ask(server, "", root=path)[0] for _ in range(2)] == [302, 403]


def test_nothing_of_others_is_replaced(detr, review, report, tmp_path):
    (theirs := tmp_path / "out/truth/report.json").parent.mkdir(parents=True)
    theirs.write_text("theirs")
    server = review(report)
    assert correct(server, "delete") == 200
    assert (theirs.read_text(), server.truth("report-2")["pages"]) == ("theirs", [1])
    assert "another review" in detr.error("review", report, "--out", server.out, "--no-browser")
    assert "in use" in detr.error("review", report, "--out", tmp_path / "b", "--no-browser", "--port", server.url.port)
    server.end(signal.SIGTERM)
    (stored := server.out / "corrections/report-2/1.json").write_text('{"format_version": 2}')
    assert f"{stored}: these corrections are of a later release" in detr.error("review", report, "--out", server.out)
