"""Running a scenario under a policy, to the end or one event at a time."""

import gc
import platform
import warnings
from collections.abc import Mapping
from functools import partial
from math import inf
from types import MappingProxyType
from typing import Any, Literal, NoReturn

import numpy as np

from workbench import __version__
from workbench.api import replay
from workbench.api.interrupt import deferred_interrupt
from workbench.api.narrator import Narrator
from workbench.api.policy.policy import Policy, build_setup, choose_policy
from workbench.api.progress import Progress
from workbench.api.run import Run
from workbench.api.run_folder import summarise
from workbench.model.errors import InputError, ModelWarning, warn
from workbench.model.scenario import Scenario
from workbench.model.units import SECOND, Duration, go_duration, nanoseconds
from workbench.model.values import without_collection
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.framework.plugin import Plugin
from workbench.scheduler.framework.timing import Stopwatch
from workbench.sim.attribution.observer import Observer
from workbench.sim.attribution.room import has_own_filters
from workbench.sim.repetition import Repetition
from workbench.sim.world import World

Controllers = Literal["all", "none"]
Record = Literal["all", "pods"]

_STEPS_A_SLICE = 100
_MOST_UNCOLLECTED = 300_000


class Simulation:
    """A run that you can stop and look into. The arguments are those of `simulate`.

    Examples
    --------
    >>> pod = {"kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{"name": "c"}]}}
    >>> simulation = Simulation(Scenario([pod]))
    >>> simulation.queues["active"]
    ['default/a']
    >>> simulation.step()
    ['0.000000 s: default/a is popped for attempt 1']
    """

    def __init__(
        self,
        scenario: Scenario,
        policy: Policy | str | None = None,
        seed: int = 0,
        *,
        controllers: Controllers = "all",
        record: Record = "all",
        time_plugins: bool = False,
        _cache: bool = True,
    ) -> None:
        if not isinstance(scenario, Scenario):
            raise InputError(f"expected a Scenario, not {type(scenario).__name__}; workbench.read makes one from files")
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"seed: expected a whole number from 0, not {seed!r}")
        for name, value, options in (
            ("controllers", controllers, ("all", "none")),
            ("record", record, ("all", "pods")),
        ):
            if value not in options:
                raise InputError(f"{name}: expected {' or '.join(options)}, not {value!r}")
        self._scenario, self._policy = scenario, choose_policy(policy, scenario.config)
        self._settings = {"seed": int(seed), "controllers": controllers, "recorded": record}
        self._setup = build_setup(self._policy)
        live = (plugin for profile in self._setup.profiles for plugin in profile.plugins.values())
        self._stopwatch = Stopwatch(live) if time_plugins else None
        modes = {"controllers": controllers == "all", "detailed": record == "all", "cache": _cache}
        with without_collection():
            self._world = World(scenario, self._setup, seed=int(seed), **modes)
        self._world.start()
        self._narrator: Narrator | None = None
        self._observer: Observer | None = None
        self._warned: set[str] = set()
        self._ended_by = "stopped"

    def __repr__(self) -> str:
        sizes = ", ".join(f"{len(pods)} {place}" for place, pods in self.queues.items())
        return f"Simulation(at {self.now:g} s: {sizes})"

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):
            raise AttributeError(f"a Simulation's {name} cannot be set; make a new Simulation(scenario, policy, seed)")
        super().__setattr__(name, value)

    def __reduce__(self) -> NoReturn:
        # Its timers hold closures and generators, which a copy would share with the original.
        raise TypeError("a Simulation cannot be copied or pickled; a new one with the same arguments plays the same")

    @property
    def now(self) -> float:
        """The virtual time, in seconds."""
        return self._world.clock.now / SECOND

    @property
    def queues(self) -> dict[str, list[str]]:
        """The pods in active, backoff, unschedulable, gated and in_flight; the first two in the order of leaving."""
        return {
            place: [each.pod.key for each in pods] for place, pods in self._world.scheduler.queue.contents().items()
        }

    @property
    def nodes(self) -> Nodes:
        """The nodes and their pods, as plugins see them now."""
        return Nodes(self._world.scheduler.cluster)

    @property
    def plugins(self) -> Mapping[str, Plugin]:
        """This run's copy of each plugin, by name. Of several profiles, the first to have a plugin gives it."""
        profiles = reversed(self._setup.profiles)
        return MappingProxyType({name: plugin for each in profiles for name, plugin in each.plugins.items()})

    def step(self) -> list[str]:
        """Go on until something happens, and say what. The list is empty once the run is over."""
        world, until = self._world, self._scenario.until_ns
        narrator = self._narrator = self._narrator or Narrator(world)
        with narrator.listening():
            while not narrator.lines and world.step(inf if until is None else until):
                narrator.look()
        if not narrator.lines:
            self._finish(until)
        return narrator.lines

    def run(self, until: Duration | None = None, *, progress: bool | None = None) -> Run:
        """Go on to the time ``until``, or else to the scenario's end, and give the tables so far.

        Ctrl-C stops it between two events. It can then be looked into, or run on.
        """
        end = self._scenario.until_ns if until is None else _time("until", until)
        limit = inf if end is None else end
        display, repetition = Progress(progress), Repetition(self._world)
        try:
            with without_collection(), deferred_interrupt() as check:
                while self._run_slice(limit):
                    check()
                    repetition.look(limit)
                    if display.due():
                        display.show(self._progress_line())
                self._finish(end)
                return self.result()
        finally:
            self._world.clock.leap_until = -1
            display.close()

    def _run_slice(self, end: float) -> bool:
        world = self._world
        world.clock.leap_until = end
        if not (self._observer or world).step(end, _STEPS_A_SLICE):
            return False
        world.recorder.pack()
        if gc.get_count()[0] > _MOST_UNCOLLECTED:
            gc.collect(0)  # automatic collection is off, but a plugin may make cycles
        return True

    def _finish(self, end: int | None) -> None:
        self._ended_by = "until" if end is not None else "endless" if self._world.endless else "settled"
        self._world.clock.now = max(self._world.clock.now, end or 0)

    def _progress_line(self) -> str:
        world, total = self._world, len(self._scenario.events)
        queue = world.scheduler.queue
        played = f"{world.player.played:,} of {total:,} events, " if total else ""
        return f"{self.now:,.0f} s simulated: {played}{queue.cycle:,} attempts, {len(queue.queued):,} pods waiting"

    def result(self) -> Run:
        """The tables up to now."""
        world = self._world
        tables = world.tables()
        if self._observer:
            tables |= self._observer.tables(tables)
        remarks = warn_of(world, self._warned)
        info = {
            "source": "model",
            "policy": self._policy.describe(),
            **self._settings,
            "end": self.now,
            "ended_by": self._ended_by,
            "summary": summarise(tables),
            "scenario": self._scenario.about,
            "recounts": dict(world.scheduler.watches.recounts),
            "warnings": remarks,
            **({"plugin_time": self._stopwatch.report()} if self._stopwatch else {}),
            "versions": {"workbench": __version__, "python": platform.python_version(), "numpy": np.__version__},
        }
        run = Run(tables, info)
        again = partial(_replay, self._scenario, self._policy, self._settings, world.clock.now)
        run._attribute = partial(replay.attribute, again, own_filters=has_own_filters(self._setup.profiles))
        return run


def _replay(scenario: Scenario, policy: Policy, settings: dict[str, Any], end: int, ask_all: bool) -> replay.Arrow:
    with warnings.catch_warnings(action="ignore", category=ModelWarning):  # the run itself has given them
        simulation = Simulation(scenario, policy, settings["seed"], controllers=settings["controllers"])
        simulation._observer = Observer(simulation._world, ask_all=ask_all)
        return simulation.run(go_duration(end))._arrow


def warn_of(world: World, already: set[str]) -> list[str]:
    """Warn, once each and with a count, of what the model leaves out."""
    remarks = {note: f"{note} ({count:,} times)" if count > 1 else note for note, count in world.notes.items()}
    for note, remark in remarks.items():
        if note not in already:
            already.add(note)
            warn(remark)
    return list(remarks.values())


def _time(name: str, duration: Duration) -> int:
    try:
        return nanoseconds(duration)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def simulate(
    scenario: Scenario,
    policy: Policy | str | None = None,
    seed: int = 0,
    *,
    until: Duration | None = None,
    controllers: Controllers = "all",
    record: Record = "all",
    attribute: bool = False,
    time_plugins: bool = False,
    progress: bool | None = None,
) -> Run:
    """Play a scenario under a policy. The same arguments give the same tables in any process.

    Parameters
    ----------
    policy
        A `Policy`, or the name of a release. By default 1.34, with the scenario's own configuration if it has one.
    seed
        Breaks ties between nodes, and seeds plugins and controllers. The workload has its own seed.
    until
        When to stop, in place of the scenario's own end.
    controllers
        With ``"none"``, no controller makes pods, taints nodes, evicts or binds volumes.
    record
        With ``"pods"``, the tables of attempts and moves stay empty, so that memory follows pods and not attempts.
    attribute
        Also split each wait by cause, so that `Run.why` needs no replay and works on the saved run.
    time_plugins
        Measure the real time that each plugin takes, into ``run.info["plugin_time"]``.
    progress
        By default, a long run shows its progress in a terminal or a live notebook.

    Examples
    --------
    >>> node = {"kind": "Node", "metadata": {"name": "n1"}, "status": {"capacity": {"cpu": 4, "pods": 110}}}
    >>> pod = {"kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{"name": "c"}]}}
    >>> simulate(Scenario([node, pod])).pods[["pod", "node", "attempts"]]
             pod node  attempts
    0  default/a   n1         1
    """
    simulation = Simulation(scenario, policy, seed, controllers=controllers, record=record, time_plugins=time_plugins)
    # Asking a user's filter might change the run, and asking any would count as its time. Then a replay asks.
    if attribute and record == "all" and not (time_plugins or has_own_filters(simulation._setup.profiles)):
        simulation._observer = Observer(simulation._world, ask_all=True)
    run = simulation.run(until, progress=progress)
    return run._attributed() if attribute else run
