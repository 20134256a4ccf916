"""The controllers' settings. ``docs/controllers.md`` describes each."""

from dataclasses import dataclass
from typing import Literal

from workbench.model.units import SECOND, Nanoseconds


@dataclass(frozen=True, slots=True)
class ControllerPolicy:
    """The defaults are those of Kubernetes 1.34."""

    controller_qps: float | None = 20
    controller_burst: int = 30
    job_backoff: Literal["pod_failures", "work_queue"] = "pod_failures"
    job_counts_deletions: bool = True
    job_initial_backoff: Nanoseconds = 10 * SECOND
    job_max_backoff: Nanoseconds = 600 * SECOND
    job_batch_period: Nanoseconds = SECOND
    node_monitor_grace: Nanoseconds = 50 * SECOND
