"""All that keeps a pod off each node. The scheduler itself tells only of the first filter that refuses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from workbench.api.verdicts.refusals import Blocker, Refusal, taint_codes
from workbench.api.verdicts.words import some
from workbench.model.pod import Pod
from workbench.model.units import counted
from workbench.scheduler.cache.columns import Array, Mask
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.framework.diagnosis import Verdict
from workbench.scheduler.framework.filtering import run_filter_plugins_with_nominated_pods, run_pre_filter_plugins
from workbench.scheduler.framework.guard import is_users, unwrapped
from workbench.scheduler.framework.plugin import DependsOn, Plugin
from workbench.scheduler.framework.profile import Cycle, Profile
from workbench.scheduler.framework.status import UNSCHEDULABLE, PluginFailure, Status
from workbench.scheduler.scheduler import Scheduler

_MOST_GROUPS = 12


@dataclass(frozen=True, slots=True)
class LikeNodes:
    """Nodes that have the same blockers."""

    count: int
    examples: list[str]
    blockers: list[Blocker]

    def __str__(self) -> str:
        return f"{counted(self.count, 'node')} ({some(self.examples, self.count)})"


@dataclass(frozen=True, slots=True)
class Blockers:
    everywhere: list[Blocker]
    """What is wrong with the pod itself, such as a claim that does not exist."""
    groups: list[LikeNodes]
    """Those that the pod selects are first, and of those the ones that come nearest to taking it."""
    unlisted: int = 0
    """Nodes with yet other blockers."""
    open: int = 0
    """Nodes that no filter refuses."""
    pinned: bool = False
    """Whether the pod names its nodes, as a DaemonSet's does. The others are then left out."""
    crowded: bool = False
    """Whether some node would take it if other pods were elsewhere."""

    @property
    def cause(self) -> str:
        """In a word or two."""
        return [*self.everywhere, *(each for group in self.groups for each in group.blockers)][0].cause

    def lines(self) -> list[str]:
        lines = [f"on any node: {each}" for each in self.everywhere]
        for group in self.groups:
            lines += [f"on {group}:", *(f"  {each}" for each in group.blockers)]
        return lines + [f"on {counted(self.unlisted, 'other node')}: other blockers"] * bool(self.unlisted)

    def sentences(self, most: int) -> str:
        parts = [f"{each.detail[0].upper()}{each.detail[1:]}." for each in self.everywhere if each.detail]
        for group in self.groups[:most]:
            parts.append(f"On {counted(group.count, 'node')}: {' + '.join(map(str, group.blockers))}.")
        if rest := self.unlisted + sum(group.count for group in self.groups[most:]):
            parts.append(f"On {counted(rest, 'node')}: other blockers.")
        return " ".join(parts)


def find_blockers(scheduler: Scheduler, pod: Pod, heard: Iterable[Verdict] = ()) -> Blockers:
    """Ask each filter on its own, about every node.

    Asking a user's filter that is not cacheable might change the run, so only what was ``heard`` from it counts.
    """
    nodes = Nodes(scheduler.cache).everywhere
    if not len(nodes):
        return Blockers([Blocker("no nodes", "the cluster has no nodes")], [])
    profile = scheduler.algorithms[pod.spec.scheduler_name].profile
    everywhere: list[Blocker] = []
    masks: dict[tuple[str, Status], Mask] = {}
    candidates, pinned = np.ones(len(nodes), bool), False
    for name, cycle in _cycles(profile, pod):
        try:
            diagnosis = run_pre_filter_plugins(cycle, nodes)
            if status := diagnosis.pre_filter_status:
                everywhere.append(Refusal(pod, name, status, nodes).of_pod())
                continue
            run_filter_plugins_with_nominated_pods(cycle, diagnosis)
        except PluginFailure as failure:
            everywhere.append(Blocker("error", str(failure)))
            continue
        if cycle.candidates is not None and name == "NodeAffinity":
            candidates, pinned = candidates & cycle.candidates, True
        for _, status, mask, _ in diagnosis.verdicts:
            masks[name, status] = masks.get((name, status), False) | mask
    for plugins, status, mask, _ in heard:
        if not _safe_to_ask(profile.plugins[plugins[0]], pod):
            masks[plugins[0], status] = masks.get((plugins[0], status), False) | mask
    # Later filters stumble over the same missing claim.
    told = tuple(each.detail for each in everywhere)
    masks = {found: mask for found, mask in masks.items() if not found[1].message.endswith(told)}
    if not candidates.any():
        return Blockers(
            [*everywhere, Blocker("node affinity", "the node that it names does not exist")], [], pinned=True
        )
    return replace(_by_node(pod, nodes, masks, candidates), everywhere=list(dict.fromkeys(everywhere)), pinned=pinned)


def _safe_to_ask(plugin: Plugin, pod: Pod) -> bool:
    return not is_users(plugin) or plugin.depends_on(pod) is not DependsOn.ANYTHING


def _cycles(profile: Profile, pod: Pod) -> Iterator[tuple[str, Cycle]]:
    """For each filter that is safe to ask, a cycle that has no other."""
    for plugin in dict.fromkeys([*profile.points["filter"], *profile.points["preFilter"]]):
        if _safe_to_ask(plugin, pod):
            asked = plugin if is_users(plugin) else unwrapped(plugin)
            own = {point: [asked] * (plugin in profile.points[point]) for point in ("preFilter", "filter")}
            yield plugin.name, Cycle(replace(profile, points=own), pod, ())


def _by_node(pod: Pod, nodes: Nodes, masks: dict[tuple[str, Status], Mask], candidates: Mask) -> Blockers:
    refused, hopeless = np.zeros(len(nodes), bool), np.zeros(len(nodes), bool)
    for (_, status), mask in masks.items():
        refused |= mask
        hopeless |= mask & (status.code != UNSCHEDULABLE)
    spoken = {found: mask for found, mask in masks.items() if found[1].reasons}
    rows = (refused & candidates).nonzero()[0]
    codes = [
        taint_codes(pod, nodes) * mask if name == "TaintToleration" else mask for (name, _), mask in spoken.items()
    ]
    ranked = []
    for members in _alike(rows, codes):
        found = [each for each, mask in spoken.items() if mask[members[0]]]
        lasting = sum(status.code != UNSCHEDULABLE for _, status in found)
        unwanted = any(name == "NodeAffinity" for name, _ in found)
        ranked.append(((unwanted, lasting, len(found), -len(members), members[0]), members, found))
    ranked.sort(key=lambda each: each[0])
    groups = []
    for _, members, found in ranked[:_MOST_GROUPS]:
        like = nodes.subset(members)
        blockers = [each for name, status in found for each in Refusal(pod, name, status, like).of_nodes()]
        groups.append(LikeNodes(len(members), like.subset(np.arange(min(len(like), 3))).names, blockers))
    return Blockers(
        [],
        groups,
        unlisted=len(rows) - sum(group.count for group in groups),
        open=int((candidates & ~refused).sum()),
        crowded=bool((candidates & ~hopeless).any()),
    )


def _alike(rows: Array, codes: list[Array]) -> list[Array]:
    """Split the rows into groups that agree in each array."""
    if not len(rows) or not codes:
        return []
    columns = np.array([each[rows] for each in codes], np.int32)
    order = np.lexsort(columns)
    starts = np.flatnonzero(np.diff(columns[:, order]).any(axis=0)) + 1
    return np.split(rows[order], starts)
