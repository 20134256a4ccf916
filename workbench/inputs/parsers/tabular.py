"""Tables as cells of text: delimited files as spreadsheets and people write them, Parquet files and DataFrames."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from workbench.inputs.parsers.files import as_text, open_bytes, title
from workbench.model.errors import InputError, suggest

MAX_BYTES = 256 * 2**20
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50
_BLANKS = frozenset(["", "-", "#n/a", "<na>", "n/a", "na", "nan", "nat", "none", "null"])
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_SPACES = " '\u00a0\u202f\u2019"
_LEADING_NUMBER = re.compile(rf"([+-]?)([0-9.,](?:[0-9.,{_SPACES}]*[0-9])?)\s*(.*)", re.DOTALL)
# A number as it is written where this is the decimal mark, with or without groups of three digits.
_WRITTEN_WITH = {
    mark: re.compile(rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{group}{_SPACES}][0-9]{{3}})+)(?:[{mark}][0-9]*)?")
    for mark, group in (".,", ",.")
}

MAX_ROWS = 2_000_000
_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".ods", ".xls", ".xlsx")
TABLE_SUFFIXES = (".csv", ".tsv", *_PARQUET, *_WORKBOOKS)


@cache
def fold(column: str) -> str:
    """A column's name, without what people vary: ``Submit Time`` is ``submit_time``."""
    return re.sub(r"[\s_-]+", "_", column.strip().casefold())


def _possible_marks(digits: str) -> list[str]:
    return [mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(digits)]


@dataclass(eq=False, repr=False)
class Table:
    """What the rows of one table share."""

    source: str
    header: Sequence[str]
    separator: str = ","
    unit: str = "line"
    rows: list["Row"] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.places = {fold(name): place for place, name in enumerate(self.header)}
        self._marks: dict[str | None, set[str]] = {}
        for place, name in enumerate(self.header):
            if fold(name) and self.places[fold(name)] != place:
                raise InputError(f"{self.source}: two columns are named {name!r}")

    def decimal_marks(self, column: str | None) -> set[str]:
        """The marks that some cell of a column, or of the whole table, proves to be decimal."""
        if column not in self._marks:
            cells = {cell for row in self.rows for cell in (row.cells if column is None else [row[column]])}
            numbers = filter(None, map(_LEADING_NUMBER.fullmatch, cells))
            readings = (_possible_marks(number[2]) for number in numbers if column or not number[3])
            self._marks[column] = {marks[0] for marks in readings if len(marks) == 1}
        return self._marks[column]


@dataclass(slots=True, eq=False)
class Row:
    """One row. Columns are found whatever their letter case, and one that the table lacks is empty."""

    table: Table
    line: int
    cells: Sequence[str]

    def __contains__(self, column: str) -> bool:
        return fold(column) in self.table.places

    def __getitem__(self, column: str) -> str:
        place = self.table.places.get(fold(column), len(self.cells))
        return self.cells[place] if place < len(self.cells) else ""

    @property
    def source(self) -> str:
        return f"{self.table.source}: {self.table.unit} {self.line}"

    def error(self, column: str, problem: object) -> InputError:
        return InputError(f"{self.source}: {column}: {problem}")

    def blank(self, column: str) -> bool:
        """Whether the cell is empty, or has a word for that such as ``NA``."""
        return self[column].casefold() in _BLANKS

    def number(self, column: str) -> float:
        """The finite number in a cell."""
        try:
            value = float(self.plain(column))
        except InputError:
            raise
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(column, f"{self[column]!r} is not a number" if self[column] else "this cell is empty")
        return value

    def plain(self, column: str) -> str:
        """The cell, with its leading number as a program writes it: ``1.024,5 Mi`` is ``1024.5Mi``."""
        text = self[column]
        if text.isdigit() or not (match := _LEADING_NUMBER.fullmatch(text.replace("\u2212", "-"))):
            return text
        sign, digits, unit = match.groups()
        marks = _possible_marks(digits)
        if not marks:
            return text
        mark = self._decimal_mark(column) if len(marks) > 1 and ("." in digits or "," in digits) else marks[0]
        return sign + re.sub(rf"[^0-9{mark}]", "", digits).replace(mark, ".") + unit

    def _decimal_mark(self, column: str) -> str:
        """For a cell such as 1,500, which the table's other numbers must settle."""
        marks = self.table.decimal_marks(column) or self.table.decimal_marks(None)
        if len(marks) == 1:
            return min(marks)
        if "." in self[column] and self.table.separator != ";" and "," not in self.table.decimal_marks(column):
            return "."
        whole = re.sub("[.,]", "", self[column])
        raise self.error(column, f"{self[column]!r} may be {whole} or a decimal; write {whole}, or one more decimal")


def read_rows(path: str | PathLike[str], required: Sequence[str]) -> list[Row]:
    """The rows under the first line that names all the ``required`` columns, without the empty ones."""
    source = title(path)
    with open_bytes(path, MAX_BYTES) as file, as_text(file, source) as decoded:
        text = decoded.read()
    start, separator, header = _find_header(text, required, source)
    table = Table(source, header, separator)
    width = max(place for place, name in enumerate(header, 1) if name)
    for line, cells in _records(text, separator, source):
        if line <= start or not any(cells) or cells == header:
            continue
        if any(cells[width:]):
            hint = f"a cell that holds {separator!r} needs quotes"
            raise InputError(f"{source}: line {line}: {len(cells)} cells under {width} columns; {hint}")
        table.rows.append(Row(table, line, cells))
    for row in table.rows[1:][-1:]:
        if _TOTAL.fullmatch(next(filter(None, row.cells))):
            raise InputError(f"{row.source}: this looks like a row of totals; remove it")
    return table.rows


def _records(text: str, separator: str, source: str, *, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}: line {line}: {error}; look for a quote that is not closed") from None


def _find_header(text: str, required: Sequence[str], source: str) -> tuple[int, str, list[str]]:
    wanted = {fold(name) for name in required}
    candidates = [
        (line, separator, cells)
        for separator in _SEPARATORS
        for line, cells in islice(_records(text[:100_000], separator, source, strict=False), _HEADER_WITHIN)
        if any(cells)
    ]
    if not candidates:
        raise InputError(f"{source}: the file is empty")
    best = max(candidates, key=lambda each: (len(wanted & {*map(fold, each[2])}), sum(map(bool, each[2])), -each[0]))
    require_columns(best[2], required, source)
    return best


def require_columns(header: Sequence[str], required: Iterable[str], source: str) -> None:
    present = {fold(name) for name in header}
    for name in required:
        if fold(name) not in present:
            hint = suggest(name, header) or f"; the columns are {', '.join(repr(each[:40]) for each in header[:20])}"
            raise InputError(f"{source}: there is no column {name!r}{hint}")


def table_rows(table: Any, required: Sequence[str]) -> list[Row]:
    source = title(table) if isinstance(table, str | PathLike) else "the table"
    if not isinstance(table, str | PathLike):
        rows = _frame_rows(table, required, source)
    elif (suffix := Path(table).suffix.lower()) in _PARQUET:
        rows = _frame_rows(_parquet(table, source), required, source)
    elif suffix in _WORKBOOKS:
        raise InputError(f"{source}: save the sheet as CSV, or read it with pandas and pass it to read_table")
    else:
        rows = read_rows(table, required)
    if not rows:
        raise InputError(f"{source}: there are no rows")
    _check_length(len(rows), source)
    return rows


def _check_length(rows: int, source: str) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{source}: this is past the limit of {MAX_ROWS:,} rows")


def _parquet(path: str | PathLike[str], source: str) -> Any:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with open_bytes(path, MAX_BYTES) as file:
        try:
            # Arrow's threads can abort the process if they let go of a Python file while that is exiting.
            parquet = pq.ParquetFile(file, pre_buffer=False)
            _check_length(parquet.metadata.num_rows, source)
            return parquet.read(use_threads=False).to_pandas(maps_as_pydicts="lossy")
        except pa.ArrowException as error:
            raise InputError(f"{source}: this is not a Parquet file: {error}") from None


def _frame_rows(frame: Any, required: Sequence[str], source: str) -> list[Row]:
    import pandas as pd

    frame = pd.DataFrame(frame)
    _check_length(len(frame), source)
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named)
    table = Table(source, [str(name).strip() for name in frame.columns], unit="row")
    require_columns(table.header, required, source)
    # Widened as it is, a 32-bit 0.1 would be 0.10000000149.
    narrow = [name for name, kind in frame.dtypes.items() if kind.kind == "f" and kind.itemsize < 8]
    frame = frame.copy()
    for name in narrow:
        frame[name] = frame[name].to_numpy("float32", na_value=float("nan")).astype(str).astype(float)
    records = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    rows = (Row(table, number, [_cell(value) for value in record]) for number, record in enumerate(records))
    table.rows = [row for row in rows if any(row.cells)]
    return table.rows


def _cell(value: object) -> str:
    if isinstance(value, dict):
        return ",".join(f"{key}={each}" for key, each in value.items() if each is not None)
    if isinstance(value, float):
        # A column of whole numbers with a gap in it has become floats. The last zero settles what 1.234 means.
        return str(int(value)) if value.is_integer() else re.sub(r"\.\d{3}$", r"\g<0>0", str(value))
    if isinstance(value, Iterable) and not isinstance(value, str):
        return ",".join(map(str, value))
    return "" if value is None else str(value).strip()
