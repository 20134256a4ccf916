"""Keeps pods with numbered names, each with claims of its own."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from functools import partial

from workbench.model.kinds import Key
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.schema import Manifest
from workbench.scheduler.environment import Process
from workbench.sim.apiserver import pod_key
from workbench.sim.controllers.directory import Family, Pods, key
from workbench.sim.controllers.templates import REVISION_HASH, Template
from workbench.sim.controllers.workload import MOST_IN_A_SYNC, Workload


def _mark(numbers: list[int], number: int, belongs: bool) -> None:
    """Put a number into a sorted list, or take it out."""
    place = bisect_left(numbers, number)
    numbers[place : place + (number in numbers[place : place + 1])] = [number] * belongs


class _Roster:
    """One set's pods by number, and the numbers that need work, in order.

    A sync files only the pods that changed, which makes a set of 3,000 replicas seven times as quick.
    """

    def __init__(self, owner: Resource, family: Family, template: Template, settled: Template) -> None:
        spec = owner.typed.spec
        self.basis = owner, family, template, settled
        self.wanted = range(spec.ordinals.start, spec.ordinals.start + spec.replicas)
        self.pods: dict[int, Pod] = {}
        self.missing = list(self.wanted)
        self.unready: list[int] = []
        self.outdated: list[int] = []
        self.surplus: list[int] = []
        self._namesakes: dict[int, Pods] = {}
        family.changed = list(family.unfinished.values())

    def numbered(self, pods: Iterable[Pod]) -> list[tuple[int, Pod]]:
        prefix = f"{self.basis[0].name}-"
        return [(int(number), pod) for pod in pods if (number := pod.name.removeprefix(prefix)).isdecimal()]

    def catch_up(self) -> None:
        _, family, template, settled = self.basis
        for number, changed in self.numbered(family.changed or ()):
            namesakes = self._namesakes.setdefault(number, {})  # such as db-1 and db-01
            namesakes.pop(changed.uid, None)
            if changed.uid in family.unfinished:
                namesakes[changed.uid] = family.unfinished[changed.uid]
            pod = next(reversed(namesakes.values()), None)
            if pod:
                self.pods[number] = pod
            if number not in self.wanted:
                _mark(self.surplus, number, pod is not None)
                continue
            revision = (pod or template).labels.get(REVISION_HASH, settled.labels[REVISION_HASH])
            _mark(self.missing, number, pod is None)
            _mark(self.unready, number, pod is not None and pod.uid not in family.ready)
            _mark(self.outdated, number, revision != template.labels[REVISION_HASH])
        family.changed = []


class StatefulSets(Workload):
    owns = "StatefulSet"
    kinds = (owns,)

    def start(self) -> None:
        super().start()
        self._settled: dict[Key, Template] = {}
        """The last template that every pod had. Pods below a partition are still made from it."""
        self._rosters: dict[Key, _Roster] = {}

    def forget(self, owner: Key) -> None:
        super().forget(owner)
        self._settled.pop(owner, None)
        self._rosters.pop(owner, None)

    def additions(self, owner: Resource, earlier: Template | None) -> tuple[Mapping[str, str], Manifest]:
        return {REVISION_HASH: self.revision(owner, earlier)}, {}

    def _roster(self, owner: Resource, family: Family, template: Template) -> _Roster:
        basis = owner, family, template, self._settled.setdefault(key(owner), template)
        roster = self._rosters.get(key(owner))
        if roster is None or roster.basis != basis:
            roster = self._rosters[key(owner)] = _Roster(*basis)
        roster.catch_up()
        return roster

    def manage(self, owner: Resource, family: Family) -> Process:
        spec = owner.typed.spec
        template = self.template(owner)
        roster = self._roster(owner, family, template)
        young = [number for number, _ in roster.numbered(self.too_young(owner, family).values())]
        young = [number for number in young if number in roster.wanted]
        ordered = spec.pod_management_policy == "OrderedReady"
        missing = roster.missing[:MOST_IN_A_SYNC]
        surplus = roster.surplus
        lagging = min(missing[:1] + roster.unready[:1] + young, default=None)
        if ordered:
            missing = missing[:1] if [lagging] == missing[:1] else []
            surplus = surplus[-1:] if lagging is None else []
        yield from self.slow_start([partial(self._create, owner, template, number) for number in missing])
        doomed = [roster.pods[number] for number in reversed(surplus)]
        yield from self.delete_pods(pod for pod in doomed if not pod.terminating)
        if missing or (ordered and (lagging is not None or surplus)) or key(owner) not in self._rosters:
            return
        if not roster.outdated:
            self._settled[key(owner)] = template
        elif spec.update_strategy.type == "RollingUpdate":
            # From the highest number down, each pod waits until those above it are new and available.
            number = roster.outdated[-1]
            lowest = roster.wanted.start + spec.update_strategy.rolling_update.partition
            if number >= max([lowest, *roster.unready[-1:], *young]) and not roster.pods[number].terminating:
                yield from self.delete_pods([roster.pods[number]])

    def _create(self, owner: Resource, template: Template, number: int) -> None:
        spec, name = owner.typed.spec, f"{owner.name}-{number}"
        if number - spec.ordinals.start < spec.update_strategy.rolling_update.partition:
            template = self._settled.get(key(owner), template)
        if (namesake := self.api.get(("Pod", owner.namespace, name))) and namesake.finished:
            self.api.delete(pod_key(namesake))
        claims = {each.metadata.name: f"{each.metadata.name}-{name}" for each in spec.volume_claim_templates}
        for index, claim in enumerate(claims.values()):
            self._claim(owner, index, claim)
        volumes = [{"name": volume, "persistentVolumeClaim": {"claimName": claim}} for volume, claim in claims.items()]
        volumes += (each for each in template.spec.get("volumes") or () if each.get("name") not in claims)
        labels = {"statefulset.kubernetes.io/pod-name": name, "apps.kubernetes.io/pod-index": str(number)}
        self.create_pod(owner, template, name=name, labels=labels, spec={"volumes": volumes} if claims else None)

    def _claim(self, owner: Resource, index: int, name: str) -> None:
        if self.api.get(("PersistentVolumeClaim", owner.namespace, name)):
            return
        written = owner.typed.spec.volume_claim_templates[index].metadata
        metadata = {
            "name": name,
            "namespace": owner.namespace,
            "labels": {**written.labels, **owner.typed.spec.selector.match_labels},
            "annotations": dict(written.annotations),
        }
        spec = owner.spec["volumeClaimTemplates"][index]["spec"]
        self.api.create({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec})
