"""The published models themselves, from the hub."""

import json
import shutil

import numpy as np
import pytest
import transformers
from peers import assert_same, original_input, our_detections, their_detections
from PIL import Image, ImageDraw
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

DETR = "facebook/detr-resnet-50"


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("count", [2, pytest.param(15, marks=pytest.mark.slow)])
def test_detr_gives_the_detections_and_ap_of_transformers(detr, published, formats, tmp_path, count):
    name, folder = published(DETR), tmp_path / "coco"
    shutil.copytree(formats / "coco2017_images/val2017", folder / "val2017", copy_function=shutil.copyfile).chmod(0o755)
    coco = json.loads((formats / "coco2017_images/instances_val2017_subset.json").read_text())
    coco["images"] = coco["images"][:count]
    ids = {entry["id"] for entry in coco["images"]}
    coco["annotations"] = [entry for entry in coco["annotations"] if entry["image_id"] in ids]
    file = folder / "instances_val2017.json"
    file.write_text(json.dumps(coco))
    scores = detr.json(
        "eval", "--model", name, "--data", file, "--split", "all", "--save-detections", tmp_path / "d.json"
    )
    ours = json.loads((tmp_path / "d.json").read_text())

    model = transformers.AutoModelForObjectDetection.from_pretrained(DETR)
    processor = transformers.DetrImageProcessorPil.from_pretrained(DETR)
    truth, theirs = COCO(file), []
    for entry in truth.imgs.values():
        image = folder / "val2017" / entry["file_name"]
        with Image.open(image) as picture:
            found = their_detections(model, processor(picture, return_tensors="pt").pixel_values, image)
        found = [d | {"image_id": entry["id"]} for d in found if d["category_id"] in truth.cats]
        assert_same([d for d in ours if d["image_id"] == entry["id"]], found, pixels=1, score=1e-3)
        theirs += found
    evaluation = COCOeval(truth, truth.loadRes(theirs), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    assert scores["coco"]["AP"] == pytest.approx(evaluation.stats[0], abs=0.002)
    assert scores["coco"]["AP"] > 0.3


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("kind", "side"), [("structure-recognition", 1000), pytest.param("detection", 800, marks=pytest.mark.slow)]
)
def test_table_transformer_agrees_with_the_original_preprocessing(detr, published, few_tables, kind, side):
    name = published(f"microsoft/table-transformer-{kind}")
    image = min((few_tables / "images").iterdir())
    ours = our_detections(detr, name, image)
    model = transformers.AutoModelForObjectDetection.from_pretrained(name.removeprefix("hf:"))
    assert_same(ours, their_detections(model, original_input(image, side), image), pixels=0.1, score=1e-3)


def draw_shapes(folder, count, random):
    (folder / "images").mkdir(parents=True)
    coco = {"images": [], "annotations": [], "categories": [{"id": 7, "name": "disc"}, {"id": 9, "name": "square"}]}
    for number in range(count):
        picture = Image.fromarray(random.integers(180, 255, (160, 224, 3), dtype=np.uint8))
        pen = ImageDraw.Draw(picture)
        for left, category in zip([4, 116], random.permutation([7, 9]).tolist(), strict=True):
            size, x, y = random.integers([45, left, 4], [75, left + 28, 80]).tolist()
            colour = tuple((random.integers(0, 70, 3) + ([180, 0, 0] if category == 7 else [0, 0, 140])).tolist())
            (pen.ellipse if category == 7 else pen.rectangle)([x, y, x + size, y + size], fill=colour)
            box = {"image_id": number, "category_id": category, "bbox": [x, y, size + 1, size + 1]}
            coco["annotations"].append({"id": len(coco["annotations"]) + 1, **box})
        picture.save(folder / f"images/{number}.png")
        coco["images"].append({"id": number, "file_name": f"{number}.png", "width": 224, "height": 160})
    (folder / "shapes.json").write_text(json.dumps(coco))
    return folder / "shapes.json"


def fine_tune(detr, published, folder, *options):
    train = draw_shapes(folder / "seen", 18, np.random.default_rng(0))
    small = ["--set=preprocessing.short_side=160", "--set=augmentation.min_scale=1", "--set=augmentation.zoom_crop=0"]
    run = ["--data", train, "--out", folder / "run", *small, *options]
    assert "disc, square" in detr("train", "--config", "detr-r50", "--init", published(DETR), *run).stderr
    return folder / "run"


def test_fine_tuning_detr_lowers_its_loss(detr, published, tmp_path):
    run = fine_tune(detr, published, tmp_path, "--steps", 16, "--set=train.log_every=4")
    lines = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    losses = [line["loss"] for line in lines if "loss" in line]
    assert losses[-1] < 0.7 * losses[0]


@pytest.mark.slow
def test_fine_tuning_detr_learns_new_classes(detr, published, tmp_path):
    run = fine_tune(detr, published, tmp_path, "--steps", 260)
    unseen = draw_shapes(tmp_path / "unseen", 10, np.random.default_rng(1))
    assert detr.json("eval", "--model", run, "--data", unseen)["coco"]["AP50"] > 0.8
