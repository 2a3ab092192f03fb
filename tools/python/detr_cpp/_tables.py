"""Tables as cells with text."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from detr_cpp._arguments import as_list, device_name, errors_among, pass_on, share
from detr_cpp._detector import Detector, library_for_all
from detr_cpp._errors import Error
from detr_cpp._frames import typed_frame
from detr_cpp._images import Image, Words, picture_of, words_of
from detr_cpp._library import PathLike, light, path

if TYPE_CHECKING:
    import pandas

# x0, y0, x1, y1: in an image's pixels, or in points from the top left of a PDF's page.
Box = tuple[float, ...]
_NO_BOX = (0.0, 0.0, 0.0, 0.0)


@dataclass
class Cell:
    rows: range
    columns: range
    text: str = ""
    box: Box = _NO_BOX
    score: float = 1.0
    column_header: bool = False
    projected_row_header: bool = False
    confidence: float | None = None  # of its least sure word, if OCR read it
    page: int = 0  # only in a joined table, and only after its first page
    value: float | str | None = None  # a number, with 5% as 0.05; or a date, as 2025-03-31


def _cells_of(rows: Iterable[Any]) -> list[Cell]:
    return [Cell(range(*down), range(*across), text, tuple(box), *rest) for down, across, text, box, *rest in rows]


@dataclass
class Table:
    cells: list[Cell] = field(repr=False)
    file: str = ""
    page: int | None = None  # of a document, counted from 1
    last_page: int | None = None  # differs once tables are joined
    box: Box = _NO_BOX
    caption: str = ""
    score: float = 1.0  # from 0 to 1: the lower, the more it needs a look
    unplaced_words: list[tuple[str, Box]] = field(default_factory=list, repr=False)
    doubts: list[str] = field(default_factory=list)  # sentences that say where to look, and why

    def _fields(self) -> list[tuple[object, ...]]:
        def fields(cell: Cell) -> tuple[object, ...]:
            rows, columns, *rest = vars(cell).values()
            return (rows.start, rows.stop), (columns.start, columns.stop), *rest

        return [fields(cell) for cell in self.cells]

    def _view(self, name: str) -> Any:
        return light().call(name, cells=self._fields())

    @property
    def shape(self) -> tuple[int, int]:
        """With the header's rows."""
        rows, columns, _ = self._view("measure")
        return rows, columns

    def to_pandas(self, types: bool = False) -> "pandas.DataFrame":
        """Header rows name the columns, several as a MultiIndex. A spanning cell fills each of its slots.

        It holds texts, or with `types` the cells' values. A table that has neither values nor doubts is read for them.
        """
        import pandas

        rows, columns, headers = self._view("measure")
        texts = [[""] * columns for _ in range(rows)]
        for cell in self.cells:
            for row in cell.rows:
                texts[row][cell.columns.start : cell.columns.stop] = [cell.text] * len(cell.columns)
        names = pandas.MultiIndex.from_arrays(texts[:headers]) if headers > 1 else texts[0] if headers else None
        if not types:
            return pandas.DataFrame(texts[headers:], columns=names)
        cells = self.cells
        if not self.doubts and all(cell.value is None for cell in cells):
            cells = _with_values([self], "")[0].cells
        frame = typed_frame(cells, range(headers, rows), columns)
        return frame if names is None else frame.set_axis(names, axis="columns")

    def to_html(self) -> str:
        return str(self._view("to_html"))

    def to_csv(self) -> str:
        return str(self._view("to_csv"))

    def to_markdown(self) -> str:
        return str(self._view("to_markdown"))

    def _repr_html_(self) -> str:
        # A notebook would take the text between two dollar signs for a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{self.to_html()}</div>'


def _table_of(members: dict[str, Any]) -> Table:
    table = Table(**members)
    table.cells, table.box = _cells_of(table.cells), tuple(table.box)
    table.page, table.last_page = table.page or None, table.last_page or None
    table.unplaced_words = [(word, tuple(box)) for word, box in table.unplaced_words]
    return table


def _with_values(document: Sequence[Table], locale: str) -> list[Table]:
    found = light().call("with_values", tables=[table._fields() for table in document], locale=locale)
    return [_table_of(members) for members in found]


class Tables(list[Table]):
    """A list that also says what is missing from it."""

    errors: Sequence[str] = ()  # one for each page or file that could not be read


def read_table(file: PathLike) -> Table:
    """HTML, CSV, JSON, a workbook's first sheet, or an image's PASCAL VOC labels."""
    read = _table_of(light().call("read_table", file=path(file)))
    return Table(read.cells, os.fspath(file), doubts=read.doubts)


def read_values(document: Sequence[Table], locale: str = "") -> None:
    """Gives the cells of one document's tables their values anew, and adds doubts, as `extract_tables` does."""
    for table, found in zip(document, _with_values(document, locale), strict=True):
        values = {(cell.rows, cell.columns): cell.value for cell in found.cells}
        for cell in table.cells:
            cell.value = values[cell.rows, cell.columns]
        table.doubts += [doubt for doubt in found.doubts if doubt not in table.doubts]


def grits(truth: Table | PathLike, predicted: Table | PathLike) -> dict[str, float]:
    """Returns what `detr grits --json` prints."""
    first, second = ({"cells": x._fields()} if isinstance(x, Table) else {"file": path(x)} for x in (truth, predicted))
    return dict(light().call("grits", truth=first, predicted=second))


def _with_commas(numbers: str | Iterable[float]) -> str:
    return numbers if isinstance(numbers, str) else ",".join(map(str, numbers))


def _areas_of(area: str | Iterable[Any]) -> list[str]:
    """One area or several, each as --area takes it."""
    items: list[Any] = [area] if isinstance(area, str) else list(area)
    return [_with_commas(one) for one in (items if all(isinstance(x, Iterable) for x in items) else [items])]


def extract_tables(
    source: "Image | Sequence[Image]",
    *,
    model: PathLike | Detector = "builtin",
    detector: PathLike | Detector | None = None,
    pages: str | int | Iterable[int] | None = None,
    area: str | Iterable[Any] = (),
    columns: str | Iterable[float] = (),
    template: PathLike | None = None,
    password: str = "",
    join: bool = False,
    one_header: bool = False,
    text: bool = False,
    locale: str = "",
    ocr: Literal["auto", "always", "never"] = "auto",
    language: str = "auto",
    words: Words | None = None,
    page: int = 0,
    words_scale: float = 0,
    threshold: float | None = None,
    detector_threshold: float | None = None,
    drop_leaders: bool = False,
    keep_blank_rows: bool = False,
    without: str | Sequence[str] = (),
    device: object = None,
    timeout: float = 300,
) -> Tables:
    """The tables of PDFs, scans, images and folders, in order. The keywords are the flags of `detr extract`.

    A page or file that cannot be read gives an InputWarning, and costs no other its tables. If none can, that raises.
    """
    if ocr not in ("auto", "always", "never"):
        raise Error(f'ocr: expected "auto", "always" or "never", found {ocr!r}.')
    if page and words is None:
        raise Error("page: this is the page of a words file. Choose a document's with pages.")
    if not timeout > 0:
        raise Error(f"timeout: expected a number of seconds above 0, found {timeout!r}.")
    models = [model or "builtin", *([detector] if detector and detector != "none" else [])]
    library = library_for_all(models, device_name(device))
    first, second = (x._handle(library) if isinstance(x, Detector) else path(x) for x in (model, detector))
    chosen = "" if pages is None else str(pages) if isinstance(pages, str | int) else ",".join(map(str, pages)) or ","
    tables, messages, failures = Tables(), [], set()

    def keep(result: dict[str, Any]) -> None:
        tables.extend(map(_table_of, result["tables"]))
        messages.extend(result["messages"])
        failures.add(result["failed"])

    messages[:0] = library.work(
        "extract",
        keep,
        sources=[picture_of(item) for item in as_list(source)],
        model=first,
        detector=second,
        pages=chosen,
        areas=_areas_of(area),
        columns=_with_commas(columns),
        template=path(template),
        password=password,
        join=bool(join),
        one_header=bool(one_header),
        text=bool(text),
        locale=locale,
        ocr=ocr,
        language=language,
        words=words_of(words, page, words_scale),
        threshold=share("threshold", threshold),
        detector_threshold=share("detector_threshold", detector_threshold),
        drop_leaders=bool(drop_leaders),
        keep_blank_rows=bool(keep_blank_rows),
        without=as_list(without),
        timeout=float(min(timeout, 1e9)),
        device=device_name(device),
    )
    tables.errors = errors_among(messages)
    if failures == {True}:
        raise Error(tables.errors[0])
    pass_on(messages)
    return tables
