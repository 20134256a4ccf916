"""The rows of a DataFrame, a Parquet file or delimited text, all as cells of text."""

import re
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from workbench.inputs.parsers.delimited import MAX_BYTES, Row, Table, read_rows, require_columns
from workbench.inputs.parsers.files import open_bytes, title
from workbench.model.errors import InputError

MAX_ROWS = 2_000_000
_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".ods", ".xls", ".xlsx")
TABLE_SUFFIXES = (".csv", ".tsv", *_PARQUET, *_WORKBOOKS)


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
