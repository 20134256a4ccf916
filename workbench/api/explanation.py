"""What the scheduler would do with each pending pod of a cluster, and why."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from html import escape
from itertools import zip_longest
from typing import Any

import numpy as np

from workbench.api.lacking import lacking
from workbench.api.pod_explanation import Findings, PodExplanation
from workbench.api.policy.policy import Policy, choose_policy, configure, controller_policy
from workbench.api.simulation import Controllers, warn_of
from workbench.api.verdicts.blockers import find_blockers
from workbench.api.verdicts.judge import top_owner
from workbench.api.verdicts.waiting import container_wait
from workbench.api.verdicts.words import some
from workbench.inputs.selection import NOT_CHOSEN_NOMINEES
from workbench.model.errors import InputError, suggest
from workbench.model.pod import Pod, PodSignature
from workbench.model.scenario import Scenario
from workbench.model.units import counted
from workbench.model.values import without_collection
from workbench.scheduler.cache.columns import Array
from workbench.scheduler.cache.memos import Bounded
from workbench.scheduler.plugins.dynamic_resources import Attempt, DynamicResources
from workbench.scheduler.schedule_one import Algorithm, ScheduleResult
from workbench.scheduler.scheduler import Scheduler
from workbench.sim.controllers.directory import owner_key
from workbench.sim.world import World

_MOST_GROUPS, _MOST_TABLES = 50, 20
_NOT_OURS = "waits on {}, which is not a matter of scheduling"


class Explanation(Mapping[str, PodExplanation]):
    """A `PodExplanation` for each pending pod, by ``namespace/name``."""

    def __init__(
        self,
        pods: list[PodExplanation],
        groups: Sequence[list[str]] = (),
        find_remarks: Callable[[], list[str]] = list,
    ) -> None:
        self._pods = {each.pod: each for each in pods}
        self._groups = groups
        """The pods of one owner that fare alike. With none, each pod is shown in full."""
        self._find_remarks = find_remarks

    @cached_property
    def remarks(self) -> list[str]:
        """What is amiss beside pending pods: workloads that lack pods, and bound pods that wait on a container."""
        return self._find_remarks()

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"remarks": self.remarks, "_find_remarks": list}

    def __getitem__(self, pod: str) -> PodExplanation:
        """A copy, so that the dicts which it spells out go when the caller has done with it."""
        return replace(self._pods[pod if "/" in pod else f"default/{pod}"])

    def __iter__(self) -> Iterator[str]:
        return iter(self._pods)

    def __len__(self) -> int:
        return len(self._pods)

    def to_list(self) -> list[dict[str, Any]]:
        """Plain data, as ``workbench explain --json`` prints it."""
        return [each.to_dict() for each in self.values()]

    def iter_json(self) -> Iterator[str]:
        """`to_list` as JSON text, a pod at a time. On a large cluster the whole would not fit in memory."""
        texts: Bounded[str] = Bounded(32)
        opening = "["
        for each in self.values():
            # Pods that were judged together differ only in their names, and writing the rest takes most of the time.
            if (text := texts.get(each._nodes)) is None:
                _, _, _, rest = json.dumps([each.to_dict()], indent=1).split("\n", 3)
                text = texts.keep(each._nodes, rest.removesuffix("\n]"))
            yield f'{opening}\n {{\n  "pod": {json.dumps(each.pod)},\n{text}'
            opening = ","
        yield "\n]\n" if self else "[]\n"

    def _paragraph(self, names: list[str]) -> str:
        first = self[names[0]]
        who = names[0] if len(names) == 1 else f"each of {counted(len(names), 'pod')} ({some(names, most=2)})"
        who = f"{first.owner.replace('/', ' ', 1)}: {who}" if first.owner else who
        if lines := first.blockers.lines():
            preempts = [f"It would preempt {some(first.victims, most=10)} on {first.nominated}."] * bool(first.victims)
            return "\n  ".join([f"{who} fits nowhere", *lines, *preempts, f"The scheduler says: {first.message}"])
        alone = ", if it is placed first" * (len(names) > 1 and not (first.message or first.untried or first.group))
        table = first._table_lines() if len(self._groups) <= _MOST_TABLES else []
        return "\n  ".join([f"{who} {first.verdict}{alone}", *table])

    def __repr__(self) -> str:
        paragraphs = list(
            map(self._paragraph, self._groups[:_MOST_GROUPS]) if self._groups else map(repr, self.values())
        )
        if rest := [self._pods[name] for group in self._groups[_MOST_GROUPS:] for name in group]:
            paragraphs.append(
                f"and {counted(len(rest), 'more pod')}, of which {sum(bool(each.message) for each in rest):,} fit "
                "nowhere; name one with --pod, or choose some with --namespace or --selector"
            )
        return "\n\n".join([*paragraphs, *self.remarks]) or "No pod is pending."

    def _repr_html_(self) -> str:
        if len(self) == 1 and not self.remarks:
            return next(iter(self.values()))._repr_html_()
        return f'<pre class="tex2jax_ignore mathjax_ignore" style="white-space:pre-wrap">{escape(repr(self))}</pre>'


@without_collection()
def explain(
    scenario: Scenario, policy: Policy | str | None = None, *, pod: str | None = None, controllers: Controllers = "none"
) -> Explanation:
    """Judge each pending pod of time 0 on its own, against all nodes.

    Parameters
    ----------
    pod
        Only this one, as ``namespace/name``.
    controllers
        With ``"all"``, controllers first make their pods, taint nodes and bind volumes.

    Examples
    --------
    >>> node = {"kind": "Node", "metadata": {"name": "n1"}, "spec": {"unschedulable": True}}
    >>> node["status"] = {"capacity": {"cpu": 4, "pods": 110}}
    >>> pod = {"kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{"name": "c"}]}}
    >>> explain(Scenario([node, pod]))["default/a"].refused
    {'n1': {'plugin': 'NodeUnschedulable', 'reason': 'node(s) were unschedulable'}}
    """
    if controllers not in ("all", "none"):
        raise InputError(f"controllers: expected all or none, not {controllers!r}")
    policy = choose_policy(policy, scenario)
    world = World(scenario, configure(policy), controller_policy(policy) if controllers == "all" else None, seed=0)
    world.let_controllers_act()
    warn_of(world, set())
    known = {each.key: each for each in world.scheduler.cache.known.values()}
    others = set(scenario.about.get(NOT_CHOSEN_NOMINEES, ()))
    pending = [each for each in known.values() if not each.node_name and each.key not in others]
    if pod is not None:
        key = pod if "/" in pod else f"default/{pod}"
        if key not in known:
            raise InputError(f"there is no pod {key}{suggest(key, [each.key for each in pending])}")
        if node := known[key].node_name:
            if not (wait := container_wait(known[key])):
                raise InputError(f"pod {key} is not pending: it runs on {node}")
            return Explanation([PodExplanation(key, untried=f"it is bound to {node}, and {_NOT_OURS.format(wait)}")])
        return Explanation(list(_judge_all(world, [known[key]])))
    judged = list(_judge_all(world, pending))

    def remarks() -> list[str]:
        return lacking(scenario, policy) + _waiting(world, list(known.values()))

    return Explanation(judged, _grouped(pending, judged), remarks)


def _owner(world: World, pod: Pod) -> str | None:
    name = top_owner(world.api, owner_key(pod))
    return "/".join(name) if name[0] else None


def _grouped(pods: list[Pod], judged: list[PodExplanation]) -> list[list[str]]:
    """Pods that fit nowhere come first, and of those the largest group."""
    groups: dict[tuple[object, ...], list[PodExplanation]] = {}
    for pod, each in zip(pods, judged, strict=True):
        # The pods of a StatefulSet or a DaemonSet each have a signature of their own.
        likeness = (each.owner, *pod.requests.items(), pod.spec.tolerations) if each.owner else (pod.signature,)
        place = each._nodes.feasible.tobytes(), each.nominated, each.group and each._nodes.chosen
        groups.setdefault((*likeness, each.message, each.untried, *place), []).append(each)
    ranked = sorted(groups.values(), key=lambda group: (not group[0].message, not group[0].untried, -len(group)))
    return [[each.pod for each in group] for group in ranked]


def _waiting(world: World, pods: list[Pod]) -> list[str]:
    groups: dict[tuple[str | None, str], list[Pod]] = {}
    for pod in pods:
        if pod.node_name and not pod.terminating and (wait := container_wait(pod)):
            groups.setdefault((_owner(world, pod), wait), []).append(pod)
    remarks = []
    for (owner, wait), group in groups.items():
        who = f"{group[0].key} is bound to {group[0].node_name}"
        if len(group) > 1:
            who = f"each of {counted(len(group), 'pod')} ({some([each.key for each in group], most=2)}) is bound"
        remarks.append(f"{owner.replace('/', ' ', 1) + ': ' if owner else ''}{who}, and {_NOT_OURS.format(wait)}")
    return remarks


def _judge_all(world: World, pods: list[Pod]) -> Iterator[PodExplanation]:
    """Pods of one signature share an answer, unless a plugin or a nomination can tell them apart."""
    scheduler = world.scheduler
    names = [node.name for node in scheduler.cache.nodes]
    shared: dict[PodSignature, PodExplanation] = {}
    members: dict[int, PodExplanation] = {}
    for pod in pods:
        nominated = pod.nominated_node_name or pod.uid in scheduler.cache.nominations
        if untried := world.why_untried(pod):
            yield PodExplanation(pod.key, untried=untried, owner=_owner(world, pod))
        elif key := pod.signature.pod_group:
            if pod.uid not in members:
                members |= _explained_together(key, scheduler, names)
            yield replace(members[pod.uid], owner=_owner(world, pod))
        elif pod.signature in shared and not nominated:
            yield replace(shared[pod.signature], pod=pod.key)
        else:
            algorithm = scheduler.new_algorithm(scheduler.algorithms[pod.spec.scheduler_name].profile)
            algorithm.exhaustive = True
            explained = _explained(pod, scheduler, algorithm.schedule_pod(pod), names)
            explained = replace(explained, owner=_owner(world, pod))
            if not nominated and _is_cacheable(algorithm, pod):
                shared[pod.signature] = explained
            yield explained


def _is_cacheable(algorithm: Algorithm, pod: Pod) -> bool:
    if callable(algorithm.policy.tie_break):
        return False
    profile = algorithm.profile
    points = "preFilter", "filter", "postFilter", "preScore", "score"
    return {plugin.name for point in points for plugin in profile.points[point]}.isdisjoint(profile.uncacheable(pod))


def _explained_together(key: str, scheduler: Scheduler, names: list[str]) -> dict[int, PodExplanation]:
    """By uid: a pod group's members, each as its cycle finds it, with those before it on their nodes."""
    cycle = scheduler.pod_group_cycle
    assert cycle
    pods = [each.pod for each in cycle.queue.groups[key].in_order() if not each.pod.terminating]
    algorithm = scheduler.new_member_algorithm(scheduler.algorithms[pods[0].spec.scheduler_name].profile)
    algorithm.exhaustive = True
    worked_out = replace(cycle, algorithms={algorithm.profile.name: algorithm}).work_out(key, pods)
    victims = [victim.key for outcome in worked_out.outcomes for victim in outcome.victims or ()]
    explained = {}
    for pod, outcome, result in zip_longest(pods, worked_out.outcomes, worked_out.placement.tried):
        own = _explained(pod, scheduler, result, names) if result else PodExplanation(pod.key)
        # The blockers are looked for in the cluster as it is, without the members that went first.
        nodes = own._nodes if pod is pods[0] else replace(own._nodes, find_blockers=None)
        nominated = outcome.nominating.node if outcome.message else own.nominated
        evicts = victims if nominated else []
        explained[pod.uid] = PodExplanation(pod.key, nodes, outcome.message, nominated, evicts, group=key)
    return explained


def _explained(pod: Pod, scheduler: Scheduler, result: ScheduleResult, names: list[str]) -> PodExplanation:
    outcome = result.outcome
    feasible = np.zeros(len(names), bool)
    scores = {}
    if outcome.node:
        feasible[result.cycle.feasible.rows] = True
        size = len(result.cycle.feasible)
        scores = {plugin: np.broadcast_to(_compact(values), size) for plugin, values in result.cycle.scores.items()}
    verdicts = result.diagnosis.verdicts if result.diagnosis else []
    chosen = outcome.node if result.cycle.profile.policy.tie_break != "random" else None
    blockers = partial(find_blockers, scheduler, pod, verdicts) if outcome.result == "unschedulable" else None
    attempt = result.cycle.states[DynamicResources.name].get(DynamicResources.name)
    devices = attempt.devices if isinstance(attempt, Attempt) else None
    nodes = Findings(names, feasible, scores, verdicts, chosen, blockers, devices)
    victims = [victim.key for victim in outcome.victims or ()]
    nominated = outcome.nominating.node or (outcome.node if outcome.node == pod.nominated_node_name else None)
    return PodExplanation(pod.key, nodes, outcome.message, nominated, victims)


def _compact(scores: Array | int) -> Array:
    """In the fewest bytes that hold them."""
    values = np.asarray(scores)
    return values.astype(np.result_type(np.min_scalar_type(values.min()), np.min_scalar_type(values.max())))
