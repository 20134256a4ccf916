"""A model's run, checked against the real scheduler's."""

from functools import cached_property
from html import escape
from os import PathLike
from typing import Any

import pandas as pd

from workbench.analysis import comparison
from workbench.analysis.pods import seconds
from workbench.analysis.text_tables import table
from workbench.api.run import Run
from workbench.model.errors import InputError
from workbench.model.units import Duration
from workbench.views.comparison import draw_comparison

_BRIEF = ["pod", "differs", "attempt", "model_time", "real_time", "model_result", "real_result"]
_SHOWN = 10


class Comparison:
    """Two runs of one scenario. `compare` makes one."""

    def __init__(self, model: Run, real: Run, tolerance: float) -> None:
        self.model, self.real, self._tolerance = model, real, tolerance

    @cached_property
    def totals(self) -> pd.DataFrame:
        """The main measures, in the columns ``model``, ``real`` and ``ratio``."""
        return comparison.totals(self.model, self.real)

    @cached_property
    def pods(self) -> pd.DataFrame:
        """A row for each pod that was pending in either run, with each side's attempts, bind and node."""
        return comparison.pod_by_pod(self.model, self.real, self._tolerance)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """The pods on which the runs part, earliest first, each with its first differing attempt.

        ``differs`` is ``time``, ``result`` or ``message``; ``attempts`` if only one run made that attempt; ``bound``
        if only the time of the bind differs; and ``existence`` if only one run has the pod. Another node is no
        difference, since ties between nodes are drawn at random.
        """
        return self.pods[self.pods.differs.notna()]

    def plot(self, *, pods: int = 12) -> Any:
        """Draw the pending pods over time, and the attempts of the first pods to part. Returns the two Axes."""
        return draw_comparison(self.model, self.real, self.pods.head(pods))

    def _verdict(self) -> str:
        pods, parted = self.pods, len(self.differences)
        text = f"{len(pods) - parted} of {len(pods)} pods agree in every attempt, within {self._tolerance:g} s."
        if parted:
            first = self.differences.iloc[0]
            text += f" The runs first part at {first.time:.2f} s, on {first.pod}."
            if first.differs == "message":
                text += f" The model says {first.model_message!r}, and the real scheduler {first.real_message!r}."
        both = pods.dropna(subset=["model_node", "real_node"])
        if elsewhere := int((both.model_node != both.real_node).sum()):
            text += f" {elsewhere} went to another node, as happens when nodes tie."
        return text

    def _tables(self) -> list[pd.DataFrame]:
        brief = self.differences[_BRIEF].head(_SHOWN).set_index("pod")
        return [each for each in (self.totals, brief) if len(each)]

    def __repr__(self) -> str:
        tables = (each.astype(object).map(_cell).rename_axis(None).to_string() for each in self._tables())
        return "\n\n".join([self._verdict(), *tables])

    def _repr_html_(self) -> str:
        times = {"model_time": "model's time (s)", "real_time": "real time (s)"}
        tables = "".join(table(each.rename_axis(None).rename(columns=times)).to_html() for each in self._tables())
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(self._verdict())}</p>{tables}</div>'


def _cell(value: Any) -> str:
    if pd.isna(value):
        return "-"
    return format(value, ".0f" if value.is_integer() else ".2f") if isinstance(value, float) else str(value)


def compare(
    simulated: Run | str | PathLike[str], real: Run | str | PathLike[str], *, tolerance: Duration = "200ms"
) -> Comparison:
    """Show where the model's run of a scenario and the lab's run of it part.

    Parameters
    ----------
    simulated, real
        Runs, or their folders.
    tolerance
        By how much two times may differ and still count as the same.

    Examples
    --------
    >>> import workbench as wb
    >>> run = wb.simulate(wb.workloads.batch_cluster(nodes=2, hours=0.1))
    >>> len(compare(run, run).differences)
    0
    """
    ours, theirs = _run("simulated", simulated), _run("real", real)
    if (ours.info.get("source"), theirs.info.get("source")) == ("lab", "model"):
        ours, theirs = theirs, ours
    return Comparison(ours, theirs, seconds("tolerance", tolerance))


def _run(name: str, given: object) -> Run:
    if isinstance(given, str | PathLike):
        return Run.load(given)
    if not isinstance(given, Run):
        raise InputError(f"{name}: expected a Run or its folder, not {type(given).__name__}")
    return given
