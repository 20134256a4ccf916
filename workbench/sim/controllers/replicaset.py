"""Keeps a number of pods that are neither finished nor terminating."""

from functools import partial
from typing import ClassVar

from workbench.model.kinds import Key
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.scheduler.environment import Process
from workbench.sim.controllers.directory import Family, owner_key
from workbench.sim.controllers.workload import MOST_IN_A_SYNC, Workload, least_missed


class ReplicaSets(Workload):
    owns = "ReplicaSet"
    kinds: ClassVar[tuple[str, ...]] = ("ReplicaSet", "Deployment")

    def on_pod(self, owner: Key, old: Pod | None, new: Pod | None) -> None:
        counts = not (old and new) or old.terminating != new.terminating or old.signature is not new.signature
        if counts or owner in self.api.refusals:
            self.queue.add(owner)

    def answerable(self, name: Key) -> Key:
        replica_set = self.api.get(name)
        return owner_key(replica_set) if replica_set and self.api.get(owner_key(replica_set)) else name

    def manage(self, owner: Resource, family: Family) -> Process:
        missing = owner.typed.spec.replicas - len(family.active)
        if missing > 0:
            create = partial(self.create_pod, owner, self.template(owner))
            yield from self.slow_start([create] * min(missing, MOST_IN_A_SYNC))
        elif missing < 0:
            siblings = self.directory.dependants[owner_key(owner)] if owner.metadata.owner else {}
            relatives = [self.families[each] for each in siblings]
            yield from self.delete_pods(least_missed(family, min(-missing, MOST_IN_A_SYNC), relatives))


class ReplicationControllers(ReplicaSets):
    owns = "ReplicationController"
    kinds = (owns,)
