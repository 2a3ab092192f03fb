"""`extract --out` and `--draw` replace only their own earlier results, and mirror subfolders."""

import csv
import json
import shutil
import signal
import subprocess

import pytest
from kills import contents, kill_at_moments
from PIL import Image
from reports import cells_of, page_with, write_report

ENDINGS = {"html": "html", "csv": "csv", "markdown": "md", "json": "json", "xlsx": "xlsx"}


def report(file, *seeds, **options):
    file.parent.mkdir(parents=True, exist_ok=True)
    return write_report(file, [page_with(cells_of(seed)) for seed in seeds], **options)


def visible(folder):
    return {str(name): data for name, data in contents(folder).items() if not name.name.startswith(".")}


def rows_in(file):
    return list(csv.reader(file.read_text().splitlines()))


@pytest.mark.parametrize("form", ENDINGS)
def test_a_users_own_file_or_correction_needs_overwrite(detr, tmp_path, form):
    names = ["own", "corrected", "untouched"]
    call = ["extract", *(report(tmp_path / f"{name}.pdf", 0) for name in names), "--format", form]
    call += ["--out", tmp_path / "out"]
    own, corrected, untouched = (tmp_path / f"out/{name}.{ENDINGS[form]}" for name in names)
    detr(*call)
    own.write_text("my notes")
    corrected.write_bytes(corrected.read_bytes().replace(b"e", b"E", 1) + b" ")
    before = visible(tmp_path / "out")
    for name in names:
        report(tmp_path / f"{name}.pdf", 1)
    assert detr(*call, status=1).stderr.count("--overwrite") == 2
    assert [name for name, data in visible(tmp_path / "out").items() if before.get(name) != data] == [untouched.name]
    detr(*call, "--overwrite")
    assert not visible(tmp_path / "out").items() & before.items()


def test_another_input_of_the_same_name_does_not_replace_a_workbook(detr, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    detr("extract", report(tmp_path / "2023/report.pdf", 0), "--format", "xlsx")
    before = (tmp_path / "report.xlsx").read_bytes()
    assert (
        "2023/report.pdf" in detr("extract", report(tmp_path / "2024/report.pdf", 1), "--format=xlsx", status=1).stderr
    )
    assert (tmp_path / "report.xlsx").read_bytes() == before


def test_stale_tables_go_even_after_a_move_but_corrected_ones_stay(detr, tmp_path):
    detr("extract", report(tmp_path / "a/report.pdf", 0, 1, 2), "--format", "csv", "--out", tmp_path / "a/out")
    moved = (tmp_path / "a").rename(tmp_path / "b")
    (moved / "out/report-3.csv").write_text("corrected")
    detr("extract", report(moved / "report.pdf", 3), "--format", "csv", "--out", moved / "out")
    assert sorted(visible(moved / "out")) == ["report-3.csv", "report.csv"]
    assert rows_in(moved / "out/report.csv") == cells_of(3)


def test_a_part_of_a_document_does_not_take_the_place_of_the_whole(detr, tmp_path):
    call = ["extract", report(tmp_path / "a.pdf", 0, 1), "--format", "csv", "--out", tmp_path / "out"]
    detr(*call)
    whole = visible(tmp_path / "out")
    report(tmp_path / "a.pdf", 0, 1, entries=["/MediaBox[0 0 9000000 9000000]", "/MediaBox[0 0 612 792]"])
    detr(*call, status=1)
    assert visible(tmp_path / "out") == whole | {"a-unfinished.csv": whole["a-2.csv"]}
    report(tmp_path / "a.pdf", 0, 1)
    detr(*call)
    assert visible(tmp_path / "out") == whole


def test_an_interrupted_workbook_is_named_so(detr, tmp_path):
    call = detr.command("extract", report(tmp_path / "a.pdf", *[0] * 300), "--format=xlsx", "--out", tmp_path, "--json")
    with subprocess.Popen(call, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0) as process:
        process.stdout.read(1)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert (process.returncode, sorted(visible(tmp_path))) == (130, ["a-unfinished.xlsx", "a.pdf"])


def test_one_output_that_cannot_be_written_costs_only_itself(detr, shared, tmp_path):
    batch = shared("faults/one-bad-output-stops-batch/batch")
    assert "a.pdf" in detr("extract", batch, "--format", "xlsx", "--out", tmp_path, status=1).stderr
    assert sorted(visible(tmp_path)) == ["b.xlsx", "c.xlsx", "d.xlsx"]


def test_a_name_that_is_too_long_costs_only_its_own_files(detr, tmp_path):
    report(tmp_path / f"in/{'a' * 251}.pdf", 0)
    report(tmp_path / "in/b.pdf", 1)
    detr("extract", tmp_path / "in", "--out", tmp_path / "out", "--draw", tmp_path / "out", status=1)
    assert sorted(visible(tmp_path / "out")) == ["b-page-1.png", "b.html"]


def test_subfolders_are_read_and_mirrored(detr, tmp_path):
    for seed, folder in enumerate(["", "2023", "2024/q1"]):
        report(tmp_path / "in" / folder / "a.pdf", seed)
    detr("extract", tmp_path / "in", "--format", "csv", "--out", tmp_path / "out")
    assert [rows_in(tmp_path / "out" / folder / "a.csv") for folder in ["", "2023", "2024/q1"]] == [
        cells_of(seed) for seed in range(3)
    ]
    for folder in ["2023", "2024/q1"]:
        Image.new("L", (40, 40)).save(tmp_path / "in" / folder / "b.jpg")
    assert len(detr.json("predict", "--model", "builtin", tmp_path / "in", "--draw", tmp_path / "drawn")["images"]) == 2
    assert sorted(visible(tmp_path / "drawn")) == ["2023/b.png", "2024/q1/b.png"]


def test_a_drawing_replaces_only_an_unchanged_one_of_its_own_image(detr, tmp_path):
    def draw(year):
        (tmp_path / year).mkdir(exist_ok=True)
        Image.new("L", (40, 40), int(year) % 256).save(tmp_path / year / "a.jpg")
        detr("predict", "--model", "builtin", tmp_path / year, "--draw", tmp_path / "out")
        return sorted(visible(tmp_path / "out"))

    assert [draw(year) for year in ["2023", "2024", "2023"]] == [["a.png"], *[["a-2.png", "a.png"]] * 2]
    with Image.open(tmp_path / "out/a.png") as picture:
        picture.verify()
    with (tmp_path / "out/a.png").open("ab") as file:
        file.write(b"changed")
    assert "a-3.png" in draw("2023")


@pytest.mark.slow
@pytest.mark.parametrize("command", ["extract", "predict", "show"])
def test_a_kill_leaves_each_file_as_it_was_or_whole(detr, few_tables, tmp_path, command):
    out, images = tmp_path / "out", sorted((few_tables / "images").iterdir())[:4]
    old, new = {
        "extract": [["extract", report(tmp_path / "a.pdf", 0, 1, 2), "--out", out, "--draw", out, "--format=json"]] * 2,
        "predict": [["predict", "--model=builtin", *images, "--draw", out, f"--threshold={t}"] for t in (1, 0.5)],
        "show": [["data", "show", few_tables, "--out", out, "--count=4", *more] for more in ([], ["--augment"])],
    }[command]
    detr(*old)
    (out / "mine.txt").write_text("my notes")
    earlier = shutil.copytree(out, tmp_path / "earlier")
    report(tmp_path / "a.pdf", 3, 4, 5)
    detr(*new)
    before, after = visible(earlier), visible(out)
    assert before != after

    def prepare():
        shutil.rmtree(out)
        shutil.copytree(earlier, out)

    def check():
        left = visible(out)
        assert left.keys() == before.keys()
        assert all(data in (before[name], after[name]) for name, data in left.items())
        if command == "extract" and left != before:
            assert left["a.json"] == before["a.json"] or json.loads(left["a-3.json"]) == json.loads(after["a-3.json"])

    kill_at_moments(detr.command(*new), out, prepare, check)
    detr(*new)
    assert visible(out) == after
