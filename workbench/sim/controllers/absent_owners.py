"""Stands in for an operator, or for an owner that the input lacks: a pod that is evicted comes back, as a like pod."""

from collections import defaultdict, deque

from workbench.model.admission import was_admitted
from workbench.model.kinds import Key, without
from workbench.model.pod import Pod
from workbench.model.readiness import REAL_WAIT
from workbench.model.schema import Manifest
from workbench.scheduler.environment import Process
from workbench.sim.controllers.base import Controller
from workbench.sim.controllers.directory import owner_key
from workbench.sim.controllers.templates import Names

DISRUPTED = ("evicted", "preempted")
_BOUND_TO_NODE = ("DaemonSet", "Node")


def keeps_name(pod: Pod) -> bool:
    """Such a pod can come back only once it is gone. Any other is replaced as soon as its deletion starts."""
    kind = owner_key(pod)[0]
    generated = pod.written["metadata"].get("generateName") or kind in ("Job", "ReplicaSet", "ReplicationController")
    return kind == "StatefulSet" or not generated


class AbsentOwners(Controller):
    def start(self) -> None:
        self._lost: defaultdict[Key, deque[Pod]] = defaultdict(deque)
        self._names: dict[Key, Names] = {}
        self._made: set[int] = set()
        self.api.observe("Pod", self._observe)

    def _observe(self, old: Pod | None, new: Pod | None) -> None:
        pod = new or old
        if not (old and pod and pod.end_reason in DISRUPTED and pod.signature.owner):
            return
        due = new is None if keeps_name(pod) else not old.terminating
        if due and self._has_no_controller(pod):
            self._lost[owner_key(pod)].append(pod)
            self.context.replaced(owner_key(pod), pod.created_ns)
            self.queue.add_after(owner_key(pod), 0 if self.context.instant else self.context.costs.watch_delay)

    def _has_no_controller(self, pod: Pod) -> bool:
        """A pod that was made during the run, as by a user's controller, is its maker's to replace."""
        owner = owner_key(pod)
        if owner[0] in _BOUND_TO_NODE or (owner[0] in self.context.owner_kinds and self.api.get(owner)):
            return False
        from_input = not pod.created_ns or was_admitted(pod.written) or pod.uid in self._made
        return from_input and not pod.finished and pod.uid not in self.directory.disowned

    def sync(self, owner: Key) -> Process:
        lost = self._lost[owner]
        while lost:
            yield self.call()
            manifest = self._like(owner, lost[0])
            if not self.api.get(("Pod", owner[1], manifest["metadata"]["name"])):
                made = self.api.create(manifest)
                assert isinstance(made, Pod)
                self._made.add(made.uid)
            lost.popleft()

    def _like(self, owner: Key, pod: Pod) -> Manifest:
        written = pod.written["metadata"]
        metadata = {name: written[name] for name in ("generateName", "labels", "ownerReferences") if name in written}
        name = pod.name
        if not keeps_name(pod):
            names = self._names.setdefault(owner, Names(owner))
            while self.api.get(("Pod", pod.namespace, name := names.next(written.get("generateName", f"{owner[2]}-")))):
                pass
        metadata |= {"name": name, "namespace": pod.namespace, "annotations": without({**pod.annotations}, [REAL_WAIT])}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod.admitted}
