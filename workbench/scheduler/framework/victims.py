"""What preemption evicts as a whole, and in which order it tries to spare them."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf

from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.scheduler.framework.handle import Handle


class Budgets:
    """Counts evictions against the disruption budgets, one pod after another.

    Upstream: preemption/util.go, FilterVictimsWithPDBViolation.
    """

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self.allowed: dict[Resource, int] = {}
        """What is left of each that selects a pod so far."""

    def evict(self, pod: Pod) -> bool:
        """Whether that would break a budget."""
        violating = False
        for budget in self._handle.selecting("PodDisruptionBudget", pod):
            typed = budget.typed
            self.allowed.setdefault(budget, typed.status.disruptions_allowed)
            if pod.labels and not typed.spec.selector.empty and pod.name not in typed.status.disrupted_pods:
                self.allowed[budget] -= 1
                violating |= self.allowed[budget] < 0
        return violating


@dataclass(slots=True, eq=False)
class Victim:
    """One pod, or all the scheduled pods of a group whose disruption mode is ``all``.

    Upstream: preemption/types.go, Victim.
    """

    pods: list[Pod]
    priority: int
    is_group: bool
    """True also for a member on its own."""
    marked: list[tuple[Pod, bool]]
    """Each pod, and whether evicting it would break a budget."""

    @classmethod
    def among(cls, pods: Iterable[Pod], below: int, handle: Handle) -> list["Victim"]:
        """Those that these pods belong to. The ones that would break a budget come first, then the more important."""
        found: dict[object, Victim] = {}
        for pod in pods:
            group = handle.pod_group(pod)
            spec = group.spec if group else None
            if (priority := spec.priority if spec else pod.priority) >= below:
                continue
            if not (group and spec) or spec.disruption_mode.all is None:
                found[pod.uid] = cls([pod], priority, group is not None, [])
            elif group not in found:
                found[group] = cls(handle.scheduled_pods(group), priority, True, [])
        victims = sorted(found.values(), key=cls._importance)
        budgets = Budgets(handle)
        for victim in victims:
            victim.marked = [(pod, budgets.evict(pod)) for pod in victim.pods]
        return sorted(victims, key=lambda victim: not any(violating for _, violating in victim.marked))

    def _importance(self) -> tuple[int, bool, int, float, int]:
        """Smaller for one that matters more.

        Upstream: preemption/util.go, MoreImportantVictim.
        """
        started = min(inf if pod.started_ns is None else pod.started_ns for pod in self.pods)
        return -self.priority, not self.is_group, -len(self.pods), started, self.pods[0].uid
