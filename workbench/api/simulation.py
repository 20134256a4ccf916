"""Running a scenario under a policy: to the end, or step by step, with forks and changes on the way."""

import platform
import warnings
from collections.abc import Callable, Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import asdict, fields, replace
from functools import partial
from math import inf
from types import MappingProxyType
from typing import Any, Literal, NoReturn, Self

import numpy as np

from workbench.api import replay
from workbench.api.decisions import Decision, open_decision
from workbench.api.interrupt import deferred_interrupt
from workbench.api.narrator import Happening, Narrator
from workbench.api.playback import TIMERS_A_SLICE, Intervention, Moment, Playback, Start
from workbench.api.policy.policy import Policy, admission_policy, choose_policy, configure, controller_policy
from workbench.api.progress import Progress
from workbench.api.run import Run
from workbench.api.run_folder import summarise
from workbench.api.verdicts.judge import Judge
from workbench.model import __version__
from workbench.model.errors import InputError, ModelWarning, suggest, warn
from workbench.model.scenario import Change, Scenario
from workbench.model.schema import Manifest
from workbench.model.units import SECOND, Duration, named_duration
from workbench.model.values import without_collection
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.framework.guard import unwrapped
from workbench.scheduler.framework.plugin import Plugin
from workbench.scheduler.queue.queued_pod import ACTIVE, BACKOFF, GATED, IN_FLIGHT, UNSCHEDULABLE
from workbench.sim.attribution.observer import Observer
from workbench.sim.controllers.custom import Controller
from workbench.sim.repetition import Repetition
from workbench.sim.world import World

Controllers = Literal["all", "none"]
Record = Literal["all", "pods"]


class Simulation:
    """A run that you can stop, look into, change and fork. The arguments are those of `simulate`.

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
        policy = choose_policy(policy, scenario)
        self._playback = Playback(Start(scenario, policy, int(seed), controllers, record, time_plugins, _cache))
        self._warned: set[str] = set()
        self._ended_by = "stopped"

    def __repr__(self) -> str:
        sizes = ", ".join(f"{len(pods)} {place}" for place, pods in self.queues.items())
        return f"Simulation(at {self.now:g} s: {sizes})"

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):
            raise AttributeError(f"a Simulation's {name} cannot be set; for another policy, use fork(policy)")
        super().__setattr__(name, value)

    def __copy__(self) -> Self:
        return self.fork()

    def __deepcopy__(self, memo: object) -> Self:
        return self.fork()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Simulation cannot be pickled; a new one with the same arguments plays the same")

    # Looking inside.

    @property
    def _world(self) -> World:
        return self._playback.world

    @property
    def now(self) -> float:
        """The virtual time, in seconds."""
        return self._world.clock.now / SECOND

    @property
    def queues(self) -> dict[str, list[str]]:
        """The pods in active, backoff, unschedulable, gated and in_flight; the first two in the order of leaving."""
        names = ACTIVE, BACKOFF, UNSCHEDULABLE, GATED, IN_FLIGHT
        return {name: [each.pod.key for each in self._world.scheduler.queue.pods(name)] for name in names}

    @property
    def nodes(self) -> Nodes:
        """The nodes and their pods, as plugins see them now."""
        return Nodes(self._world.scheduler.cache)

    @property
    def plugins(self) -> Mapping[str, Plugin]:
        """This run's copy of each plugin, by name. Of several profiles, the first to have a plugin gives it."""
        profiles = reversed(self._world.scheduler.config.profiles)
        return MappingProxyType({name: unwrapped(plugin) for each in profiles for name, plugin in each.plugins.items()})

    @property
    def controllers(self) -> Mapping[str, Controller]:
        """This run's copy of each controller that you started, by name, also once it has stopped."""
        return MappingProxyType({name: each.controller for name, each in self._playback.own_controllers.items()})

    @property
    def rules(self) -> Mapping[str, object]:
        """This run's copy of each rule of your own, by its switch."""
        of_jobs = {name: rule for name, rule in _fields(self._world.jobs.policy).items() if callable(rule)}
        return MappingProxyType({**self._world.scheduler.config.own_rules, **of_jobs})

    # Going on.

    def step(self) -> list[Happening]:
        """Go on until something happens, and say what. The list is empty once the run is over."""
        end = self._end(None)
        narrator = self._playback.narrator = self._playback.narrator or Narrator(self._world)
        with narrator.listening():
            self._stop_at()
            narrator.look()
            while not narrator.happenings and self._world.step(end):
                narrator.look()
        if not narrator.happenings:
            self._finish(end)
        return narrator.happenings

    def run(self, until: Duration | None = None, *, progress: bool | None = None) -> Run:
        """Go on to the time ``until``, or else to the scenario's end, and give the tables so far.

        Ctrl-C stops it between two events. It can then be looked into, or run on.
        """
        with without_collection():
            self._play(self._end(until), progress)
            return self.result()

    def _play(self, end: float, progress: bool | None = False) -> None:
        self._stop_at()
        display = Progress(progress)
        repetition = Repetition(self._world)
        try:
            with without_collection(), deferred_interrupt() as check:
                while self._playback.step(end):
                    check()
                    repetition.look(end)
                    if display.due():
                        display.show(self._progress_line())
                self._finish(end)
        finally:
            display.close()

    def _refuse_after_error(self) -> None:
        if error := self._world.error:
            raise InputError(
                f"this simulation was cut off at {self.now:g} s, and cannot go on; make a new one ({error})"
            )

    def _end(self, until: Duration | None) -> float:
        self._refuse_after_error()
        end = self._playback.start.scenario.until_ns if until is None else named_duration("until", until)
        return inf if end is None else end

    def _finish(self, end: float) -> None:
        if end == inf:
            self._ended_by = "endless" if self._world.endless else "settled"
        else:
            self._ended_by = "until"
            self._world.clock.now = max(self._world.clock.now, int(end))

    def _progress_line(self) -> str:
        total = len(self._playback.start.scenario.events)
        queue = self._world.scheduler.queue
        played = f"{self._world.player.played:,} of {total:,} events, " if total else ""
        return f"{self.now:,.0f} s simulated: {played}{queue.cycle:,} attempts, {len(queue.queued):,} pods waiting"

    # Steering.

    def apply(self, event: Manifest) -> None:
        """Play an event of a scenario now, such as ``{"cordon": "n1"}``. The scheduler hears of it by its watch."""
        if not isinstance(event, dict) or "at" in event:
            raise InputError("apply: expected an event without `at`, as a dict; run(until=...) to its time first")
        self._apply(Change.parse({"at": 0, **deepcopy(event)}, "apply"))

    def _apply(self, change: Change) -> None:
        self._intervene(Playback.apply, replace(change, at_ns=self._world.clock.now))

    def start_controller(self, controller: Controller) -> None:
        """Start a copy of a controller of your own, now."""
        if not isinstance(controller, Controller) or hasattr(controller, "handle"):
            raise InputError("start_controller: expected a new instance of a subclass of workbench.Controller")
        if not isinstance(controller.workers, int | np.integer) or controller.workers < 1:
            raise InputError(f"workers: expected a whole number from 1, not {controller.workers!r}")
        controller = deepcopy(controller)
        controller.name = controller.name or type(controller).__name__
        if controller.name in self._running_controllers():
            raise InputError(f"controller {controller.name} is still running; stop it, or give this one another name")
        self._intervene(Playback.start_controller, controller)

    def stop_controller(self, name: str, *, drain: bool) -> None:
        """Shut its work queue down. Its process ends now or, with ``drain``, once no worker holds a key.

        Upstream: client-go's queue.go, ShutDown and ShutDownWithDrain.
        """
        if name not in (running := self._running_controllers()):
            raise InputError(f"no controller of yours named {name!r} is running{suggest(str(name), running)}")
        self._intervene(Playback.stop_controller, name, bool(drain))

    def _running_controllers(self) -> list[str]:
        return [name for name, each in self._playback.own_controllers.items() if each.running]

    def next_decision(self, *kinds: Literal["pod", "node"], until: Duration | None = None) -> Decision | None:
        """Go on until the scheduler must choose a pod or a node, or only one of these kinds. None at the end.

        The decision stays open until `choose`. If you `run` or `step` instead, the scheduler makes it.
        """
        if not all(kind in ("pod", "node") for kind in kinds):
            raise InputError(f"next_decision: the kinds are 'pod' and 'node', not {', '.join(map(repr, kinds))}")
        end = self._end(until)
        self._stop_at(*kinds or ("pod", "node"))
        playback = self._playback
        repetition = Repetition(self._world)
        with deferred_interrupt() as check:
            while not (playback.steering.pods or playback.steering.nodes):
                if not playback.step(end, 1):
                    self._finish(end)
                    return None
                if not self._world.clock.fired % TIMERS_A_SLICE:
                    check()
                    repetition.look(end)
        self._ended_by = "stopped"
        return open_decision(playback.steering, self.now)

    def choose(self, option: str | int) -> None:
        """Make the open decision, by an option's name or its position."""
        steering = self._playback.steering
        options = steering.nodes.cycle.feasible.names if steering.nodes else [each.pod.key for each in steering.pods]
        if not options:
            raise InputError("no decision is open; call next_decision first")
        if isinstance(option, str):
            name = f"default/{option}" if steering.pods and "/" not in option else option
            if name not in options:
                raise InputError(f"{option!r} is not among the {len(options)} options{suggest(name, options)}")
            option = options.index(name)
        if type(option) is bool or not isinstance(option, int | np.integer) or not 0 <= option < len(options):
            raise InputError(f"expected the name of an option, or a position below {len(options)}, not {option!r}")
        self._intervene(Playback.choose, int(option))

    def _stop_at(self, *kinds: str) -> None:
        if set(kinds) != self._playback.steering.kinds:
            self._intervene(Playback.stop_at, frozenset(kinds))

    def _intervene(self, method: Callable[..., object], *arguments: object) -> None:
        self._refuse_after_error()
        self._ended_by = "stopped"
        self._playback.intervene(method, *arguments)

    def fork(self, policy: Policy | str | None = None) -> Self:
        """An independent simulation at this same moment.

        With a ``policy``, its scheduler restarts under that: pending pods begin anew in the active queue.
        """
        self._refuse_after_error()
        start = self._playback.start
        if policy is not None:
            policy = _for_restart(choose_policy(policy, start.scenario), start, self._playback.policy)
        fork = object.__new__(type(self))
        vars(fork).update(vars(self), _warned=copy(self._warned), _playback=self._playback.fork())
        if policy is not None:
            fork._intervene(Playback.restart_scheduler, policy)
        return fork

    # Results.

    def result(self) -> Run:
        """The tables up to now."""
        playback = self._playback
        start = playback.start
        tables = self._world.tables()
        tables["workloads"] = Judge(self._world, tables, playback.policy.config).workloads()
        if playback.observer:
            tables |= playback.observer.tables(tables)
        remarks = warn_of(self._world, self._warned)
        info = {
            "source": "model",
            "policy": playback.policy.describe(),
            "seed": start.seed,
            "controllers": start.controllers,
            "recorded": start.record,
            "end": self.now,
            "ended_by": "error" if self._world.error else self._ended_by,
            "summary": summarise(tables),
            "scenario": start.scenario.about,
            "recounts": dict(self._world.recorder.recounts),
            "warnings": remarks,
            **({"steered": steered} if (steered := playback.describe_interventions()) else {}),
            **({"plugin_time": playback.stopwatch.report()} if playback.stopwatch else {}),
            "versions": {"workbench": __version__, "python": platform.python_version(), "numpy": np.__version__},
        }
        run = Run(tables, info)
        again = partial(_replay, start, tuple(playback.interventions), playback.moment)
        run._attribute = partial(replay.attribute, again, own_filters=playback.has_own_filters)
        return run


def _fields(part: Any) -> dict[str, Any]:
    """As `asdict`, but with no copies of rules."""
    return {each.name: getattr(part, each.name) for each in fields(part)}


def _for_restart(policy: Policy, start: Start, present: Policy) -> Policy:
    """With the switches that the controllers and the API server keep, so that the run's record is true."""
    wanted = asdict(configure(policy).features) | asdict(controller_policy(policy))
    kept = asdict(configure(start.policy).features)
    if start.controllers == "all":
        kept |= asdict(controller_policy(start.policy))
    before, after = admission_policy(present), admission_policy(policy)
    wanted |= _fields(after)
    kept |= _fields(replace(before, admission=after.admission) if before.by_function and after.by_function else before)
    differing = {name: value for name, value in kept.items() if wanted[name] != value}
    if changed := [name for name in policy.describe()["changed"] if name in differing]:
        raise InputError(
            "a fork restarts only the scheduler, "
            f"so it cannot change the controllers', the job queue's or the API server's {', '.join(changed)}"
        )
    return replace(policy, _set={**policy._set, **differing}).replace()


def _replay(start: Start, interventions: Sequence[Intervention], end: Moment, ask_all: bool) -> replay.Arrow:
    with warnings.catch_warnings(action="ignore", category=ModelWarning), without_collection():
        playback = Playback(replace(start, record="all", time_plugins=False))
        playback.observer = Observer(playback.world, ask_all=ask_all)
        playback.replay(interventions, end)
        tables = playback.world.tables()
        return tables | playback.observer.tables(tables)


def warn_of(world: World, already: set[str]) -> list[str]:
    """Warn, once each and with a count, of what the model leaves out."""
    remarks = {note: f"{note} ({count:,} times)" if count > 1 else note for note, count in world.notes.items()}
    for note, remark in remarks.items():
        if note not in already:
            already.add(note)
            warn(remark)
    return list(remarks.values())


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
        A `Policy`, or the name of a release. By default `Policy.for_scenario`: what the nodes report, or else 1.34.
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
    if attribute and record == "all" and not (time_plugins or simulation._playback.has_own_filters):
        simulation._playback.observer = Observer(simulation._world, ask_all=True)
    run = simulation.run(until, progress=progress)
    return run._attributed() if attribute else run
