"""Playing a cluster until its workloads have come to rest, though it might never end by itself."""

from collections.abc import Callable

from workbench.api.simulation import Simulation
from workbench.model.kinds import Document, part, source_of
from workbench.model.scenario import Scenario
from workbench.model.schema import Manifest
from workbench.model.units import SECOND, Nanoseconds
from workbench.sim.world import World

_MINUTE = 60 * SECOND


def suspended(manifest: Manifest) -> Manifest:
    """A CronJob that makes no Jobs, so that no answer depends on the time of day. Anything else, as it is."""
    if manifest["kind"] != "CronJob":
        return manifest
    return Document.of(manifest | {"spec": part(manifest, "spec") | {"suspend": True}}, source_of(manifest))


def at_rest(scenario: Scenario, *, events: bool) -> Scenario:
    objects = map(suspended, scenario.objects)
    return Scenario(objects, scenario.events if events else (), config=scenario.config, about=scenario.about)


def place_all(simulation: Simulation) -> None:
    """Play the scenario's events, and let the pods that its workloads lack be made, be placed and start."""
    events = simulation._playback.start.scenario.events
    simulation._play(events[-1].at_ns if events else 0)
    _until_still(simulation, _MINUTE, 60 * _MINUTE, _is_starting)


def roll_out(simulation: Simulation) -> None:
    """A controller whose pod was refused tries again within 17 minutes."""
    _until_still(simulation, 20 * _MINUTE, 7 * 24 * 60 * _MINUTE, _has_more_to_come)


def _until_still(
    simulation: Simulation, quiet: Nanoseconds, longest: Nanoseconds, is_busy: Callable[[World], bool]
) -> None:
    world = simulation._world
    end, before = world.clock.now + longest, None
    while world.clock.now < end:
        now = None if is_busy(world) else _state(world)
        if now is not None and now == before:
            return
        before = now
        simulation._play(world.clock.now + quiet)


def _has_more_to_come(world: World) -> bool:
    """As for a run without an end, unless some workload would replace its pods for ever."""
    return _is_starting(world) if world.endless else world.clock.foreground > 0


def _state(world: World) -> object:
    """Pods with a runtime may come and go for ever, so of those only the number that wait counts."""
    ready, pods = world.context.directory.is_ready, world.api.pods.values()
    lasting = [(pod.uid, pod.node_name, pod.terminating, ready(pod)) for pod in pods if pod.runtime_ns is None]
    return lasting, sum(not pod.node_name for pod in pods)


def _is_starting(world: World) -> bool:
    return any(pod.unready and (pod.ready_ns or 0) > world.clock.now for pod in world.api.pods.values())
