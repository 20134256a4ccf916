"""A member of a gang has room only if enough of its fellows have room beside it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from workbench.model.pod import Pod
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.cache.pod_group_state import PodGroupState
from workbench.scheduler.framework.filtering import run_filter_plugins_with_nominated_pods, run_pre_filter_plugins
from workbench.scheduler.framework.guard import is_users
from workbench.scheduler.framework.plugin import DependsOn
from workbench.scheduler.framework.profile import Cycle, Profile
from workbench.scheduler.framework.status import PluginFailure
from workbench.scheduler.framework.trial import Trial
from workbench.scheduler.scheduler import Scheduler
from workbench.sim.attribution.room import FREE, Judge, Room

_TOO_FEW = Room("none", "GangScheduling")


class GangJudge(Judge):
    """The members take the first node that passes the filters, one after another. Nothing is scored."""

    def __init__(self, scheduler: Scheduler, profile: Profile) -> None:
        super().__init__(scheduler, profile)
        reserving = [
            each for each in scheduler.algorithms[profile.name].profile.points["reserve"] if not is_users(each)
        ]
        self._placing = replace(profile, points={**profile.points, "reserve": reserving})
        self._answer = FREE
        self._counts: tuple[int, int, int] | None = None

    def forget(self) -> None:
        self._counts = None

    @property
    def spare(self) -> int:
        return 0

    def after(self, pod: Pod, moved: Sequence[Pod], filled: Sequence[int], freed: Sequence[int]) -> Room:
        if self._counts != _counts(self._group_of(pod)):
            return self.ask(pod)
        if max(self._depends.values(), default=DependsOn.NOTHING) > DependsOn.ROOM:
            return self.ask(pod) if moved else self._answer
        return self.ask(pod) if (filled if self._answer is FREE else freed) else self._answer

    def ask(self, pod: Pod) -> Room:
        group = self._group_of(pod)
        self._answer = super().ask(pod)
        self._counts = _counts(group) if self._cache.nodes else None
        needed = group.min_count - len(group.scheduled)
        if self._answer is FREE and needed > 1 and not self._have_room(group, needed):
            self._answer = _TOO_FEW
        return self._answer

    def _group_of(self, pod: Pod) -> PodGroupState:
        return self._cache.pod_groups[str(pod.signature.pod_group)]

    def _have_room(self, group: PodGroupState, needed: int) -> bool:
        cache = self._cache
        pods = [cache.known[uid] for uid in sorted(group.members - group.scheduled.keys())]
        may_fail = len(pods) - needed
        with Trial(cache) as trial:
            for pod in pods:
                if needed and may_fail >= 0:
                    placed = self._place(trial, pod)
                    needed -= placed
                    may_fail -= not placed
        return not needed

    def _place(self, trial: Trial, pod: Pod) -> bool:
        cache = self._cache
        cycle = Cycle(self._placing, pod, self._placing.uncacheable(pod))
        with suppress(PluginFailure):
            diagnosis = run_pre_filter_plugins(cycle, Nodes(cache))
            if diagnosis.pre_filter_status is None:
                run_filter_plugins_with_nominated_pods(cycle, diagnosis)
            if diagnosis.none_fit:
                return False
            if pod.uid not in cache.nominations:  # or else its room is held already
                trial.assume_and_reserve(cycle, cache.nodes[int(diagnosis.feasible.argmax())].name)
            return True
        return False


def _counts(group: PodGroupState) -> tuple[int, int, int]:
    return len(group.members), len(group.scheduled), group.min_count
