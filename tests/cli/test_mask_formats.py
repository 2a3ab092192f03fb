"""The masks of YOLO and of the labelling tools."""

import base64
import io
import json

import numpy as np
import pytest
from drawn_masks import bounds_of, objects_in, pixels_of, runs_along, speckled
from PIL import Image

pytestmark = pytest.mark.sanitized

HEIGHT, WIDTH = 100, 200
CORNERS = [[10, 20], [90.5, 25], [60, 80], [50, 40]]
PATCH = speckled(np.random.default_rng(0), 30, 40)
LEFT, TOP = 120, 15
PAINTED = np.pad(PATCH, [(TOP, HEIGHT - TOP - 30), (LEFT, WIDTH - LEFT - 40)])


def filled(*polygons):
    return pixels_of([np.ravel(corners).astype(float).tolist() for corners in polygons], HEIGHT, WIDTH)


def assert_is_ellipse(pixels, centre, radii, degrees=0):
    y, x = np.mgrid[:HEIGHT, :WIDTH] + 0.5
    own = (x - centre[0] + 1j * (y - centre[1])) * np.exp(-1j * np.radians(degrees))
    reach = np.hypot(own.real / radii[0], own.imag / radii[1])
    assert pixels[reach < 0.97].all()
    assert not pixels[reach > 1.03].any()


@pytest.fixture
def labelled(tmp_path):
    def write(name, content, size=(WIDTH, HEIGHT)):
        (folder := tmp_path / "set").mkdir(exist_ok=True)
        Image.new("L", size).save(folder / "a.png")
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return folder

    return write


def cvat(shapes):
    return f'<annotations><image name="a.png" width="{WIDTH}" height="{HEIGHT}">{shapes}</image></annotations>'


def cvat_mask(runs):
    return f'<mask label="a" rle="{str(runs)[1:-1]}" left="{LEFT}" top="{TOP}" width="40" height="30"/>'


def labelme_mask(text):
    return {"label": "a", "shape_type": "mask", "points": [[LEFT, TOP], [LEFT + 39, TOP + 29]], "mask": text}


def studio(*values, size=(WIDTH, HEIGHT)):
    regions = [{"original_width": size[0], "original_height": size[1], "value": value} for value in values]
    return [{"data": {"image": "a.png"}, "annotations": [{"result": regions}]}]


def test_yolo_polygons(detr, labelled):
    line = " ".join(f"{x / WIDTH:g} {y / HEIGHT:g}" for x, y in CORNERS)
    polygon, box = objects_in(detr, labelled("a.txt", f"0 {line}\n0 0.5 0.5 0.2 0.2\n"))
    assert polygon["segmentation"] == [np.ravel(CORNERS).tolist()]
    assert (polygon["area"], polygon["bbox"]) == (filled(CORNERS).sum(), pytest.approx([10, 20, 80.5, 60]))
    assert "segmentation" not in box


@pytest.mark.parametrize("inside", [1, 255])
def test_labelme(detr, labelled, inside):
    Image.fromarray(PATCH.astype(np.uint8) * inside).save(png := io.BytesIO(), "PNG")
    other = [[150, 60], [190, 60], [170, 95]]
    shapes = [
        {"label": "a", "shape_type": "polygon", "group_id": 4, "points": CORNERS},
        {"label": "a", "shape_type": "circle", "points": [[50, 50], [74, 82]]},
        {"label": "a", "shape_type": "polygon", "group_id": 4, "points": other},
        labelme_mask(base64.b64encode(png.getvalue()).decode()),
        {"label": "a", "shape_type": "rectangle", "points": [[1, 2], [30, 40]], "mask": None},
    ]
    pieces, circle, painted, box = objects_in(detr, labelled("a.json", {"shapes": shapes}))
    assert np.array_equal(pieces["pixels"], filled(CORNERS, other))
    assert_is_ellipse(circle["pixels"], (50, 50), (40, 40))
    assert np.array_equal(painted["pixels"], PAINTED)
    assert "segmentation" not in box


def test_cvat(detr, labelled):
    shapes = '<polygon label="a" points="{}"/>'.format(";".join(f"{x},{y}" for x, y in CORNERS))
    shapes += '<ellipse label="a" cx="100" cy="50" rx="45" ry="20" rotation="30"/>'
    shapes += cvat_mask(runs_along(PATCH.ravel())) + cvat_mask(runs_along(~PATCH.ravel()))
    folder = labelled("a.xml", cvat(shapes + '<box label="a" xtl="1" ytl="2" xbr="30" ybr="40"/>'))
    polygon, ellipse, painted, opposite, box = objects_in(detr, folder)
    assert np.array_equal(polygon["pixels"], filled(CORNERS))
    assert_is_ellipse(ellipse["pixels"], (100, 50), (45, 20), 30)
    assert np.array_equal(painted["pixels"], PAINTED)
    assert np.array_equal(opposite["pixels"][TOP : TOP + 30, LEFT : LEFT + 40], ~PATCH)
    assert "segmentation" not in box
    assert detr.json("data", "check", folder)["masks"] == 4


def test_label_studios_shapes(detr, labelled):
    tasks = studio(
        {"points": [[x / 2, y] for x, y in CORNERS], "polygonlabels": ["a"]},
        {"x": 50, "y": 50, "radiusX": 22.5, "radiusY": 20, "rotation": 30, "ellipselabels": ["a"]},
        {"x": 5, "y": 5, "width": 20, "height": 20, "rectanglelabels": ["a"]},
    )
    polygon, ellipse, box = objects_in(detr, labelled("a.json", tasks))
    assert np.array_equal(polygon["pixels"], filled(CORNERS))
    assert_is_ellipse(ellipse["pixels"], (100, 50), (45, 20), 30)
    assert "segmentation" not in box


# What label-studio-sdk's mask2rle gives for STROKE: at 255 with a faint edge of 40, and at 1.
STROKE = np.pad([[1, 1, 1, 0], [0, 1, 0, 0], [0, 1, 1, 1]], [(1, 2), (3, 2)]).astype(bool)
BRUSHES = [
    list(bytes.fromhex("000000d8391bfdb00b65185c02dffe1b008ffe328c36016fff278000")),
    list(bytes.fromhex("000000d8391bfe2f00b60386c02301c3e016c0727800")),
]


@pytest.mark.parametrize("runs", [*BRUSHES, list(map(float, BRUSHES[0]))])
def test_label_studios_brush(detr, labelled, runs):
    size = STROKE.shape[::-1]
    tasks = studio({"format": "rle", "rle": runs, "brushlabels": ["a"]}, size=size)
    (painted,) = objects_in(detr, labelled("a.json", tasks, size))
    assert np.array_equal(painted["pixels"], STROKE)
    assert painted["bbox"] == bounds_of(STROKE)


BAD_MASKS = {
    "cvat": ("a.xml", cvat(cvat_mask([5, 6])), 'a.xml:1: the mask "a": expected "rle" to be whole numbers'),
    "labelme": ("a.json", {"shapes": [labelme_mask("AAAA")]}, 'a.json: shapes[0]: expected "mask" to be a PNG file'),
    "line": ("a.json", {"shapes": [{"label": "a", "points": CORNERS[:2]}]}, "shapes[0]: expected a polygon of 3"),
    "brush": ("a.json", studio({"rle": BRUSHES[0], "brushlabels": ["a"]}), 'region 1: expected "rle" to be the bytes'),
}


@pytest.mark.parametrize("kind", BAD_MASKS)
def test_a_bad_mask_is_named(detr, labelled, kind):
    name, content, told = BAD_MASKS[kind]
    folder = labelled(name, content)
    found = detr.json("data", "check", folder)
    assert told in found["warnings"][0]
    assert found["masks"] == 0
    assert told in detr("data", "check", folder, "--strict", status=1).stderr
