"""Keeps one pod on each node that suits it. The pod goes through the scheduler, pinned by node affinity."""

from collections import OrderedDict, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import islice

from workbench.model.affinity import REQUIRED
from workbench.model.errors import Forbidden
from workbench.model.kinds import Key, merge_patch
from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.model.podspec import PodSpec
from workbench.model.resource import Resource
from workbench.model.schema import Manifest
from workbench.model.selectors import Toleration, untolerated
from workbench.model.workloads import share_of
from workbench.scheduler.environment import Process
from workbench.sim.controllers.directory import Family, Pods, key, node_key
from workbench.sim.controllers.templates import REVISION_HASH, Template
from workbench.sim.controllers.workload import Workload

_MOST_IN_A_SYNC = 250
_TOLERATED = {
    "NoExecute": ("not-ready", "unreachable"),
    "NoSchedule": ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"),
}


@cache
def _automatic(host_network: bool) -> tuple[Toleration, ...]:
    pairs = [(name, effect) for effect, names in _TOLERATED.items() for name in names]
    pairs += [("network-unavailable", "NoSchedule")] * host_network
    written = ({"key": f"node.kubernetes.io/{name}", "operator": "Exists", "effect": effect} for name, effect in pairs)
    return tuple(map(Toleration.model_validate, written))


def suits(spec: PodSpec, pinned: str | None, node: Node, *effects: str) -> bool:
    """Whether a DaemonSet with this template wants the node. Whether there is room plays no part."""
    return (
        pinned in (None, "", node.name)
        and spec.selects_node(node.name, node.labels)
        and not untolerated(node.taints, (*spec.tolerations, *_automatic(spec.host_network)), *effects)
    )


def _target(pod: Pod) -> str:
    required = pod.spec.affinity.node_affinity.required
    terms = required.node_selector_terms if required and not pod.node_name else ()
    return pod.node_name or next((name for term in terms for rule in term.match_fields for name in rule.values), "")


@dataclass(slots=True)
class _Coverage:
    """A sync looks only at the nodes that changed, since a large cluster has thousands of syncs."""

    changed: dict[str, None] = field(default_factory=dict)
    wanted: set[str] = field(default_factory=set)
    pods: defaultdict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    outdated: OrderedDict[int, int] = field(default_factory=OrderedDict)
    """By uid, each one's place in line. A pod that is gone stays until it is the first."""
    old: set[int] = field(default_factory=set)
    """The pods of earlier templates. With a surge, one is out of line while its successor starts."""
    surging: set[str] = field(default_factory=set)
    """The nodes that have an old pod and its successor."""
    ripening: dict[str, int] = field(default_factory=dict)
    """Those whose successor is ready, but not yet for ``minReadySeconds``, with its uid."""
    lingering: set[str] = field(default_factory=set)
    """The nodes that it no longer wants, and that still have a pod of its."""
    stranded: dict[int, None] = field(default_factory=dict)
    """In a surge, the old pods on those nodes, which get no successor."""
    template: Template | None = None

    def hand_over(self, node: str, active: list[Pod], family: Family, young: Pods) -> list[Pod]:
        """In a surge, the pods that a node can do without. The old one stays until its successor is available."""
        old, new = ([pod for pod in active if (pod.uid in self.old) is side] for side in (True, False))
        surplus = old[1:] + new[1:]
        if not old:
            return surplus
        if not new and node in self.wanted:
            self.outdated.setdefault(old[0].uid, len(self.old))
            return surplus
        self.outdated.pop(old[0].uid, None)
        if not new:
            self.stranded[old[0].uid] = None
        if new and (old[0].uid not in family.ready or (new[0].uid in family.ready and new[0].uid not in young)):
            return surplus + old[:1]
        if new:
            self.surging.add(node)
        if new and new[0].uid in young:
            self.ripening[node] = new[0].uid
        return surplus


def _surge(owner: Resource, nodes: int) -> int:
    strategy = owner.typed.spec.update_strategy
    return share_of(strategy.rolling_update.max_surge, nodes, up=True) if strategy.type == "RollingUpdate" else 0


class DaemonSets(Workload):
    owns = "DaemonSet"
    kinds = (owns,)
    workers = 2

    def start(self) -> None:
        super().start()
        self._coverage: defaultdict[Key, _Coverage] = defaultdict(_Coverage)
        self.api.watch("Node", self._on_node)

    def forget(self, owner: Key) -> None:
        super().forget(owner)
        self._coverage.pop(owner, None)

    def wanted_nodes(self, owner: Key) -> set[str] | None:
        """None until it has looked at every node."""
        coverage = self._coverage.get(owner)
        return coverage.wanted if coverage and coverage.template and len(coverage.changed) < _MOST_IN_A_SYNC else None

    def _on_node(self, old: Node | None, new: Node | None) -> None:
        node = new or old
        if node and not (old and new and (old.labels, old.taints) == (new.labels, new.taints)):
            for owner, coverage in self._coverage.items():
                coverage.changed[node.name] = None
                self.queue.add(owner)

    def on_pod(self, owner: Key, old: Pod | None, new: Pod | None) -> None:
        if (pod := new or old) and (coverage := self._coverage.get(owner)):
            coverage.pods[_target(pod)].add(pod.uid)
            coverage.changed[_target(pod)] = None
        self.queue.add(owner)

    def additions(self, owner: Resource, earlier: Template | None) -> tuple[Mapping[str, str], Manifest]:
        automatic = [
            each.model_dump(exclude_unset=True) for each in _automatic(owner.typed.spec.template.spec.host_network)
        ]
        replaced = [(each["key"], each["effect"]) for each in automatic]
        own = owner.spec["template"]["spec"].get("tolerations") or ()
        kept = [each for each in own if (each.get("key"), each.get("effect")) not in replaced]
        return {REVISION_HASH: self.revision(owner, earlier)}, {"tolerations": kept + automatic}

    def manage(self, owner: Resource, family: Family) -> Process:
        coverage, template = self._coverage[key(owner)], self.template(owner)
        if coverage.template is not template:
            self._survey(coverage, template, family)
        spec, pinned = owner.typed.spec.template.spec, template.spec.get("nodeName")
        surges = _surge(owner, 1) > 0
        young = self.too_young(owner, family) if surges and coverage.old else {}
        for name in [name for name, uid in coverage.ripening.items() if uid not in young]:
            del coverage.ripening[name]
            coverage.changed[name] = None
        bare, unwanted = [], []
        for name in list(islice(coverage.changed, _MOST_IN_A_SYNC)):
            del coverage.changed[name]
            node, uids = self.api.get(node_key(name)), coverage.pods[name]
            uids.intersection_update([uid for uid in uids if uid in family.unfinished])
            active = [family.active[uid] for uid in sorted(uids) if uid in family.active]
            wanted = node and suits(spec, pinned, node, "NoSchedule", "NoExecute")
            (coverage.wanted.add if wanted else coverage.wanted.discard)(name)
            (coverage.lingering.add if uids and not wanted else coverage.lingering.discard)(name)
            coverage.surging.discard(name)
            if node is None:
                unwanted += [pod for pod in active if not pod.node_name]
            elif wanted and not uids:
                bare.append(name)
            elif not suits(spec, pinned, node, "NoExecute"):
                unwanted += active
            elif surges:
                unwanted += coverage.hand_over(name, active, family, young)
            else:
                unwanted += active[1:]
        try:
            yield from self.slow_start([partial(self._create, owner, template, coverage, name) for name in bare])
        except Forbidden:
            coverage.changed |= dict.fromkeys(bare)
            yield from self.delete_pods(unwanted)
            raise
        yield from self.delete_pods(unwanted)
        if coverage.changed:
            self.queue.add(key(owner))
        elif surges and (coverage.outdated or coverage.stranded):
            yield from self._retire_stranded(coverage, family, young)
            yield from self._add_successors(owner, coverage, family, young)
        elif coverage.outdated and owner.typed.spec.update_strategy.type == "RollingUpdate":
            yield from self._roll(owner, coverage, family)

    def _survey(self, coverage: _Coverage, template: Template, family: Family) -> None:
        revision = template.labels[REVISION_HASH]
        unlabelled = coverage.template.labels[REVISION_HASH] if coverage.template else revision
        coverage.template = template
        outdated = (uid for uid, pod in family.active.items() if pod.labels.get(REVISION_HASH, unlabelled) != revision)
        coverage.outdated = OrderedDict((uid, place) for place, uid in enumerate(outdated))
        coverage.old = set(coverage.outdated)
        for pod in family.unfinished.values():
            coverage.pods[_target(pod)].add(pod.uid)
        coverage.changed = dict.fromkeys([*(name for _, _, name in self.api.objects["Node"]), *coverage.pods])

    def _create(self, owner: Resource, template: Template, coverage: _Coverage, node: str) -> None:
        term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
        pin = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}
        pod = self.create_pod(owner, template, spec={"affinity": merge_patch(template.spec.get("affinity"), pin)})
        if isinstance(pod, Pod):
            coverage.pods[node].add(pod.uid)

    def _retire_stranded(self, coverage: _Coverage, family: Family, young: Pods) -> Process:
        """One that is available goes only while as many others are as there are nodes to serve."""
        pods = [family.active[uid] for uid in coverage.stranded if uid in family.active]
        pods = [pod for pod in pods if _target(pod) in coverage.lingering]
        coverage.stranded = dict.fromkeys(pod.uid for pod in pods)
        spare = max(len(family.ready) - len(young) - len(coverage.wanted), 0)
        kept = [pod.uid for pod in pods if pod.uid in family.ready and pod.uid not in young][spare:]
        yield from self.delete_pods([family.active[uid] for uid in sorted(coverage.stranded.keys() - kept)])

    def _add_successors(self, owner: Resource, coverage: _Coverage, family: Family, young: Pods) -> Process:
        """An old pod that is not available gets its successor at once, whatever the limit."""
        outdated = coverage.outdated
        urgent = [uid for uid in (*family.unready, *young) if uid in outdated]
        while outdated and next(iter(outdated)) not in family.active:
            outdated.popitem(last=False)
        spare = max(_surge(owner, len(coverage.wanted)) - len(coverage.surging), 0)
        others = islice((uid for uid in outdated if uid in family.ready and uid not in young), spare)
        nodes = [_target(family.active[uid]) for uid in (*urgent, *others)]
        coverage.changed |= dict.fromkeys(nodes)
        yield from self.slow_start(
            [partial(self._create, owner, self.template(owner), coverage, each) for each in nodes]
        )

    def _roll(self, owner: Resource, coverage: _Coverage, family: Family) -> Process:
        limits = owner.typed.spec.update_strategy.rolling_update
        outdated = coverage.outdated
        while outdated and next(iter(outdated)) not in family.active:
            outdated.popitem(last=False)
        young = self.too_young(owner, family)
        allowed = max(share_of(limits.max_unavailable, len(coverage.wanted), up=True), 1)
        nodes = len(coverage.wanted) + len(coverage.lingering)
        spare = max(allowed - max(nodes - len(family.ready) + len(young), 0), 0)
        doomed = sorted(filter(outdated.__contains__, [*family.unready, *young]), key=outdated.__getitem__)
        doomed += islice((uid for uid in outdated if uid in family.ready and uid not in young), spare)
        yield from self.delete_pods([family.active[uid] for uid in doomed])
