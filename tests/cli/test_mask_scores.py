"""`segm` equals pycocotools'."""

import json

import numpy as np
import pytest
from drawn_masks import blob, bounds_of, compressed, pixels_of, plain, write_coco
from test_eval import assert_equals_pycocotools, write_pair

pytestmark = pytest.mark.sanitized

SIDE = 400  # of write_pair's images


def random_pair(folder, seed, box_of_result):
    rng = np.random.default_rng(seed)
    images, categories = rng.permutation(6).tolist(), [7, 2, 5]

    def entry():
        centre, radius = rng.uniform(0, 150, 2), rng.choice([8, 20, 70])
        if rng.random() < 0.4:  # on a coarse grid, overlaps tie and land exactly on thresholds and area ranges
            (x, y), (w, h) = centre // 32 * 32, 16 * rng.integers(1, 7, 2)
            polygons = [np.array([x, y, x + w, y, x + w, y + h, x, y + h]).tolist()]
        else:
            polygons = [blob(rng, centre + rng.uniform(0, radius, 2), radius) for _ in range(rng.integers(1, 3))]
        place = {"image_id": int(rng.choice(images[1:])), "category_id": int(rng.choice(categories[1:]))}
        return place | {"segmentation": polygons}

    annotations, detections = [], []
    for number in range(1, 81):
        truth = entry() | {"id": number, "iscrowd": int(rng.random() < 0.15)}
        pixels = pixels_of(truth["segmentation"], SIDE, SIDE)
        if truth["iscrowd"] or rng.random() < 0.2:
            truth["segmentation"] = (plain if truth["iscrowd"] else compressed)(pixels)
        annotations.append(truth | {"bbox": bounds_of(pixels), "area": int(pixels.sum())})
        for _ in range(rng.integers(4)):
            moved = np.roll(pixels, rng.choice([0, 0, 1, 4, 16], 2), (0, 1))
            detections.append({key: truth[key] for key in ("image_id", "category_id")} | {"segmentation": moved})
    others = [entry() | {"image_id": int(rng.choice(images)), "category_id": categories[i % 3]} for i in range(40)]
    others += [entry() | {"image_id": images[1], "category_id": categories[1]} for _ in range(105)]
    detections += [other | {"segmentation": pixels_of(other["segmentation"], SIDE, SIDE)} for other in others]
    detections.append(detections[0] | {"segmentation": np.zeros((SIDE, SIDE), bool)})
    for found in detections:
        pixels = found["segmentation"]
        found |= {"segmentation": compressed(pixels), "score": rng.integers(7) / 6} | box_of_result(pixels)
    rng.shuffle(detections)
    return write_pair(folder, images, categories, annotations, detections)


# A result's size is that of its box, or of its mask if it has none.
BOXES = {
    "boxes": lambda pixels: {"bbox": bounds_of(pixels)},
    "none": lambda _: {},
    "empty": lambda _: {"bbox": []},
}


@pytest.mark.parametrize("boxes", BOXES)
@pytest.mark.parametrize("seed", [0, *(pytest.param(i, marks=pytest.mark.slow) for i in range(1, 8))])
def test_random_sets_with_ties_and_crowds(detr, tmp_path, seed, boxes):
    files = random_pair(tmp_path, seed, BOXES[boxes])
    scores = detr.json("eval", *files)
    assert 0.02 < scores["segm"]["AP"] < 0.9
    assert_equals_pycocotools(scores, files[1], files[3], "segm")
    if boxes != "empty":  # pycocotools cannot score those as boxes
        assert_equals_pycocotools(scores, files[1], files[3])


def test_cocos_own_polygons_and_crowds(detr, formats, tmp_path):
    truth = formats / "eval_cocoapi_val2014/instances_val2014_100.json"
    coco, rng = json.loads(truth.read_text()), np.random.default_rng(0)
    sizes = {image["id"]: (image["height"], image["width"]) for image in coco["images"]}
    assert any(item["iscrowd"] for item in coco["annotations"])
    results = []
    for item in coco["annotations"]:
        pixels = np.roll(pixels_of(item["segmentation"], *sizes[item["image_id"]]), rng.integers(-3, 4, 2), (0, 1))
        place = {key: item[key] for key in ("image_id", "category_id")}
        results.append(place | {"segmentation": compressed(pixels), "score": rng.random()})
    (found := tmp_path / "found.json").write_text(json.dumps(results))
    assert_equals_pycocotools(detr.json("eval", "--truth", truth, "--detections", found), truth, found, "segm")


def test_the_benchmarks_long_list_which_is_read_in_parts(detr, tmp_path):
    row = detr.json("bench", "eval", "--masks", "--images", 30, "--save", tmp_path)["rows"][0]
    truth, found = tmp_path / "truth.json", tmp_path / "detections.json"
    assert found.stat().st_size > 2 * 2**18
    scores = detr.json("eval", "--truth", truth, "--detections", found)
    assert (row["name"], row["coco"]) == ("segm", scores["segm"])
    assert_equals_pycocotools(scores, truth, found, "segm")


def test_a_box_stands_in_for_a_results_missing_mask(detr, tmp_path):
    files = random_pair(tmp_path, 0, BOXES["boxes"])
    results = json.loads(files[3].read_text())
    for result in results[:150]:  # so the file's start does not tell that it has masks
        del result["segmentation"]
    files[3].write_text(json.dumps(results))
    assert_equals_pycocotools(detr.json("eval", *files), files[1], files[3], "segm")


def square(left):
    return {"bbox": [left, 10, 20, 20], "segmentation": [[left, 10, left + 20, 10, left + 20, 30, left, 30]]}


def small_pair(folder, objects, results):
    place = {"image_id": 1, "category_id": 1}
    (folder / "found.json").write_text(json.dumps([place | {"score": 0.5} | result for result in results]))
    return ["eval", "--truth", write_coco(folder, objects, 50, 200) / "a.json", "--detections", folder / "found.json"]


def test_an_object_without_a_mask_counts_neither_way(detr, tmp_path):
    objects = [square(0), square(50) | {"segmentation": []}, square(100) | {"segmentation": []}]
    call = small_pair(tmp_path, objects, [square(50), square(0)])
    scores = detr.json(*call)
    assert (scores["segm"]["AP"], scores["coco"]["AP"]) == pytest.approx((1, 67 / 101))
    assert "masks" in detr(*call).stdout


@pytest.mark.parametrize(
    ("truth", "result"), [({"segmentation": []}, {}), ({"segmentation": "bad"}, {"segmentation": []})]
)
def test_only_boxes_are_scored_unless_both_files_have_masks(detr, tmp_path, truth, result):
    scores = detr.json(*small_pair(tmp_path, [square(0) | truth], [square(0) | result]))
    assert scores["coco"]["AP"] == pytest.approx(1)
    assert not {"segm", "per_class_segm"} & scores.keys()


@pytest.mark.parametrize(
    ("truth", "result", "told"),
    [
        ({}, {"segmentation": compressed(np.ones((25, 100)))}, 'found.json: [0]: expected the mask\'s "size"'),
        ({}, {"segmentation": {"size": [50, 200], "counts": "123"}}, "the image with id 1: expected a mask's runs"),
        ({"segmentation": [[1, 2, 3]]}, {}, "a.json: annotations[0] (id 1): expected"),
    ],
)
def test_bad_masks_are_not_scored(detr, tmp_path, truth, result, told):
    assert told in detr.error(*small_pair(tmp_path, [square(0) | truth], [square(0) | result]))


def test_masks_must_agree_in_size_where_the_truth_gives_none(detr, tmp_path):
    truth, result = (square(0) | {"segmentation": compressed(np.ones(size))} for size in [(50, 200), (200, 50)])
    call = small_pair(tmp_path, [truth], [result])
    call[2].write_text(call[2].read_text().replace(', "width": 200, "height": 50', ""))
    assert "expected 200 x 50 pixels, as the image or its other masks have, found 50 x 200" in detr.error(*call)
