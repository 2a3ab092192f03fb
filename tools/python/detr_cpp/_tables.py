"""Tables as cells with text."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from detr_cpp._detector import Detector
from detr_cpp._frames import typed_frame
from detr_cpp._images import Image, Words, picture_of
from detr_cpp._library import Error, PathLike, as_list, device_name, errors_among, native, pass_on, share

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

    def _grid(self) -> Any:
        def fields(cell: Cell) -> tuple[object, ...]:
            rows, columns, *rest = vars(cell).values()
            return (rows.start, rows.stop), (columns.start, columns.stop), *rest

        return native.Table([fields(cell) for cell in self.cells])

    @property
    def shape(self) -> tuple[int, int]:
        """With the header's rows."""
        rows, columns = self._grid().shape()
        return rows, columns

    def to_pandas(self, types: bool = False) -> "pandas.DataFrame":
        """Header rows name the columns, several as a MultiIndex. A spanning cell fills each of its slots.

        It holds texts, or with `types` the cells' values. A table that has neither values nor doubts is read for them.
        """
        import pandas

        grid = self._grid()
        (rows, columns), headers = grid.shape(), grid.header_rows()
        texts = [[""] * columns for _ in range(rows)]
        for cell in self.cells:
            for row in cell.rows:
                texts[row][cell.columns.start : cell.columns.stop] = [cell.text] * len(cell.columns)
        names = pandas.MultiIndex.from_arrays(texts[:headers]) if headers > 1 else texts[0] if headers else None
        if not types:
            return pandas.DataFrame(texts[headers:], columns=names)
        cells = self.cells
        if not self.doubts and all(cell.value is None for cell in cells):
            cells = _cells_of(native.with_values([grid], "")[0][0])
        frame = typed_frame(cells, range(headers, rows), columns)
        return frame if names is None else frame.set_axis(names, axis="columns")

    def to_html(self) -> str:
        return str(self._grid().to_html())

    def to_csv(self) -> str:
        return str(self._grid().to_csv())

    def to_markdown(self) -> str:
        return str(self._grid().to_markdown())

    def _repr_html_(self) -> str:
        # A notebook would take the text between two dollar signs for a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{self.to_html()}</div>'


class Tables(list[Table]):
    """A list that also says what is missing from it."""

    errors: Sequence[str] = ()  # one for each page or file that could not be read


def read_table(file: PathLike) -> Table:
    """HTML, CSV, JSON, a workbook's first sheet, or an image's PASCAL VOC labels."""
    cells, doubts = native.ReadTable.read(file).cells_and_doubts()
    return Table(_cells_of(cells), os.fspath(file), doubts=doubts)


def read_values(document: Sequence[Table], locale: str = "") -> None:
    """Gives the cells of one document's tables their values anew, and adds doubts, as `extract_tables` does."""
    found = native.with_values([table._grid() for table in document], locale)
    for table, (cells, doubts) in zip(document, found, strict=True):
        values = {(cell.rows, cell.columns): cell.value for cell in _cells_of(cells)}
        for cell in table.cells:
            cell.value = values[cell.rows, cell.columns]
        table.doubts += [doubt for doubt in doubts if doubt not in table.doubts]


def grits(truth: Table | PathLike, predicted: Table | PathLike) -> dict[str, float]:
    """Returns what `detr grits --json` prints."""
    grids = [table._grid() if isinstance(table, Table) else native.Table.read(table) for table in (truth, predicted)]
    top, con, loc = native.grits(*grids)
    return {"top": top, "con": con, "exact": con == 1} | ({"loc": loc} if all(x.has_boxes() for x in grids) else {})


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
) -> Tables:
    """The tables of PDFs, scans, images and folders, in order. The keywords are the flags of `detr extract`.

    A page or file that cannot be read gives an InputWarning, and costs no other its tables. If none can, that raises.
    """
    if ocr not in native.Ocr.__members__:
        raise Error(f'ocr: expected "auto", "always" or "never", found {ocr!r}.')
    if page and words is None:
        raise Error("page: this is the page of a words file. Choose a document's with pages.")
    thresholds = share("threshold", threshold), share("detector_threshold", detector_threshold)
    reading = native.Ocr.__members__[ocr]
    options = native.ExtractOptions(*thresholds, reading, language, drop_leaders, keep_blank_rows, as_list(without))
    options.point(_areas_of(area), _with_commas(columns), template)
    models = [given._native if isinstance(given, Detector) else os.fspath(given or "") for given in (model, detector)]
    extraction = native.Extraction(
        *models, options, native.Words(words, page, words_scale), join, one_header, text, locale
    )
    chosen = "" if pages is None else str(pages) if isinstance(pages, str | int) else ",".join(map(str, pages)) or ","
    pictures = [picture_of(item) for item in as_list(source)]
    found, messages = native.extract(pictures, chosen, password, extraction, device_name(device))
    tables = Tables()
    for cells, file, first, last, box, caption, score, unplaced, doubts in found:
        left = [(word, tuple(corners)) for word, corners in unplaced]
        tables.append(
            Table(_cells_of(cells), file, first or None, last or None, tuple(box), caption, score, left, doubts)
        )
    tables.errors = errors_among(messages)
    pass_on(messages)
    return tables
