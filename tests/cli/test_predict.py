import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

STORED = Path(__file__).resolve().parents[1] / "stored"


@pytest.fixture
def page(few_tables):
    return Image.open(min((few_tables / "images").iterdir())).convert("L")


def detections_of(detr, model, *images):
    return [entry["detections"] for entry in detr.json("predict", "--model", model, *images)["images"]]


def assert_same_rows(found, expected):
    ours, theirs = (
        sorted((entry["bbox"] for entry in entries if entry["label"] == "table row"), key=lambda box: box[1])
        for entries in (found, expected)
    )
    assert len(ours) == len(theirs) > 1
    np.testing.assert_allclose(ours, theirs, atol=2)


def test_boxes_lie_in_the_image_and_are_drawn(detr, few_tables, tmp_path):
    images = detr.json("predict", "--model", "builtin", few_tables / "images", "--draw", tmp_path)["images"]
    assert len(images) == len(list(tmp_path.glob("*.png"))) == 20
    detections = [(image, detection) for image in images for detection in image["detections"]]
    assert len(detections) > 100
    for image, detection in detections:
        x, y, w, h = detection["bbox"]
        assert 0 <= x < x + w <= image["width"] + 1e-6
        assert 0 <= y < y + h <= image["height"] + 1e-6
        assert detection["score"] >= 0.5
    drawn = np.array(Image.open(min(tmp_path.glob("*.png")))).astype(int)
    assert (np.ptp(drawn, axis=2) > 100).mean() > 0.01


def test_every_encoding_of_a_picture_gives_the_same_boxes(detr, page, tmp_path):
    grey = np.array(page)
    ink = np.zeros((*grey.shape, 4), np.uint8)
    ink[..., 3] = 255 - grey
    twins = {
        "grey.png": page,
        "colour.PNG": page.convert("RGB"),
        "palette.png": page.convert("P"),
        "deep.png": Image.fromarray(grey.astype(np.uint16) * 257),
        "transparent.png": Image.fromarray(ink),
        "scan.tif": page,
        "web.webp": page,
    }
    for name, image in twins.items():
        image.save(tmp_path / name, lossless=True)
    plain, *others = detections_of(detr, "builtin", *(tmp_path / name for name in twins))
    assert plain
    assert others == [plain] * len(others)


def test_a_cmyk_jpeg_gives_the_rows_of_its_plain_twin(detr, page, tmp_path):
    page.convert("CMYK").save(tmp_path / "print.jpeg", quality=100)
    page.save(tmp_path / "plain.png")
    found, plain = detections_of(detr, "builtin", tmp_path / "print.jpeg", tmp_path / "plain.png")
    assert_same_rows(found, plain)


def test_an_image_gets_the_same_boxes_beside_a_larger_one(detr, small_tatr, page, tmp_path):
    page.save(tmp_path / "a.png")
    page.resize((2000, 3000)).save(tmp_path / "b.png")
    options = ["--threshold", 0, "--threads", 1]
    (alone,) = detections_of(detr, small_tatr, tmp_path / "a.png", *options)
    assert alone
    assert detections_of(detr, small_tatr, tmp_path, *options)[0] == alone


def test_exif_orientation_is_followed(detr, page, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    page.rotate(90, expand=True).save(tmp_path / "turned.jpg", exif=exif, quality=100)
    page.save(tmp_path / "upright.png")
    turned, upright = detr.json("predict", "--model", "builtin", tmp_path)["images"]
    assert (turned["width"], turned["height"]) == page.size
    assert_same_rows(turned["detections"], upright["detections"])


def test_a_bad_image_does_not_cost_the_others_their_results(detr, page, tmp_path):
    page.save(tmp_path / "good.png")
    Image.new("L", (1, 3000)).save(tmp_path / "sliver.png")
    (tmp_path / "bad.png").write_text("not an image")
    result = detr("predict", "--model", "builtin", tmp_path, "--json", status=1)
    assert "bad.png" in result.stderr
    good, _ = json.loads(result.stdout)["images"]
    assert good["detections"]


def test_drawing_never_replaces_an_input(detr, page, tmp_path):
    page.save(tmp_path / "page.png")
    before = (tmp_path / "page.png").read_bytes()
    detr("predict", "--model", "builtin", tmp_path, "--draw", tmp_path)
    assert (tmp_path / "page.png").read_bytes() == before
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("model", sorted(STORED.glob("model_v*")), ids=lambda path: path.name)
def test_a_model_of_every_released_format_predicts_as_it_did(detr, model, tmp_path):
    image = Image.new("L", (400, 160), 255)
    for row in range(5):
        for column in range(4):
            x, y = 30 + 90 * column, 20 + 26 * row
            ImageDraw.Draw(image).rectangle([x, y, x + 30 + 7 * row, y + 7], fill=40 * column)
    image.save(tmp_path / "blocks.png")
    words = ["--words", model] if (model / "blocks_words.json").exists() else []
    (found,) = detections_of(detr, model, tmp_path / "blocks.png", "--threshold", 0, "--device", "cpu", *words)
    expected = json.loads((model / "best_detections.json").read_text())
    assert expected
    for now, then in zip(found[: len(expected)], expected, strict=True):
        assert now["label"] == then["label"]
        assert [now["score"], *now["bbox"]] == pytest.approx([then["score"], *then["bbox"]], rel=1e-3, abs=1e-3)


@pytest.mark.parametrize(
    ("change", "part"), [({"format_version": 99}, "version 99"), ({"classes": [{"id": 1, "name": "a"}]}, "label.bias")]
)
def test_a_model_that_does_not_fit_is_refused(detr, few_tables, tmp_path, change, part):
    card = shutil.copytree(STORED / "model_v1", tmp_path / "model") / "config.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | change))
    assert part in detr.error("predict", "--model", card.parent, few_tables / "images")
