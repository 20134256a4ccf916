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
from workbench.model.affinity import REQUIRED
from workbench.model.errors import InputError
from workbench.model.scenario import Scenario
from workbench.model.units import nanoseconds
from workbench.views import card
from workbench.views.effects import no_effect
from workbench.views.panel import Panel, Shown
from workbench.workloads import batch_cluster, churn

_STOPS = {
    "initial_backoff": ("0s", "1s", "2s", "5s", "10s", "30s"),
    "max_backoff": ("0s", "1s", "2s", "5s", "10s", "20s", "30s", "60s", "120s", "300s"),
    "flush_period": ("1s", "5s", "10s", "30s", "60s", "300s"),
    "max_stay": ("5s", "10s", "30s", "60s", "120s", "300s", "900s", "never"),
}
_LOADS = (0.3, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 1.0, 1.1)
_AS_IT_IS = 0
_BRIEF = {"runtime": 30, "hours": 4 / 60}
_MOST_ARRIVALS = 12  # a second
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
        loads, note = sorted({*_LOADS, load}), ""
        if isinstance(workload, Scenario) and not workload.events:
            workload, load, note = _for_dump(workload, load)
            loads.insert(0, _AS_IT_IS)
        self._scenario = lru_cache(maxsize=2)(lambda load: scenario_from(workload, "load", load))
        self._base, self._seed = choose_policy(policy, self._scenario(load)), seed
        self._moved: dict[str, str | None] = {}
        self._following = False
        self._panel, self._status = Panel(), widgets.HTML()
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
        super().__init__([widgets.HTML(card.line(note)), top, button, self._status, self._panel.box])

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
        before, was = self._now.run, self.policy
        try:
            self._now = self._simulate()
            self._panel.show(self._now, self._baseline)
        except Exception as error:
            # A notebook shows nothing of an exception in a callback, and the old picture would pass for the new.
            self._status.value = card.line(f"This run failed, so the last one is still shown: {error}", bold=True)
            if not isinstance(error, InputError):
                raise
        else:
            lower = {each: min(_seconds(was.switches[each]), _seconds(self.policy.switches[each])) for each in _STOPS}
            self._status.value = card.line(no_effect(name, before, self.run, lower), bold=True)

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
                slider.options = sorted(stops, key=_seconds)
            slider.value = value
        self._following = False


def _seconds(stop: Any) -> float:
    return inf if stop in (None, "never") else nanoseconds(stop) / 1e9


def _for_dump(dump: Scenario, load: float) -> tuple[Scenario | Callable[[float], Scenario], float, str]:
    """A workload for a scenario that has no events, the load at which it opens, and a word about it."""
    try:
        rate = len(churn(dump, load=1, runtime=_BRIEF["runtime"], hours=1 / 3600).events)
    except InputError as error:
        return dump, load, f"The load slider is off: {error}."
    # In a large cluster pods live longer, so that a run stays quick.
    runtime = round(_BRIEF["runtime"] * max(1, rate / _MOST_ARRIVALS))

    def workload(load: float) -> Scenario:
        return dump if load == _AS_IT_IS else churn(dump, load=load, runtime=runtime, hours=_BRIEF["hours"])

    notes = (each["metadata"].get("annotations") or {} for each in dump.objects if each["kind"] == "Pod")
    has_own_work = any("workbench/runtime" in each for each in notes)
    note = (
        "The input is one moment, and settings only show under change. So the load slider adds copies of its pods to "
        f"its free room, which run for {runtime:,} s on average. Load 0 is the input as it is."
    )
    return workload, _AS_IT_IS if has_own_work else load, note


def _small_cluster(load: float) -> Scenario:
    """Large pods queue for room, so backoff matters. One pod misses its wake-up, so the flush does."""

    def pod(name: str, **spec: Any) -> dict[str, Any]:
        metadata = {"name": name, "labels": {"app": name}}
        return {"kind": "Pod", "metadata": metadata, "spec": {"containers": [{"name": "c"}], **spec}}

    # When `shy` leaves, 1.34 does not wake the pod that it kept away: kubernetes#134393.
    term = {"labelSelector": {"matchLabels": {"app": "overlooked"}}, "topologyKey": "kubernetes.io/hostname"}
    shy = pod("shy", nodeName="node-0", affinity={"podAntiAffinity": {REQUIRED: [term]}})
    events = [
        {"at": 1, "create": pod("overlooked", nodeSelector={"kubernetes.io/hostname": "node-0"})},
        {"at": 5, "delete": {"kind": "Pod", "name": "shy"}},
    ]
    pods = batch_cluster(nodes=3, load=load, sizes={4: 50, 8: 35, 16: 15}, hours=1, runtime="3m", drain="20m")
    return pods.extend([shy], events)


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
        A function from a load to a scenario; or one scenario, which turns the load slider off; or a dump, to which
        that slider adds arrivals. The default is an hour of `workloads.batch_cluster` on three crowded nodes.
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
