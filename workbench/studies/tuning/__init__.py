"""What should I set? A search of the real scheduler's settings, confirmed on what the search never saw."""

from workbench.studies.tuning.result import Tuning
from workbench.studies.tuning.tuner import tune

__all__ = ["Tuning", "tune"]
