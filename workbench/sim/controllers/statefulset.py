"""Keeps pods with numbered names, each with claims of its own."""

from collections.abc import Mapping
from functools import partial

from workbench.model.kinds import Key
from workbench.model.resource import Resource
from workbench.model.schema import Manifest
from workbench.scheduler.environment import Process
from workbench.sim.apiserver import pod_key
from workbench.sim.controllers.directory import Family, key
from workbench.sim.controllers.templates import REVISION_HASH, Template
from workbench.sim.controllers.workload import MOST_IN_A_SYNC, Workload


class StatefulSets(Workload):
    owns = "StatefulSet"
    kinds = (owns,)

    def start(self) -> None:
        super().start()
        self._settled: dict[Key, Template] = {}
        """The last template that every pod had. Pods below a partition are still made from it."""

    def forget(self, owner: Key) -> None:
        super().forget(owner)
        self._settled.pop(owner, None)

    def additions(self, owner: Resource, earlier: Template | None) -> tuple[Mapping[str, str], Manifest]:
        return {REVISION_HASH: self.revision(owner, earlier)}, {}

    def manage(self, owner: Resource, family: Family) -> Process:
        spec, template = owner.typed.spec, self.template(owner)
        self._settled.setdefault(key(owner), template)
        numbers = ((pod.name.removeprefix(f"{owner.name}-"), pod) for pod in family.unfinished.values())
        pods = {int(number): pod for number, pod in numbers if number.isdecimal()}
        wanted = range(spec.ordinals.start, spec.ordinals.start + spec.replicas)
        available = self.available(owner, family)
        lagging = [number for number in wanted if number not in pods or pods[number].uid not in available]
        surplus = [pods[number] for number in sorted(pods, reverse=True) if number not in wanted]
        if spec.pod_management_policy == "OrderedReady":
            lagging, surplus = lagging[:1], [] if lagging else surplus[:1]
        missing = [number for number in lagging if number not in pods][:MOST_IN_A_SYNC]
        yield from self.slow_start([partial(self._create, owner, template, number) for number in missing])
        yield from self.delete_pods(pod for pod in surplus if not pod.terminating)
        if missing or (spec.pod_management_policy == "OrderedReady" and (lagging or surplus)):
            return
        revision, first = template.labels[REVISION_HASH], self._settled[key(owner)].labels[REVISION_HASH]
        outdated = {number for number in wanted if pods[number].labels.get(REVISION_HASH, first) != revision}
        if not outdated:
            self._settled[key(owner)] = template
        elif spec.update_strategy.type == "RollingUpdate":
            for number in reversed(wanted[spec.update_strategy.rolling_update.partition :]):
                if number in outdated and not pods[number].terminating:
                    yield from self.delete_pods([pods[number]])
                if number in outdated or number in lagging:
                    break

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
