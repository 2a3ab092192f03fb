"""Cells' values as a DataFrame."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import pandas

# What a table prints where it has no figure.
_MISSING = re.compile(r"(?i)[$€£ ]*[-\u2010-\u2015\u2212.…:]*|n[./]? ?a\.?")


class _Cell(Protocol):
    rows: range
    columns: range
    text: str
    value: float | str | None


def _typed_column(cells: Sequence[_Cell | None], index: int) -> "pandas.Series":
    """A column with any other text is one of objects, so that nothing is lost."""
    import pandas

    texts = [cell.text if cell else "" for cell in cells]
    if not any(cell and cell.value is not None for cell in cells):
        return pandas.Series(texts)

    def item(cell: _Cell | None) -> object:
        if cell is None:
            return None
        if isinstance(cell.value, str):
            return pandas.Timestamp(cell.value).as_unit("s")
        if cell.value is not None:
            return int(cell.value) if cell.value == int(cell.value) and abs(cell.value) < 1e15 else cell.value
        is_label = cell.columns.start == 0 < index  # which reaches into this column
        return None if is_label or _MISSING.fullmatch(cell.text) else cell.text

    items = [item(cell) for cell in cells]
    return pandas.Series(items, dtype=object if any(isinstance(one, str) for one in items) else None)


def typed_frame(cells: Sequence[_Cell], rows: range, columns: int) -> "pandas.DataFrame":
    import pandas

    slots = {(row, column): cell for cell in cells for row in cell.rows for column in cell.columns}
    return pandas.DataFrame({i: _typed_column([slots.get((row, i)) for row in rows], i) for i in range(columns)})
