"""The nodes' part: a pod ends after its runtime, and a terminating pod leaves after its grace period."""

from functools import partial

from workbench.engine.apiserver import ApiServer, pod_key
from workbench.engine.clock import Clock, Timer
from workbench.objects.pod import Pod
from workbench.objects.units import SECOND, Nanoseconds


class Kubelet:
    def __init__(self, clock: Clock, api: ApiServer) -> None:
        self._clock, self._api = clock, api
        self._running: dict[int, tuple[Nanoseconds, Timer | None]] = {}
        """By uid: when the pod came to its node, and the timer of its end."""
        self._stopping: dict[int, Timer] = {}
        api.observe("Pod", self._on_pod)

    def _on_pod(self, old: Pod | None, new: Pod | None) -> None:
        if new is None:
            assert old
            for timer in (self._running.pop(old.uid, (0, None))[1], self._stopping.pop(old.uid, None)):
                if timer:
                    self._clock.cancel(timer)
        elif not new.finished:
            if new.node_name and (old is None or not old.node_name or old.manifest is not new.manifest):
                self._set_end(new)
            if new.terminating and new.uid not in self._stopping:
                grace = new.manifest["metadata"].get("deletionGracePeriodSeconds")
                grace = new.spec.termination_grace_period_seconds if grace is None else grace
                self._stopping[new.uid] = self._clock.after(max(grace, 0) * SECOND, partial(self._end, new, "deleted"))

    def _set_end(self, pod: Pod) -> None:
        since, timer = self._running.get(pod.uid, (self._clock.now, None))
        if timer:
            self._clock.cancel(timer)
        life, reason, deadline = pod.runtime_ns, "completed", pod.spec.active_deadline_seconds
        if deadline is not None and (life is None or deadline * SECOND < life):
            life, reason = deadline * SECOND, "failed"
        if life is not None:
            timer = self._clock.at(max(since + life, self._clock.now), partial(self._end, pod, reason))
        self._running[pod.uid] = since, timer

    def _end(self, pod: Pod, reason: str) -> None:
        self._api.delete(pod_key(pod), reason)
