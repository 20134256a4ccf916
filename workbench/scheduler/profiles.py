"""All profiles together, as the one queue that they share sees them."""

from collections.abc import Callable, Sequence
from typing import Any

from workbench.model.events import Event
from workbench.model.pod import Pod
from workbench.scheduler.framework.guard import is_users, keys_of_many
from workbench.scheduler.framework.plugin import defines
from workbench.scheduler.framework.profile import Profile
from workbench.scheduler.framework.status import SUCCESS
from workbench.scheduler.queue.heap import Ranking
from workbench.scheduler.queue.hints import QueueingHintMap, Rejectors
from workbench.scheduler.queue.queued_pod import QueuedPod
from workbench.scheduler.settings import CyclePolicy


class Profiles:
    """Upstream: profile/profile.go, Map."""

    def __init__(self, profiles: Sequence[Profile], policy: CyclePolicy) -> None:
        self._profiles = profiles
        self._policy = policy
        (queue_sort,) = profiles[0].points["queueSort"]
        self.sort_key: Callable[[QueuedPod], Any] = queue_sort.sort_key
        self.has_users_sort = is_users(queue_sort)
        self.ranking: Ranking | None = None
        if defines(queue_sort, "group_key"):
            self.ranking = Ranking(queue_sort.sort_group, keys_of_many(queue_sort, "group_key"))
        elif queue_sort.dynamic_order:
            self.ranking = Ranking(None, keys_of_many(queue_sort, "sort_key"))
        self.hint_maps: dict[str, QueueingHintMap] = {}
        self._pre_enqueue = {each.name: each.points["preEnqueue"] if policy.pre_enqueue else () for each in profiles}
        self._registered: dict[Event, bool] = {}

    def build_queueing_hint_maps(self, *, share_hints: bool) -> None:
        """Ask the plugins for their events, once they have started.

        Upstream: scheduler.go, buildQueueingHintMap.
        """
        for profile in self._profiles:
            found = {name: profile.register(plugin) for name, plugin in profile.plugins.items()}
            if not share_hints:
                found = {name: each._replace(shares_hints=lambda pod: False) for name, each in found.items()}
            self.hint_maps[profile.name] = QueueingHintMap(
                found, filtering=self._policy.filter_events, gate_filters=self._policy.gate_filters_events
            )
        self._registered.clear()

    def responsible_for_pod(self, pod: Pod) -> bool:
        return pod.signature.scheduler_name in self._pre_enqueue

    def gating_plugin(self, pod: Pod) -> str | None:
        """Upstream: scheduling_queue.go, runPreEnqueuePlugins."""
        for plugin in self._pre_enqueue[pod.signature.scheduler_name]:
            status = plugin.pre_enqueue(pod)
            if status and status.code != SUCCESS:
                return plugin.name
        return None

    def no_rejectors(self, pod: Pod) -> Rejectors:
        return self.hint_maps[pod.signature.scheduler_name].no_rejectors

    def is_event_of_interest(self, event: Event) -> bool:
        """Whether any plugin of any profile has registered it.

        Upstream: scheduling_queue.go, isEventOfInterest.
        """
        if (wanted := self._registered.get(event)) is None:
            maps = self.hint_maps.values()
            wanted = any(each.registered(name, event) for each in maps for name in each.registrations)
            self._registered[event] = wanted
        return wanted
