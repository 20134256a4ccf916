"""The nodes' part: a pod gets ready, ends after its runtime, and once terminating leaves after its grace period."""

from collections import Counter
from functools import partial
from random import Random

from workbench.model.errors import InputError
from workbench.model.node import Node
from workbench.model.pod import RUNTIME, Pod
from workbench.model.schema import Note
from workbench.model.units import SECOND, Nanoseconds
from workbench.model.workloads import FAILURE_PROBABILITY, LOST, failure_probability
from workbench.sim.apiserver import ApiServer, pod_key
from workbench.sim.clock import Clock, Timer

SILENT = "NodeStatusUnknown"
"""The reason of the conditions of a node that has stopped reporting."""

_REPLACING = ("CronJob", "DaemonSet", "ReplicaSet", "ReplicationController", "StatefulSet")


def draw(seed: int, family: str, place: int) -> float:
    """Decides the fate of the pod that is its owner's ``place``-th to start, so policies meet the same failures."""
    return Random(f"{seed}/{family}/{place}").random()


def _is_dead(node: Node) -> bool:
    if node.conditions.get("Ready") != "Unknown":
        return LOST in node.annotations
    return LOST in node.annotations or any(
        each.get("reason") == SILENT for each in node.manifest["status"]["conditions"]
    )


class Kubelet:
    def __init__(self, clock: Clock, api: ApiServer, seed: int, note: Note) -> None:
        self._clock, self._api, self._seed, self._note = clock, api, seed, note
        self._running: dict[int, tuple[Nanoseconds, Timer | None]] = {}
        """By uid: when the pod came to its node, and the timer of its end."""
        self._stopping: dict[int, Timer] = {}
        self._starting: dict[int, Timer] = {}
        self._draws: dict[int, float] = {}
        self._started: Counter[str] = Counter()
        self._unreported: dict[str | None, list[tuple[Pod, str]]] = {}
        """For each dead node, the ends that nobody will hear of unless it comes back."""
        self._unstarted: dict[str | None, list[int]] = {}
        """Likewise, the pods that would have got ready."""
        api.silent_nodes = self._unreported
        self.busy_until: Nanoseconds = 0
        """The latest end that was set for a pod that runs only once."""
        self.completed = 0
        """How many of those pods have succeeded."""
        api.observe("Pod", self._on_pod)
        api.observe("Node", self._on_node)

    @property
    def running(self) -> int:
        return len(self._running)

    def ending_at(self, time: Nanoseconds) -> Pod | None:
        """A pod whose runtime or grace period ends then."""
        timers = [*self._stopping.items(), *((uid, timer) for uid, (_, timer) in self._running.items())]
        return next((self._api.pods[uid] for uid, timer in timers if timer and timer.time == time), None)

    def _on_node(self, old: Node | None, new: Node | None) -> None:
        if new and _is_dead(new):
            self._unreported.setdefault(new.name, [])
        elif new:
            for pod, reason in self._unreported.pop(new.name, ()):
                self._clock.after(0, partial(self.end, pod, reason))
            for uid in self._unstarted.pop(new.name, ()):
                if uid in self._api.pods:
                    self._starting[uid] = self._clock.after(0, partial(self._get_ready, uid))

    def _on_pod(self, old: Pod | None, new: Pod | None) -> None:
        if new is None:
            assert old
            self._draws.pop(old.uid, None)
            ending = self._running.pop(old.uid, (0, None))[1]
            for timer in (ending, self._stopping.pop(old.uid, None), self._starting.pop(old.uid, None)):
                if timer:
                    self._clock.cancel(timer)
        elif not new.finished:
            if FAILURE_PROBABILITY in new.annotations and (old is None or old.written is not new.written):
                self._check_probability(new)
            if new.node_name and (old is None or not old.node_name or old.written is not new.written):
                self._set_end(new)
                if new.unready and new.ready_ns is not None and new.uid not in self._starting:
                    self._starting[new.uid] = self._clock.at(new.ready_ns, partial(self._get_ready, new.uid))
            if new.terminating and new.uid not in self._stopping:
                grace = new.written["metadata"].get("deletionGracePeriodSeconds")
                grace = new.spec.termination_grace_period_seconds if grace is None else grace
                self._stopping[new.uid] = self._clock.after(max(grace, 0) * SECOND, partial(self.end, new, "deleted"))

    def _get_ready(self, uid: int) -> None:
        pod = self._api.pods[uid]
        if pod.node_name in self._unreported:
            self._unstarted.setdefault(pod.node_name, []).append(uid)
        elif pod.unready and pod.ready_ns is not None and not pod.terminating:
            self._api.mark_ready(pod)

    def _runs_once(self, pod: Pod) -> bool:
        owner = pod.signature.owner
        if owner and owner[0] == "Job" and (job := self._api.get(("Job", pod.namespace, owner[1]))):
            owner = job.metadata.owner
        return not (owner and owner[0] in _REPLACING)

    def _check_probability(self, pod: Pod) -> None:
        try:
            if failure_probability(pod.annotations) and pod.runtime_ns is None:
                self._note(f"{FAILURE_PROBABILITY} has no effect on a pod without {RUNTIME}, which never ends")
        except InputError as error:
            raise InputError(f"metadata.annotations.{error}") from None

    def _fails(self, pod: Pod) -> bool:
        if pod.uid not in self._draws:
            family = f"{pod.namespace}/{pod.written['metadata'].get('generateName') or pod.name}"
            self._draws[pod.uid] = draw(self._seed, family, self._started[family])
            self._started[family] += 1
        return self._draws[pod.uid] < failure_probability(pod.annotations)

    def _set_end(self, pod: Pod) -> None:
        since, timer = self._running.get(pod.uid, (self._clock.now, None))
        if timer:
            self._clock.cancel(timer)
        life, deadline, timer = pod.runtime_ns, pod.spec.active_deadline_seconds, None
        reason = "failed" if FAILURE_PROBABILITY in pod.annotations and self._fails(pod) else "completed"
        if deadline is not None and (life is None or deadline * SECOND < life):
            life, reason = deadline * SECOND, "failed"
        if life is not None:
            timer = self._clock.at(max(since + life, self._clock.now), partial(self.end, pod, reason))
            if timer.time > self.busy_until and self._runs_once(pod):
                self.busy_until = timer.time
        self._running[pod.uid] = since, timer

    def end(self, pod: Pod, reason: str) -> None:
        if pod.node_name in self._unreported:
            self._unreported[pod.node_name].append((pod, reason))
        elif pod.uid in self._api.pods:
            self.completed += reason == "completed" and self._runs_once(pod)
            self._api.delete(pod_key(pod), reason)
