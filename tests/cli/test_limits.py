"""Bad and oversized input, under a cap on memory and time."""

import io
import json
import os
import resource
import struct
import subprocess
import zlib

import pytest
from noise import noise_image
from PIL import Image

pytestmark = pytest.mark.sanitized(plain_too=True)  # only the plain program can be capped

MEMORY = 4 << 30  # of address space, of which libtorch's libraries take half
BOX = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox>"
XML = f"<annotation><object><name>a</name>{BOX}</object></annotation>"
COCO = '{"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 1}], "annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 1, 8, 8]}]}'  # noqa: E501


def refused(detr, *arguments):
    def cap():
        if not detr.sanitized:  # the sanitizer reserves terabytes, and has a cap of its own
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))

    command = detr.command(*arguments, "--threads", 2)
    result = subprocess.run(command, preexec_fn=cap, capture_output=True, timeout=60, check=False)
    message = result.stderr.decode(errors="replace")
    assert result.returncode == 1, message
    assert "error: " in message
    assert "frame #" not in message
    assert "out of memory" not in message
    return message


# For each kind of file: its name, a good one, one nested deeply, and one of the wrong types.
KINDS = {
    "voc": ("a.xml", XML, "<a>" * 10**5, XML.replace("<xmin>1", "<xmin><b/>")),
    "coco": ("a.json", COCO, "[" * 10**5 + "]" * 10**5, COCO.replace("[1, 1, 8, 8]", '{"x": null}')),
    "yaml": ("data.yaml", "names: [aaaaaaaaaaaaaaaaaaaaaa]", "names: " + "[" * 10**5, "names: {a: [1]}"),
    "yolo": ("a.txt", "0 0.5 0.5 0.2 0.2", "(" * 10**5, "a b c d e"),
    "results": (
        "r.json",
        '[{"image_id": 1, "category_id": 1, "bbox": [1, 1, 8, 8], "score": 1}]',
        "[" * 10**6,
        "[[1]]",
    ),
    "recipe": ("r.json", '{"train": {"epochs": 1}}', '{"a":' * 10**5, '{"train": [1]}'),
    "table": (
        "t.json",
        '{"cells": [{"rows": [0], "columns": [0], "text": "a"}]}',
        "[" * 10**6,
        '{"cells": [{"rows": "x"}]}',
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_cut_off_empty_nested_mistyped_and_oversized_files(detr, tmp_path, kind):
    name, good, nested, mistyped = KINDS[kind]
    file = tmp_path / name
    Image.new("L", (20, 20)).save(tmp_path / "a.png")
    command = ["data", "check", tmp_path]
    if kind == "yaml":
        (tmp_path / "a.txt").write_text(KINDS["yolo"][1])
    elif kind == "results":
        (tmp_path / "truth.json").write_text(COCO)
        command = ["eval", "--truth", tmp_path / "truth.json", "--detections", file]
    elif kind == "recipe":
        command = ["train", "--config", file, "--data", tmp_path, "--out", tmp_path / "run"]
    elif kind == "table":
        command = ["grits", file, file]
    if kind != "recipe":
        file.write_text(good)
        detr(*command)

    # YOLO gives an empty file a meaning.
    for text in [good[: len(good) // 2], nested, mistyped, *([] if kind in {"yolo", "yaml"} else [""])]:
        file.write_text(text)
        assert name in refused(detr, *command), text[:80]
    os.truncate(file, 5 * 10**9)
    assert "too large" in refused(detr, *command)


def test_an_endless_file(detr):
    assert "too large" in refused(detr, "grits", "/dev/zero", "/dev/zero")


def claim_size(kind, side):
    """A small image whose header claims that size."""
    stream = io.BytesIO()
    Image.new("L", (0x123, 0x123)).save(stream, kind)
    data = stream.getvalue()
    if kind == "png":
        chunk = data[12:16] + struct.pack(">II", side, side) + data[24:29]
        return data[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + data[33:]
    if kind == "ppm":
        return data.replace(b"291", str(side).encode(), 2)
    number = ">H" if kind == "jpeg" else "<H"
    return data.replace(struct.pack(number, 0x123), struct.pack(number, side), 2)


@pytest.mark.parametrize("kind", ["png", "jpeg", "tiff", "webp", "bmp", "ppm"])
def test_an_image_past_the_limit_is_refused_by_its_header(detr, tmp_path, kind):
    (tmp_path / "a.xml").write_text(XML)
    (tmp_path / f"a.{kind}").write_bytes(claim_size(kind, 16000))
    assert "16000 x 16000 pixels, and the limit is 250 megapixels" in refused(detr, "data", "check", tmp_path)


def crowd(folder, count):
    for name in "ab":
        noise_image((400, 400), ord(name)).save(folder / f"{name}.png")
        (folder / f"{name}.txt").write_text(
            "".join(f"0 {(i % 150 + 1) / 152} {(i // 150 + 1) / 152} .005 .005\n" for i in range(count))
        )
    return folder


def test_5000_objects_train_and_20001_are_refused(detr, quick_train, tmp_path):
    assert detr.json(*quick_train, "--data", crowd(tmp_path, 5000), "--steps", 1)["skipped_steps"] == 0
    assert "a.txt:20001" in refused(detr, "data", "check", crowd(tmp_path, 20001))


def test_too_many_classes(detr, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"images": [], "categories": [{"id": i} for i in range(20001)]}))
    assert "the limit is 20000" in refused(detr, "data", "check", tmp_path)


def test_a_scan_of_100_megapixels(detr, few_tables, tmp_path):
    Image.open(min((few_tables / "images").iterdir())).convert("L").resize((10**4, 10**4), 0).save(tmp_path / "a.jpg")
    (tmp_path / "a.xml").write_text(XML)
    assert detr.json("data", "check", tmp_path)["objects"] == 1
