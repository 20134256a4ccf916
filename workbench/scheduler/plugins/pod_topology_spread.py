"""Spreads matching pods evenly over zones, hosts or any other label of nodes."""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache, partial, reduce
from operator import or_
from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np
from pydantic import model_validator

from workbench.model.affinity import SpreadConstraint
from workbench.model.events import On
from workbench.model.node import HOSTNAME, ZONE, Node
from workbench.model.operators import STAND_IN
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.schema import validate
from workbench.model.selectors import LabelSelector
from workbench.scheduler.framework.interface import (
    SKIPPED,
    Array,
    Configured,
    CycleState,
    DependsOn,
    Mask,
    Nodes,
    OfPod,
    PluginArgs,
    Refusals,
    Status,
    tagged,
)
from workbench.scheduler.plugins.node_affinity import selected
from workbench.scheduler.plugins.taint_toleration import HARD, count_untolerated

_SKEWED = Status.unschedulable("node(s) didn't match pod topology spread constraints")
_UNLABELLED = Status.unresolvable(f"{_SKEWED.message} (missing required label)")
_FAR = 2**31  # more pods than any domain has

Layout: TypeAlias = tuple[Array, Array, Array, Callable[[bytes], Mask]]
"""The last fields of a `Spread`, which many pods share."""


class Spread(NamedTuple):
    """One constraint of one pod. The arrays cover all nodes."""

    rule: SpreadConstraint
    allowed: int
    """By how much a domain may exceed the lowest before this pod joins it."""
    label: tuple[str, str] | None
    """One that all the pods which it selects have."""
    counted: tuple[Hashable, OfPod]
    """The pods that count, as a column's key and function."""
    domains: Array
    counted_in: Array
    """Each node's domain, or 0 for a node whose pods do not count."""
    vacant: Array
    """For each domain: 0 if it has an eligible node, and otherwise more than any count."""
    nodes_in: Callable[[bytes], Mask]
    """From a flag for each domain to one for each node."""

    def shift(self, pod: Pod, nodes: Nodes) -> Array:
        """How each node's "what if" changes its count. Here upstream counts terminating pods and empty selectors."""
        rule = self.rule
        namespace = pod.namespace
        key = "selected by", namespace, rule.label_selector and rule.label_selector.identity
        counts = tagged(self.label, lambda other: other.namespace == namespace and _selects(rule, other))
        after = nodes.count(key, counts)
        before = nodes.everywhere.count(key, counts)
        change: Array = (after - nodes.take(before)) * (nodes.take(self.counted_in) > 0)
        return change

    def in_domains(self, nodes: Nodes) -> Array:
        key, counts = self.counted
        return nodes.totals(key, counts, self.counted_in, len(self.vacant))


def _counted(
    pod: Pod, selector: LabelSelector | None, label: tuple[str, str] | None, empty_counts_all: bool
) -> tuple[Hashable, OfPod]:
    namespace = pod.namespace
    if selector is None or (selector.empty and not empty_counts_all):
        return "no pods", lambda other: 0

    def counts(other: Pod) -> bool:
        return other.namespace == namespace and not other.terminating and selector.matches(other.labels)

    return ("spread", namespace, selector.identity), tagged(label, counts)


def _layout(pod: Pod, rule: SpreadConstraint, labelled: Mask, every: Nodes) -> Layout:
    eligible = labelled
    domains = every.domains(rule.topology_key)
    if rule.node_affinity_policy == "Honor" and pod.spec.node_rules:
        eligible = eligible & selected(pod, every)
    if rule.node_taints_policy == "Honor":
        eligible = eligible & (count_untolerated(pod, every, *HARD) == 0)
    vacant = np.full(domains.max() + 1, _FAR)
    vacant[domains[eligible]] = 0
    vacant[0] = _FAR
    # A few zones take turns at being full, so the same flags keep coming back. The masks are read-only.
    nodes_in = lru_cache(8)(lambda flags: np.frombuffer(np.frombuffer(flags, bool).take(domains).tobytes(), bool))
    return domains, domains * eligible, vacant, nodes_in


def _labelled(keys: Sequence[str], every: Nodes) -> Mask:
    labelled: Mask = np.all([np.ones(len(every), bool), *(every.domains(key) > 0 for key in keys)], axis=0)
    return labelled


def _with_default_selector(
    defaults: Sequence[SpreadConstraint], owner: Resource | None, *services: Resource
) -> list[SpreadConstraint]:
    """The selector is that of the pod's Services and its controller together.

    Upstream: plugins/helper, DefaultSelector.
    """
    labels: dict[str, str] = {}
    expressions = []
    for service in services:
        labels |= service.typed.spec.selector
    if owner and owner.kind == "ReplicationController":
        labels |= owner.spec.get("selector") or {}
    elif owner and owner.kind in ("ReplicaSet", "StatefulSet") and owner.typed.api_version != STAND_IN:
        written = owner.spec.get("selector") or {}
        required = (written.get("matchLabels") or {}).items()
        expressions = [{"key": key, "operator": "In", "values": [value]} for key, value in required]
        expressions += written.get("matchExpressions") or []
    if not (labels or expressions):
        return []
    selector = validate(LabelSelector, {"matchLabels": labels, "matchExpressions": expressions})
    return [rule.model_copy(update={"label_selector": selector}) for rule in defaults]


class PodTopologySpread(Configured):
    class Args(PluginArgs):
        default_constraints: tuple[SpreadConstraint, ...] = ()
        defaulting_type: Literal["System", "List"] = "System"

        @model_validator(mode="after")
        def _consistent(self) -> Self:
            if self.default_constraints and self.defaulting_type != "List":
                raise ValueError("defaultConstraints needs defaultingType: List")
            if any(each.label_selector for each in self.default_constraints):
                raise ValueError("a default constraint takes no labelSelector")
            keys = [(each.topology_key, each.when_unsatisfiable) for each in self.default_constraints]
            if len(set(keys)) < len(keys):
                raise ValueError("two defaultConstraints have the same topologyKey and whenUnsatisfiable")
            return self

    args: Args

    def __init__(
        self,
        args: Args | None = None,
        *,
        empty_selector_counts_all: bool = False,
        spread_skips_free_pods: bool = True,
        spread_rounds: bool = True,
        hints_see_nominees: bool = False,
    ) -> None:
        super().__init__(args)
        self.empty_selector_counts_all = empty_selector_counts_all
        self.spread_skips_free_pods = spread_skips_free_pods
        """If False, a pod with no soft constraint scores 100 on every node."""
        self.spread_rounds = spread_rounds
        """If False, the raw score is truncated."""
        self.hints_see_nominees = hints_see_nominees

    def start(self) -> None:
        self._defaults: Sequence[SpreadConstraint] = self.args.default_constraints
        if self.args.defaulting_type == "System":
            self._defaults = [
                validate(SpreadConstraint, {"topologyKey": key, "maxSkew": skew, "whenUnsatisfiable": "ScheduleAnyway"})
                for key, skew in ((HOSTNAME, 3), (ZONE, 5))
            ]
        # Making these anew for each attempt takes a tenth of a run of many Deployments.
        self._defaults_for = lru_cache(1024)(partial(_with_default_selector, self._defaults))

    def _constraints(self, pod: Pod) -> Sequence[SpreadConstraint]:
        if pod.spec.topology_spread_constraints or not self._defaults:
            return pod.spec.topology_spread_constraints
        # Each change of a kind that has been read voids the caches, and a Job has no default selector.
        named = pod.signature.owner
        owner = self.handle.get(*named, pod.namespace) if named and named[0] != "Job" else None
        return self._defaults_for(owner, *self.handle.selecting("Service", pod))

    def _rules(self, pod: Pod, when: str) -> list[SpreadConstraint]:
        if not any(rule.when_unsatisfiable == when for rule in pod.spec.topology_spread_constraints or self._defaults):
            return []
        return [rule for rule in self._constraints(pod) if rule.when_unsatisfiable == when]

    def _spreads(self, pod: Pod, nodes: Nodes, when: str) -> tuple[list[Spread], Mask | None]:
        """The pod's constraints of one sort, and the nodes that have all their keys, if any is set aside."""
        if not (rules := self._rules(pod, when)):
            return [], None
        spec = pod.spec
        lenient = not spec.topology_spread_constraints and self.args.defaulting_type == "System"
        keys = () if lenient else tuple(rule.topology_key for rule in rules)
        labelled = nodes.memo(("labelled", keys), partial(_labelled, keys), ["labels"])
        spreads = []
        for rule in rules:
            honoured = (
                rule.node_affinity_policy == "Honor" and spec.node_rules,
                rule.node_taints_policy == "Honor" and spec.tolerations,
            )
            key = "layout", keys, rule.topology_key, honoured
            layout = nodes.memo(key, partial(_layout, pod, rule, labelled), ["labels", "taints"])
            allowed = rule.max_skew - _selects(rule, pod)
            label = self.handle.rarest_label(rule.label_selector)
            counted = _counted(pod, rule.label_selector, label, self.empty_selector_counts_all)
            spreads.append(Spread(rule, allowed, label, counted, *layout))
        return spreads, None if labelled.all() else labelled

    def _memo(self, pod: Pod, nodes: Nodes, when: str) -> tuple[list[Spread], Mask | None]:
        return nodes.memo((self, pod.signature, when), lambda every: self._spreads(pod, every, when))

    def depends_on(self, pod: Pod) -> DependsOn:
        if not self._constraints(pod):
            return DependsOn.NOTHING
        return DependsOn.PODS if self._rules(pod, "DoNotSchedule") else DependsOn.NODES

    def pre_filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Status | None:
        state["spreads"], state["all keys"] = self._memo(pod, nodes, "DoNotSchedule")
        return None if state["spreads"] else SKIPPED

    def filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Refusals:
        if state["all keys"] is None:
            return {_SKEWED: reduce(or_, [_too_skewed(pod, spread, nodes) for spread in state["spreads"]])}
        # A node gets the reason of the first constraint that it fails.
        unlabelled = skewed = np.zeros(len(nodes), bool)
        for spread in state["spreads"]:
            unlabelled = unlabelled | ((nodes.take(spread.domains) == 0) & ~skewed)
            skewed = skewed | (_too_skewed(pod, spread, nodes) & ~unlabelled)
        return {_UNLABELLED: unlabelled, _SKEWED: skewed}

    def pre_score(self, pod: Pod, state: CycleState, nodes: Nodes) -> Status | None:
        state["soft"] = []
        if pod.spec.topology_spread_constraints or pod.signature.owner or pod.labels:
            state["soft"], state["labelled"] = self._memo(pod, nodes, "ScheduleAnyway")
        return SKIPPED if self.spread_skips_free_pods and not state["soft"] else None

    def score(self, pod: Pod, state: CycleState, nodes: Nodes) -> Array | int:
        """Nodes that lack a key get -1."""
        if not state["soft"]:
            return 100
        taking_part = np.ones(len(nodes), bool) if state["labelled"] is None else nodes.take(state["labelled"])
        total = np.zeros(len(nodes))
        for spread in state["soft"]:
            domains = nodes.take(spread.domains)
            if spread.rule.topology_key == HOSTNAME:
                size = np.count_nonzero(taking_part)
                counts = nodes.count(*spread.counted)
            else:
                size = np.count_nonzero(np.bincount(domains[taking_part]))
                counts = spread.in_domains(nodes)[domains]
            total += (counts * math.log(size + 2) + (spread.rule.max_skew - 1)) * (domains > 0)
        return np.where(taking_part, (total + 0.5 * self.spread_rounds).astype(np.int64), -1)

    def normalize_score(self, pod: Pod, state: CycleState, scores: Array) -> Array:
        taking_part = scores >= 0
        highest = int(scores.max())
        if highest <= 0:
            return 100 * taking_part
        normalised: Array = 100 * (highest + scores[taking_part].min() - scores) // highest * taking_part
        return normalised

    def events(self) -> list[On]:
        return [
            On("Pod", "add", "delete", "label", "toleration", hint=self._pod_changed),
            On("Node", "add", "delete", "label", "taint", hint=self._node_changed),
        ]

    def _pod_changed(self, pod: Pod, old: Pod | None, new: Pod | None) -> bool:
        other = new or old
        rules = self._rules(pod, "DoNotSchedule")
        assert other
        placed = other.node_name or (self.hints_see_nominees and other.nominated_node_name)
        if other.uid != pod.uid and (other.namespace != pod.namespace or not placed):
            return False
        honours_taints = any(rule.node_taints_policy == "Honor" for rule in rules)
        if old and new and new.uid == pod.uid and honours_taints and old.spec.tolerations != new.spec.tolerations:
            return True
        return any(_selects(rule, old) != _selects(rule, new) for rule in rules)

    def _node_changed(self, pod: Pod, old: Node | None, new: Node | None) -> bool:
        keys = [rule.topology_key for rule in self._rules(pod, "DoNotSchedule")]
        had, has = (node is not None and all(key in node.labels for key in keys) for node in (old, new))
        if old and new and had and has:
            return old.taints != new.taints or any(old.labels[key] != new.labels[key] for key in keys)
        return had != has


def _selects(rule: SpreadConstraint, pod: Pod | None) -> bool:
    return pod is not None and rule.label_selector is not None and rule.label_selector.matches(pod.labels)


def _too_skewed(pod: Pod, spread: Spread, nodes: Nodes) -> Mask:
    rule = spread.rule
    counts = spread.in_domains(nodes)
    ranked = counts + spread.vacant
    too_few = rule.min_domains > 1 and np.count_nonzero(spread.vacant == 0) < rule.min_domains
    if not nodes.hypothetical:
        over = counts > spread.allowed + (0 if too_few else ranked.item(ranked.argmin()))
        return nodes.take(spread.nodes_in(over.tobytes()))
    # Each node is its own "what if": only its own domain's count moves, and the lowest count may move with it.
    domains = nodes.take(spread.domains)
    own = counts[domains] + spread.shift(pod, nodes)
    lowest, runner_up = np.partition(np.append(ranked, _FAR), 1)[:2]
    elsewhere = np.where(domains == ranked.argmin(), runner_up, lowest)
    skewed: Mask = own > spread.allowed + (0 if too_few else np.minimum(elsewhere, own + spread.vacant[domains]))
    return skewed
