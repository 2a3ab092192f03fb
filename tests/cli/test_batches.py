"""Many documents: a crash or a hang costs only its own, and a stopped batch goes on where it was."""

import contextlib
import csv
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from pages import run
from plain_tables import texts_of
from reports import cells_of, prose, write_report
from safetensors.numpy import load_file, save_file
from test_failed_pages import is_alive, wait_until
from test_table_files import report, rows_in, visible

ROOT = Path(__file__).resolve().parents[2]
USERS_VARIABLES = dict(os.environ)  # before the tests get a cache of their own
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def workers_of(process):
    files = Path(f"/proc/{process.pid}/task").glob("*/children")
    return [int(child) for file in files for child in file.read_text().split()]


@contextlib.contextmanager
def reader_of(pipe, process):
    """The worker that has opened a named pipe. It waits there for as long as this lasts."""

    def readers():
        with contextlib.suppress(OSError):
            files = [(worker, file) for worker in workers_of(process) for file in Path(f"/proc/{worker}/fd").iterdir()]
            return [worker for worker, file in files if file.readlink() == pipe]

    with pipe.open("wb"):
        wait_until(readers)
        yield readers()[0]


def between_two_reports(folder, name):
    os.mkfifo(folder / name)
    return [report(folder / "a.pdf", 0, 1), folder / name, report(folder / "c.pdf", 2)]


def assert_only_the_pipe_failed(process, reason):
    printed, said = process.communicate()
    assert (process.returncode, said.count("error: ")) == (1, 1), said
    assert reason in said
    assert [texts_of(found) for found in json.loads(printed)["tables"]] == [cells_of(seed) for seed in range(3)]


@pytest.mark.parametrize("name", ["b.pdf", "b.png"], ids=["while it is opened", "while it is read"])
@pytest.mark.parametrize(("end", "reason"), [(signal.SIGSEGV, "crashed (Segm"), (signal.SIGKILL, "was killed")])
def test_a_crash_costs_only_its_own_input(detr, tmp_path, name, end, reason):
    call = detr.command("extract", *between_two_reports(tmp_path, name), "--json", "--threads", 1)
    with subprocess.Popen(call, cwd=tmp_path, **PIPES) as process:
        with reader_of(tmp_path / name, process) as worker:
            os.kill(worker, end)
        assert_only_the_pipe_failed(process, f"{name}: the process that was reading it {reason}")


@pytest.mark.parametrize("name", ["b.pdf", "b.png"])
def test_a_hang_costs_only_its_own_input(detr, tmp_path, name):
    call = detr.command("extract", *between_two_reports(tmp_path, name), "--json", "--timeout", 5)
    with subprocess.Popen(call, **PIPES) as process:
        assert_only_the_pipe_failed(process, f"{name}: the process that was reading it made no headway for 5 seconds")


def test_a_document_that_hangs_twice_is_given_up(detr, tmp_path):
    os.mkfifo(gate := tmp_path / "gate.png")
    long, short = report(tmp_path / "long.pdf", *[0] * 200), report(tmp_path / "short.pdf", 1)
    call = detr.command("extract", gate, long, short, "--json", "--threads", 1, "--timeout", 4)
    with subprocess.Popen(call, **PIPES) as process:
        with reader_of(gate, process):
            long.unlink()  # its pages have been counted
            os.mkfifo(long)
        printed, said = process.communicate()
    assert (said.count("made no headway"), said.count("the rest was given up")) == (2, 198)
    assert [texts_of(found) for found in json.loads(printed)["tables"]] == [cells_of(1)]


def test_workers_end_with_a_parent_that_is_killed(detr, tmp_path):
    call = detr.command("extract", *between_two_reports(tmp_path, "b.png"))
    with subprocess.Popen(call, **PIPES) as process, reader_of(tmp_path / "b.png", process):
        workers = workers_of(process)
        process.kill()
        wait_until(lambda: not any(map(is_alive, workers)))


def test_ctrl_c_on_the_whole_group_finishes_the_page_in_hand(detr, tmp_path):
    first, pipe, last = between_two_reports(tmp_path, "b.png")
    run("pdftoppm", "-png", "-singlefile", last, tmp_path / "picture")
    call = detr.command("extract", first, pipe, last, "--json", "--threads", 1, "--ocr", "never")
    with subprocess.Popen(call, start_new_session=True, **PIPES) as process:
        with pipe.open("wb") as stream:
            os.killpg(process.pid, signal.SIGINT)
            stream.write((tmp_path / "picture.png").read_bytes())
        printed, _ = process.communicate()
    assert process.returncode == 130
    assert [Path(found["file"]).name for found in json.loads(printed)["tables"]] == ["a.pdf", "a.pdf", "b.png"]


def test_many_documents_need_few_open_files_and_come_in_order(detr, tmp_path):
    for seed in range(40):
        report(tmp_path / f"{seed:02}.pdf", seed, seed + 40)
    result = subprocess.run(
        detr.command("extract", tmp_path, "--json", "--threads", 3),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, 20)),
        check=True,
        **PIPES,
    )
    expected = [cells_of(seed + more) for seed in range(40) for more in (0, 40)]
    assert [texts_of(found) for found in json.loads(result.stdout)["tables"]] == expected


HOST = """
import atexit, faulthandler, json, signal, sys, warnings, detr_cpp
faulthandler.enable()
atexit.register(print, "the end", file=sys.stderr)
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
warnings.simplefilter("ignore")
tables = detr_cpp.extract_tables(sys.argv[1:])
print(json.dumps([[table.page for table in tables], tables.errors]))
"""


def test_python_outlives_a_crash_and_its_handlers_stay_its_own(tmp_path):
    call = [sys.executable, "-c", HOST, *between_two_reports(tmp_path, "b.png")]
    with subprocess.Popen(call, cwd=tmp_path, **PIPES) as process:
        with reader_of(tmp_path / "b.png", process) as worker:
            os.kill(worker, signal.SIGSEGV)
        printed, said = process.communicate()
    assert said == "the end\n"
    assert json.loads(printed) == [[1, 2, 1], [f"{tmp_path}/b.png: the process that was reading it died."]]


THREADS = """
import sys, detr_cpp
from concurrent.futures import ThreadPoolExecutor
detector = detr_cpp.Detector("builtin")
def work(i):
    if i % 3 == 0:
        return len(detector.predict(sys.argv[2]).boxes) >= 0
    tables = detr_cpp.extract_tables(sys.argv[1], timeout=60, **({"model": detector} if i % 6 == 1 else {}))
    return [table.page for table in tables] == [1, 2]
with ThreadPoolExecutor(4) as pool:
    assert all(pool.map(work, range(24)))
"""


def test_python_threads_extract_and_predict_at_once(tmp_path):
    run("pdftoppm", "-png", "-singlefile", "-r", 50, report(tmp_path / "a.pdf", 0, 1), tmp_path / "a")
    subprocess.run([sys.executable, "-c", THREADS, tmp_path / "a.pdf", tmp_path / "a.png"], check=True)


def skipped_by(result):
    return int(result.stderr.split("Skipping ")[1].split()[0]) if "Skipping" in result.stderr else 0


def test_a_killed_batch_goes_on_where_it_was(detr, tmp_path):
    inputs = [report(tmp_path / "a.pdf", *range(11)), write_report(tmp_path / "b.pdf", [prose(70, 48)])]
    inputs += [report(tmp_path / "c.pdf", 1), tmp_path / "d.png", report(tmp_path / "e.pdf", 2)]
    os.mkfifo(tmp_path / "d.png")
    call = ["extract", *inputs, "--format", "csv", "--ocr", "never", "--out", tmp_path / "out"]
    with subprocess.Popen(detr.command(*call), **PIPES) as process:
        wait_until(lambda: (done := tmp_path / "out/.detr-done").exists() and done.read_text().count("\n") == 3)
        process.kill()
    (tmp_path / "d.png").unlink()
    run("pdftoppm", "-png", "-singlefile", tmp_path / "c.pdf", tmp_path / "d")
    written = {file: file.stat().st_ino for file in (tmp_path / "out").glob("*.csv")}
    again = detr(*call)
    assert skipped_by(again) == 3
    assert "b.pdf" not in again.stderr
    assert all(file.stat().st_ino == number for file, number in written.items())
    whole = visible(tmp_path / "out")
    shutil.rmtree(tmp_path / "out")
    assert (detr(*call).stdout, visible(tmp_path / "out")) == (again.stdout, whole)
    (tmp_path / "out/c.csv").unlink()
    third = detr(*call, "--overwrite", "--threads", 1)
    assert (skipped_by(third), third.stdout, visible(tmp_path / "out")) == (4, again.stdout, whole)


def test_nothing_stale_is_kept(detr, tmp_path):
    file, out, template = report(tmp_path / "a.pdf", 0), tmp_path / "out", tmp_path / "template.json"

    def skips(*more):
        return skipped_by(detr("extract", file, "--format", "csv", "--out", out, *more)) == 1

    assert [skips(), skips()] == [False, True]
    before = file.stat()
    file.write_text(file.read_text().replace("Apples", "Lemons"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not skips()
    assert rows_in(out / "a.csv")[0][1] == "Lemons"
    for rows in [2, 3]:
        template.write_text(json.dumps({"format_version": 1, "areas": [{"bbox": [72, 280, 460, 20 * rows]}]}))
        assert [skips("--template", template), skips("--template", template)] == [False, True]
        assert len(rows_in(out / "a.csv")) == rows
    assert not skips()
    assert not skips("--columns", 300)
    assert len(rows_in(out / "a.csv")[0]) == 2
    assert not skips()
    assert not skips("--draw", tmp_path / "drawn")
    assert len(detr.json("extract", file, "--format", "csv", "--out", out)["tables"]) == 1


def test_a_result_of_no_tables_does_not_keep_another_calls(detr, tmp_path):
    call = ["extract", write_report(tmp_path / "a.pdf", [prose(70, 48)]), "--out", tmp_path / "out"]
    for more, files in [([], []), (["--area", "72,70,460,60"], ["a.html"]), ([], [])]:
        assert skipped_by(detr(*call, *more)) == 0
        assert list(visible(tmp_path / "out")) == files


def test_an_input_with_a_failed_page_is_read_again(detr, tmp_path):
    file = report(tmp_path / "a.pdf", 0, 1, entries=["/MediaBox[0 0 9000000 9000000]", "/MediaBox[0 0 612 792]"])
    assert [skipped_by(detr("extract", file, "--out", tmp_path / "out", status=1)) for _ in range(2)] == [0, 0]


def test_other_words_or_a_changed_model_are_not_skipped(detr, tables, tmp_path):
    image = min((tables / "images").iterdir())
    words, model = tables / f"words/{image.stem}_words.json", tmp_path / "run/model"
    shutil.copytree(ROOT / "models/table", model)

    def skips():
        return skipped_by(detr("extract", image, "--model", model.parent, "--out", tmp_path / "out", "--words")) == 1

    assert [skips(), skips()] == [False, True]
    words.write_text(json.dumps(json.loads(words.read_text())[1:]))
    assert [skips(), skips()] == [False, True]
    weights = load_file(model / "model.safetensors")
    save_file(
        {name: values * 1.01 if values.ndim == 4 else values for name, values in weights.items()},
        model / "model.safetensors",
    )
    assert not skips()


READ_PARQUET = "import json, sys, pyarrow.parquet as p; print(json.dumps(p.read_table(sys.argv[1]).to_pylist()))"
ON_LOOPBACK = """
import ray, ray._private.node, runpy, sys
# That server asks the clouds' metadata addresses where it runs, even with usage statistics off.
assert ray._private.node.Node.start_api_server
ray._private.node.Node.start_api_server = lambda *_, **__: None
ray.init("local", num_cpus=2, include_dashboard=False, object_store_memory=10**8, _node_ip_address="127.0.0.1")
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.mark.slow
def test_the_example_on_ray_data(tmp_path):
    install = ["bash", "-c", "source environments/setup.sh && environment ray"]
    python = Path(
        subprocess.run(install, cwd=ROOT, env=USERS_VARIABLES, check=True, **PIPES).stdout.strip(), "bin/python"
    )
    for seed in range(10):
        report(tmp_path / f"in/{seed}.pdf", seed, seed + 10)
    (tmp_path / "in/damaged.pdf").write_text("%PDF-1.4 and no more")
    write_report(tmp_path / "in/prose.pdf", [prose(70, 48)])
    with tempfile.TemporaryDirectory() as sockets:  # their names must be short
        quiet = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_TMPDIR": sockets}
        call = [python, "-c", ON_LOOPBACK, ROOT / "examples/ray_tables.py", tmp_path / "in", tmp_path / "out"]
        # Ray would load the system's, which may be older than the one that this build needs.
        built_with = Path((ROOT / "build/environment").read_text().split()[-2], "lib/libstdc++.so.6")
        subprocess.run(call, env=os.environ | quiet | {"LD_PRELOAD": str(built_with)}, check=True)
    rows = json.loads(subprocess.run([python, "-c", READ_PARQUET, tmp_path / "out"], check=True, **PIPES).stdout)
    found = {
        (Path(row["file"]).stem, row["page"]): list(csv.reader(row["csv"].splitlines())) for row in rows if row["csv"]
    }
    assert found == {(str(seed), page): cells_of(seed + 10 * (page - 1)) for seed in range(10) for page in (1, 2)}
    (failed,) = (row for row in rows if row["error"])
    assert failed["error"].startswith(f"{tmp_path}/in/damaged.pdf: cannot read the PDF")
