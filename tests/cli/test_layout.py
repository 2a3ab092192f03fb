"""The model that reads a PDF's words: its data sets, its training, and the tables that it gives."""

import csv
import json
import re
import shutil
import subprocess

import detr_cpp
import pytest
from payrolls import write_payrolls
from plain_tables import texts_of
from reports import COLUMN, LEFT, PITCH, cells_of, page_with, prose, table, write_report

SMALL = ["--config=layout", "--set=model.width=32", "--set=model.layers=2", "--set=train.batch_size=8", "--threads=1"]


def truth_of(cells, page, top=280):
    def cell(r, c, words):
        box = [LEFT + COLUMN * c, top + PITCH * r, COLUMN, PITCH]
        return {"rows": [r], "columns": [c], "text": words, "bbox": box, "column_header": r == 0}

    return {"page": page, "cells": [cell(r, c, words) for r, row in enumerate(cells) for c, words in enumerate(row)]}


def write_set(folder, contents, tables):
    for name in ("pdf", "truth"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    write_report(folder / "pdf/report.pdf", contents)
    (folder / "truth/report.json").write_text(json.dumps({"tables": tables}))
    return folder


@pytest.fixture
def pages(tmp_path):
    tables = [cells_of(seed, 4 + seed % 5) for seed in range(12)]
    contents = [page_with(cells, grid=seed % 2 == 0) for seed, cells in enumerate(tables)]
    return write_set(tmp_path / "pages", contents, [truth_of(cells, i + 1) for i, cells in enumerate(tables)])


def losses_of(run):
    return [
        line["loss"] for line in map(json.loads, (run / "metrics.jsonl").read_text().splitlines()) if "loss" in line
    ]


def test_it_learns_from_nothing_and_extract_takes_the_run(detr, pages, tmp_path):
    run = tmp_path / "run"
    scores = detr.json("train", *SMALL, "--data", pages, "--out", run, "--steps", 120)["val"]["per_class"]
    assert min(scores[name] for name in ("table", "table row", "table column")) > 0.9
    unseen = write_report(tmp_path / "unseen.pdf", [page_with(cells_of(99, 7))])
    (found,) = detr.json("extract", unseen, "--model", run)["tables"]
    assert texts_of(found) == cells_of(99, 7)
    assert detr.json("eval", "--model", run, "--data", pages, "--split=all")["per_class"]["table row"] > 0.9


@pytest.mark.slow
def test_five_corrected_documents_teach_their_layout(detr, tmp_path):
    others = write_payrolls(tmp_path / "others", range(5, 25))

    def count_exact(*model):
        found = detr.json("extract", others / "pdf", *model)["tables"]
        truths = [json.loads(file.read_text())["tables"][0] for file in (others / "truth").iterdir()]
        return sum(texts_of(truth) in map(texts_of, found) for truth in truths)

    five, run = write_payrolls(tmp_path / "five", range(5)), tmp_path / "run"
    detr("train", "--config=layout", "--init=builtin-layout", "--data", five, "--out", run, "--steps", 300)
    assert count_exact() < 5
    assert count_exact("--model", run) >= 18


def test_the_kernel_trains_as_its_twin_does(detr, pages, tmp_path, monkeypatch):
    train = ["train", *SMALL, "--data", pages, "--steps", 6, "--set=train.log_every=1", "--out"]
    detr(*train, tmp_path / "fused")
    monkeypatch.setenv("DETR_KERNELS", "aten:attention")
    detr(*train, tmp_path / "twin")
    fused = losses_of(tmp_path / "fused")
    assert fused[-1] < fused[0]
    assert fused == pytest.approx(losses_of(tmp_path / "twin"), rel=1e-3)


def test_a_run_from_kept_phrases_has_the_same_bits(detr, pages, tmp_path):
    for run in ("first", "again"):
        detr("train", *SMALL, "--data", pages, "--steps", 4, "--out", tmp_path / run)
        assert (pages / ".detr-phrases/report.pdf.bin").exists()
    assert len({(tmp_path / run / "model/model.safetensors").read_bytes() for run in ("first", "again")}) == 1


def test_changed_truth_and_damaged_phrases_are_read_afresh(detr, pages):
    def score():
        return detr.json("eval", "--model=builtin-layout", "--data", pages)["per_class"]["table"]

    assert score() == 1
    kept = pages / ".detr-phrases/report.pdf.bin"
    kept.write_bytes(kept.read_bytes()[:-999] + bytes(999))
    assert score() == 1
    (pages / "truth/report.json").write_text(json.dumps({"tables": [truth_of(cells_of(0, 2), 1)]}))
    assert score() == 0


def test_only_the_listed_pages_are_truth(detr, pages):
    file = pages / "truth/report.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"pages": [2, 5]}))
    assert detr.json("eval", "--model=builtin-layout", "--data", pages)["images"] == 2


@pytest.mark.parametrize(
    ("truth", "said"),
    [
        ({"tables": [truth_of(cells_of(0), 13)]}, "expected a page from 1 to 12, as its PDF has, found 13"),
        ({"tables": [{"cells": [{"rows": [0], "columns": [0], "text": "a"}]}]}, '"bbox"'),
        ({"images": []}, "detr extract --format json"),
    ],
)
def test_bad_truth_is_named(detr, pages, tmp_path, truth, said):
    (pages / "truth/report.json").write_text(json.dumps(truth))
    error = detr.error("train", *SMALL, "--data", pages, "--out", tmp_path / "run")
    assert "report.json" in error
    assert said in error


def test_a_missing_pdf_is_named(detr, pages, tmp_path):
    shutil.rmtree(pages / "pdf")
    assert "pdf/report.pdf" in detr.error("train", *SMALL, "--data", pages, "--out", tmp_path / "run")


def test_it_detects_nothing_in_a_picture(detr, few_tables):
    image = next((few_tables / "images").iterdir())
    assert "detr extract --model" in detr("predict", "--model=builtin-layout", image, status=1).stderr


@pytest.mark.parametrize("folder", ["side-by-side", "wrapped-entries"])
def test_a_reported_fault_gives_its_tables(detr, shared, folder):
    file = shared(f"faults/{folder}/table.pdf")
    expected = [list(csv.reader(one.read_text().splitlines())) for one in sorted(file.parent.glob("*.expected.csv"))]
    found = detr.json("extract", file)["tables"]
    assert [texts_of(one) for one in found] == expected
    assert [list(csv.reader(one.to_csv().splitlines())) for one in detr_cpp.extract_tables(file)] == expected


def test_tables_that_follow_each_other_with_no_caption_stay_apart(detr, tmp_path):
    tables = [cells_of(1, 5), [row[:3] for row in cells_of(2, 4)], cells_of(3, 6)]
    content = prose(60, 4) + "".join(table(top, cells) for top, cells in zip((140, 270, 380), tables, strict=True))
    found = detr.json("extract", write_report(tmp_path / "stack.pdf", [content]))["tables"]
    assert [texts_of(one) for one in found] == tables


def test_a_clear_table_scores_high_and_a_wrong_one_says_why_not(detr, tmp_path):
    (clear,) = detr.json("extract", write_report(tmp_path / "clear.pdf", [page_with(cells_of(0))]))["tables"]
    assert (clear["score"] > 0.9, clear["doubts"]) == (True, [])
    wrong = detr.json("extract", write_payrolls(tmp_path / "payrolls", range(5)) / "pdf")["tables"]
    assert len(wrong) == 5
    for table_of_pairs in wrong:
        assert table_of_pairs["score"] < 0.9
        assert re.fullmatch(r"Row \d+ may (be two rows|belong to the row before it)\.", table_of_pairs["doubts"][0])


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_tags_are_believed_unless_the_page_belies_them(detr, tmp_path):
    def tables_of(name, rows, style, *options):
        body = "".join("<tr>" + "".join(f"<td>{cell}" for cell in row) for row in rows)
        (tmp_path / "page.html").write_text(
            f"<style>td{{padding:0 20px}}{style}</style><table><caption></caption>{body}</table>"
        )
        browser = ["chromium", "--headless", "--no-sandbox", "--no-pdf-header-footer", f"--user-data-dir={tmp_path}"]
        pdf = tmp_path / f"{name}.pdf"
        subprocess.run([*browser, f"--print-to-pdf={pdf}", tmp_path / "page.html"], check=True, capture_output=True)
        return [texts_of(one) for one in detr.json("extract", pdf, *options)["tables"]]

    rows = cells_of(0, 9)
    # Nothing on the page shows that these two lines are one row.
    joined = [*rows[:3], [f"{a}<br>{b}" for a, b in zip(*rows[3:5], strict=True)], *rows[5:]]
    evenly = "table{border-spacing:0}"
    assert tables_of("tagged", joined, evenly) == [[[cell.replace("<br>", " ") for cell in row] for row in joined]]
    assert tables_of("unheeded", joined, evenly, "--without=believe-tags") == [rows]
    assert tables_of("typed", [rows[0], ["<br>".join(column) for column in zip(*rows[1:], strict=True)]], evenly) == [
        rows
    ]
