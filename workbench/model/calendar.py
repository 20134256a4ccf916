"""Dates: the moment that a run's time 0 stands for, and when a CronJob's schedule is due."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

from workbench.model.errors import InputError
from workbench.model.schema import Manifest
from workbench.model.units import SECOND, Nanoseconds, named_duration

TIME_ZERO = "time_zero"
"""In a scenario's ``about``."""

_MONDAY = datetime(2024, 1, 1, tzinfo=UTC)
_SHORT_FORMS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_ZONED = re.compile(r"(?:CRON_)?TZ=(\S+)\s+(.*)")
_PAST = ("creationTimestamp", "completionTime", "lastHeartbeatTime", "lastScheduleTime", "lastTransitionTime")


def date_of(value: object) -> datetime | None:
    """None for what is no timestamp. One without a zone is in UTC."""
    with suppress(ValueError):
        date = datetime.fromisoformat(str(value))
        return date if date.tzinfo else date.replace(tzinfo=UTC)
    return None


def time_zero(objects: Iterable[Manifest], about: Mapping[str, Any]) -> datetime:
    """The date that the scenario gives; else the latest that its objects tell of; else midnight before a Monday."""
    if (given := about.get(TIME_ZERO) or about.get("replayed_from")) is not None:
        if not (date := date_of(given)):
            raise InputError(f"about.{TIME_ZERO}: {given!r} is not a time such as 2025-01-31T12:00:00Z")
        return date
    stamps: set[str] = set()
    for manifest in objects:
        status = manifest.get("status")
        conditions = status.get("conditions") if isinstance(status, dict) else None
        for fields in manifest["metadata"], status, *(conditions if isinstance(conditions, list) else ()):
            if isinstance(fields, dict):
                stamps.update(str(fields[name]) for name in _PAST if name in fields)
    return max(filter(None, map(date_of, stamps)), default=_MONDAY)


def since(zero: datetime, date: datetime) -> Nanoseconds:
    return (date.astimezone(UTC) - zero.astimezone(UTC)) // timedelta(microseconds=1) * 1000


def date_at(zero: datetime, time: Nanoseconds) -> datetime:
    return zero.astimezone(UTC) + timedelta(microseconds=time // 1000)


class Schedule:
    """A CronJob's. Its dates are in UTC.

    >>> str(Schedule("30 2 * * MON", "Europe/Paris").first_after(datetime(2025, 1, 1, tzinfo=UTC)))
    '2025-01-06 01:30:00+00:00'
    """

    def __init__(self, text: str, zone: str) -> None:
        if zoned := _ZONED.fullmatch(text.strip()):
            zone, text = zoned.groups()
        try:
            self._zone = ZoneInfo(zone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise InputError(f"timeZone: {zone!r} is not a time zone such as Europe/Paris") from None
        self._period: timedelta | None = None
        if text.startswith("@every "):
            self._period = timedelta(seconds=max(named_duration("schedule", text.removeprefix("@every ")) // SECOND, 1))
            return
        fields = _SHORT_FORMS.get(text.strip(), text).replace("?", "*").split()
        try:
            if len(fields) != 5 or re.search("[Ll#]", fields[2] + fields[4]):
                raise CronSimError("expected five fields, as in '*/5 * * * *'")
            minute, hour, day, month, weekday = fields
            self._hours = CronSim(f"{minute} {hour} {day} * {weekday}", _MONDAY).hours
            CronSim(f"* * * {month} *", _MONDAY)
        except CronSimError as error:
            raise InputError(f"schedule: {text!r} cannot be read: {str(error).lower()}") from None
        # The library follows Debian's cron, which differs from Kubernetes in two ways. To it, */2 leaves a day open;
        # and it makes up for an hour that the clocks skip or repeat, unless the hour is a star.
        day, weekday = re.sub(r"^\*/(?!1$)", "1-31/", day), re.sub(r"^\*/(?!1$)", "0-6/", weekday)
        self._hourly = f"{minute} * {day} {month} {weekday}"

    def _dates(self, start: datetime, *, backwards: bool) -> Iterator[datetime]:
        with suppress(CronSimError):  # 31 February is a common way to say never.
            dates = CronSim(self._hourly, start.astimezone(self._zone), reverse=backwards)
            yield from (each.astimezone(UTC) for each in dates if each.hour in self._hours)

    def first_after(self, start: datetime) -> datetime | None:
        if self._period:
            return start.replace(microsecond=0) + self._period
        return next(self._dates(start, backwards=False), None)

    def last_between(self, start: datetime, end: datetime) -> datetime | None:
        """After ``start``, and up to ``end``."""
        if (first := self.first_after(start)) is None or first > end:
            return None
        if self._period:
            return first + (end - first) // self._period * self._period
        return next(self._dates(end.replace(second=0, microsecond=0) + timedelta(minutes=1), backwards=True))
