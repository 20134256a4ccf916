"""Keeps pods off nodes whose taints they do not tolerate, and steers them away from soft taints."""

from functools import partial
from string import Template

import numpy as np

from workbench.model.events import On
from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.model.selectors import untolerated
from workbench.scheduler.framework.interface import Array, CycleState, DependsOn, Nodes, Plugin, Refusals, Status

HARD = ("NoSchedule", "NoExecute")


def count_untolerated(pod: Pod, nodes: Nodes, *effects: str) -> Array:
    tolerations = pod.spec.tolerations
    key = "untolerated", effects, tolerations
    return nodes.column(key, lambda node: untolerated(node.taints, tolerations, *effects))


def _effects(nodes: Nodes) -> set[str]:
    return nodes.memo("taint effects", _find_effects, ["taints"])


def _find_effects(every: Nodes) -> set[str]:
    return {effect for effect in (*HARD, "PreferNoSchedule") if _tainted(every, effect).any()}


def _tainted(nodes: Nodes, effect: str) -> Array:
    return nodes.column(("tainted", effect), lambda node: bool(node.taints and untolerated(node.taints, (), effect)))


def percent_of_highest(scores: Array) -> Array:
    percent: Array = 100 * scores // max(int(scores.max()), 1)
    return percent


class TaintToleration(Plugin):
    def __init__(self, *, taint_reason: str = "node(s) had untolerated taint(s)") -> None:
        self.taint_reason = taint_reason
        """``$key`` and ``$value`` stand for those of a node's first untolerated taint."""
        self._tainted = Status.unresolvable(taint_reason)

    def events(self) -> list[On]:
        return [
            On("Node", "add", "taint", hint=_now_tolerated),
            On("Pod", "toleration", hint=lambda pod, old, new: new.uid == pod.uid),
        ]

    def depends_on(self, pod: Pod) -> DependsOn:
        return DependsOn.NODES if _effects(self.handle.nodes) else DependsOn.NOTHING

    def filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Refusals | None:
        if _effects(nodes).isdisjoint(HARD):
            return None
        if "$" not in self.taint_reason:
            return {self._tainted: count_untolerated(pod, nodes, *HARD) > 0}
        refusals = nodes.memo((self, pod.spec.tolerations), partial(self._refusals_by_taint, pod), ["taints"])
        return {status: nodes.take(mask) for status, mask in refusals.items()}

    def _refusals_by_taint(self, pod: Pod, every: Nodes) -> Refusals:
        reasons = every.column((self, pod.spec.tolerations), partial(self._reason, pod))
        return {Status.unresolvable(str(reason)): reasons == reason for reason in np.unique(reasons) if reason}

    def _reason(self, pod: Pod, node: Node) -> str:
        for taint in node.taints:
            if untolerated([taint], pod.spec.tolerations, *HARD):
                return Template(self.taint_reason).safe_substitute(key=taint.key, value=taint.value)
        return ""

    def score(self, pod: Pod, state: CycleState, nodes: Nodes) -> Array | int:
        return count_untolerated(pod, nodes, "PreferNoSchedule") if "PreferNoSchedule" in _effects(nodes) else 100

    def normalize_score(self, pod: Pod, state: CycleState, scores: Array) -> Array:
        return 100 - percent_of_highest(scores)


def _now_tolerated(pod: Pod, old: Node | None, new: Node) -> bool:
    tolerations = pod.spec.tolerations
    was_refused = old is None or untolerated(old.taints, tolerations, *HARD) > 0
    return was_refused and not untolerated(new.taints, tolerations, *HARD)
