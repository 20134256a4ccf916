"""Sliders for a policy and a load, joined to the simulator."""

import dataclasses
from collections.abc import Callable
from functools import lru_cache
from math import inf
from typing import Any

import ipywidgets as widgets
from matplotlib.figure import Figure

from workbench.analysis.measuring import Measurer
from workbench.api.policy.policy import Policy, choose_policy
from workbench.api.policy.releases import RELEASES
from workbench.api.run import Run
from workbench.api.simulation import simulate
from workbench.api.workload import scenario_from
from workbench.model.errors import InputError
from workbench.model.scenario import Scenario
from workbench.model.units import nanoseconds
from workbench.views import card
from workbench.views.panel import Panel, Shown
from workbench.workloads import batch_cluster

_STOPS = {
    "initial_backoff": ("0s", "1s", "2s", "5s", "10s", "30s"),
    "max_backoff": ("0s", "1s", "2s", "5s", "10s", "20s", "30s", "60s", "120s", "300s"),
    "flush_period": ("1s", "5s", "10s", "30s", "60s", "300s"),
    "max_stay": ("5s", "10s", "30s", "60s", "120s", "300s", "900s", "never"),
}
_LOADS = (0.3, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 1.0, 1.1)
_SLIDER = {"continuous_update": False, "style": {"description_width": "100px"}}


class Explorer(widgets.VBox):  # type: ignore[misc]
    """What `explorer` returns.

    Attributes
    ----------
    controls
        The widgets by name: ``release``, ``load``, ``initial_backoff``, ``max_backoff``, ``flush_period``,
        ``max_stay``, ``time`` and ``pod``. Setting one's ``value`` is the same as moving it.
    run, policy
        What is shown now.
    """

    def __init__(
        self, workload: Scenario | Callable[..., Scenario], policy: Policy | None, load: float, seed: int
    ) -> None:
        self._scenario = lru_cache(maxsize=2)(lambda load: scenario_from(workload, "load", load))
        self._base, self._seed = choose_policy(policy, self._scenario(load).config), seed
        self._moved: dict[str, str | None] = {}
        self._following = False
        self._panel, self._status = Panel(), widgets.HTML()
        loads = sorted({*_LOADS, load})
        settings = {
            "release": widgets.Dropdown(options=list(RELEASES), value=self._base.release, style=_SLIDER["style"]),
            "load": widgets.SelectionSlider(options=loads, value=load, disabled=not callable(workload), **_SLIDER),
            **{name: widgets.SelectionSlider(options=stops, **_SLIDER) for name, stops in _STOPS.items()},
        }
        self.controls = {**settings, "time": self._panel.time, "pod": self._panel.pod}
        self._now = self._baseline = self._simulate()
        self._panel.show(self._now, self._baseline)
        for name, widget in settings.items():
            widget.description = name.replace("_", " ")
            widget.observe(lambda change, name=name: self._on_change(name, change.new), "value")
        button = widgets.Button(description="Pin as baseline")
        button.on_click(lambda _: self.pin())
        pairs = [widgets.VBox([*settings.values()][index : index + 2]) for index in (0, 2, 4)]
        top = widgets.HBox(pairs, layout={"flex_flow": "row wrap"})
        super().__init__([top, widgets.HBox([button, self._status]), self._panel.box])

    def __repr__(self) -> str:
        return f"Explorer({self._now.settings})"

    @property
    def figure(self) -> Figure:
        """The picture as it is now, for a page that has no kernel behind it."""
        return self._panel.figure

    def pin(self) -> None:
        """Make the present run the baseline."""
        self._baseline = self._now
        self._panel.show(self._now, self._baseline)

    def _on_change(self, name: str, value: Any) -> None:
        if self._following:
            return
        if name in _STOPS:
            self._moved[name] = None if value == "never" else value
        self._status.value = card.line("Simulating...")
        try:
            self._now = self._simulate()
            self._panel.show(self._now, self._baseline)
        except Exception as error:
            # A notebook shows nothing of an exception in a callback, and the old picture would pass for the new.
            self._status.value = card.line(f"This run failed, so the last one is still shown: {error}", bold=True)
            if not isinstance(error, InputError):
                raise
        else:
            self._status.value = ""

    def _simulate(self) -> Shown:
        load = self.controls["load"]
        policy = dataclasses.replace(self._base, release=self.controls["release"].value).replace(**self._moved)
        shown = {name: policy.switches[name] or "never" for name in _STOPS}
        self._follow(shown)
        self.run: Run = simulate(self._scenario(load.value), policy, self._seed, progress=False)
        self.policy = policy
        words = "{}, backoff {initial_backoff} to {max_backoff}, flush every {flush_period}, max stay {max_stay}"
        words = words.format(policy.release, **shown) + ("" if load.disabled else f", load {load.value:g}")
        if unreal := policy.unreal():
            words += f" (no real scheduler accepts this {', '.join(unreal)})"
        return Shown(self.run, words, Measurer(self.run).overall())

    def _follow(self, values: dict[str, str]) -> None:
        """Put the sliders where the policy is, since those that the user has not moved follow the release."""
        self._following = True
        for name, value in values.items():
            slider = self.controls[name]
            if value not in slider.options:
                stops = [*slider.options, value]
                slider.options = sorted(stops, key=lambda stop: inf if stop == "never" else nanoseconds(stop))
            slider.value = value
        self._following = False


def _small_cluster(load: float) -> Scenario:
    return batch_cluster(nodes=8, load=load, hours=4 / 60, runtime="30s")


def explorer(
    workload: Scenario | Callable[..., Scenario] = _small_cluster,
    policy: Policy | None = None,
    *,
    load: float = 0.9,
    seed: int = 0,
) -> Explorer:
    """A widget that simulates again whenever a slider moves, and shows the result beside a pinned baseline.

    Parameters
    ----------
    workload
        A function from a load to a scenario; or one scenario, which turns the load slider off.
        The default is four minutes of `workloads.batch_cluster`, with 30-second pods on 8 nodes.
    policy
        Where the controls start. Its plugins and its other switches stay as the release changes.
    load
        Where the load slider starts.
    seed
        Breaks ties between nodes.

    Examples
    --------
    >>> view = explorer()
    >>> view.controls["max_backoff"].value = "60s"
    >>> view.policy
    Policy(1.34, max_backoff=60s)
    """
    return Explorer(workload, policy, load, seed)
