"""How the pods that had a node ended: at the end of their work, or killed before it."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.model.tables import Tables

_ROUNDING, _LAB_DELAY = 1e-6, 0.1  # seconds by which a pod's time on its node may differ from its runtime


class Endings(NamedTuple):
    """A value for each pod. One that fails at the end of its runtime, or is deleted with none, is neither kind."""

    completed: NDArray[np.bool_]
    killed: NDArray[np.bool_]
    work_lost: NDArray[np.float64]


def endings(run: Tables, pods: pd.DataFrame) -> Endings:
    ran = (pods.ended - pods.bound).to_numpy(float)
    left = pods.runtime.to_numpy(float) - ran
    slack = _LAB_DELAY if run.info.get("source") == "lab" else _ROUNDING

    def ended_as(*reasons: str) -> NDArray[np.bool_]:
        return np.asarray(pods.end_reason.isin(reasons).to_numpy(bool) & ~np.isnan(ran))

    # A pod that is told to go keeps that reason, even if its work ends within its grace period.
    on_time = np.abs(left) <= slack
    completed = ended_as("completed") | (ended_as("preempted", "evicted", "deleted") & on_time)
    disrupted = ended_as("preempted", "evicted") & ~on_time
    cut_short = ended_as("deleted", "failed") & (left > slack)
    return Endings(completed, disrupted | cut_short, np.where(disrupted, ran, 0.0))
