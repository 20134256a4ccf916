"""The kubelet's answer to a change of a running pod's resources, which the scheduler reads from the pod's status."""

from workbench.model.kinds import Key, part, without
from workbench.model.pod import Pod
from workbench.model.podspec import Container
from workbench.model.requests import pod_requests
from workbench.model.schema import Manifest
from workbench.model.units import quantity_text
from workbench.scheduler.environment import Process
from workbench.sim.apiserver import pod_key
from workbench.sim.controllers.base import Controller
from workbench.sim.controllers.directory import node_key

_PENDING = "PodResizePending"
_HELD = ("resources", "allocatedResources")


def _groups(pod: Pod) -> dict[str, tuple[Container, ...]]:
    return {"containerStatuses": pod.spec.containers, "initContainerStatuses": pod.spec.init_containers}


def _asked(pod: Pod) -> list[object]:
    return [each.resources.requests for containers in _groups(pod).values() for each in containers]


class Resizes(Controller):
    """A resize that must wait for room counts as done, since the scheduler sets the larger size aside either way."""

    def start(self) -> None:
        self._before: dict[Key, Pod] = {}
        self.api.observe("Pod", self._observe)

    def _observe(self, old: Pod | None, new: Pod | None) -> None:
        if not (old and new and old.node_name) or old.signature is new.signature:
            return
        # A patch that brings a status along gives the kubelet's answer itself.
        if _asked(old) != _asked(new) and old.written.get("status") is new.written.get("status"):
            self._before.setdefault(pod_key(new), old)
            self.queue.add_after(pod_key(new), 0 if self.context.instant else self.context.costs.watch_delay)

    def sync(self, name: Key) -> Process:
        yield 0 if self.context.instant else self.context.costs.api_call
        before, pod = self._before.pop(name, None), self.api.get(name)
        if not (before and pod and pod.uid == before.uid and (node := self.api.get(node_key(pod.node_name)))):
            return
        wanted, status = pod_requests(pod.spec, {}), part(pod.written, "status")
        feasible = all(wanted.get(each, 0) <= node.allocatable.get(each, 0) for each in ("cpu", "memory"))
        conditions = [each for each in status.get("conditions") or () if each["type"] != _PENDING]
        answer = {
            "conditions": conditions + [{"type": _PENDING, "status": "True", "reason": "Infeasible"}] * (not feasible)
        }
        for group, containers in _groups(before).items():
            states = {each.get("name", ""): each for each in status.get(group) or ()}
            if feasible:
                answer[group] = [without(each, _HELD) for each in states.values()]
            else:
                answer[group] = [_holding(each) | states.get(each.name, {}) for each in containers]
        if changes := {field: value for field, value in answer.items() if value != (status.get(field) or [])}:
            self.api.patch(name, {"status": changes})


def _holding(container: Container) -> Manifest:
    requests = {name: quantity_text(amount) for name, amount in container.resources.requests.items()}
    return {"name": container.name, "resources": {"requests": requests}}
