"""Seeing what is wrong: `eval --report`, `--baseline`, and the scores of each data set."""

import json
import shutil
from html.parser import HTMLParser

import pytest
from PIL import Image
from plain_tables import draw_plain_table

EVAL = ["eval", "--model", "builtin", "--split", "all"]


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(file.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text


def test_each_fault_in_the_labels_is_found_by_kind(detr, tmp_path):
    draw_plain_table(tmp_path / "<script>.png", 1, 9, 4)
    detr("predict", "--model", "builtin", tmp_path / "<script>.png", "--words", "--save-labels", tmp_path / "data")
    call = [*EVAL, "--data", tmp_path / "data", "--report", tmp_path / "report.html"]
    assert detr.json(*call)["errors"] == {}

    file = tmp_path / "data/annotations/instances_default.json"
    coco = json.loads(file.read_text())
    rows = [item for item in coco["annotations"] if item["category_id"] == 3]
    coco["annotations"].remove(rows[2])
    x, y, width, height = rows[4]["bbox"]
    rows[4]["bbox"] = [x, y, width, height / 3]
    for i in (1, 2):
        coco["annotations"].append(rows[4] | {"id": 100 + i, "bbox": [x, y + i * height / 3, width, height / 3]})
    rows[6]["category_id"] = 5
    coco["annotations"].append(rows[8] | {"id": 99, "category_id": 6, "bbox": [0, 0, 3, 3]})
    file.write_text(json.dumps(coco))

    (image,) = detr.json(*call)["per_image"]
    kinds = ["table row: extra", "table row: merged", "table row: wrong class", "table spanning cell: missed"]
    assert image["errors"] == dict.fromkeys(kinds, 1)
    assert (image["wrong"], image["missed"]) == (3, 5)
    assert image["score"] == pytest.approx(2 * image["right"] / (2 * image["right"] + 8))
    assert any("leave a gap" in doubt for doubt in image["doubtful_labels"])
    page = Page(tmp_path / "report.html")
    assert all(text in page.text for text in [*kinds, "<script>.png"])
    assert "script" not in {tag for tag, _ in page.tags}
    assert [found["src"][:23] for tag, found in page.tags if tag == "img"] == ["data:image/jpeg;base64,"] * 2


def test_two_models_are_compared_image_by_image(detr, few_tables, trained, tmp_path):
    options = ["--data", few_tables, "--grits", "--report", tmp_path / "report.html"]
    alone = detr.json("eval", "--model", trained["run"], "--split", "all", *options)
    both = detr.json(*EVAL, "--baseline", trained["run"], *options)
    assert both["baseline"] == alone
    images = both["per_image"]
    assert sum(image["score"] for image in images) / 20 == pytest.approx(both["grits"]["con"])
    assert sum(image["change"] for image in images) / 20 == pytest.approx(both["grits"]["con"] - alone["grits"]["con"])
    inexact = sum(count for kind, count in alone["errors"].items() if kind.startswith("cells: "))
    assert inexact == round(20 * (1 - alone["grits"]["exact"]))
    page = Page(tmp_path / "report.html")
    assert f"{sum(image['change'] > 0 for image in images)} images got better" in page.text
    assert any(found.get("class") == "differs" for _, found in page.tags)


def test_a_report_replaces_nothing_else(detr, few_tables, tmp_path):
    (tmp_path / "mine.html").write_text("<table></table>")
    assert "would be lost" in detr.error(*EVAL, "--data", few_tables, "--report", tmp_path / "mine.html")


def test_each_data_set_has_its_own_score(detr, few_tables, tables):
    shutil.rmtree(tables / "train")
    both = detr.json(*EVAL, "--grits", "--data", few_tables, "--data", tables)["per_set"]
    for found, data in zip(both, [few_tables, tables], strict=True):
        alone = detr.json(*EVAL, "--grits", "--data", data)
        assert (found["name"], found["AP"], found["grits"]) == (str(data), alone["coco"]["AP"], alone["grits"])


def test_false_alarms_are_counted_and_empty_pictures_advised(detr, tmp_path):
    """Two pages with tables are labelled as empty, and one empty page is."""
    data = tmp_path / "data"
    data.mkdir()
    for i in range(4):
        page = Image.new("L", (1240, 1754), 255)
        if i < 3:
            draw_plain_table(tmp_path / "table.png", i, 9, 4)
            page.paste(Image.open(tmp_path / "table.png"), (150, 300))
        page.save(data / f"{i}.png")
        (data / f"{i}.txt").write_text("0 0.4 0.25 0.5 0.2" if i == 0 else "")
    (data / "classes.txt").write_text("table\ntable rotated\n")
    detr("eval", "--model", "builtin-pages", "--split", "all", "--data", data, "--report", tmp_path / "report.html")
    assert "<td>2 of 3</td><td>2 of 4</td>" in (tmp_path / "report.html").read_text()
    assert "where there are none. Add empty pictures" in Page(tmp_path / "report.html").text
