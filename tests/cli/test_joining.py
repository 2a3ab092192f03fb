"""`--join` loses nothing, and joins only what is one table."""

import detr_cpp
import pytest
from plain_tables import texts_of
from reports import cells_of, prose, table, text, write_report

CELLS = cells_of(3, 24)
HEAD = text(72, 30, "Annual report") + text(425, 30, "2024")


def joined(detr, tmp_path, *pages):
    return [texts_of(one) for one in detr.json("extract", write_report(tmp_path / "a.pdf", pages), "--join")["tables"]]


def first_page(cells, caption="Table II. Fruit", grid=True):
    return HEAD + prose(70, 20) + text(72, 375, caption) + table(400, cells, grid)


@pytest.mark.parametrize("grid", [False, True])
def test_a_last_row_that_stands_alone(detr, tmp_path, grid):
    second = HEAD + table(70, CELLS[16:17], grid) + prose(130, 30)
    assert joined(detr, tmp_path, first_page(CELLS[:16], grid=grid), second) == [CELLS[:17]]
    assert joined(detr, tmp_path, first_page(CELLS[:16], grid=grid), HEAD + prose(70, 30)) == [CELLS[:16]]


@pytest.mark.parametrize(
    ("line", "count"), [("Table III. Fruit", 2), ("Table II (continued)", 1), ("Figures in thousands", 1)]
)
def test_a_caption_decides(detr, tmp_path, line, count):
    rest = [CELLS[0], *CELLS[16:]]
    found = joined(detr, tmp_path, first_page(CELLS[:16]), text(72, 60, line) + table(85, rest, grid=True))
    assert found == ([CELLS] if count == 1 else [CELLS[:16], rest])


def test_a_row_that_the_page_break_cuts(detr, tmp_path):
    second = table(70, [CELLS[0], ["and its islands", "", "", ""], *CELLS[16:]], grid=True)
    whole = [*CELLS[:15], [CELLS[15][0] + " and its islands", *CELLS[15][1:]], *CELLS[16:]]
    assert joined(detr, tmp_path, first_page(CELLS[:16]), second) == [whole]


def test_the_reported_faults(detr, shared):
    (found,) = detr.json("extract", shared("faults/join-loses-rows/join_last_row.pdf"), "--join")["tables"]
    assert texts_of(found)[-1][0] == "Zed Last"
    (long,) = detr_cpp.extract_tables(shared("faults/ruled-column-collapses/join1200.pdf"), join=True)
    assert (long.shape, len(long.cells)) == ((1201, 4), 4 * 1201)
