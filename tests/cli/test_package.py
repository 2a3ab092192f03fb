"""The package detr_cpp, beside the command line."""

import json
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
from pathlib import Path

import detr_cpp
import nbclient
import nbformat
import numpy as np
import pytest
import torch
from detr_cpp import Cell, Table
from PIL import Image
from reports import cells_of, page_with, prose, write_report

ROOT = Path(__file__).resolve().parents[2]
CELLS = cells_of(0)
SMALL = {"model.width": 32, "model.stem_channels": 8, "model.branch_channels": 8, "train.log_every": 2}


@pytest.fixture
def report(tmp_path):
    return write_report(tmp_path / "report.pdf", [prose(70, 48), page_with(CELLS)])


@pytest.fixture(scope="module")
def image(few_tables):
    return min(few_tables.glob("images/*"))


def test_a_pdf_becomes_a_dataframe(detr, report):
    (table,) = detr_cpp.extract_tables(report)
    frame = table.to_pandas()
    assert [list(frame.columns), *frame.to_numpy().tolist()] == CELLS
    (theirs,) = detr.json("extract", report)["tables"]
    assert (table.page, table.caption, table.shape) == (2, theirs["caption"], (len(CELLS), len(CELLS[0])))
    assert table.box[:2] == pytest.approx(theirs["bbox"][:2], abs=0.01)
    assert [list(cell.columns) for cell in table.cells] == [cell["columns"] for cell in theirs["cells"]]
    assert table.to_csv().splitlines() == detr("extract", report, "--format=csv").stdout.splitlines()
    assert pickle.loads(pickle.dumps(table)) == table
    with pytest.warns(detr_cpp.InputWarning, match="found no table on 1 page"):
        assert [len(detr_cpp.extract_tables(report.parent, pages=pages)) for pages in (1, [1, 2], "2-")] == [0, 1, 1]


def test_an_image_takes_words_from_a_file_or_a_list(detr, few_tables, image):
    file = few_tables / f"words/{image.stem}_words.json"
    expected = [cell["text"] for cell in detr.json("extract", image, "--words", file)["tables"][0]["cells"]]
    listed = [(word["text"], word["bbox"]) for word in json.loads(file.read_text())]
    with Image.open(image) as picture:
        for source, words in [(image, file), (image, file.parent), (picture, listed)]:
            assert [cell.text for cell in detr_cpp.extract_tables(source, words=words)[0].cells] == expected


def test_several_header_rows_are_a_multiindex_and_text_stays_text(tmp_path):
    top = [Cell(range(2), range(1), "Region"), Cell(range(1), range(1, 3), "<b>2024</b>")]
    below = [Cell(range(1, 2), range(i, i + 1), f"Q{i}") for i in (1, 2)]
    for cell in top + below:
        cell.column_header = True
    table = Table(top + below + [Cell(range(2, 3), range(i, i + 1), text) for i, text in enumerate(["N", "007", "$1"])])
    frame = table.to_pandas()
    assert list(frame.columns) == [("Region", "Region"), ("<b>2024</b>", "Q1"), ("<b>2024</b>", "Q2")]
    assert frame.to_numpy().tolist() == [["N", "007", "$1"]]
    assert "&lt;b&gt;2024" in table._repr_html_()
    assert Table([]).to_pandas().empty

    (tmp_path / "a.html").write_text(table.to_html())
    assert detr_cpp.grits(tmp_path / "a.html", table) == {"top": 1, "con": 1, "exact": True}
    other = detr_cpp.read_table(tmp_path / "a.html")
    other.cells[-1].text = "xx"
    assert detr_cpp.grits(table, other)["con"] == pytest.approx(8 / 9)


def test_every_form_of_an_image_gives_the_command_lines_boxes(detr, small_tatr, image, tmp_path):
    with Image.open(image) as table:
        pixels = (np.array(table.convert("RGB")) * [1, 0.8, 0.4]).astype(np.uint8)
    picture = Image.fromarray(pixels)
    picture.save(tmp_path / "a.png")
    theirs = detr.json("predict", "--model", small_tatr, tmp_path / "a.png", "--threshold=0")["images"][0]["detections"]
    expected = np.array([one["bbox"] for one in theirs])
    expected[:, 2:] += expected[:, :2]
    turned = picture.transpose(Image.Transpose.ROTATE_90)
    turned.getexif()[0x0112] = 6
    tensor = torch.from_numpy(pixels).permute(2, 0, 1)
    forms = [
        tmp_path / "a.png",
        str(tmp_path / "a.png"),
        picture,
        picture.convert("RGBA"),
        turned,
        pixels,
        pixels / 255,
    ]
    forms += [np.asfortranarray(pixels), pixels.astype(np.uint16) * 257, tensor, tensor / 255]
    detector = detr_cpp.Detector(small_tatr, "cpu")
    for found in [detector.predict(picture, 0), *detector.predict_all(forms, 0)]:
        assert found.boxes == pytest.approx(expected, abs=0.02)
        assert found.scores == pytest.approx([one["score"] for one in theirs], abs=1e-3)
        assert found.names == [detector.classes[i] for i in found.labels] == [one["label"] for one in theirs]
    assert detector.predict(picture, 1).boxes.shape == (0, 4)


def test_a_12_bit_picture_is_in_every_form_what_its_file_is(image, tmp_path):
    pixels = np.asarray(Image.open(image).convert("L")).astype(np.uint16) * 15
    Image.fromarray(pixels).save(tmp_path / "a.png")
    detector = detr_cpp.Detector()
    expected, wide = detector.predict(tmp_path / "a.png"), pixels.astype(np.int32)
    assert len(expected) > 3
    forms = [Image.open(tmp_path / "a.png"), Image.fromarray(pixels), Image.fromarray(wide), pixels.astype(">u2")]
    for form in [*forms, torch.from_numpy(wide)[None], torch.from_numpy(wide).float()]:
        assert np.array_equal(detector.predict(form).boxes, expected.boxes)
    dark = detector.predict_all([pixels, pixels // 17], 0)[1]
    as_bytes = detector.predict_all([pixels, np.rint(pixels // 17 / 4095 * 255).astype(np.uint8)], 0)[1]
    assert np.array_equal(dark.boxes, as_bytes.boxes)


def test_bad_input_raises_our_messages(report, image, tmp_path):
    detector = detr_cpp.Detector()
    for call, message in [
        (lambda: detr_cpp.Detector(tmp_path / "none"), "there is no such folder or file"),
        (lambda: detector.predict(tmp_path / os.fsdecode(b"caf\xe9.png")), "caf"),
        (lambda: detector.predict(np.full((40, 40, 3), -1.5)), "floats from 0 to 1"),
        (lambda: detector.predict(torch.zeros(2, 3, 40, 40)), "as a list"),
        (lambda: detector.predict(image, threshold=50), "from 0 to 1"),
        (lambda: detr_cpp.extract_tables(report, pages=[]), "counted from 1"),
        (lambda: detr_cpp.extract_tables(report, page=2), "with pages"),
        (lambda: detr_cpp.extract_tables([image, image], words=[]), "one image"),
        (lambda: detr_cpp.train(data=tmp_path, out=tmp_path / "run", set={"train.batchsize": 2}), "train.batch_size"),
        (lambda: detr_cpp.evaluate(detector, image.parents[1], split="vall"), "vall"),
        (lambda: Table([Cell(range(1), range(2)), Cell(range(1), range(1))]).to_csv(), "the table"),
    ]:
        with pytest.raises(detr_cpp.Error, match=message):
            call()


def test_a_run_calls_back_logs_and_is_the_command_lines(detr, few_tables, tmp_path, caplog, capfd):
    seen = []
    with caplog.at_level(logging.INFO, "detr_cpp"):
        run = detr_cpp.train(
            data=[few_tables], out=tmp_path, steps=50, set=SMALL, callback=lambda p: seen.append(p) or p.step < 4
        )
    assert (run["steps"], run["stopped_early"]) == (4, True)
    assert [(one.step, one.validation) for one in seen] == [(2, None), (4, None), (4, run["val"])]
    assert "Training" in caplog.text
    assert capfd.readouterr() == ("", "")
    expected = detr.json("eval", "--model", tmp_path, "--data", few_tables, "--grits")
    found = detr_cpp.evaluate(tmp_path, data=few_tables, grits=True)
    assert found.keys() == expected.keys()
    assert found["coco"] == pytest.approx(expected["coco"], abs=1e-4)


@pytest.mark.parametrize("fault", [KeyboardInterrupt, ZeroDivisionError])
def test_ctrl_c_or_a_callbacks_exception_saves_a_checkpoint(few_tables, tmp_path, fault):
    """It is a process's main thread that hears Ctrl-C. The thread that sends it can run only if the GIL is free."""
    script = f"""
import os, signal, threading, time, detr_cpp
def press():
    while "loss" not in (open("run/metrics.jsonl").read() if os.path.exists("run/metrics.jsonl") else ""):
        time.sleep(0.01)
    os.kill(os.getpid(), signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
train = dict(data={str(few_tables)!r}, out="run", set={SMALL | {"train.validate_every": 0}})
if {fault is KeyboardInterrupt}:
    threading.Thread(target=press).start()
try:
    detr_cpp.train(**train, steps=100000, callback=(lambda p: 1 / 0) if {fault is ZeroDivisionError} else None)
except {fault.__name__}:
    print(detr_cpp.train(**train, steps=1, resume=True)["resumed_from_step"])
"""
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, timeout=120, check=False
    )
    assert int(result.stdout) >= 2, result.stderr


def test_threads_share_a_detector(image):
    detector, counts = detr_cpp.Detector(), []
    threads = [threading.Thread(target=lambda: counts.append(len(detector.predict(image)))) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert counts == 3 * [len(detector.predict(image))]


def test_importing_it_changes_nothing_global():
    script = """
import ctypes, logging, os, warnings, numpy, torch
def state():
    handlers = [line for line in open("/proc/self/status") if line.startswith(("SigCgt", "SigIgn"))]
    variables = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
    environment = list(iter((variables[i] for i in range(9999)).__next__, None))
    random = torch.get_rng_state().tolist()
    return handlers, environment, torch.get_num_threads(), random, logging.root.handlers[:], warnings.filters[:]
before = state()
import detr_cpp
assert state() == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_command_is_in_the_package(detr, report):
    def run(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "detr_cpp", *arguments], capture_output=True, text=True, check=False
        )

    assert run("extract", report).stdout == detr("extract", report).stdout
    wrong = run("extrct")
    assert (wrong.returncode, wrong.stderr) == (2, detr("extrct", status=2).stderr)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")
def test_the_notebook_runs(report):
    notebook = nbformat.read(ROOT / "examples/tables.ipynb", 4)
    handler = signal.getsignal(signal.SIGINT)
    nbclient.NotebookClient(notebook, timeout=300, resources={"metadata": {"path": report.parent}}).execute()
    signal.signal(signal.SIGINT, handler)
    drawn = [
        output["data"]["text/html"]
        for cell in notebook.cells
        for output in cell.get("outputs", [])
        if "text/html" in output.get("data", {})
    ]
    assert len(drawn) == 3
    assert all(CELLS[1][0] in html for html in drawn)
    assert (report.parent / "runs/tuned/model/model.safetensors").exists()
