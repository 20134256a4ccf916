"""What the scheduler would do with each pending pod of a cluster, and why."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.api.policy.policy import Policy, choose_policy, configure, controller_policy
from workbench.api.simulation import Controllers, warn_of
from workbench.inputs.selection import NOT_CHOSEN_NOMINEES
from workbench.model.errors import InputError, suggest
from workbench.model.pod import Pod
from workbench.model.scenario import Scenario
from workbench.sim.world import World

if TYPE_CHECKING:
    import pandas as pd

_MOST_PODS_SHOWN, _MOST_NODES_SHOWN = 20, 30


@dataclass(frozen=True, repr=False)
class PodExplanation:
    """One pod, judged on its own against all nodes."""

    pod: str
    feasible: list[str] = field(default_factory=list)
    scores: dict[str, dict[str, int]] = field(default_factory=dict)
    """By node and plugin, normalised and weighted. With one feasible node nothing is scored."""
    refused: dict[str, dict[str, str]] = field(default_factory=dict)
    """By node: the ``plugin`` that refused it and its ``reason``."""
    message: str | None = None
    """The ``FailedScheduling`` text."""
    nominated: str | None = None
    victims: list[str] = field(default_factory=list)
    untried: str | None = None
    """Why the scheduler would make no attempt at all."""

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
        totals = {node: sum(self.scores.get(node, {}).values()) for node in self.feasible}
        highest = max(totals.values())
        best = [node for node, total in totals.items() if total == highest]
        where = best[0] if len(best) == 1 else f"one of {len(best)} equal nodes, such as {best[0]}"
        return f"goes to {where} ({len(self.feasible)} of {len(self.feasible) + len(self.refused)} nodes fit)"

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
        return self._pods[pod if "/" in pod else f"default/{pod}"]

    def __iter__(self) -> Iterator[str]:
        return iter(self._pods)

    def __len__(self) -> int:
        return len(self._pods)

    def to_list(self) -> list[dict[str, Any]]:
        """Plain data, as ``workbench explain --json`` prints it."""
        return [vars(each) for each in self.values()]

    def __repr__(self) -> str:
        if len(self) > _MOST_PODS_SHOWN:
            return "\n".join(f"{each.pod} {each.verdict}" for each in self.values())
        return "\n\n".join(map(repr, self.values())) or "No pod is pending."

    def _repr_html_(self) -> str:
        shown = "".join(each._repr_html_() for each in list(self.values())[:_MOST_PODS_SHOWN])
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
    return Explanation([_judge(world, each) for each in pending])


def _judge(world: World, pod: Pod) -> PodExplanation:
    if untried := world.why_untried(pod):
        return PodExplanation(pod.key, untried=untried)
    algorithm = world.scheduler.new_algorithm(world.scheduler.algorithms[pod.spec.scheduler_name].profile)
    algorithm.exhaustive = True
    result = algorithm.schedule_pod(pod)
    outcome = result.outcome
    cycle = result.cycle
    feasible = cycle.feasible.names if outcome.node else []
    columns = {plugin: np.broadcast_to(values, len(feasible)).tolist() for plugin, values in cycle.scores.items()}
    scores = {node: {plugin: own[row] for plugin, own in columns.items()} for row, node in enumerate(feasible)}
    refused = {}
    if diagnosis := result.diagnosis:
        names = diagnosis.nodes.names
        for position, (plugin, status) in diagnosis.statuses().items():
            refused[names[position]] = {"plugin": plugin, "reason": status.message}
    victims = [victim.key for victim in outcome.victims or ()]
    nominated = outcome.nominating.node or (outcome.node if outcome.node == pod.nominated_node_name else None)
    return PodExplanation(pod.key, feasible, scores if columns else {}, refused, outcome.message, nominated, victims)
