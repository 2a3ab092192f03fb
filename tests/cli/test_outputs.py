"""No output replaces an input, and work that is cut short keeps what it has done."""

import json
import resource
import shutil
import signal
import subprocess

import pytest
from PIL import Image


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file() and not file.name.startswith(".")}


def run_twice_and_lose_nothing(detr, folder, *call):
    before = contents(folder)
    first = detr(*call).stdout
    after = contents(folder)
    assert after.items() > before.items()
    assert detr(*call).stdout == first
    assert contents(folder) == after


@pytest.mark.parametrize("whole_folder", [False, True])
@pytest.mark.parametrize("command", ["predict", "extract"])
def test_a_drawing_replaces_no_image(detr, few_tables, tmp_path, command, whole_folder):
    shutil.copy(min((few_tables / "images").iterdir()), tmp_path / "a.jpg")
    for name in ["a.png", "a-2.png"]:
        Image.new("L", (40, 40)).save(tmp_path / name)
    images = tmp_path if whole_folder else tmp_path / "a.jpg"
    run_twice_and_lose_nothing(detr, tmp_path, command, "--model", "builtin", images, "--draw", tmp_path)


def test_drawings_do_not_join_the_data_set(detr, tmp_path):
    Image.new("L", (40, 40)).save(tmp_path / "a.jpg")
    (tmp_path / "a.txt").write_text("0 0.5 0.5 0.5 0.5")
    run_twice_and_lose_nothing(detr, tmp_path, "data", "show", tmp_path, "--out", tmp_path)
    assert detr.json("data", "check", tmp_path)["image_files"]["seen"] == 1


@pytest.mark.parametrize("form", ["json", "html"])
def test_a_table_replaces_no_words_file_and_is_not_taken_for_one(detr, few_tables, tmp_path, form):
    shutil.copy(min((few_tables / "images").iterdir()), tmp_path / "a.jpg")
    shutil.copy(min((few_tables / "words").iterdir()), tmp_path / "a.json")
    run_twice_and_lose_nothing(detr, tmp_path, "extract", tmp_path, "--out", tmp_path, "--format", form, "--words")


def test_detections_and_conversions_replace_no_labels(detr, tables):
    labels = tables / "labels.json"
    detr("data", "convert", tables, "--to", "coco", "--out", labels)
    labels.write_text(
        json.dumps({key: value for key, value in json.loads(labels.read_text()).items() if key != "info"})
    )
    before = contents(tables)
    save = ["eval", "--model", "builtin", "--data", labels, "--save-detections"]
    for file in [labels, min((tables / "words").iterdir()), min((tables / "images").iterdir())]:
        assert "would be lost" in detr.error(*save, file)
    assert "being converted" in detr.error("data", "convert", labels, "--to", "coco", "--out", labels, "--overwrite")
    assert contents(tables) == before
    run_twice_and_lose_nothing(detr, tables, *save, tables / "found.json")


def test_an_export_replaces_no_part_of_its_model(detr, small_tatr, tmp_path):
    run = shutil.copytree(small_tatr, tmp_path / "run")
    export = ["export", "--model", run, "--overwrite"]
    for form, out in [("hf", run / "model"), ("pth", run / "model/model.safetensors")]:
        assert "being exported" in detr.error(*export, "--to", form, "--out", out)
    run_twice_and_lose_nothing(detr, run, *export, "--to", "hf", "--out", run / "hf")


def test_the_output_is_checked_before_the_work(detr, tmp_path):
    (tmp_path / "bad.png").write_text("not an image")
    for option in ["--out", "--draw"]:
        assert "cannot make the folder" in detr.error("extract", tmp_path, option, tmp_path / "bad.png/out")


@pytest.mark.parametrize(("command", "key"), [("extract", "tables"), ("predict", "images")])
def test_ctrl_c_leaves_a_whole_document_of_the_images_so_far(detr, many_tables, command, key):
    images = sorted((many_tables / "images").iterdir())
    call = detr.command(command, "--model", "builtin", *images, "--json", *["--ocr=never"] * (command == "extract"))
    with subprocess.Popen(call, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as process:
        start = process.stdout.read(1)
        process.send_signal(signal.SIGINT)
        rest, message = process.communicate()
    files = [result["file"] for result in json.loads(start + rest)[key]]
    assert (process.returncode, files) == (130, [str(image) for image in images[: len(files)]])
    assert f"Stopped after {len(files)} of 400" in message.decode()
    assert 0 < len(files) < 400


def test_a_model_with_zeroed_bytes_is_refused(detr, small_tatr, few_tables, tmp_path):
    model = shutil.copytree(small_tatr / "model", tmp_path / "model")
    detr("export", "--model", model, "--to", "pth", "--out", tmp_path / "a.pth")
    detr("export", "--model", model, "--to", "hf", "--out", tmp_path / "hf")
    for path in [model, tmp_path / "hf", tmp_path / "a.pth"]:
        with (path / "model.safetensors" if path.is_dir() else path).open("r+b") as file:
            file.seek(-5_000_000, 2)
            file.write(bytes(100))
        assert "checksum" in detr.error("predict", "--model", path, few_tables / "images")


@pytest.fixture(params=["extract", "predict", "show"])
def writer(request, few_tables, tmp_path):
    """A call that writes into tmp_path/out, and gives the same bytes each time."""
    out, images = tmp_path / "out", few_tables / "images"
    return {
        "extract": ["extract", images, "--words", "--out", out, "--draw", out],
        "predict": ["predict", "--model", "builtin", images, "--draw", out],
        "show": ["data", "show", few_tables, "--out", out, "--count", 8],
    }[request.param]


def test_a_full_disk_is_an_error_and_harms_no_earlier_file(detr, writer, tmp_path):
    detr(*writer)
    whole = contents(tmp_path / "out")
    room = max(map(len, whole.values())) // 2
    result = subprocess.run(
        detr.command(*writer),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        check=False,
    )
    assert (result.returncode, b"free space" in result.stderr) == (1, True)
    assert not list(tmp_path.rglob("*.partial"))
    assert contents(tmp_path / "out") == whole
