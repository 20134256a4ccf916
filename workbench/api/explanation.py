"""What the scheduler would do with each pending pod of a cluster, and why."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from html import escape
from itertools import compress, islice
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.api.policy.policy import Policy, choose_policy, configure, controller_policy
from workbench.api.simulation import Controllers, warn_of
from workbench.inputs.selection import NOT_CHOSEN_NOMINEES
from workbench.model.errors import InputError, suggest
from workbench.model.pod import Pod, PodSignature
from workbench.model.scenario import Scenario
from workbench.scheduler.cache.columns import Array, Mask
from workbench.scheduler.cache.memos import Bounded
from workbench.scheduler.framework.diagnosis import Verdict, statuses_of
from workbench.scheduler.schedule_one import Algorithm
from workbench.sim.world import World

if TYPE_CHECKING:
    import pandas as pd

_MOST_PODS_SHOWN, _MOST_NODES_SHOWN = 20, 30


@dataclass(frozen=True, eq=False)
class _Nodes:
    """What was found on each node. As dicts, that would take 240 bytes for each pod and node."""

    names: Sequence[str] = ()
    feasible: Mask = field(default_factory=lambda: np.zeros(0, bool))
    scores: dict[str, Array] = field(default_factory=dict)
    """By plugin, for the feasible nodes."""
    verdicts: list[Verdict] = field(default_factory=list)
    chosen: str | None = None
    """The winner, if ties are not left to chance."""

    @cached_property
    def placement(self) -> str:
        rows = self.feasible.nonzero()[0]
        totals = sum((column.astype(int) for column in self.scores.values()), np.zeros(len(rows), int))
        best = rows[totals == totals.max()]
        name = self.names[best[0]]
        where = self.chosen or (name if len(best) == 1 else f"one of {len(best)} equal nodes, such as {name}")
        return f"goes to {where} ({len(rows)} of {len(self.names)} nodes fit)"


@dataclass(frozen=True, repr=False, eq=False)
class PodExplanation:
    """One pod, judged on its own against all nodes."""

    pod: str
    _nodes: _Nodes = field(default_factory=_Nodes)
    message: str | None = None
    """The ``FailedScheduling`` text."""
    nominated: str | None = None
    victims: list[str] = field(default_factory=list)
    untried: str | None = None
    """Why the scheduler would make no attempt at all."""

    @cached_property
    def feasible(self) -> list[str]:
        return list(compress(self._nodes.names, self._nodes.feasible.tolist()))

    @cached_property
    def scores(self) -> dict[str, dict[str, int]]:
        """By node and plugin, normalised and weighted. With one feasible node nothing is scored."""
        columns = self._nodes.scores
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return {node: dict(zip(columns, row, strict=True)) for node, row in zip(self.feasible, rows, strict=False)}

    @cached_property
    def refused(self) -> dict[str, dict[str, str]]:
        """By node: the ``plugin`` that refused it and its ``reason``."""
        statuses = statuses_of(self._nodes.verdicts).items()
        names = self._nodes.names
        return {names[row]: {"plugin": plugin, "reason": status.message} for row, (plugin, status) in statuses}

    def to_dict(self) -> dict[str, Any]:
        names = "pod", "feasible", "scores", "refused", "message", "nominated", "victims", "untried"
        return {name: getattr(self, name) for name in names}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PodExplanation) and self.to_dict() == other.to_dict()

    @property
    def verdict(self) -> str:
        """The outcome in a line."""
        if self.untried:
            return f"is not tried: {self.untried}"
        if self.message:
            preempts = f" It would preempt {', '.join(self.victims)} on {self.nominated}." if self.victims else ""
            return f"fits nowhere: {self.message}{preempts}"
        if self.nominated:
            return f"goes to {self.nominated}, which it is nominated to"
        return self._nodes.placement

    def _rows(self, most: int | None = None) -> tuple[list[str], list[list[Any]]]:
        """A header, and a row for each node: the best first, then the refused."""
        plugins = list(next(iter(self.scores.values()), {}))
        scored = [(node, self.scores.get(node, {})) for node in self.feasible]
        scored.sort(key=lambda each: -sum(each[1].values()))
        rows = [[node, None, None, sum(own.values()) if own else None, *own.values()] for node, own in scored[:most]]
        blank = [None] * (1 + len(plugins))
        rows += [[node, each["plugin"], each["reason"], *blank] for node, each in list(self.refused.items())[:most]]
        return ["node", "refused_by", "reason", "total", *plugins], rows

    @property
    def table(self) -> pd.DataFrame:
        """A row for each node: why it was refused, or each plugin's score."""
        import pandas as pd

        header, rows = self._rows()
        return pd.DataFrame(rows, columns=header).astype(dict.fromkeys(header[3:], "Int64")).set_index("node")

    def _cells(self) -> list[list[str]]:
        """The table as text, without empty columns, and cut short if the cluster is large."""
        header, rows = self._rows(_MOST_NODES_SHOWN)
        used = [index for index in range(len(header)) if any(row[index] is not None for row in rows)]
        cells = [["" if row[index] is None else str(row[index]) for index in used] for row in (header, *rows)]
        if more := len(self.feasible) + len(self.refused) - len(rows):
            cells.append([f"and {more:,} more", *[""] * (len(used) - 1)])
        return cells if len(used) > 1 else []

    def __repr__(self) -> str:
        cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
        return "\n".join([f"{self.pod} {self.verdict}", *lines])

    def _repr_html_(self) -> str:
        rows = (
            "".join(f'<t{tag} style="text-align:left">{escape(cell)}</t{tag}>' for cell in row)
            for index, row in enumerate(self._cells())
            for tag in ["d" if index else "h"]
        )
        table = "".join(f"<tr>{row}</tr>" for row in rows)
        title = f"<p><b>{escape(self.pod)}</b> {escape(self.verdict)}</p>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{title}<table>{table}</table></div>'


class Explanation(Mapping[str, PodExplanation]):
    """A `PodExplanation` for each pending pod, by ``namespace/name``."""

    def __init__(self, pods: list[PodExplanation]) -> None:
        self._pods = {each.pod: each for each in pods}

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

    def __repr__(self) -> str:
        if len(self) > _MOST_PODS_SHOWN:
            return "\n".join(f"{each.pod} {each.verdict}" for each in self.values())
        return "\n\n".join(map(repr, self.values())) or "No pod is pending."

    def _repr_html_(self) -> str:
        shown = "".join(each._repr_html_() for each in islice(self.values(), _MOST_PODS_SHOWN))
        more = f"<p>and {len(self) - _MOST_PODS_SHOWN:,} more pods</p>" if len(self) > _MOST_PODS_SHOWN else ""
        return shown + more or "<p>No pod is pending.</p>"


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
    policy = choose_policy(policy, scenario.config)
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
        if known[key].node_name:
            raise InputError(f"pod {key} is not pending: it runs on {known[key].node_name}")
        pending = [known[key]]
    return Explanation(list(_judge_all(world, pending)))


def _judge_all(world: World, pods: list[Pod]) -> Iterator[PodExplanation]:
    """Pods of one signature share an answer, unless a plugin or a nomination can tell them apart."""
    scheduler = world.scheduler
    names = [node.name for node in scheduler.cache.nodes]
    shared: dict[PodSignature, PodExplanation] = {}
    for pod in pods:
        nominated = pod.nominated_node_name or pod.uid in scheduler.cache.nominations
        if untried := world.why_untried(pod):
            yield PodExplanation(pod.key, untried=untried)
        elif pod.signature in shared and not nominated:
            yield replace(shared[pod.signature], pod=pod.key)
        else:
            algorithm = scheduler.new_algorithm(scheduler.algorithms[pod.spec.scheduler_name].profile)
            algorithm.exhaustive = True
            explained = _explained(pod, algorithm, names)
            if not nominated and _is_cacheable(algorithm, pod):
                shared[pod.signature] = explained
            yield explained


def _is_cacheable(algorithm: Algorithm, pod: Pod) -> bool:
    if algorithm.policy.tie_break:
        return False
    profile = algorithm.profile
    points = "preFilter", "filter", "postFilter", "preScore", "score"
    return {plugin.name for point in points for plugin in profile.points[point]}.isdisjoint(profile.uncacheable(pod))


def _explained(pod: Pod, algorithm: Algorithm, names: list[str]) -> PodExplanation:
    result = algorithm.schedule_pod(pod)
    outcome = result.outcome
    feasible = np.zeros(len(names), bool)
    scores = {}
    if outcome.node:
        feasible[result.cycle.feasible.rows] = True
        size = len(result.cycle.feasible)
        scores = {plugin: np.broadcast_to(_compact(values), size) for plugin, values in result.cycle.scores.items()}
    verdicts = result.diagnosis.verdicts if result.diagnosis else []
    nodes = _Nodes(names, feasible, scores, verdicts, outcome.node if algorithm.policy.tie_break else None)
    victims = [victim.key for victim in outcome.victims or ()]
    nominated = outcome.nominating.node or (outcome.node if outcome.node == pod.nominated_node_name else None)
    return PodExplanation(pod.key, nodes, outcome.message, nominated, victims)


def _compact(scores: Array | int) -> Array:
    """In the fewest bytes that hold them."""
    values = np.asarray(scores)
    return values.astype(np.result_type(np.min_scalar_type(values.min()), np.min_scalar_type(values.max())))
