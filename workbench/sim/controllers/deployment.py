"""Has one ReplicaSet for each template, and moves the replicas to the newest."""

from collections import defaultdict
from collections.abc import Generator
from typing import Any

from workbench.model.kinds import Key, merge_patch
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.workloads import share_of
from workbench.scheduler.environment import Process
from workbench.sim.controllers.directory import Family, creation_order, key, owner_key
from workbench.sim.controllers.templates import TEMPLATE_HASH, digest, owned_by
from workbench.sim.controllers.workload import Workload

_REVISION, _DESIRED, _MOST = (
    f"deployment.kubernetes.io/{name}" for name in ("revision", "desired-replicas", "max-replicas")
)


def _size(replica_set: Resource | None) -> int:
    size: int = replica_set.typed.spec.replicas if replica_set else 0
    return size


def _with_surge(owner: Resource) -> int:
    """The most pods that its sets may want together."""
    replicas: int = owner.typed.spec.replicas
    strategy = owner.typed.spec.strategy
    rolls = replicas and strategy.type == "RollingUpdate"
    return replicas + (share_of(strategy.rolling_update.max_surge, replicas, up=True) if rolls else 0)


def _in_proportion(sets: list[Resource], before: int, after: int) -> dict[Resource, int]:
    """Sizes that add up to ``after``, for sets, oldest first, that were allowed ``before`` pods together."""
    left = after - sum(map(_size, sets))
    growing = left > 0
    # Of two of one size, the newer grows first and the older shrinks first.
    sizes = {each: _size(each) for each in sorted(sets[::-1] if growing else sets, key=_size, reverse=True)}
    for each, size in sizes.items():
        if left:
            step = (min if growing else max)(int(size * after / before + 0.5) - size, left)
            sizes[each], left = size + step, left - step
    largest = next(iter(sizes))
    return sizes | {largest: max(sizes[largest] + left, 0)}


class Deployments(Workload):
    owns = "Deployment"
    kinds = (owns,)

    def start(self) -> None:
        super().start()
        self._sets = self.directory.dependants
        self._hashes: dict[Key, str] = {}
        """Of the template that each ReplicaSet stands for."""
        self._scaled_for: dict[Key, tuple[int, int]] = {}
        """The replicas, and those with the surge, for which each Deployment's sets were last sized."""
        self._rolling: set[Key] = set()
        self._setless: defaultdict[Key, dict[str, list[Pod]]] = defaultdict(dict)
        """Pods whose ReplicaSet is not in the input, by Deployment and by that set's name."""
        self.api.watch("ReplicaSet", self._on_set)

    def forget(self, owner: Key) -> None:
        super().forget(owner)
        self._scaled_for.pop(owner, None)

    def adopt(self, owner: Resource, pods: object) -> None:
        """It adopts no pods: its ReplicaSets select by a hash as well."""

    def old_sets(self, owner: Resource) -> set[Key]:
        """Its ReplicaSets of other templates than the present one."""
        if key(owner) not in self._scaled_for:
            return set()
        wanted = digest(owner.spec["template"])
        return {name for name, each in self._sets[key(owner)].items() if self._hash(each) != wanted}

    def _on_set(self, old: Resource | None, new: Resource | None) -> None:
        replica_set = new or old
        assert replica_set
        if new is None:
            self._hashes.pop(key(replica_set), None)
        if owner_key(replica_set)[0] == self.owns:
            self.queue.add(owner_key(replica_set))

    def _on_pod(self, old: Pod | None, new: Pod | None) -> None:
        pod = new or old
        assert pod
        kind, _, name = owner = owner_key(pod)
        if kind == "ReplicaSet" and (replica_set := self.api.get(owner)):
            if owner_key(replica_set) in self._rolling:
                self.queue.add(owner_key(replica_set))
        elif not (old or self.clock.now or pod.finished) and (
            kind == "ReplicaSet" or (not kind and TEMPLATE_HASH in pod.labels)
        ):
            for deployment in self._selectors.matching(pod.namespace, pod.labels):
                lost = name or f"{deployment[2]}-{pod.labels[TEMPLATE_HASH]}"
                if lost.rpartition("-")[0] == deployment[2] and not self.api.get(("ReplicaSet", pod.namespace, lost)):
                    self._setless[deployment].setdefault(lost, []).append(pod)

    def manage(self, owner: Resource, family: Family) -> Process:
        spec, name, wanted_hash = owner.typed.spec, key(owner), digest(owner.spec["template"])
        if name not in self._scaled_for:
            self._take_over(owner, wanted_hash)
        sets = list(self._sets[name].values())
        new = next((each for each in sets if self._hash(each) == wanted_hash), None)
        old = [each for each in sets if each is not new and (_size(each) or self.families[key(each)].unfinished)]
        (self._rolling.add if old else self._rolling.discard)(name)
        replicas_before, most_before = self._scaled_for[name]
        self._scaled_for[name] = spec.replicas, _with_surge(owner)
        if spec.paused:
            yield from self._rescale(owner, new, sets, most_before)
        elif old and replicas_before != spec.replicas:
            yield from self._rescale(owner, new, sets, most_before)
            self.queue.add(name)
        elif not old:
            yield from self._scale_new(owner, new, spec.replicas)
        elif spec.strategy.type == "Recreate":
            for each in old:
                yield from self._scale(each, 0)
        else:
            yield from self._roll(owner, new, old)

    def _rescale(self, owner: Resource, new: Resource | None, sets: list[Resource], before: int) -> Process:
        """Follow ``replicas`` without taking the rollout any further."""
        spec = owner.typed.spec
        sized = [each for each in sets if _size(each)] or ([new] if new else sets[-1:])
        if len(sized) <= 1:
            sizes = dict.fromkeys(sized, spec.replicas)
        elif new and before == _with_surge(owner) and _size(new) == self._available(owner, new) == spec.replicas:
            sizes = {each: 0 for each in sized if each is not new}
        elif spec.strategy.type == "RollingUpdate":
            sizes = _in_proportion(sized, before or sum(map(_size, sized)), _with_surge(owner))
        else:
            return
        for each, size in sizes.items():
            yield from self._scale(each, size)

    def _roll(self, owner: Resource, new: Resource | None, old: list[Resource]) -> Process:
        wanted, limits = owner.typed.spec.replicas, owner.typed.spec.strategy.rolling_update
        surge = share_of(limits.max_surge, wanted, up=True)
        least = max(wanted - (share_of(limits.max_unavailable, wanted, up=False) or (0 if surge else 1)), 0)
        total = _size(new) + sum(map(_size, old))
        size = min(wanted, _size(new) + max(wanted + surge - total, 0))
        if (yield from self._scale_new(owner, new, size)) or new is None:
            return
        available = {each: self._available(owner, each) for each in (new, *old)}
        # New pods that are not available yet may never be, so they do not count towards the least that must stay.
        spare, sizes = total - least - (size - available[new]), {each: _size(each) for each in old}
        for floors in available, dict.fromkeys(old, 0):
            for each in old:
                cut = max(min(spare, sizes[each] - floors[each]), 0)
                sizes[each], spare = sizes[each] - cut, spare - cut
        for each in old:
            yield from self._scale(each, sizes[each])

    def _available(self, owner: Resource, replica_set: Resource) -> int:
        family = self.families[key(replica_set)]
        return min(len(family.ready) - len(self.too_young(owner, family, key(owner))), _size(replica_set))

    def _scale(self, replica_set: Resource, size: int) -> Generator[Any, None, bool]:
        """Whether it had another size."""
        if changed := _size(replica_set) != size:
            yield self.call()
            if self.api.get(key(replica_set)):
                self.api.patch(key(replica_set), {"spec": {"replicas": size}})
        return changed

    def _scale_new(self, owner: Resource, new: Resource | None, size: int) -> Generator[Any, None, bool]:
        if new:
            return (yield from self._scale(new, size))
        yield self.call()
        label = digest(owner.spec["template"])
        while self.api.get(("ReplicaSet", owner.namespace, f"{owner.name}-{label}")):
            label = digest(label)
        if self.api.get(key(owner)):
            self._create_set(owner, f"{owner.name}-{label}", label, size)
        return True

    def _create_set(self, owner: Resource, name: str, label: str | None, size: int) -> Resource:
        labels = {TEMPLATE_HASH: label}
        template: Any = merge_patch(owner.spec["template"], {"metadata": {"labels": labels}})
        metadata = {"name": name, "namespace": owner.namespace, "labels": template["metadata"]["labels"]}
        spec = {"replicas": size, "selector": merge_patch(owner.spec["selector"], {"matchLabels": labels})}
        made = self.api.create(
            {
                "apiVersion": "apps/v1",
                "kind": "ReplicaSet",
                "metadata": {**metadata, "ownerReferences": owned_by(owner)},
                "spec": {**spec, "template": template},
            }
        )
        assert isinstance(made, Resource)
        return made

    def _hash(self, replica_set: Resource) -> str:
        if key(replica_set) not in self._hashes:
            self._hashes[key(replica_set)] = digest(replica_set.spec["template"])
        return self._hashes[key(replica_set)]

    # What a dump brings along.

    def _take_over(self, owner: Resource, wanted_hash: str) -> None:
        """Find the ReplicaSet of the present template, and make those that the dump's pods lack."""
        sets, revision = list(self._sets[key(owner)].values()), owner.annotations.get(_REVISION)
        if revision and wanted_hash not in map(self._hash, sets):
            self._hashes |= {key(each): wanted_hash for each in sets if each.annotations.get(_REVISION) == revision}
        self._scaled_for[key(owner)] = owner.typed.spec.replicas, _with_surge(owner)
        for each in filter(_size, sets):
            desired, most = (each.annotations.get(name, "") for name in (_DESIRED, _MOST))
            if desired.isdecimal() and most.isdecimal():
                self._scaled_for[key(owner)] = int(desired), int(most)
        images = [each.image for each in owner.typed.spec.template.spec.containers]

        def likelihood(group: tuple[str, list[Pod]]) -> tuple[object, ...]:
            newest = max(group[1], key=creation_order)
            return {*images} <= {each.image for each in newest.spec.containers}, creation_order(newest)

        found = wanted_hash in map(self._hash, sets)
        for name, pods in sorted(self._setless.pop(key(owner), {}).items(), key=likelihood, reverse=True):
            size = sum(not pod.terminating for pod in pods)
            made = self._create_set(owner, name, pods[0].labels.get(TEMPLATE_HASH), size)
            super().adopt(made, [self.api.pods[pod.uid] for pod in pods if pod.uid in self.api.pods])
            self._hashes[key(made)], found = name if found else wanted_hash, True
