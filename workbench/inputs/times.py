"""The times of a table: numbers, durations, clock times and dates."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any

from workbench.inputs.parsers.tabular import Row
from workbench.model.errors import InputError
from workbench.model.units import SECOND, Nanoseconds, nanoseconds

TIME_UNITS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": SECOND, "m": 60 * SECOND, "h": 3600 * SECOND, "d": 86400 * SECOND}

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?")
_DURATION = re.compile(r"[+-]?([\d.]+\s*(ns|us|\u00b5s|ms|s|m|h)\s*)+")
# As spreadsheets, pandas and Slurm write a length of time: 0:01:30, 2 days 00:01:30, 2-00:01:30.
_CLOCK = re.compile(r"(?:(\d{1,5})(?:-| days?,? ))?(\d{1,6}):(\d\d):(\d\d(?:[.,]\d+)?)")
_DAY_OR_MONTH_FIRST = re.compile(r"(\d\d?)([./-])(\d\d?)\2\d\d")
# No experiment waits 30 years for its first pod: such numbers count from 1970.
_UNIX_TIME = 10**9 * SECOND
# A spreadsheet keeps a date as the days since 1900.
_SHEET_DATES = range(40_000 * SECOND, 50_000 * SECOND)
_NO_DATE = datetime(1, 1, 1)


def duration(row: Row, column: str, unit: str) -> Nanoseconds:
    length = _length(row, column, unit)
    if length is None:
        raise row.error(column, f"{row[column]!r} is not a duration such as 90, 1m30s or 0:01:30")
    return length


def _length(row: Row, column: str, unit: str) -> Nanoseconds | None:
    text = row.plain(column)
    if clock := _CLOCK.fullmatch(row[column]):
        days, hours, minutes, seconds = clock.groups("0")
        text = f"{int(days) * 24 + int(hours)}h{minutes}m{seconds.replace(',', '.')}s"
    elif _NUMBER.fullmatch(text):
        text = f"{Decimal(text) * TIME_UNITS[unit]:f}ns"
    elif not _DURATION.fullmatch(text):
        return None
    try:
        return nanoseconds(text.replace(" ", ""))
    except InputError as error:
        hint = f"; if it does not count in {unit}, give its unit" if "limit" in str(error) else ""
        raise row.error(column, f"{row[column]!r} {str(error).partition(' ')[2]}{hint}") from None


def arrivals(rows: Sequence[Row], column: str, unit: str | None) -> list[Nanoseconds]:
    """When each row arrives. Dates and Unix times count from the earliest."""
    for row in rows:
        if row.blank(column):
            raise row.error(column, "this row has no time")
    if _length(rows[0], column, unit or "s") is None:
        return _since_first(rows, column)
    times = [duration(row, column, unit or "s") for row in rows]
    first = min(times)
    if (
        unit is None
        and _NUMBER.fullmatch(rows[0].plain(column))
        and first in _SHEET_DATES
        and max(times) in _SHEET_DATES
    ):
        raise rows[0].error(column, "these may be seconds or a spreadsheet's dates; give the unit, s or d")
    return [time - first for time in times] if first >= _UNIX_TIME else times


def _since_first(rows: Sequence[Row], column: str) -> list[Nanoseconds]:
    day_first = _day_first(rows, column)
    dates = [_date(row, column, day_first) for row in rows]
    for row, date in zip(rows, dates, strict=True):
        if (date.tzinfo is None) != (dates[0].tzinfo is None):
            raise row.error(column, "some dates have a time zone and some have none")
    first = min(dates)
    try:
        return [nanoseconds(date - first) for date in dates]
    except InputError:
        raise rows[dates.index(first)].error(column, "this is over 292 years before the last date") from None


def _day_first(rows: Sequence[Row], column: str) -> bool:
    """Whether 01/02/2024 is in February, as the column's other dates show."""
    found = {row: match for row in rows if (match := _DAY_OR_MONTH_FIRST.match(row[column]))}
    day_first = [row for row, match in found.items() if int(match[1]) > 12 or match[2] == "."]
    month_first = [row for row, match in found.items() if int(match[3]) > 12]
    if day_first and month_first:
        raise month_first[0].error(column, f"the month is first here, but the day is in {day_first[0][column]!r}")
    # With a single day in the table, either reading gives the same times.
    if (
        not day_first
        and not month_first
        and len({match.group(1, 3) for match in found.values()}) + (len(found) < len(rows)) > 1
    ):
        row = next(iter(found))
        raise row.error(column, f"{row[column]!r} may have the day or the month first; write dates as 2025-01-31")
    return bool(day_first)


def _date(row: Row, column: str, day_first: bool) -> datetime:
    from dateutil import parser  # type: ignore[import-untyped, unused-ignore]

    text = row[column]
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    with suppress(ValueError, OverflowError):
        day_first = day_first and bool(_DAY_OR_MONTH_FIRST.match(text))
        date: datetime = parser.parse(text, default=_NO_DATE, dayfirst=day_first, tzinfos=_zone)
        if date.year != _NO_DATE.year and not _NUMBER.fullmatch(text):
            return date
    raise row.error(
        column, f"{text!r} is not a time such as 90, 1m30s, 0:01:30 or 2025-01-31 12:00:00+01:00, alike in all rows"
    )


def _zone(name: str | None, offset: int | None) -> Any:
    """Names such as CST mean several offsets."""
    if name and offset is None:
        raise ValueError(name)
    return offset
