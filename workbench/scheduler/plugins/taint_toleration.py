"""Keeps pods off nodes whose taints they do not tolerate, and steers them away from soft taints."""

from workbench.model.events import On
from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.model.selectors import untolerated
from workbench.scheduler.cache.columns import Array
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.framework.plugin import BuiltIn, CycleState, Refusals
from workbench.scheduler.framework.status import Status

_TAINTED = Status.unresolvable("node(s) had untolerated taint(s)")
HARD = ("NoSchedule", "NoExecute")


def count_untolerated(pod: Pod, nodes: Nodes, *effects: str) -> Array:
    tolerations = pod.spec.tolerations
    key = "untolerated", effects, tolerations
    return nodes.column(key, lambda node: untolerated(node.taints, tolerations, *effects))


def _effects(nodes: Nodes) -> set[str]:
    return nodes.survey(
        "taint effects", lambda every: {taint.effect for node in every.plain() for taint in node.taints}, ["taints"]
    )


def percent_of_highest(scores: Array) -> Array:
    percent: Array = 100 * scores // max(int(scores.max()), 1)
    return percent


class TaintToleration(BuiltIn):
    idle_reads_pod = False

    def events(self) -> list[On]:
        return [
            On("Node", "add", "taint", hint=_now_tolerated),
            On("Pod", "toleration", hint=lambda pod, old, new: new.uid == pod.uid),
        ]

    def idle(self, pod: Pod, nodes: Nodes) -> bool:
        return not _effects(nodes)

    def filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Refusals | None:
        return None if _effects(nodes).isdisjoint(HARD) else {_TAINTED: count_untolerated(pod, nodes, *HARD) > 0}

    def score(self, pod: Pod, state: CycleState, nodes: Nodes) -> Array | int:
        return count_untolerated(pod, nodes, "PreferNoSchedule") if "PreferNoSchedule" in _effects(nodes) else 100

    def normalize_score(self, pod: Pod, state: CycleState, scores: Array) -> Array:
        return 100 - percent_of_highest(scores)


def _now_tolerated(pod: Pod, old: Node | None, new: Node) -> bool:
    tolerations = pod.spec.tolerations
    was_refused = old is None or untolerated(old.taints, tolerations, *HARD) > 0
    return was_refused and not untolerated(new.taints, tolerations, *HARD)
