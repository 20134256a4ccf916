"""The switches of jobs and their admission. ``docs/jobs.md`` and ``docs/kueue.md`` describe each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from workbench.model.units import SECOND, Nanoseconds


@dataclass(frozen=True, slots=True)
class AdmissionPolicy:
    admission: str | Callable[..., Any] = "kueue"
    """Kueue runs only in a scenario that has its objects."""
    job_speed: Callable[..., float] | None = None
    kueue_requeue_delay: Nanoseconds = SECOND
    # With None, these three are as Kueue's Configuration says.
    kueue_ready_timeout: Nanoseconds | None = None
    kueue_initial_backoff: Nanoseconds | None = None
    kueue_max_backoff: Nanoseconds | None = None

    @property
    def by_function(self) -> bool:
        """Whether a function picks the jobs, be it a stock one or a user's."""
        return self.admission not in ("kueue", "none")
