import json
from collections import Counter
from xml.etree import ElementTree

import pytest
from PIL import Image

pytestmark = pytest.mark.sanitized


def convert(detr, path, folder, *options):
    detr("data", "convert", path, "--to", "coco", "--out", folder / "out.json", "--overwrite", *options)
    return json.loads((folder / "out.json").read_text())


def boxes_of_coco(coco):
    names = {category["id"]: category["name"] for category in coco["categories"]}
    return Counter((names[a["category_id"]], *(round(v, 3) for v in a["bbox"])) for a in coco["annotations"])


def boxes_of_voc(files):
    boxes = Counter()
    for entry in (entry for file in files for entry in ElementTree.parse(file).findall("object")):
        x0, y0, x1, y1 = (float(entry.findtext(f"bndbox/{tag}")) for tag in ["xmin", "ymin", "xmax", "ymax"])
        if x1 > x0 and y1 > y0:
            boxes[(entry.findtext("name"), *(round(v, 3) for v in [x0, y0, x1 - x0, y1 - y0]))] += 1
    return boxes


def test_rendered_tables_convert_box_for_box(detr, few_tables, tmp_path):
    coco = convert(detr, few_tables, tmp_path, "--strict")
    assert boxes_of_coco(coco) == boxes_of_voc(few_tables.glob("*/*.xml"))
    assert Counter(image["split"] for image in coco["images"]) == {"train": 18, "val": 2}
    assert coco["categories"][:3] == [
        {"id": i, "name": n} for i, n in enumerate(["table", "table column", "table row"])
    ]


@pytest.fixture(scope="module")
def checked_tutorial_tables(detr, tmp_path_factory):
    """By the plain program: under the sanitizers the next test renders, and others check."""
    folder = tmp_path_factory.mktemp("tutorial")
    detr("data", "synth", "--out", folder, "--count", 200, "--seed", 7)
    return detr("data", "check", folder).stdout


def test_words_between_dashed_rules_are_not_doubted(checked_tutorial_tables):
    assert "0 errors, 0 warnings" in checked_tutorial_tables


def test_rendered_words_lie_on_ink_and_rows_tile_their_table(detr, tmp_path):
    detr("data", "synth", "--out", tmp_path, "--count", 100, "--kinds", "all")
    assert "statistics" in detr.error("data", "synth", "--out", tmp_path / "a", "--count", 1, "--kinds", "stats")
    for file in tmp_path.glob("*/*.xml"):
        boxes = list(boxes_of_voc([file]))
        (table,) = (box for box in boxes if box[0] == "table")
        assert sum(box[4] for box in boxes if box[0] == "table row") == pytest.approx(table[4], abs=0.1)
        assert sum(box[3] for box in boxes if box[0] == "table column") == pytest.approx(table[3], abs=0.1)
        image = Image.open(tmp_path / f"images/{file.stem}.jpg").convert("L")
        words = json.loads((tmp_path / f"words/{file.stem}_words.json").read_text())
        ranges = [image.crop(word["bbox"]).getextrema() for word in words if len(word["text"]) > 3]
        assert ranges
        assert all(lightest - darkest > 30 for darkest, lightest in ranges)


def test_rendering_depends_on_the_seed_alone(detr, few_tables, tmp_path):
    def contents(folder):
        return [file.read_bytes() for file in sorted(folder.glob("*/*"))]

    detr("data", "synth", "--out", tmp_path / "same", "--count", 20, "--threads", 1)
    detr("data", "synth", "--out", tmp_path / "other", "--count", 20, "--seed", 1)
    assert contents(few_tables) == contents(tmp_path / "same") != contents(tmp_path / "other")
    assert "same" in detr.error("data", "synth", "--out", tmp_path / "same", "--count", 1)


@pytest.mark.parametrize("name", ["labelimg_raccoon", "labelimg_voc2coco", "voc_bccd", "cvat_padilla/voc"])
def test_voc_as_labelling_tools_save_it(detr, formats, tmp_path, name):
    assert boxes_of_coco(convert(detr, formats / name, tmp_path)) == boxes_of_voc((formats / name).rglob("*.xml"))


def test_a_roboflow_export(detr, formats, tmp_path):
    folder = formats / "roboflow_coco_chess"
    written = json.loads((folder / "valid/_annotations.coco.json").read_text())
    assert boxes_of_coco(convert(detr, folder, tmp_path, "--split", "val")) == boxes_of_coco(written)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(detr, tables, tmp_path, encoding):
    clean = convert(detr, tables, tmp_path)
    for file in tables.glob("*/*.xml"):
        file.write_text(
            file.read_text().replace("table row<", "Table\N{NO-BREAK SPACE}Row <"), encoding, newline="\r\n"
        )
    (tables / "val").rename(tables / "valid")
    assert convert(detr, tables, tmp_path) == clean

    saved = json.loads(json.dumps(clean))
    for annotation in saved["annotations"]:
        annotation["bbox"] = [str(value) for value in annotation["bbox"]]
        del annotation["area"], annotation["iscrowd"]
    for number, image in enumerate(saved["images"]):
        image["file_name"] = ["C:\\upload\\", "..\\..\\upload\\"][number % 2] + image["file_name"]
    (tmp_path / "windows.json").write_text(json.dumps(saved), encoding)
    assert convert(detr, tmp_path / "windows.json", tmp_path) == clean


def test_bad_boxes_are_named_and_repaired_or_refused(detr, tmp_path):
    boxes = [[10, 10, -5, 5], [10, 10, 0, 5], [90, 10, 20, 5], [1, 2, 3, 4]]
    file = tmp_path / "boxes.json"
    coco = {
        "images": [{"id": "a", "file_name": "a.png", "width": 100, "height": 100}],
        "categories": [{"id": 2**40, "name": "x"}],
        "annotations": [{"id": 70 + i, "image_id": "a", "category_id": 2**40, "bbox": b} for i, b in enumerate(boxes)],
    }
    file.write_text(json.dumps(coco))
    arguments = ["data", "convert", file, "--to", "coco", "--out", tmp_path / "out.json"]
    assert "id 70" in detr.error(*arguments, "--strict")
    assert "2 dropped, 1 clipped" in detr(*arguments).stderr
    assert list(boxes_of_coco(convert(detr, file, tmp_path))) == [("x", 90, 10, 10, 5), ("x", 1, 2, 3, 4)]
