"""A command that writes data sets, models or scores leaves a whole result, or one that every reader refuses."""

import json
import resource
import shutil
import signal
import subprocess
from pathlib import Path
from unittest import mock

import forks
import pytest
from hybrids import random_model, saved
from kills import contents, kill_at_moments
from labels import labels_in
from plain_tables import draw_plain_table

MARK = "detr-unfinished"
NEW_FOLDERS = ["convert voc", "convert yolo", "convert coco images", "synth", "align", "save-labels"]
REPLACED = ["convert coco", "export hf", "export pth", "eval"]


@pytest.fixture(scope="module")
def inputs(detr, made_once):
    def make(folder):
        (folder / "plain").mkdir(parents=True)
        for seed in range(3):
            cells = draw_plain_table(folder / f"plain/{seed}.png", seed, 3, 2)
            (folder / f"plain/{seed}.json").write_text(json.dumps(cells))
        detr("data", "synth", "--out", folder / "set", "--count", 3)
        (folder / "set/val").mkdir()
        for labels in sorted((folder / "set/train").iterdir(), key=lambda file: file.stat().st_size)[1:]:
            labels.rename(folder / "set/val" / labels.name)  # so that the last file is the largest

    return made_once("unfinished_inputs", make)


@pytest.fixture(scope="module")
def tiny_model(made_once):
    return made_once("tiny_dfine", lambda folder: saved(random_model("dfine-tiny"), folder))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def call(request, kind, inputs, out):
    convert, plain = ["data", "convert", inputs / "set", "--out", out, "--to"], inputs / "plain"
    if kind.startswith("export"):
        place = out if kind == "export hf" else out / "a.pth"
        model = request.getfixturevalue("tiny_model")
        return ["export", "--model", model, "--to", kind.split()[1], "--out", place, "--overwrite"]
    scores = ["--save-detections", out / "found.json", "--report", out / "report.html"]
    return {
        "convert voc": [*convert, "voc"],
        "convert yolo": [*convert, "yolo"],
        "convert coco images": [*convert, "coco", "--copy-images"],
        "convert coco": [*convert, "coco", "--overwrite"],
        "synth": ["data", "synth", "--out", out, "--count", 3],
        "align": ["data", "align", plain, "--tables", plain, "--out", out],
        "save-labels": ["predict", "--model", "builtin", plain, "--save-labels", out, "--to", "yolo"],
        "eval": ["eval", "--model", "builtin", "--data", inputs / "set", "--split", "train", *scores],
    }[kind] + ["--threads", 1]


def visible(folder):
    return {name: data for name, data in contents(folder).items() if not name.as_posix().count(".partial")}


def run_out_of_room(detr, call, whole):
    room = max(map(len, whole.values())) - 1
    result = subprocess.run(
        detr.command(*call),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        check=False,
    )
    assert (result.returncode, b"free space" in result.stderr) == (1, True)
    return result


@pytest.mark.parametrize("kind", NEW_FOLDERS[:4])
def test_a_set_that_was_cut_short_is_refused_and_then_replaced(detr, call, out, quick_train):
    detr(*call)
    whole = contents(out)
    shutil.rmtree(out)
    run_out_of_room(detr, call, whole)
    assert "is unfinished" in detr("data", "check", out, status=1).stderr
    if "synth" in call:
        assert "is unfinished" in detr.error(*quick_train, "--data", out, "--steps", 1)
        assert "is unfinished" in detr.error("eval", "--model", "builtin", "--data", out)
        (out / "images").mkdir(exist_ok=True)
        (out / "images/mine.jpg").write_text("mine")
        before = contents(out)
        assert "images/mine.jpg" in detr.error(*call)
        assert contents(out) == before
        (out / "images/mine.jpg").unlink()
    detr(*call)
    assert contents(out) == whole


@pytest.mark.parametrize("kind", REPLACED)
def test_a_full_disk_leaves_all_the_old_files_or_none(detr, call, kind, out):
    detr(*call)
    whole = contents(out)
    run_out_of_room(detr, call, whole)
    assert contents(out) == whole
    if kind == "convert coco":
        shutil.rmtree(out)
        run_out_of_room(detr, call, whole)
        assert not contents(out)


@pytest.mark.parametrize("kind", ["convert coco", "export hf"])
def test_files_that_were_being_replaced_are_refused_and_then_replaced(detr, call, kind, inputs, out):
    detr(*call)
    whole = contents(out)
    (out / MARK).mkdir()
    data, model = (out / "val.json", "builtin") if kind == "convert coco" else (inputs / "set", out)
    assert "is unfinished" in detr.error("eval", "--model", model, "--data", data)
    detr(*(word for word in call if word != "--overwrite"))
    assert (contents(out), (out / MARK).exists()) == (whole, False)


@pytest.mark.parametrize("kind", ["align", "save-labels"])
def test_an_image_that_cannot_be_written_costs_only_itself(detr, call, out):
    detr(*call)
    whole, labels = contents(out), labels_in(detr, out)
    shutil.rmtree(out)
    del labels[max(whole, key=lambda name: len(whole[name])).stem]
    run_out_of_room(detr, call, whole)
    assert labels_in(detr, out) == labels


def test_long_and_equal_names_each_get_their_labels(detr, inputs, tmp_path, out):
    files = [tmp_path / folder / f"{'é' * 125}.png" for folder in "ab"]
    for seed, file in enumerate(files):
        file.parent.mkdir()
        shutil.copy(inputs / f"plain/{seed}.png", file)
    images = detr.json("predict", "--model", "builtin", *files, "--save-labels", out, "--to", "voc")["images"]
    assert sorted(image["source"] for image in images) == list(map(str, files))
    assert all(Path(image["file"]).read_bytes() == Path(image["source"]).read_bytes() for image in images)
    assert len(labels_in(detr, out)) == 2


def test_an_interrupted_labelling_is_unfinished_and_keeps_corrections(detr, inputs, out):
    call = ["predict", "--model", "builtin", "--save-labels", out, "--to", "yolo", "--threads", 1]
    with subprocess.Popen(detr.command(*call, *[inputs / "plain/0.png"] * 2000), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not (out / "images/0-2.png").exists():
            pass
        assert "is writing" in detr.error(*call, inputs / "plain")
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert "is unfinished" in detr("data", "check", out, status=1).stderr
    (out / "labels/0.txt").write_text("0 0.5 0.5 0.5 0.5")
    assert "labels/0.txt" in detr.error(*call, inputs / "plain")
    (out / MARK).unlink()
    assert len(labels_in(detr, out)["0"]) == 1


@pytest.mark.slow
@pytest.mark.parametrize("kind", [*NEW_FOLDERS, *REPLACED, "save", "onnx"])
def test_a_kill_loses_nothing_and_leaves_no_part_that_passes_for_whole(request, detr, kind, out):
    in_python = {"save": [forks.save, out], "onnx": [forks.export_onnx, out / "a.onnx"]}
    call = in_python.get(kind) or [forks.run_detr, *request.getfixturevalue("call")]
    assert forks.Fork(call).wait() == 0
    whole = contents(out)
    own = {Path(".mine" if kind in NEW_FOLDERS else "mine.txt"): b"mine"}
    # Where --overwrite is not needed, only a file of the right kind is replaced.
    old = {} if kind in NEW_FOLDERS else {name: data + b"\n" for name, data in whole.items()}
    states = set()

    def prepare():
        shutil.rmtree(out)
        out.mkdir()
        for name, data in (own | old).items():
            (out / name).write_bytes(data)

    def check():
        found = visible(out)
        assert own.items() <= found.items()
        if kind == "eval":  # each of its files is a result
            assert all(found[name] in {old[name], whole[name]} for name in whole)
        elif not (out / MARK).exists():
            assert found in (own | old, own | whole)
        else:
            kept = {Path(name.name): data for name, data in found.items() if name.parts[0] == MARK}
            assert old.items() <= (found | kept).items() or whole.items() <= found.items()
            if len(states) < 3 and frozenset(found) not in states:
                states.add(frozenset(found))
                model = ["predict", "--model", out, out] if kind in {"export hf", "save"} else ["data", "check", out]
                assert "is unfinished" in detr(*model, status=1).stderr
                assert forks.Fork(call).wait() == 0
                assert visible(out) == own | whole

    with mock.patch("kills.subprocess", mock.Mock(Popen=forks.Fork)):
        kill_at_moments(call, out, prepare, check)
