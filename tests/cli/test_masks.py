"""COCO's masks have pycocotools' pixels, and are checked, drawn and converted."""

import json
import subprocess
import sys

import numpy as np
import pytest
from drawn_masks import as_runs, blob, bounds_of, compressed, objects_in, pixels_of, plain, speckled, write_coco
from PIL import Image

pytestmark = pytest.mark.sanitized

HEIGHT, WIDTH = 47, 61
TRIANGLE = {"bbox": [10, 10, 30, 20], "segmentation": [[10, 10, 40, 10, 40, 30]]}


def yolo_outlines(detr, folder):
    out = folder.with_name("yolo")
    detr("data", "convert", folder, "--to", "yolo", "--out", out)
    shares = [np.array(line.split()[1:], float) for line in (out / "labels/a.txt").read_text().splitlines()]
    assert all(line.min() >= 0 and line.max() <= 1 for line in shares)
    return [(line.reshape(-1, 2) * [WIDTH, HEIGHT]).round(3) for line in shares]


def assert_outlines_hold(outlines, masks):
    for index, (outline, pixels) in enumerate(zip(outlines, masks, strict=True)):
        assert np.array_equal(pixels_of([outline.ravel().tolist()], HEIGHT, WIDTH), pixels), index


@pytest.mark.parametrize("seed", [0, *(pytest.param(i, marks=pytest.mark.slow) for i in range(1, 10))])
def test_polygons_hold_the_pixels_that_pycocotools_gives(detr, tmp_path, seed):
    rng = np.random.default_rng(seed)

    def polygon():
        """It crosses itself, and may leave the image. Corners on a grid make ties in the rounding."""
        margin, step = rng.choice([0, 3, 200]), rng.choice([1, 0.5, 0.1, 0.01, 1e-9])
        corners = rng.uniform(-margin, np.add([WIDTH, HEIGHT], margin), (rng.integers(3, 9), 2))
        return ((corners / step).round() * step).ravel().tolist()

    drawn = [[polygon() for _ in range(rng.choice([1, 1, 3]))] for _ in range(600)]
    drawn = [polygons for polygons in drawn if pixels_of(polygons, HEIGHT, WIDTH).sum() > 1]
    masks = [pixels_of(polygons, HEIGHT, WIDTH) for polygons in drawn]
    # Pieces that overlap are written for YOLO by their pixels, which shows each of ours.
    folder = write_coco(tmp_path / "set", [{"segmentation": polygons * 2} for polygons in drawn], HEIGHT, WIDTH)
    found = [(item["area"], item["bbox"]) for item in objects_in(detr, folder)]
    assert found == [(pixels.sum(), bounds_of(pixels)) for pixels in masks]
    outlines = yolo_outlines(detr, folder)
    assert all(np.array_equal(outline, outline.round()) for outline in outlines)
    assert_outlines_hold(outlines, masks)


@pytest.mark.parametrize("form", [plain, compressed])
def test_runs_come_back_as_pycocotools_writes_them_and_go_through_yolo(detr, tmp_path, form):
    rng = np.random.default_rng(0)
    masks = [np.ones((HEIGHT, WIDTH), bool), np.eye(HEIGHT, WIDTH, dtype=bool)]
    masks += [speckled(rng, HEIGHT, WIDTH) & pixels_of([blob(rng, [30, 20], 5 + i)], HEIGHT, WIDTH) for i in range(50)]
    folder = write_coco(tmp_path / "set", [{"segmentation": form(pixels)} for pixels in masks], HEIGHT, WIDTH)
    found = [(item["segmentation"], item["area"], item["bbox"]) for item in objects_in(detr, folder)]
    assert found == [(compressed(pixels), pixels.sum(), bounds_of(pixels)) for pixels in masks]
    assert_outlines_hold(yolo_outlines(detr, folder), masks)
    assert np.array_equal([item["pixels"] for item in objects_in(detr, tmp_path / "yolo")], masks)


def test_cocos_own_masks_are_converted_unchanged(detr, formats, tmp_path):
    source = formats / "coco2017_images/instances_val2017_subset.json"
    coco = json.loads(source.read_text())
    sizes = {image["id"]: (image["height"], image["width"]) for image in coco["images"]}
    wanted = sorted(coco["annotations"], key=lambda item: list(sizes).index(item["image_id"]))
    for layout, crowds in [("coco", True), ("yolo", False)]:
        detr("data", "convert", source, "--to", layout, "--copy-images", "--out", tmp_path / layout)
        kept = [item for item in wanted if crowds or not item["iscrowd"]]
        masks = [pixels_of(item["segmentation"], *sizes[item["image_id"]]) for item in kept]
        found = [item["pixels"] for item in objects_in(detr, tmp_path / layout)]
        assert sorted(compressed(one)["counts"] for one in found) == sorted(compressed(one)["counts"] for one in masks)


def test_pieces_keep_their_corners_in_yolo_and_are_joined_where_they_are_nearest(detr, tmp_path):
    pieces = [[2.5, 2, 20, 5, 3, 30], [50, 40, 24.25, 6, 55, 3]]
    (outline,) = yolo_outlines(detr, write_coco(tmp_path / "set", [{"segmentation": pieces}], HEIGHT, WIDTH))
    assert_outlines_hold([outline], [pixels_of(pieces, HEIGHT, WIDTH)])
    first, second = ({tuple(corner) for corner in np.reshape(piece, (-1, 2))} for piece in pieces)
    corners = list(map(tuple, outline))
    assert set(corners) == first | second
    steps = zip(corners, corners[1:] + corners[:1], strict=True)
    assert [{a, b} for a, b in steps if (a in first) != (b in first)] == [{(20, 5), (24.25, 6)}] * 2


def test_what_a_layout_cannot_hold_is_named(detr, tmp_path):
    crowd = TRIANGLE | {"iscrowd": 1, "segmentation": plain(pixels_of(TRIANGLE["segmentation"], HEIGHT, WIDTH))}
    folder = write_coco(tmp_path / "set", [TRIANGLE, TRIANGLE, {"bbox": [1, 2, 3, 4]}, crowd], HEIGHT, WIDTH)
    found = objects_in(detr, folder)
    assert [(item["iscrowd"], "pixels" in item) for item in found] == [(0, True), (0, True), (0, False), (1, True)]

    def convert(layout):
        told = detr("data", "convert", folder, "--to", layout, "--out", tmp_path / layout).stderr
        assert "1 crowd regions are left out" in told
        return told

    assert "not carried over: masks (2)" in convert("voc")
    assert "1 objects have no mask, and get their box for one" in convert("yolo")
    assert objects_in(detr, tmp_path / "yolo")[2]["segmentation"] == [[1, 2, 4, 2, 4, 6, 1, 6]]


@pytest.mark.parametrize(
    "written",
    [
        [10, 10, 40, 10, 40, 30],
        [["10", "10.0", "40", "10", "40", "30"]],
        [[], [10, 10, 40, 10, 40, 30], [1, 2, 3, 4]],
    ],
)
def test_polygons_as_other_tools_write_them(detr, tmp_path, written):
    folder = write_coco(tmp_path / "set", [TRIANGLE | {"segmentation": written}], HEIGHT, WIDTH)
    assert objects_in(detr, folder)[0]["segmentation"] == TRIANGLE["segmentation"]


def test_an_empty_segmentation_is_no_mask_and_no_fault(detr, tmp_path):
    entries = [{"bbox": [i, 2, 9, 9], "segmentation": empty} for i, empty in enumerate([None, [], [[]], {}, ""])]
    found = detr.json("data", "check", "--strict", write_coco(tmp_path / "set", [*entries, TRIANGLE], HEIGHT, WIDTH))
    assert (found["objects"], found["masks"], found["warnings"]) == (6, 1, [])


SIZE = {"size": [HEIGHT, WIDTH]}
BAD_MASKS = [
    ([[1, 2, 3, 4, 5, 6, 7]], "polygons [x, y, x, y, ...], found [1,2,3,4,5,6,7]"),
    ([[[1, 2], [3, 4], [5, 6]]], "polygons [x, y, x, y, ...], found [[1,2]"),
    ([[1, 2], [3, 4], [5, 6]], "3 corners or more, found 1"),
    ("mask.png", 'polygons or an RLE, found "mask.png"'),
    ({"counts": [HEIGHT * WIDTH]}, '"size" [height, width]'),
    (SIZE | {"counts": [5, -1, HEIGHT * WIDTH - 4]}, "whole numbers"),
    (SIZE | {"counts": [5, 6]}, "to come to its 61 x 47 pixels"),
    (SIZE | {"counts": compressed(np.eye(HEIGHT, WIDTH))["counts"][:-1]}, "to come to its 61 x 47 pixels"),
    (SIZE | {"counts": "b'0123'"}, "to come to its 61 x 47 pixels"),
    (compressed(np.eye(WIDTH, HEIGHT)), "height and width, [47, 61], found [61, 47]"),
]


def test_a_bad_mask_is_named_and_its_box_is_kept(detr, tmp_path):
    entries = [{"bbox": [i, 2, 9, 9], "segmentation": bad} for i, (bad, _) in enumerate(BAD_MASKS)]
    folder = write_coco(tmp_path / "set", entries, HEIGHT, WIDTH)
    found = detr.json("data", "check", folder)
    assert (found["objects"], found["masks"]) == (len(entries), 0)
    for index, (warning, (_, told)) in enumerate(zip(found["warnings"], BAD_MASKS, strict=True)):
        assert f"a.json: annotations[{index}]" in warning
        assert told in warning
        assert "Fix the mask" in warning
    convert = ["data", "convert", folder, "--to", "coco", "--out", tmp_path / "out.json"]
    assert "annotations[0]" in detr.error(*convert, "--strict")
    assert f"bad masks: {len(entries)} dropped" in detr(*convert).stderr


@pytest.mark.parametrize(
    ("polygon", "told"),
    [([0.2, 0.2, 0.4, 0.2, 0.4, 0.4], "with no pixel"), ([4, 40, 14, 40, 14, 46, 4, 46], "from (4, 40) to (14, 46)")],
)
def test_a_mask_that_is_not_at_its_box_is_doubted(detr, tmp_path, polygon, told):
    folder = write_coco(
        tmp_path / "set", [TRIANGLE, {"bbox": [40, 4, 6, 10], "segmentation": [polygon]}], HEIGHT, WIDTH
    )
    (warning,) = detr.json("data", "check", folder)["warnings"]
    assert f"from (40, 4) to (46, 14) has a mask {told}" in warning


@pytest.mark.parametrize(("width", "zoom"), [(800, 1), (200, 3)])
def test_showing_tints_the_masks_pixels_and_no_others(detr, tmp_path, width, zoom):
    height = 120
    ring = pixels_of([blob(np.random.default_rng(0), [90, 70], 40)], height, width)
    ring[60:80, 80:100] = False
    folder = write_coco(
        tmp_path / "set", [{"bbox": [30, 22, 120, 96], "segmentation": compressed(ring)}], height, width
    )
    (file,) = detr.json("data", "show", folder, "--out", tmp_path / "shown")["files"]
    within_box = np.s_[28 * zoom : 112 * zoom, 36 * zoom : 144 * zoom]
    tinted = np.asarray(Image.open(file).convert("L"))[within_box] < 255
    assert np.array_equal(tinted, np.kron(ring, np.ones((zoom, zoom), bool))[within_box])


def peak_megabytes(detr, *arguments):
    """Through a small process, since a child starts with its parent's peak."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(subprocess.check_output([sys.executable, "-c", script, detr.program, *map(str, arguments)])) / 1024


def test_a_hundred_masks_in_a_large_picture_take_little_memory(detr, tmp_path):
    """As pictures they would take 1,200 MB."""
    rng = np.random.default_rng(0)
    height, width = 3000, 4000
    entries = []
    for centre in rng.uniform(600, [width - 600, height - 600], (100, 2)):
        polygons = [blob(rng, centre, 600, corners=40)]
        runs = as_runs(polygons, height, width)
        mask = runs | {"counts": runs["counts"].decode()} if len(entries) % 2 else polygons
        entries.append({"bbox": [*(centre - 600), 1200, 1200], "segmentation": mask, "score": 1})

    def peaks(name, objects):
        folder = write_coco(tmp_path / name, objects, height, width)
        calls = [
            ["data", "check", folder],
            ["data", "show", folder, "--out", tmp_path / f"{name}_shown"],
            ["data", "convert", folder, "--to", "yolo", "--out", tmp_path / f"{name}_yolo"],
            ["eval", "--truth", folder / "a.json", "--detections", folder / "a.json"],
        ]
        return np.array([peak_megabytes(detr, *call) for call in calls])

    added = peaks("masks", entries) - peaks("boxes", [entry | {"segmentation": []} for entry in entries])
    assert added.max() < 40, added
