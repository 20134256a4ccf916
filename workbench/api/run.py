"""The result of a run."""

from os import PathLike

from workbench.tables import Tables


class Run(Tables):
    """The tables of one run, simulated or real, with their measures and plots."""


def load(folder: str | PathLike[str]) -> Run:
    """Read a run folder."""
    return Run.load(folder)
