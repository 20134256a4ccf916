"""A CronJob's schedule, moved from the scenario's dates to the wall clock's."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from workbench.model.calendar import Schedule
from workbench.model.errors import InputError

NEVER = "0 0 31 2 *"


@dataclass(frozen=True)
class Timetable:
    """A schedule names whole minutes, so the play begins at the same second of a minute as the scenario does."""

    zero: datetime
    """The scenario's date at time 0."""
    length: timedelta

    def moved(self, schedule: Schedule, wall_zero: datetime) -> str:
        """One that is due at the same times of the run. Like the real controller, it goes by this machine's zone."""
        shift = timedelta(minutes=round((wall_zero - self.zero) / timedelta(minutes=1)))
        dates = [each + shift for each in self._due(schedule)]
        if not dates:
            return NEVER
        minutes, hours = (sorted({getattr(each.astimezone(), unit) for each in dates}) for unit in ("minute", "hour"))
        text = f"{','.join(map(str, minutes))} {','.join(map(str, hours))} * * *"
        start = (self.zero + shift).replace(second=0, microsecond=0)
        ticks = (
            start + timedelta(minutes=each)
            for each in range(1, (self.zero + shift + self.length - start) // timedelta(minutes=1) + 1)
        )
        if sum(each.minute in minutes and each.hour in hours for each in map(datetime.astimezone, ticks)) > len(dates):
            raise InputError("spec.schedule: the lab cannot move it to the present hour; set an until under 1h")
        return text

    def _due(self, schedule: Schedule) -> Iterator[datetime]:
        date = schedule.first_after(self.zero)
        while date and date <= self.zero + self.length:
            yield date
            date = schedule.first_after(date)
