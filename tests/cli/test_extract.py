"""From images to cells, with words from the real Tesseract and Poppler."""

import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from pages import CELLS, rows_of, run, write_pdf
from PIL import Image


@pytest.fixture
def extract():
    return ["extract", "--model", "builtin"]


@pytest.fixture
def extract_by_tatr(published):
    model = published("microsoft/table-transformer-structure-recognition-v1.1-all")
    return ["extract", "--model", model, "--ocr", "never"]


@pytest.fixture
def page(tmp_path):
    write_pdf(tmp_path / "a.pdf", [CELLS])
    run("pdftoppm", "-png", "-r", 250, "-singlefile", tmp_path / "a.pdf", tmp_path / "a")
    return tmp_path / "a.png"


@pytest.mark.parametrize("kind", ["tsv", "hocr", "-bbox", "-bbox-layout"])
def test_words_from_tesseract_and_poppler(detr, extract, page, tmp_path, kind):
    if kind.startswith("-"):
        run("pdftotext", kind, tmp_path / "a.pdf", tmp_path / "a.html")
    else:
        run("tesseract", page, tmp_path / "a", "--psm", 6, kind)
    assert rows_of(detr(*extract, page, "--format", "csv", "--words")) == CELLS


@pytest.mark.parametrize("rotate", [0, 90])
def test_each_page_of_a_pdf_gets_its_own_words(detr, extract, tmp_path, rotate):
    other = [CELLS[0], *reversed(CELLS[1:])]
    write_pdf(tmp_path / "a.pdf", [CELLS, other], rotate)
    run("pdftoppm", "-png", tmp_path / "a.pdf", tmp_path / "page")
    run("pdftotext", "-bbox", tmp_path / "a.pdf", tmp_path / "words.html")
    options = ["--words", tmp_path / "words.html", "--format", "csv"]
    detr(*extract, tmp_path, *options, "--out", tmp_path / "out", "--draw", tmp_path / "out")
    for number, cells in [(1, CELLS), (2, other)]:
        assert list(csv.reader((tmp_path / f"out/page-{number}.csv").read_text().splitlines())) == cells
        assert (tmp_path / f"out/page-{number}.png").exists()
    unnumbered = (tmp_path / "page-2.png").rename(tmp_path / "x.png")
    assert rows_of(detr(*extract, unnumbered, *options)) == other
    write_pdf(tmp_path / "a.pdf", [other, other], rotate)
    run("pdftotext", "-bbox", tmp_path / "a.pdf", tmp_path / "words.html")
    assert "--page" in detr.error(*extract, unnumbered, *options)
    assert rows_of(detr(*extract, unnumbered, *options, "--page", 2)) == other


def words_in_points(file, cells):
    words = [
        {"text": text, "bbox": [20 + 82 * c, 23 + 15 * r, 40 + 82 * c, 32 + 15 * r]}
        for r, row in enumerate(cells)
        for c, text in enumerate(row)
    ]
    file.write_text(json.dumps(words))
    return ["--words", file]


def test_words_in_points_are_reported_or_scaled(detr, extract, page, tmp_path):
    words = words_in_points(tmp_path / "w.json", CELLS)
    assert "--words-scale" in detr(*extract, page, *words).stderr
    assert rows_of(detr(*extract, page, *words, "--words-scale", 250 / 72, "--format", "csv")) == CELLS

    run("pdftotext", "-bbox", tmp_path / "a.pdf", tmp_path / "a.html")
    with Image.open(page) as image:
        image.crop((0, 0, 500, image.height)).save(tmp_path / "crop.png")
    assert "another shape" in detr.error(*extract, tmp_path / "crop.png", "--words", tmp_path / "a.html")


def test_text_stays_text_and_reads_back(detr, extract, page, tmp_path):
    nasty = [
        ["=1+1", "-1.5", "@SUM(A1)", "+cmd|x"],
        ["<script>", 'a"b,c', "x;=2", "*a*|[b](c)"],
        ["'=3", "-", "&lt;", "é"],
    ]
    cells = [CELLS[0], *nasty, *CELLS[4:]]
    call = [*extract, page, *words_in_points(tmp_path / "w.json", cells), "--words-scale", 250 / 72]
    results = {form: detr(*call, "--format", form) for form in ["html", "csv", "markdown", "json"]}

    table = ElementTree.fromstring("<table>" + results["html"].stdout.split("<table>")[1].split("</body>")[0])
    assert [part.tag for part in table] == ["thead", "tbody"]
    assert [[cell.text for cell in row] for row in table.findall("*/tr")] == cells
    assert rows_of(results["csv"])[1] == ["'=1+1", "-1.5", "'@SUM(A1)", "'+cmd|x"]
    assert '"x;=2"' in results["csv"].stdout
    assert "| &lt;script&gt; | a&quot;b,c | x;=2 | \\*a\\*\\|\\[b\\](c) |" in results["markdown"].stdout
    for form, result in results.items():
        (tmp_path / f"out.{form}").write_text(result.stdout)
    for form in ["html", "csv"]:
        assert detr.json("grits", tmp_path / "out.json", tmp_path / f"out.{form}") == {
            "top": 1,
            "con": 1,
            "exact": True,
        }
    assert detr.json("grits", tmp_path / "out.json", tmp_path / "out.json")["loc"] == 1


def test_without_words_or_ocr_gives_the_grid_and_one_line(detr, extract, page):
    result = detr(*extract, page, "--format", "csv", "--ocr", "never")
    assert rows_of(result) == [[""] * 4] * 6
    assert result.stderr.count("--words") == 1


def test_a_tight_crop_is_padded_and_answers_in_its_own_pixels(detr, extract_by_tatr, page, tmp_path):
    with Image.open(page) as image:
        left, top, right, bottom = image.convert("L").point(lambda value: 255 * (value < 200)).getbbox()
        image.crop((left, top, right, bottom)).save(tmp_path / "tight.png")
    whole, tight = (table["cells"] for table in detr.json(*extract_by_tatr, page, tmp_path / "tight.png")["tables"])
    assert len(tight) == len(whole) == 24
    for a, b in zip(whole, tight, strict=True):
        assert (b["bbox"][0] + left, b["bbox"][1] + top) == pytest.approx(a["bbox"][:2], abs=25)
        assert 0 <= b["bbox"][1] < b["bbox"][1] + b["bbox"][3] <= bottom - top + 1e-6


def test_text_in_an_ample_margin_causes_no_padding(detr, published, page):
    model = ["--model", published("microsoft/table-transformer-structure-recognition")]
    with Image.open(page) as image:
        image.putpixel((0, 0), (0, 0, 0))
        image.save(page)
    found = detr.json("predict", *model, page)["images"][0]["detections"]
    top = min(detection["bbox"][1] for detection in found if detection["label"] == "table row")
    assert detr.json("extract", *model, page, "--ocr", "never")["tables"][0]["bbox"][1] == pytest.approx(top, abs=1e-6)


def test_no_word_vanishes_and_a_bad_file_spares_the_others(detr, trained, tables):
    images = sorted((tables / "images").iterdir())
    images[3].write_text("not an image")
    result = detr("extract", "--model", trained["run"], tables / "images", "--words", "--json", status=1)
    assert images[3].name in result.stderr
    assert "unplaced" in result.stderr
    found = json.loads(result.stdout)["tables"]
    assert len(found) == len(images) - 1
    for table in found:
        words = json.loads((tables / "words" / f"{Path(table['file']).stem}_words.json").read_text())
        kept = " ".join(part["text"] for part in table["cells"] + table["unplaced_words"]).split()
        assert sorted(kept) == sorted(word["text"] for word in words)


@pytest.mark.parametrize(
    ("content", "part"),
    [
        ("Region Apples", "tesseract IMAGE NAME tsv"),
        ("level\tpage_num\n5\t1\t1", 'column "left"'),
        ("level,page_num,left,top,width,height,text\n5,1,1", "w:2"),
        ("<html><page width='9' height='x'></page></html>", '"x"'),
        ("<html><page width='320' height='130'><word xMin='1' yMin='1' xMax='2' yMax='2'>a", "cut off"),
    ],
)
def test_bad_words_files_are_named(detr, extract, page, tmp_path, content, part):
    (tmp_path / "w").write_text(content)
    assert part in detr.error(*extract, page, "--words", tmp_path / "w")


def test_eval_scores_cells(detr, trained):
    scores = detr.json("eval", "--model", trained["run"], "--data", trained["data"], "--grits")
    assert scores["grits"]["con"] > 0.8
    groups = scores["grits_by_group"]
    assert groups["simple"]["tables"] + groups["complex"]["tables"] == scores["grits"]["tables"] == 40


def test_training_can_keep_the_best_model_by_its_cells(detr, tables, tmp_path):
    """The rate warms up until it ruins a good model, which is scored at every step."""
    settings = ["train.keep_best=grits", "train.validate_every=0.01", "train.batch_size=1", "train.ema_span=0"]
    settings += ["optimizer.learning_rate=0.05", "optimizer.warmup_steps=5"]
    run = ["train", "--config", "table", "--init", "builtin", "--data", tables, "--out", tmp_path / "run", "--steps", 5]
    run += [f"--set={setting}" for setting in settings]
    result = detr.json(*run)
    lines = [json.loads(line) for line in (Path(result["model"]).parent / "metrics.jsonl").read_text().splitlines()]
    history = [line["val"]["grits"]["con"] for line in lines if "val" in line]
    assert result["val"]["grits"]["con"] == max(history) > history[-1]
    max((tables / "words").iterdir()).unlink()
    assert "_words.json" in detr.error(*run, "--overwrite")


def tables_found(detr, detector, pages, each):
    """On so many pages with an upright table and so many with a turned one, whether each table was extracted."""
    detr("data", "synth", "--pages", "--out", pages, "--count", 30 * each, "--seed", 1)
    files = sorted(pages.glob("*/*.xml"))
    good = {"table": [], "table rotated": []}
    labels = sorted({file for name in good for file in [f for f in files if f">{name}<" in f.read_text()][:each]})
    images = [pages / f"images/{label.stem}.jpg" for label in labels]
    found = detr.json("extract", "--detector", detector, *images, "--words")["tables"]
    for label, image in zip(labels, images, strict=True):
        for item in ElementTree.parse(label).iter("object"):
            truth, name = [float(value.text) for value in item.find("bndbox")], item.findtext("name")
            here = [table for table in found if table["file"] == str(image) and table["cells"]]
            good[name].append(any(is_like(table, truth, name == "table rotated") for table in here))
    return good


def test_a_detector_finds_crops_and_turns_the_tables_of_a_page(detr, published, tmp_path):
    detector = published("microsoft/table-transformer-detection")
    good = tables_found(detr, detector, tmp_path, 3)
    assert all(sum(results) > len(results) / 3 for results in good.values()), good
    assert "table row" in detr.error("extract", "--model", detector, min((tmp_path / "images").iterdir()))


@pytest.mark.slow
def test_a_detector_trained_here_finds_the_tables_of_pages_that_it_has_not_seen(detr, tmp_path):
    detr("data", "synth", "--pages", "--out", tmp_path / "pages", "--count", 1000, "--seed", 0)
    detector = tmp_path / "detector"
    detr("train", "--config", "table-detection", "--data", tmp_path / "pages", "--out", detector, "--steps", 800)
    good = tables_found(detr, detector, tmp_path / "unseen", 25)
    assert all(sum(results) > len(results) / 3 for results in good.values()), good


def test_table_transformers_two_models_read_a_pdf_page(detr, extract_by_tatr, published, tmp_path):
    write_pdf(tmp_path / "a.pdf", [CELLS])
    pdf = (tmp_path / "a.pdf").read_text()
    (tmp_path / "a.pdf").write_text(pdf.replace("[0 0 320 130]", "[-140 -500 472 292]"))
    run("pdftoppm", "-png", "-singlefile", tmp_path / "a.pdf", tmp_path / "a")
    run("pdftotext", "-bbox", tmp_path / "a.pdf", tmp_path / "a.html")
    detector = published("microsoft/table-transformer-detection")
    assert (
        rows_of(detr(*extract_by_tatr, "--detector", detector, tmp_path / "a.png", "--format", "csv", "--words"))
        == CELLS
    )


def is_like(table, corners, turned):
    """In the page's pixels, with its rows following each other down the page, or if it is turned, to the right."""
    x, y, width, height = table["bbox"]
    first, last = table["cells"][0]["bbox"], table["cells"][-1]["bbox"]
    in_order = first[0] < last[0] and (first[1] > last[1] if turned else first[1] < last[1])
    return table["turned"] == turned and in_order and [x, y, x + width, y + height] == pytest.approx(corners, abs=50)
