"""Many runs: a notebook, a function or a policy at every point of a grid."""

from workbench.studies.sweeps.measures import record
from workbench.studies.sweeps.sweeping import sweep

__all__ = ["record", "sweep"]
