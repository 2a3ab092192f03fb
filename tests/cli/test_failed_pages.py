"""A page that was read in part is a failed page, and costs no other its tables."""

import base64
import json
import os
import pty
import random
import subprocess
import sys
import time
import zlib
from pathlib import Path

import detr_cpp
import pypdf
import pytest
from pages import PROGRAMS, run
from plain_tables import texts_of
from reports import cells_of, page_with, prose, write_report

CELLS = cells_of(0)
PACKINGS = {
    "/FlateDecode": zlib.compress,
    "[/ASCII85Decode /FlateDecode]": lambda data: base64.a85encode(zlib.compress(data), wrapcol=70) + b"~>",
}


def stream(data, entries=""):
    return b"<<%s/Length %d>>stream\n%s\nendstream" % (entries.encode(), len(data), data)


def write_two_pages(file, packed, filters="/FlateDecode", place="page"):
    """The first page's table is `packed`: as its content, as a part of that, or as a form that both pages list."""
    contents = {"page": "5 0 R", "part": "[7 0 R 5 0 R]", "missing": "[6 0 R 9 0 R]", "form": "8 0 R"}[place]
    page = "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents %s/Resources<<%s/XObject<</X 5 0 R>>>>>>"
    font = "/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>"
    form = f"/Subtype/Form/BBox[0 0 612 792]/Resources<<{font}>>" * (place == "form")
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"<</Type/Pages/Kids[3 0 R 4 0 R]/Count 2>>"]
    objects += [(page % (own, font)).encode() for own in (contents, "6 0 R")]
    objects += [stream(packed, f"{form}/Filter {filters}"), stream(page_with(CELLS).encode()), stream(b" ")]
    objects += [stream(b"/X Do")]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, 1))
    file.write_bytes(b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R>>\n%%EOF\n")
    return file


@pytest.mark.sanitized
def test_damaged_content_fails_its_page_and_no_other(detr, tmp_path):
    chance, content = random.Random(0), page_with(CELLS).encode()
    write_two_pages(tmp_path / "bad-missing.pdf", zlib.compress(content), place="missing")
    for i, (place, filters) in enumerate(
        (place, filters) for place in ["page", "part", "form"] for filters in PACKINGS
    ):
        packed = PACKINGS[filters](content)
        start = chance.randrange(len(packed) - 20)
        damaged = packed[:start] + bytes(chance.choices(range(40, 110), k=16)) + packed[start + 16 :]
        write_two_pages(tmp_path / f"bad-{i}.pdf", damaged if i else packed[: len(packed) // 2], filters, place)
    result = detr("extract", tmp_path, "--json", status=1)
    assert [(found["page"], texts_of(found)) for found in json.loads(result.stdout)["tables"]] == [(2, CELLS)] * 7
    assert result.stderr.count("page 1: cannot read the whole page") == 7


def test_whole_content_is_read_however_it_ends(detr, tmp_path):
    content, packer = page_with(CELLS).encode(), zlib.compressobj()
    write_two_pages(tmp_path / "a.pdf", packer.compress(content) + packer.flush(zlib.Z_SYNC_FLUSH))
    write_two_pages(tmp_path / "b.pdf", zlib.compress(content)[:-4])
    for i, (filters, pack) in enumerate(PACKINGS.items()):
        write_two_pages(tmp_path / f"{i}.pdf", pack(content), filters, "form")
    assert [texts_of(found) for found in detr.json("extract", tmp_path, "--pages", 1)["tables"]] == [CELLS] * 4


@pytest.fixture
def picture(tmp_path):
    crop = ["-r", 200, "-x", 145, "-y", 722, "-W", 1388, "-H", 445]
    run(
        "pdftoppm",
        "-png",
        "-singlefile",
        *crop,
        write_report(tmp_path / "a.pdf", [page_with(CELLS, "")]),
        tmp_path / "a",
    )
    return tmp_path / "a.png"


@pytest.fixture
def tesseract_that(tmp_path, monkeypatch):
    def install(script):
        lists = f'[ "$1" = --list-langs ] && exec {PROGRAMS}/tesseract "$@"'
        (tmp_path / "tesseract").write_text(f"#!/bin/sh\n{lists}\n{script}\n")
        (tmp_path / "tesseract").chmod(0o755)
        monkeypatch.setenv("DETR_TESSERACT", str(tmp_path / "tesseract"))

    return install


def test_ocr_needs_no_temporary_folder(detr, picture, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "none"))
    assert texts_of(detr.json("extract", picture)["tables"][0]) == CELLS


@pytest.mark.parametrize("cut", ["head -c 700", "head -n 20"])
def test_ocr_that_is_cut_off_is_not_trusted(detr, picture, tesseract_that, cut):
    tesseract_that(f'{PROGRAMS}/tesseract "$@" | {cut}')
    assert "cut off" in detr.error("extract", picture)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_tesseract_ends_with_the_program_and_leaves_nothing(detr, picture, tesseract_that, tmp_path, monkeypatch):
    tesseract_that(f"echo $$ > {tmp_path}/new; mv {tmp_path}/new {tmp_path}/pid; exec sleep 100")
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    with subprocess.Popen(detr.command("extract", picture, "--password", "sesame")) as process:
        wait_until((tmp_path / "pid").exists)
        arguments = Path(f"/proc/{process.pid}/cmdline").read_bytes()
        process.kill()
    assert b"sesame" not in arguments
    assert not list((tmp_path / "tmp").iterdir())
    wait_until(lambda: not is_alive((tmp_path / "pid").read_text().strip()))


@pytest.mark.slow
def test_a_tesseract_that_hangs_is_stopped(detr, picture, tesseract_that, tmp_path):
    tesseract_that(f"sleep 100 & echo $! > {tmp_path}/pid; wait")
    assert "was stopped" in detr.error("extract", picture)
    wait_until(lambda: not is_alive((tmp_path / "pid").read_text().strip()))


def test_a_password_comes_from_a_file_or_the_terminal(detr, tmp_path):
    writer = pypdf.PdfWriter(clone_from=write_report(tmp_path / "a.pdf", [page_with(CELLS)]))
    writer.encrypt("open sesame", "owner")
    writer.write(tmp_path / "a.pdf")
    (tmp_path / "password").write_bytes(b"\xef\xbb\xbfopen sesame\r\n")
    call = ["extract", tmp_path / "a.pdf", "--json"]
    assert texts_of(detr.json(*call, "--password-file", tmp_path / "password")["tables"][0]) == CELLS
    ours, theirs = pty.openpty()
    options = {"stdin": theirs, "stderr": theirs, "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen(detr.command(*call), **options) as process:
        os.close(theirs)
        for typed in [b"barley\n", b"open sesame\n"]:
            shown = b""
            while not shown.endswith(b"it: "):
                shown += os.read(ours, 1)
            os.write(ours, typed)
        assert texts_of(json.load(process.stdout)["tables"][0]) == CELLS
    assert b"barley" not in shown
    os.close(ours)


def test_python_keeps_the_other_pages_and_warns(tmp_path):
    write_two_pages(tmp_path / "a.pdf", b"not compressed at all")
    (tmp_path / "b.png").write_text("not an image")
    with pytest.warns(detr_cpp.InputWarning) as caught:
        tables = detr_cpp.extract_tables([tmp_path, tmp_path / "none.pdf"])
    assert [table.page for table in tables] == [2]
    assert [str(warning.message) for warning in caught] == tables.errors
    assert all(name in error for name, error in zip(["page 1", "b.png", "none.pdf"], tables.errors, strict=True))
    assert {warning.filename for warning in caught} == {sys._getframe().f_code.co_filename}
    with pytest.raises(detr_cpp.Error, match="page 1"):
        detr_cpp.extract_tables(tmp_path / "a.pdf", pages=1)


def test_python_warns_as_the_command_does(picture, tmp_path):
    with pytest.warns(detr_cpp.InputWarning, match="found no table"):
        assert detr_cpp.extract_tables(write_report(tmp_path / "b.pdf", [prose(70, 48)])) == []
    run("pdftoppm", "-tiff", "-singlefile", tmp_path / "a.pdf", tmp_path / "scan")
    with pytest.warns(detr_cpp.InputWarning, match="a table has no text"):
        detr_cpp.extract_tables(tmp_path / "scan.tif", ocr="never")
    misplaced = [("word", (5 * i, 0, 5 * i + 4, 8)) for i in range(20)]
    with pytest.warns(detr_cpp.InputWarning, match="do not lie on its text"):
        detr_cpp.Detector().predict(picture, words=misplaced)


def test_python_keeps_the_other_images_detections(picture, tmp_path):
    with pytest.raises(detr_cpp.Error, match=r"none\.png") as caught:
        detr_cpp.Detector().predict_all([picture, tmp_path / "none.png"])
    found, missing = caught.value.results
    assert (found.names.count("table row"), missing) == (len(CELLS), None)
