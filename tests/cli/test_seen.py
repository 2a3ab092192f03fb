"""A cell holds what a person sees there, and nothing else."""

import csv
import json
import random
from dataclasses import replace
from pathlib import Path

import detr_cpp
import pytest
from plain_tables import texts_of
from producers import PRODUCERS, WHITE, Shape, Text, box
from reports import COLUMN, HEIGHT, LEFT, PITCH, PROSE, cells_of, page_with, write_report

TOP = 280
SECRET = "77051"


class Page:
    """A table among prose. Each disguise takes a cell of its own, and says what that then shows."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.cells = cells_of(seed, self.chance.randint(6, 9))
        rows = len(self.cells)
        self.free = self.chance.sample([(r, c) for r in range(1, rows) for c in (1, 2, 3)], 3 * (rows - 1))
        self.texts = {
            (r, c): self.text_at(r, c, text) for r, row in enumerate(self.cells) for c, text in enumerate(row)
        }
        self.under, self.over = [], []
        grid = self.chance.random() < 0.5
        right, bottom = LEFT + 4 * COLUMN, TOP + PITCH * rows
        lines = [
            ((LEFT, TOP + PITCH * r), (right, TOP + PITCH * r)) for r in (range(rows + 1) if grid else (0, 1, rows))
        ]
        lines += [((LEFT + COLUMN * c, TOP), (LEFT + COLUMN * c, bottom)) for c in range(5 * grid)]
        self.rest = [Shape(line, width=0.5) for line in lines]
        for y in [*range(80, TOP - 40, 13), *range(bottom + 40, 700, 13)]:
            self.rest.append(Text(LEFT, y, " ".join(self.chance.choices(PROSE, k=30))[:96]))

    @staticmethod
    def text_at(row, column, text, shift=0, **look):
        return Text(LEFT + COLUMN * column + 5 + shift, TOP + PITCH * row + 14, text, **look)

    def cover(self, row, column, colour):
        return box(LEFT + COLUMN * column + 2, TOP + PITCH * row + 3, 60, 15, colour)

    def drawing(self):
        return [*self.under, *self.rest, *self.texts.values(), *self.over]

    def white_on_white(self, r, c):
        self.chance.choice([self.under, self.over]).append(self.text_at(r, c, SECRET, 45, colour=WHITE))

    def blacked_out(self, r, c):
        self.texts[r, c], self.cells[r][c] = self.text_at(r, c, SECRET), ""
        self.over.append(self.cover(r, c, (0, 0, 0)))

    def whited_out_and_printed_again(self, r, c):
        self.under += [self.text_at(r, c, SECRET), self.cover(r, c, WHITE)]

    def light_on_dark(self, r, c):
        self.under += [
            self.cover(r, c, (0.1, 0.2, 0.5)),
            self.text_at(r, c, SECRET, 30, colour=(0.1, 0.2, 0.5), size=8),
        ]
        self.texts[r, c] = replace(self.texts[r, c], colour=WHITE)

    def clipped(self, r, c):
        own = self.texts[r, c]
        self.texts[r, c] = replace(own, text=own.text + " " * 22 + SECRET * 3, clip=(own.x - 2, own.y - 12, 50, 16))

    def printed_twice(self, r, c):
        self.over += [
            replace(self.texts[r, c], x=self.texts[r, c].x + 0.3 * i) for i in range(self.chance.randint(2, 4))
        ]

    def raised(self, r, c):
        self.texts[r, c], self.cells[r][c] = self.text_at(r, c, "97"), "97²"
        self.over.append(replace(self.text_at(r, c, "2", 11.8, size=6.5), y=self.texts[r, c].y - 3.6))

    def drawn_mark(self, r, c):
        own = self.texts.pop((r, c))
        self.cells[r][c], strokes = self.chance.choice(
            [("✓", [((0, -3), (3, 0), (9, -8))]), ("✗", [((0, 0), (7, -7)), ((0, -7), (7, 0))])]
        )
        colour, width = (self.chance.random() / 2, 0.4, 0), self.chance.uniform(0.8, 1.8)
        self.over += [Shape(tuple((own.x + x, own.y + y) for x, y in stroke), colour, width) for stroke in strokes]

    def watermark(self, *_):
        look = {"colour": (self.chance.uniform(0.7, 0.85),) * 3, "degrees": self.chance.choice([30, 45])}
        one = [Text(130, 470, "CONFIDENTIAL", 54, **look)]
        tiled = [Text(x, y, "Internal use", 12, **look) for x in range(40, 560, 110) for y in range(100, 760, 70)]
        self.under += self.chance.choice([one, tiled])


DISGUISES = [Page.white_on_white, Page.blacked_out, Page.whited_out_and_printed_again, Page.light_on_dark]
DISGUISES += [Page.clipped, Page.printed_twice, Page.raised, Page.drawn_mark, Page.watermark]


@pytest.mark.parametrize("seeds", [range(4), pytest.param(range(4, 30), marks=pytest.mark.slow)])
@pytest.mark.parametrize("producer", PRODUCERS)
def test_a_disguised_table_gives_the_plain_ones_cells(detr, tmp_path, monkeypatch, producer, seeds):
    expected = {}
    for seed in seeds:
        page = Page(seed)
        for disguise in page.chance.sample(DISGUISES, 5):
            disguise(page, *page.free.pop())
        expected[producer(tmp_path / f"{seed}.pdf", page.drawing()).name] = page.cells
    monkeypatch.setenv("DETR_TESSERACT", "false")  # none of this needs OCR
    result = detr("extract", tmp_path, "--json")
    assert {Path(found["file"]).name: texts_of(found) for found in json.loads(result.stdout)["tables"]} == expected
    assert "warning" not in result.stderr
    assert not any(
        SECRET in word["text"] for one in json.loads(result.stdout)["tables"] for word in one["unplaced_words"]
    )


def both_ways(detr, file):
    (found,) = detr.json("extract", file)["tables"]
    (table,) = detr_cpp.extract_tables(file)
    assert [cell.text for cell in table.cells] == [cell["text"] for cell in found["cells"]]
    return texts_of(found)


@pytest.mark.parametrize(
    "name",
    [
        *(f"{folder}/table.pdf" for folder in ["invisible-text", "printed-twice", "watermark", "superscripts"]),
        *["drawn-ticks/table.pdf", "unmapped-minus/table.pdf", "watermark/tiled.pdf", "clipped-overflow/table.pdf"],
    ],
)
def test_a_reported_fault_gives_its_table(detr, shared, name):
    file = shared(f"faults/{name}")
    text = file.with_name("table.expected.csv").read_text().translate(str.maketrans("✔✘", "✓✗"))
    expected, found = list(csv.reader(text.splitlines())), both_ways(detr, file)
    if "clipped" in name:  # a long text ends where it is cut
        expected = [
            [ours if len(ours) > 20 and whole.startswith(ours) else whole for whole, ours in zip(*rows, strict=True)]
            for rows in zip(expected, found, strict=True)
        ]
    assert found == expected


def test_marks_that_are_one_path_and_a_level_watermark(detr, tmp_path):
    cells = [[row[0], row[1], "", row[3]] if r else row for r, row in enumerate(cells_of(0))]
    ticks = "".join(f"320 {y} m 323 {y - 3} l 329 {y + 5} l " for y in (HEIGHT - 291 - 20 * r for r in (1, 2, 4)))
    watermark = f"0.8 g BT /F 17 Tf 150 {HEIGHT - 335} Td (Not for release) Tj ET"
    content = f"{page_with(cells, grid=True)} 1.2 w {ticks} S {watermark}"
    for r in (1, 2, 4):
        cells[r][2] = "✓"
    assert both_ways(detr, write_report(tmp_path / "a.pdf", [content])) == cells


STAFF = [
    ["Name", "Department", "Salary", "Bonus"],
    ["Alice Brown", "Finance", "82,500", "4,100"],
    ["Bob Smith", "Sales", "61,200", "9,300"],
    ["Carol White", "Research", "97,400", "2,800"],
    ["David Green", "Legal", "120,000", "7,500"],
    ["Eve Black", "Support", "45,900", "1,200"],
]


@pytest.mark.parametrize(
    ("folder", "changes"),
    [
        (
            "hidden-text-extracted",
            {
                "black_box": {(2, 2): "", (4, 2): ""},
                "clipped2": {(2, 1): "Sales and marketing, re"},
                "whiteout": {(2, 2): "75,000"},
            },
        ),
        *((name, {}) for name in ["form-values-empty", "garbage-text-layer", "scan-with-some-text-vanishes"]),
        *((name, {}) for name in ["page-picture-as-one-table", "upside-down"]),
    ],
)
def test_the_table_of_staff_is_as_it_is_shown(shared, folder, changes):
    files = sorted(file for file in shared(f"faults/{folder}").iterdir() if file.suffix != ".md")
    for file, table in zip(files, detr_cpp.extract_tables(files), strict=True):
        own = changes.get(file.stem, {})
        expected = [[own.get((r, c), text) for c, text in enumerate(row)] for r, row in enumerate(STAFF)]
        assert list(csv.reader(table.to_csv().splitlines())) == expected, file
