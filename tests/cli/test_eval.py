import json
import random

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

pytestmark = pytest.mark.sanitized

FIGURES = ["AP", "AP50", "AP75", "APs", "APm", "APl", "AR1", "AR10", "AR100", "ARs", "ARm", "ARl"]


def assert_equals_pycocotools(scores, truth_file, detections_file, kind="bbox"):
    figures, per_class = ("coco", "per_class") if kind == "bbox" else ("segm", "per_class_segm")
    truth = COCO(str(truth_file))
    evaluation = COCOeval(truth, truth.loadRes(json.loads(detections_file.read_text())), kind)
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    assert [scores[figures][name] for name in FIGURES] == pytest.approx(list(evaluation.stats), abs=1e-12, rel=0)
    for index, category in enumerate(evaluation.params.catIds):
        expected = np.mean(evaluation.eval["precision"][:, :, index, 0, -1])
        assert scores[per_class][truth.cats[category]["name"]] == pytest.approx(expected, abs=1e-12, rel=0)


def write_pair(folder, images, categories, annotations, detections):
    truth = {
        "info": {},
        "images": [{"id": image, "width": 400, "height": 400} for image in images],
        "categories": [{"id": category, "name": f"class {category}"} for category in categories],
        "annotations": annotations,
    }
    (folder / "truth.json").write_text(json.dumps(truth))
    (folder / "found.json").write_text(json.dumps(detections))
    return ["--truth", folder / "truth.json", "--detections", folder / "found.json"]


def test_the_official_example(detr, formats):
    folder = formats / "eval_cocoapi_val2014"
    truth, found = folder / "instances_val2014_100.json", folder / "instances_val2014_fakebbox100_results.json"
    scores = detr.json("eval", "--truth", truth, "--detections", found)
    assert_equals_pycocotools(scores, truth, found)
    assert round(scores["coco"]["AP"], 3) == 0.505


@pytest.mark.parametrize("seed", [*range(4), *(pytest.param(i, marks=pytest.mark.slow) for i in range(4, 20))])
def test_random_sets_with_ties_and_crowds(detr, tmp_path, seed):
    rng = random.Random(seed)
    images, categories = rng.sample(range(1, 2**40), 12), rng.sample(range(90), 4)
    # A coarse grid makes overlaps tie, and land exactly on thresholds and on the borders of the area ranges.
    step = 8 if seed % 2 else 0.37

    def entry():
        box = [step * rng.randint(0, int(64 / step)) for _ in "xy"]
        box += [step * rng.randint(1, int(rng.choice([40, 130]) / step)) for _ in "wh"]
        return {"image_id": rng.choice(images[1:]), "category_id": rng.choice(categories[1:]), "bbox": box}

    annotations = [entry() | {"id": i + 1, "iscrowd": int(rng.random() < 0.1)} for i in range(100)]
    for annotation in annotations:
        annotation["area"] = annotation["bbox"][2] * annotation["bbox"][3] * rng.choice([1, 1, 0.6])
    detections = [entry() | {"image_id": rng.choice(images), "category_id": rng.choice(categories)} for _ in range(99)]
    detections += [entry() | {"image_id": images[1], "category_id": categories[1]} for _ in range(110)]
    for annotation in rng.choices(annotations, k=200):
        box = [value + step * rng.choice([0, 0, 0, 1]) for value in annotation["bbox"]]
        detections.append({"image_id": annotation["image_id"], "category_id": annotation["category_id"], "bbox": box})
    rng.shuffle(detections)
    detections = [detection | {"score": rng.randint(0, 6) / 6} for detection in detections]

    files = write_pair(tmp_path, images, categories, annotations, detections)
    assert_equals_pycocotools(detr.json("eval", *files), files[1], files[3])


def test_perfect_detections_of_150_objects_with_ids_from_0(detr, tmp_path):
    objects = [{"id": i, "image_id": 1, "category_id": 1, "bbox": [2 * i, 0, 2, 2]} for i in range(150)]
    files = write_pair(tmp_path, [1], [1], objects, [entry | {"score": 1} for entry in objects])
    assert "--max-detections" in detr("eval", *files).stderr
    assert detr.json("eval", *files, "--max-detections", 150)["coco"]["AP"] == pytest.approx(1)


def test_no_detections_score_0(detr, tmp_path):
    files = write_pair(tmp_path, [1], [1], [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}], [])
    assert detr.json("eval", *files)["coco"]["AP"] == 0


def test_detections_with_ids_of_their_own_are_matched_by_name(detr, formats):
    folder = formats / "cvat_padilla"
    scores = detr.json("eval", "--truth", folder / "instances_default.json", "--detections", folder / "coco_dets.json")
    assert scores["coco"]["AP50"] > 0.5


def test_saved_detections_and_converted_truth_give_pycocotools_the_same_scores(detr, trained, tmp_path):
    found = tmp_path / "found.json"
    scores = detr.json("eval", "--model", trained["run"], "--data", trained["data"], "--save-detections", found)
    detr("data", "convert", trained["data"], "--to", "coco", "--out", tmp_path / "coco")
    assert_equals_pycocotools(scores, tmp_path / "coco/val.json", found)
    assert scores["coco"]["AP"] > 0.3
    assert scores["coco"] == pytest.approx(trained["result"]["val"]["coco"], abs=1e-3)


@pytest.mark.parametrize("style", ["plain", "indented", "nested"])
def test_a_long_list_is_read_in_parts_whatever_its_style(detr, tmp_path, style):
    row = detr.json("bench", "eval", "--images", 100, "--save", tmp_path)["rows"][0]
    truth, found = tmp_path / "truth.json", tmp_path / "detections.json"
    entries = json.loads(found.read_text())
    if style == "nested":
        entries = [{"parts": [{}, {}], "note": "}, {"} | entry for entry in entries]
    found.write_text(json.dumps(entries, indent=2 if style == "indented" else None))
    scores = detr.json("eval", "--truth", truth, "--detections", found)
    assert scores["coco"] == row["coco"]
    if style == "plain":
        assert_equals_pycocotools(scores, truth, found)
    entries[7000]["score"] = "high"
    found.write_text(json.dumps(entries))
    assert "[7000]" in detr.error("eval", "--truth", truth, "--detections", found)
