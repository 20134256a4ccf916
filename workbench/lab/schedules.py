"""A CronJob's schedule, moved from the scenario's dates to the wall clock's."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from workbench.model.calendar import Schedule, date_of
from workbench.model.errors import InputError
from workbench.model.kinds import part
from workbench.model.schema import Manifest

NEVER = "0 0 31 2 *"


def _schedule(cron_job: Manifest) -> Schedule:
    return Schedule(cron_job["spec"]["schedule"], cron_job["spec"].get("timeZone") or "UTC")


@dataclass(frozen=True)
class Timetable:
    """A schedule names whole minutes, so the play begins at the same second of a minute as the scenario does."""

    zero: datetime
    """The scenario's date at time 0."""
    length: timedelta
    deadlines: bool = False
    """Whether any CronJob has ``startingDeadlineSeconds``."""

    @property
    def second(self) -> int | None:
        """At which the play must begin. Any will do if it ends before the next whole minute."""
        return self.zero.second if self.deadlines or self.zero.second + self.length.total_seconds() >= 60 else None

    def is_overdue(self, cron_job: Manifest) -> bool:
        """Whether it has a time to make up for at time 0."""
        written = part(cron_job, "status").get("lastScheduleTime") or cron_job["metadata"].get("creationTimestamp")
        since = date_of(written) or self.zero
        if (deadline := cron_job["spec"].get("startingDeadlineSeconds")) is not None:
            since = max(since, self.zero - timedelta(seconds=deadline))
        return _schedule(cron_job).last_between(since, self.zero) is not None

    def moved(self, cron_job: Manifest, wall_zero: datetime) -> str:
        """A schedule that is due at the same times of the run, and in its first minute if the CronJob is overdue.

        Like the real controller, it goes by this machine's zone.
        """
        shift = timedelta(minutes=round((wall_zero - self.zero) / timedelta(minutes=1)))
        dates = [each + shift for each in self._due(_schedule(cron_job))]
        named = dates + [wall_zero] * self.is_overdue(cron_job)
        if not named:
            return NEVER
        minutes, hours = (sorted({getattr(each.astimezone(), unit) for each in named}) for unit in ("minute", "hour"))
        text = f"{','.join(map(str, minutes))} {','.join(map(str, hours))} * * *"
        ticks = [(each + shift).astimezone() for each in self._due(Schedule("* * * * *", "UTC"))]
        if sum(each.minute in minutes and each.hour in hours for each in ticks) > len(dates):
            raise InputError("spec.schedule: the lab cannot move it to the present hour; set an until under 1h")
        return text

    def _due(self, schedule: Schedule) -> Iterator[datetime]:
        date = schedule.first_after(self.zero)
        while date and date <= self.zero + self.length:
            yield date
            date = schedule.first_after(date)
