"""`detr data check` and `data show`, and the index that spares `train` reading a data set twice."""

import json
import os
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from noise import noise_image
from PIL import Image

pytestmark = pytest.mark.sanitized


def check(detr, path, *options, status=0):
    return json.loads(detr("data", "check", path, "--json", *options, status=status).stdout)


def named(lines, *parts):
    return [line for line in lines if all(str(part) in line for part in parts)]


def edit(file, change):
    tree = ElementTree.parse(file)
    change(tree.getroot(), [entry for entry in tree.findall("object") if entry.findtext("name") == "table row"])
    tree.write(file)


def test_a_clean_set_has_its_counts_and_no_findings(detr, few_tables):
    result = check(detr, few_tables)
    texts = [file.read_text() for file in few_tables.glob("*/*.xml")]
    assert (result["images"], result["errors"], result["warnings"]) == (20, [], [])
    assert result["objects"] == sum(text.count("<object>") for text in texts)
    assert result["classes"]["table row"] == sum(text.count(">table row<") for text in texts)


def test_every_fault_is_named_in_one_pass(detr, tables):
    files = sorted((tables / "train").iterdir())
    images = [tables / f"images/{file.stem}.jpg" for file in files]
    files[0].write_text("<annotation>\n<object>")
    images[1].unlink()
    Image.new("L", (33, 44)).save(images[2])
    images[3].write_bytes(images[3].read_bytes()[:500])
    edit(files[4], lambda _, rows: setattr(rows[0].find("bndbox/xmin"), "text", "1,5"))
    edit(files[5], lambda _, rows: setattr(rows[0].find("bndbox/xmax"), "text", "-3"))
    edit(files[6], lambda root, rows: root.append(rows[0]))
    edit(files[7], lambda root, rows: root.remove(rows[1]))
    edit(files[8], lambda _, rows: setattr(rows[0].find("bndbox/ymax"), "text", rows[1].findtext("bndbox/ymax")))
    shutil.copy(files[9], tables / "val")
    shutil.copy(files[10], tables / "val/copy.xml")
    shutil.copy(images[10], tables / "images/copy.jpg")
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(images[11]).save(images[11], exif=exif)
    (tables / f"words/{files[12].stem}_words.json").write_text("[1]")

    result = check(detr, tables, status=1)
    errors = [[f"{files[0]}:2", "XML"], [images[1].name, "not found"], [images[2], "33 x 44"], [images[3], "decode"]]
    errors += [[files[4], "1,5"], [f"{files[12].stem}_words.json"]]
    assert [len(named(result["errors"], *parts)) for parts in errors] == [1] * len(result["errors"])
    for parts in [
        [files[5], "table row", "drop"],
        [images[6], "labelled twice"],
        [images[7], "rows 1 and 2 leave a gap"],
        [images[8], "overlap"],
        [images[9], "two splits"],
        [images[10], "copy.jpg", "two splits"],
        [images[11], "EXIF orientation 6", "as it is stored"],
    ]:
        assert named(result["warnings"], *parts), parts
    assert named(check(detr, tables, "--strict", status=1)["errors"], files[5])


def test_crowded_images_placeholder_classes_and_bad_entries(detr, small_detr, tmp_path):
    for name in "ab":
        noise_image((300, 200), ord(name)).save(tmp_path / f"{name}.png")
    boxes = [{"id": i, "image_id": i // 126, "category_id": 23, "bbox": [i, 5, 9, 9]} for i in range(252)]
    coco = {
        "images": [{"id": i, "file_name": f"{name}.png", "width": 300, "height": 200} for i, name in enumerate("ab")],
        "categories": [{"id": 0, "name": "placeholder"}, {"id": 23, "name": "dot"}],
        "annotations": boxes,
    }
    file = tmp_path / "coco.json"
    file.write_text(json.dumps(coco))
    warnings = check(detr, file, "--queries", 125)["warnings"]
    assert named(warnings, "a.png has 126 objects", "125 queries")
    assert named(warnings, "placeholder")
    train = ["train", "--config", "tatr-structure", "--out", tmp_path / "run", *small_detr, "--set=model.queries=125"]
    message = detr(*train, "--data", file, "--steps", 1).stderr
    assert "126 objects, so a model with 125 queries" in message
    assert "placeholder" in message

    boxes[3]["image_id"], boxes[7]["bbox"] = 99, [1, 2, 3]
    file.write_text(json.dumps(coco))
    result = check(detr, file, status=1)
    assert (result["objects"], len(named(result["errors"], "(id 3)")), len(named(result["errors"], "(id 7)"))) == (
        250,
        1,
        1,
    )


def test_each_kind_of_warning_is_said_once(detr, tmp_path):
    for i in range(30):
        noise_image((200, 200), i).save(tmp_path / f"{i}.png")
        boxes = [f"0 {0.05 + j % 15 / 16} {0.05 + j // 15 / 16} 0.05 0.05" for j in range(160)]
        (tmp_path / f"{i}.txt").write_text("\n".join([*boxes, boxes[0]]))
    (tmp_path / "classes.txt").write_text("dot\ncat\ndog\n")
    said = detr("data", "check", tmp_path).stderr
    assert [said.count(words) for words in ["labelled twice", "29 more like", "not be learned", "queries"]] == [
        1,
        1,
        1,
        0,
    ]
    said = detr("data", "check", tmp_path, "--all", "--queries", 100).stderr
    assert [said.count(words) for words in ["labelled twice", "not be learned", "100 queries"]] == [30, 2, 1]
    assert "30 training images have too many" in said


@pytest.mark.parametrize(
    "name",
    ["coco2017_images", "labelimg_raccoon", "labelimg_voc2coco", "roboflow_coco_chess", "voc_bccd", "cvat_padilla/voc"],
)
def test_real_folders_lack_only_their_images(detr, formats, name):
    result = json.loads(detr("data", "check", formats / name, "--json", status=None).stdout)
    assert result["objects"] > 0
    assert result["errors"] == named(result["errors"], "was not found")


@pytest.mark.parametrize("options", [[], ["--augment"], ["--augment", "--config", "tatr-structure"]])
def test_labels_are_drawn(detr, few_tables, tmp_path, options):
    files = detr.json("data", "show", few_tables, "--out", tmp_path, "--count", 3, *options)["files"]
    assert len(files) == 3
    for file in files:
        assert (np.ptp(np.array(Image.open(file)).astype(int), axis=2) > 100).mean() > 0.01


def test_the_index_gives_the_same_run_and_notices_changes(detr, quick_train, tmp_path, monkeypatch):
    monkeypatch.setenv("DETR_CACHE", str(tmp_path / "cache"))
    data = tmp_path / "data"
    data.mkdir()
    noise_image((64, 48)).save(tmp_path / "one.png")
    box = "<xmin>1.1234</xmin><ymin>{}</ymin><xmax>50.7</xmax><ymax>40</ymax>"
    xml = f"<annotation><object><name>aa</name><bndbox>{box}</bndbox></object></annotation>"
    for i in range(1000):
        shutil.copy(tmp_path / "one.png", data / f"{i}.png")
        (data / f"{i}.xml").write_text(xml.format(i / 70 - 1))

    def train():
        result = detr(*quick_train, "--data", data, "--steps", 2, "--overwrite", "--set=train.max_validation_images=2")
        (index,) = (tmp_path / "cache/index").iterdir()
        return result.stderr, (tmp_path / "run/model/model.safetensors").read_bytes(), index.stat().st_ino

    message, weights, index = train()
    assert "35 clipped" in message
    again = train()
    assert "35 clipped" in again[0]
    assert again[1:] == (weights, index)

    (file,) = (tmp_path / "cache/index").iterdir()
    file.write_bytes(file.read_bytes().replace(b"aa", b"cc"))
    assert train()[1] == weights
    before = (data / "500.xml").stat()
    (data / "500.xml").write_text((data / "500.xml").read_text().replace("aa", "bb"))
    os.utime(data / "500.xml", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "of 2 classes" in train()[0]
    (data / "7.png").write_text("spoilt")
    assert "7.png: cannot decode" in detr.error(*quick_train, "--data", data, "--steps", 2, "--overwrite")
