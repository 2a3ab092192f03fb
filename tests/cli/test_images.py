"""Images as cameras and scanners save them, against Pillow."""

import numpy as np
import pytest
from PIL import Image, ImageOps

pytestmark = pytest.mark.sanitized


@pytest.fixture
def table(few_tables):
    with Image.open(min((few_tables / "images").iterdir())) as image:
        return image.convert("L")


def found_in(detr, folder):
    return [image | {"file": ""} for image in detr.json("predict", "--model", "builtin", folder)["images"]]


@pytest.mark.parametrize("ending", ["png", "webp", "tif"])
def test_every_exif_orientation(detr, table, tmp_path, ending):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        stored = table.copy()
        stored.save(
            tmp_path / f"{orientation}a.{ending}",
            exif=exif,
            lossless=True,
            icc_profile=bytes(np.random.default_rng(0).bytes(5000)) if ending == "png" else None,
        )
        stored.info["exif"] = exif.tobytes()
        ImageOps.exif_transpose(stored).save(tmp_path / f"{orientation}b.bmp")
        (tmp_path / f"{orientation}a.txt").write_text("0 0.5 0.5 1 1")
    found = found_in(detr, tmp_path)
    assert found[0]["detections"]
    assert found[0::2] == found[1::2]
    assert detr.json("data", "check", tmp_path)["errors"] == []


def test_fewer_bits_in_a_16_bit_image(detr, table, tmp_path):
    table.save(tmp_path / "0.png")
    for bits in [8, 10, 12, 14, 16]:
        Image.fromarray(np.round(np.asarray(table) / 255 * (2**bits - 1)).astype(np.uint16)).save(
            tmp_path / f"{bits}.png"
        )
    first, *others = found_in(detr, tmp_path)
    assert first["detections"]
    assert others == [first] * 5


def test_later_pages_of_a_tiff_are_named(detr, table, tmp_path):
    table.save(tmp_path / "one.tif")
    table.save(tmp_path / "two.tif", save_all=True, append_images=[table])
    (tmp_path / "one.txt").write_text("0 0.5 0.5 1 1")
    for call in [["predict", "--model", "builtin", tmp_path], ["data", "check", tmp_path]]:
        message = detr(*call).stderr
        assert message.count("several pages") == message.count("two.tif has several pages") == 1


def test_a_dark_frame_of_a_12_bit_set_stays_dark(detr, table, tmp_path):
    bright = np.asarray(table).astype(np.uint16) * 16
    for split, pixels in {"train": bright, "val": bright // 17}.items():
        (tmp_path / "set" / split).mkdir(parents=True)
        Image.fromarray(pixels).save(tmp_path / "set" / split / f"{split}.png")
        (tmp_path / "set" / split / f"{split}.txt").write_text("0 0.5 0.5 0.1 0.1")
    detr("data", "show", tmp_path / "set", "--split", "val", "--out", tmp_path / "shown")
    detr("predict", "--model", "builtin", *tmp_path.glob("set/*/*.png"), "--draw", tmp_path / "drawn")
    for picture in [*tmp_path.glob("shown/val*"), tmp_path / "drawn/val.png"]:
        assert np.median(Image.open(picture)) == pytest.approx(np.median(table) / 17, abs=2)
    detr("data", "convert", tmp_path / "set", "--to", "voc", "--out", tmp_path / "voc")
    assert (tmp_path / "voc/JPEGImages/val.png").read_bytes() == (tmp_path / "set/val/val.png").read_bytes()
