"""Every file of a data set is used or accounted for, and each labelling tool's boxes come out right."""

import json

import numpy as np
import pytest
from noise import noise_image

pytestmark = pytest.mark.sanitized

BOX = "0 0.5 0.25 0.2 0.1"
PIXELS = [80, 20, 40, 10]
VOC = (
    "<annotation><filename>a.png</filename><object><name>{}</name><difficult>1</difficult>"
    "<bndbox><xmin>80</xmin><ymin>20</ymin><xmax>120</xmax><ymax>30</ymax></bndbox></object></annotation>"
)


@pytest.fixture
def write(tmp_path):
    """None stands for an image of 200 x 100."""

    def files(contents):
        for name, content in contents.items():
            file = tmp_path / "set" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                noise_image((200, 100), list(name.encode())).save(file)
            elif isinstance(content, bytes):
                file.write_bytes(content)
            else:
                file.write_text(content if isinstance(content, str) else json.dumps(content))
        return tmp_path / "set"

    return files


def boxes(detr, folder):
    detr("data", "convert", folder, "--to", "coco", "--out", folder.parent / "out.json")
    coco = json.loads((folder.parent / "out.json").read_text())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    return [(names[item["category_id"]], pytest.approx(item["bbox"])) for item in coco["annotations"]]


def yolo_files(top=""):
    stems = ["train/x/a", "train/y/a", "val/b"]
    return {f"{top}images/{stem}.png": None for stem in stems} | {f"{top}labels/{stem}.txt": BOX for stem in stems}


@pytest.mark.parametrize(
    "start", ["train: data/images/train", "path: data\ntrain: images/train", "train: {}/data/images/train"]
)
def test_yolo_subfolders_and_paths(detr, write, tmp_path, start):
    description = start.format(tmp_path / "set") + "\nval: data/images/val\nnc: 2"
    found = detr.json("data", "check", write(yolo_files("data/") | {"data.yaml": description}))
    assert (found["splits"], found["classes"]) == ({"train": 2, "val": 1}, {"class_0": 3, "class_1": 0})
    assert [found[kind]["used"] for kind in ("image_files", "label_files")] == [3, 3]


@pytest.mark.parametrize(
    ("splits", "status"), [("train: images/trian\nval: images/val", 1), ("train: images/train\nval: images/vla", 0)]
)
def test_a_misspelt_split_is_named(detr, write, splits, status):
    result = detr("data", "check", write(yolo_files() | {"data.yaml": splits + "\nnames: [a]"}), status=status)
    assert "was not found" in result.stderr


@pytest.mark.parametrize(("shape", "points"), [("kpt_shape: [2, 2]", "0.1 0.1 0.9 0.9"), ("", "0.1 0.1 2 0.9 0.9 1")])
def test_key_points_are_no_polygon(detr, write, shape, points):
    assert boxes(detr, write({"a.png": None, "a.txt": f"{BOX} {points}", "data.yaml": f"names: [a]\n{shape}"})) == [
        ("a", PIXELS)
    ]


def test_what_is_left_out_is_counted_with_its_reason(detr, write):
    files = {
        "Annotations/a.xml": VOC.format("a"),
        "Annotations/b.xml": VOC.format("a"),
        "ImageSets/Main/train.txt": "a",
    }
    folder = write(files | {"JPEGImages/a.png": None, "JPEGImages/c.png": None, "JPEGImages/d.heic": "", "c.txt": BOX})
    found = detr.json("data", "check", folder)
    assert [
        (found[kind]["seen"], found[kind]["used"], len(found[kind]["reasons"]))
        for kind in ("image_files", "label_files")
    ] == [(3, 1, 2)] * 2
    text = detr("data", "check", folder)
    assert "3 image files: 1 used, 2 left out" in text.stdout
    assert all(name in text.stderr for name in ["b.xml", "c.png", "d.heic", "c.txt"])


def test_labelme(detr, write):
    shapes = [
        {"label": "a", "shape_type": "rectangle", "points": [[120, 30], [80, 20]]},
        {"label": "b", "shape_type": "circle", "points": [[50, 50], [53, 54]]},
        {"label": "c", "shape_type": "polygon", "group_id": 1, "points": [[1, 2], [9, 2], [9, 8]]},
        {"label": "c", "shape_type": "polygon", "group_id": 1, "points": [[21, 2], [29, 2], [29, 18]]},
        {"label": "d", "shape_type": "point", "points": [[1, 2]]},
    ]
    folder = write({"a.png": None, "a.json": {"shapes": shapes, "imagePath": "..\\x\\a.png", "imageData": None}})
    assert boxes(detr, folder) == [("a", PIXELS), ("b", [45, 45, 10, 10]), ("c", [1, 2, 28, 16])]


def test_cvat_xml(detr, write):
    shapes = '<box label="a" xtl="60" ytl="40" xbr="140" ybr="60" rotation="90"/><tag label="x"/>'
    shapes += '<polygon label="b" points="1,2;9,2;9,8"/><ellipse label="c" cx="50" cy="50" rx="10" ry="5"/>'
    text = f'<annotations><image name="x/a.png" width="200" height="100">{shapes}</image></annotations>'
    folder = write({"images/x/a.png": None, "annotations.xml": text})
    assert boxes(detr, folder) == [("a", [90, 10, 20, 80]), ("b", [1, 2, 8, 6]), ("c", [40, 45, 20, 10])]


@pytest.mark.parametrize("form", ["JSON", "JSON-MIN"])
def test_label_studio(detr, write, form):
    size = {"original_width": 200, "original_height": 100}
    values = [
        {"x": 40, "y": 20, "width": 20, "height": 10, "rotation": turn, "rectanglelabels": ["a"]} for turn in (0, 90)
    ]
    image = {"image": "/data/upload/1/0123abcd-a%20b.png"}
    task = {"data": image, "annotations": [{"result": [size | {"value": value} for value in values]}]}
    if form == "JSON-MIN":
        task = image | {"annotation_id": 1, "label": [size | value for value in values]}
    assert boxes(detr, write({"images/a b.png": None, "project.json": [task]})) == [
        ("a", PIXELS),
        ("a", [70, 20, 10, 40]),
    ]


@pytest.mark.parametrize(
    ("encoding", "name"), [("Shift_JIS", "表"), ("GB2312", "表格"), ("windows-1251", "Ряд"), ("ISO-8859-1", "é")]
)
def test_xml_in_the_encoding_that_it_declares(detr, write, encoding, name):
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + VOC.format(name)
    assert boxes(detr, write({"a.png": None, "a.xml": text.encode(encoding)})) == [(name, PIXELS)]


def test_lone_carriage_returns(detr, write):
    folder = write({"a.png": None, "a.txt": f"{BOX}\r1{BOX[1:]}\r".encode(), "classes.txt": b"a\rb\r"})
    assert boxes(detr, folder) == [("a", PIXELS), ("b", PIXELS)]


def test_a_coco_file_that_is_read_in_batches(detr, write):
    outline = [[10.125] * 1000]
    annotations = [
        {"image_id": 1, "category_id": 1, "segmentation": outline, "note": '"]}\\', "bbox": [2, 2, 2 + i / 100, 9]}
        for i in range(9000)
    ]
    coco = {
        "annotations": annotations,
        "images": [{"id": 1, "file_name": "a.png"}],
        "categories": [{"id": 1, "name": "a"}],
    }
    folder = write({"a.png": None, "a.json": coco})
    assert (folder / "a.json").stat().st_size > 64 << 20
    assert boxes(detr, folder) == [("a", item["bbox"]) for item in annotations]


def test_a_list_that_is_given_twice_is_refused(detr, write):
    folder = write({"a.json": '{"images": [], "categories": [], "annotations": [], "annotations": []}'})
    assert 'expected one "annotations", found 2' in detr.error(
        "data", "convert", folder, "--to", "coco", "--out", folder / "out"
    )


def test_names_cannot_drive_a_terminal(detr, write, tmp_path):
    name = "a\x1b[2J\x9b\x7f"
    coco = {
        "images": [{"id": 1, "file_name": f"{name}.png"}],
        "categories": [{"id": 1, "name": name}, {"id": 2, "name": "table"}],
    }
    folder = write(
        {
            f"{name}.png": None,
            "b.png": None,
            "a.json": coco | {"annotations": [{"image_id": 1, "category_id": 1, "bbox": PIXELS}]},
        }
    )
    calls = [
        ["data", "check", folder],
        ["eval", "--model", "builtin", "--data", folder],
        ["predict", "--model", "builtin", folder],
    ]
    calls += [["extract", folder], ["extract", folder, "--out", tmp_path / "out"], ["extract", folder, "--json"]]
    for call in calls:
        result = detr(*call)
        assert not set(result.stdout + result.stderr) & set("\x1b\x9b\x7f"), call
    assert json.loads(result.stdout)["tables"][0]["file"].endswith(f"{name}.png")


def coco_of(*annotations, **image):
    return {
        "images": [{"id": 1, "file_name": "a.png", "width": 200, "height": 100} | image],
        "categories": [{"id": 1, "name": "a"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": PIXELS} | entry for entry in annotations],
    }


def test_two_images_do_not_share_one_file_of_labels(detr, write):
    folder = write({"a.png": None, "a.txt": BOX, "c.png": None, "c.jpg": None, "c.txt": BOX})
    found = detr.json("data", "check", folder)
    assert (found["images"], found["objects"]) == (1, 1)
    assert any("c.png" in line and "c.jpg" in line and "share" in line for line in found["warnings"])
    write({"c.xml": VOC.format("a").replace("<filename>a.png</filename>", "")})
    assert "could be" in detr("data", "check", folder, status=1).stderr


@pytest.mark.parametrize(
    ("layout", "written", "told"),
    [
        ("coco", "corners", "two corners"),
        ("coco", "centre", "a centre"),
        ("voc", "size", "a corner, a width"),
        ("yolo", "corners", "two corners"),
        ("yolo", "size", "a corner, a width"),
        ("coco", "size", None),
    ],
)
def test_boxes_in_another_formats_form_are_refused(detr, write, quick_train, layout, written, told):
    corners = np.sort(np.random.default_rng(0).uniform(0, 1, (40, 2, 2)), axis=1)
    first, size = corners[:, 0], corners[:, 1] - corners[:, 0]
    halves = {"corners": [first, first + size], "size": [first, size], "centre": [first + size / 2, size]}[written]
    shares = np.hstack(halves)
    shares[:3, 2] += 0 if told else 1  # a few that run past the edge say nothing
    pixels = (shares * [200, 100, 200, 100]).tolist()
    box = "<object><name>a</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>"
    labels = {
        "coco": {"a.json": coco_of(*({"bbox": numbers} for numbers in pixels))},
        "voc": {"a.xml": f"<annotation>{''.join(box.format(*numbers) for numbers in pixels)}</annotation>"},
        "yolo": {"a.txt": "".join("0 {} {} {} {}\n".format(*numbers) for numbers in shares)},
    }
    folder = write({"a.png": None} | labels[layout])
    if told:
        assert f"the boxes look like {told}" in detr.error(*quick_train, "--data", folder, "--steps", 1)
    else:
        assert detr.json("data", "check", folder)["objects"] == 40


REGION = {"original_width": 200, "original_height": 100}
RICH_LABELS = {
    "coco": (
        {
            "a.json": coco_of(
                {"segmentation": [[1, 2, 3, 4, 5, 6]], "keypoints": [1, 2, 2], "track_id": 7},
                {"segmentation": [], "attributes": {"rotation": 10}},
                {"segmentation": {"counts": "abc"}, "attributes": {"occluded": False}},
                license=3,
            )
        },
        '"license" (1), "track_id" (1), attributes (1), keypoints (1), rotation (1).',
    ),
    "voc": ({"a.xml": VOC.format("a")}, '"difficult" (1).'),
    "yolo": ({"a.txt": f"{BOX} 0.1 0.1 2\n0 .1 .1 .3 .1 .2 .5"}, "keypoints (1)."),
    "cvat": (
        {
            "a.xml": '<annotations><image name="a.png"><tag label="x"/><polygon label="b" points="1,2;9,2;9,8"/>'
            '<box label="a" xtl="60" ytl="40" xbr="140" ybr="60" rotation="9" occluded="0" z_order="0">'
            '<attribute name="colour">red</attribute></box></image></annotations>'
        },
        "attributes (1), rotation (1), tags (1).",
    ),
    "labelme": (
        {"a.json": {"shapes": [{"label": "a", "points": [[1, 2], [9, 2], [9, 8]], "flags": {"hard": True}}]}},
        '"flags" (1).',
    ),
    "label studio": (
        {
            "a.json": [
                {
                    "data": {"image": "a.png"},
                    "annotations": [
                        {
                            "result": [
                                REGION | {"value": {"points": [[1, 2], [9, 2], [9, 8]], "polygonlabels": ["a"]}},
                                {"type": "choices", "value": {"choices": ["day"]}},
                            ]
                        }
                    ],
                }
            ]
        },
        "choices (1).",
    ),
}


@pytest.mark.parametrize("layout", RICH_LABELS)
def test_converting_names_what_it_does_not_carry_over(detr, write, tmp_path, layout):
    labels, told = RICH_LABELS[layout]
    convert = ["data", "convert", "--to", "coco", "--out"]
    assert f"not carried over: {told}" in detr(*convert, tmp_path / "a.json", write({"a.png": None} | labels)).stderr
    assert detr(*convert, tmp_path / "b.json", tmp_path / "a.json").stderr == ""
    assert (tmp_path / "b.json").read_text().count('"segmentation"') == (0 if layout == "voc" else 1)
