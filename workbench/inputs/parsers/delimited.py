"""Tables of text, as spreadsheets and people write them."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from os import PathLike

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
