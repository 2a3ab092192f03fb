"""Small inputs that were once misread in silence, each with its right result."""

import json
import shutil

import pytest

pytestmark = pytest.mark.sanitized


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("cjk-spaces", "table.tsv"),
        ("last-column", "table_words.json"),
        ("negative-amounts", "table.html"),
        ("right-to-left", "table.tsv"),
        ("right-to-left", "table.html"),
        ("sideways-table", "table.html"),
        ("turned-headers", "table.html"),
        ("wide-table", "table.html"),
    ],
)
def test_a_table_comes_out_right(detr, shared, name, words):
    folder = shared(f"faults/{name}")
    result = detr("extract", folder / "table.png", "--words", folder / words, "--format", "csv")
    assert result.stdout == (folder / "table.expected.csv").read_text()
    assert "warning" not in result.stderr or name == "sideways-table"


def test_words_in_points(detr, shared):
    folder = shared("faults/words-in-points")
    call = ["extract", folder / "table.png", "--words", folder / "table.json", "--format", "csv"]
    assert "--words-scale" in detr(*call).stderr
    result = detr(*call, "--words-scale", 1.333)
    assert (result.stdout, result.stderr) == ((folder / "table.expected.csv").read_text(), "")


def test_boxes_in_shares(detr, shared):
    found = detr.json("data", "check", shared("faults/boxes-in-shares/set"))
    assert sum("shares" in line for line in found["warnings"]) == 2


def test_a_turned_box(detr, shared, tmp_path):
    detr("data", "convert", shared("faults/cvat-rotated-box/set"), "--to", "coco", "--out", tmp_path / "out.json")
    assert [item["bbox"] for item in json.loads((tmp_path / "out.json").read_text())["annotations"]] == [
        [90, 20, 20, 80]
    ]


@pytest.mark.parametrize(
    ("name", "count"), [("labelme-and-cvat-xml/one", 2), ("labelme-and-cvat-xml/two", 1), ("voc-subfolders/set", 3)]
)
def test_every_image_is_read(detr, shared, name, count):
    found = detr.json("data", "check", shared(f"faults/{name}"))
    assert (found["images"], found["objects"], found["image_files"]["left_out"]) == (count, count, 0)


def test_a_placeholder_with_the_name_of_a_real_class(detr, shared, tmp_path):
    data = shared("faults/placeholder-namesake/set")
    renamed = shutil.copytree(data, tmp_path / "set") / "valid/_annotations.coco.json"
    labels = json.loads(renamed.read_text())
    labels["categories"][0]["name"] = "other"
    renamed.chmod(0o644)
    renamed.write_text(json.dumps(labels))
    scores = [detr.json("eval", "--model", "builtin", "--data", path)["coco"] for path in (data, tmp_path / "set")]
    assert scores[0] == scores[1]
    assert scores[0]["AP50"] == pytest.approx(1)


@pytest.mark.parametrize("name", ["sideways-table", "turned-headers", "last-column"])
def test_a_table_comes_out_right_by_ocr(detr, shared, name):
    folder = shared(f"faults/{name}")
    assert (
        detr("extract", folder / "table.png", "--format", "csv").stdout == (folder / "table.expected.csv").read_text()
    )
