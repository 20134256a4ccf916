"""What the engine is handed: built profiles, and the settings of the queue and the cycles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from workbench.model.events import Event
from workbench.model.pod import Pod
from workbench.scheduler.framework.plugin import BuiltIn
from workbench.scheduler.framework.profile import CyclePolicy, Profile
from workbench.scheduler.framework.status import SUCCESS
from workbench.scheduler.queue.entry import QueuedPod
from workbench.scheduler.queue.hints import Registry, Rejectors
from workbench.scheduler.queue.policy import QueuePolicy
from workbench.sim.changes import EventStyle
from workbench.sim.controllers.policy import ControllerPolicy
from workbench.sim.costs import Costs


@dataclass(frozen=True, slots=True)
class Setup:
    profiles: Sequence[Profile]
    queue: QueuePolicy
    cycle: CyclePolicy
    costs: Costs
    style: EventStyle
    controllers: ControllerPolicy


class Profiles:
    """All profiles, as the one queue that they share sees them."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        order = setup.profiles[0].points["queueSort"][0]
        self.sort_key: Callable[[QueuedPod], Any] = order.sort_key
        self.dynamic_order = order.dynamic_order
        self._gates = {profile.name: profile.points["preEnqueue"] for profile in setup.profiles}
        self.registries: dict[str, Registry] = {}
        self._registered: dict[Event, bool] = {}

    def register(self) -> None:
        """Ask the plugins for their events, once they have started."""
        for profile in self._setup.profiles:
            events = {name: profile.events(plugin) for name, plugin in profile.plugins.items()}
            shared = {
                name: each.cacheable
                for name, each in profile.plugins.items()
                if type(each).cacheable is not BuiltIn.cacheable
            }
            self.registries[profile.name] = Registry(events, shared, filtering=self._setup.queue.filter_events)
        self._registered.clear()

    def serves(self, pod: Pod) -> bool:
        return pod.signature.spec.scheduler_name in self._gates

    def gate(self, pod: Pod) -> str | None:
        for plugin in self._gates[pod.signature.spec.scheduler_name]:
            status = plugin.pre_enqueue(pod)
            if status and status.code != SUCCESS:
                return plugin.name
        return None

    def nobody(self, pod: Pod) -> Rejectors:
        return self.registries[pod.signature.spec.scheduler_name].nobody

    def registered(self, event: Event) -> bool:
        """Whether any plugin of any profile wants the event."""
        if (wanted := self._registered.get(event)) is None:
            wanted = self._registered[event] = any(
                registry.registers(name, event) for registry in self.registries.values() for name in registry.events
            )
        return wanted
