"""Plays a script on a control plane, in real time."""

import heapq
import itertools
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from workbench.inputs.catalogue import CONTROLLERS
from workbench.lab.kubelet import PROVISIONING_DELAY, Kubelet, is_order, provision
from workbench.lab.ledger import Ledger, PodLife
from workbench.lab.log import SchedulerLog
from workbench.lab.nodes import Nodes
from workbench.lab.plane import SCHEDULER, ControlPlane
from workbench.lab.script import Script
from workbench.lab.writer import Writer
from workbench.model import devices
from workbench.model.schema import Manifest

_KUBELET_THREADS = 4
_CHILDREN = {"CronJob": "Job", "Deployment": "ReplicaSet"}
_TICK = 0.1
# How long nothing must happen before we believe it. The Job controller gathers pod events for a second.
_QUIET, _QUIET_WITH_CONTROLLERS = 0.5, 2.5


class Player:
    """One thread sends the events in order, one follows each watch, and a few act for the kubelet."""

    log: SchedulerLog

    def __init__(self, plane: ControlPlane, script: Script, seed: int, progress: Callable[[str], None]) -> None:
        self.ledger = Ledger()
        self._zero: float | None = None
        self.lateness = 0.0
        """By how many seconds the latest event missed its time."""
        self.overdue: list[PodLife] = []
        """The pending pods that had not been tried since the last change, when that was last asked."""
        self._plane, self._script, self._progress = plane, script, progress
        self._writer = Writer(plane.client, self.ledger, controllers=script.controllers)
        self._kubelet = Kubelet(plane.client, self.ledger, self._later, seed=seed, reports=script.starts_matter)
        self._lock = threading.Condition()
        self._timers: list[tuple[float, int, Callable[[], None]]] = []
        self._order = itertools.count()
        self._stopped, self._all_sent = threading.Event(), threading.Event()
        self._errors: list[Exception] = []
        self._nodes = Nodes(plane.client, self.ledger, self._spawn, self._stopped)

    def set_up(self) -> None:
        """Make the cluster of time 0."""
        self._spawn(self._follow_pods)
        self._spawn(partial(self._follow, "Node", self._see_node))
        kinds = {change.key[0] for change in (*self._script.setup, *self._script.events)}
        for kind in CONTROLLERS & (kinds | {_CHILDREN.get(kind) for kind in kinds}):
            self._spawn(partial(self._follow, kind, self.ledger.see_owner))
        if kinds.intersection(devices.KINDS) and self._plane.client.serves(devices.CLAIM):
            self._spawn(partial(self._follow, devices.CLAIM, self.ledger.see_claim))
            self._spawn(partial(self._follow, devices.SLICE, self.ledger.see_slice))
        for _ in range(_KUBELET_THREADS):
            self._spawn(self._serve_timers)
        for done, change in enumerate(self._script.setup):
            self._writer.apply(change)
            self._progress(f"setting up: {done:,} of {len(self._script.setup):,} objects")
        if self._script.controllers:
            self._spawn(self._follow_claims)
            if self._script.loses_nodes:
                self._spawn(self._nodes.send_heartbeats)
            self._plane.start_controllers(heartbeats=self._script.loses_nodes)
        for change in self._script.ruled:
            self._writer.apply(change)

    def play(self, until: float | None, at_least: float, patience: float) -> float:
        """Release the scheduler, and play until the end. Returns its time.

        A pod that an idle scheduler has not tried, ``patience`` seconds after the last change, never will be.
        """
        second = self._script.timetable.second if self._script.timetable else None
        if second is not None:
            self._progress("waiting for the second of the minute at which the scenario begins")
        zero = self._plane.release_scheduler(second)
        self.log = SchedulerLog(self._plane.processes.log(SCHEDULER), zero)
        with self._lock:
            self._zero = zero
            for name in self.ledger.nodes:
                self._sync_node(name, zero)
            for life in self.ledger.pods.values():
                self._kubelet.sync(life, zero)
        self._spawn(partial(self._send_events, zero, until))
        end = self._wait_for_end(zero, until, at_least, patience)
        self._name_victims()
        return end

    def _wait_for_end(self, zero: float, until: float | None, at_least: float, patience: float) -> float:
        while True:
            now = time.time() - zero
            self._check()
            if until is not None and now >= until + _TICK:
                return until
            if until is None and now >= at_least and self._settled(zero, patience):
                return now
            of = "" if until is None else f" of {until:,.0f}"
            self._progress(f"{now:,.0f}{of} s played: {len(self._pending()):,} pods waiting")
            time.sleep(_TICK)

    def _name_victims(self) -> None:
        """Up to 1.25 a victim gets no condition and no line in the log, only an Event."""
        for event in self._plane.client.request("GET", "/api/v1/events?fieldSelector=reason=Preempted")["items"]:
            if life := self.ledger.pods.get(event["involvedObject"].get("uid")):
                life.end_reason = "preempted"

    def close(self) -> None:
        with self._lock:
            self._stopped.set()
            self._lock.notify_all()

    def _check(self) -> None:
        self._plane.processes.check()
        if self._errors:
            raise self._errors[0]

    def _spawn(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except Exception as error:
                self._errors.append(error)

        threading.Thread(target=guarded, daemon=True).start()

    def _follow_pods(self) -> None:
        for change, manifest in self._plane.client.watch("Pod"):
            with self._lock:
                if self._stopped.is_set():
                    return
                life = self.ledger.see_pod(change, manifest)
                if self._zero is not None:
                    self._kubelet.sync(life, self._zero)

    def _follow(self, kind: str, see: Callable[[str, Manifest], None]) -> None:
        for change, manifest in self._plane.client.watch(kind):
            with self._lock:
                if self._stopped.is_set():
                    return
                see(change, manifest)

    def _see_node(self, change: str, manifest: Manifest) -> None:
        self.ledger.see_node(change, manifest)
        if self._zero is not None:
            self._sync_node(manifest["metadata"]["name"], self._zero)

    def _sync_node(self, name: str, zero: float) -> None:
        self._kubelet.sync_node(name, zero)
        if self._script.controllers:
            self._nodes.sync(name)

    def _follow_claims(self) -> None:
        client = self._plane.client
        for change, claim in client.watch("PersistentVolumeClaim"):
            with self._lock:
                self.ledger.changed = time.time()
                if change != "DELETED" and is_order(claim):
                    self._later(time.time() + PROVISIONING_DELAY, partial(provision, client, claim))

    def _send_events(self, zero: float, until: float | None) -> None:
        if self._script.timetable:
            self._writer.start_schedules(self._script.timetable, datetime.fromtimestamp(zero, UTC))
        for change in self._script.events:
            at = change.at_ns / 1e9
            if (until is not None and at > until) or self._stopped.wait(zero + at - time.time()):
                return
            self.lateness = max(self.lateness, time.time() - zero - at)
            self._writer.apply(change)
        self._all_sent.set()

    def _later(self, moment: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._timers, (moment, next(self._order), action))
        self._lock.notify_all()

    def _serve_timers(self) -> None:
        while not self._stopped.is_set():
            with self._lock:
                wait = self._timers[0][0] - time.time() if self._timers else 1
                if wait > 0:
                    self._lock.wait(min(wait, 1))
                    continue
                action = heapq.heappop(self._timers)[2]
            action()

    def _pending(self) -> list[PodLife]:
        with self._lock:
            return [life for life in self.ledger.latest.values() if life.bound is None and life.ended is None]

    def _settled(self, zero: float, patience: float) -> bool:
        """No event or runtime remains, and each pending pod has failed since the last change or cannot be tried."""
        quiet = _QUIET_WITH_CONTROLLERS if self._script.controllers else _QUIET
        changed = max(self.ledger.changed, zero)
        if (
            not self._all_sent.is_set()
            or self._kubelet.busy
            or time.time() < max(changed, self._kubelet.ready_by) + quiet
        ):
            return False
        self.log.catch_up(time.time() - zero)
        self.overdue = [life for life in self._pending() if not self._has_had_its_turn(life, zero)]
        if self.overdue and (time.time() < changed + patience or self._last_attempt() > time.time() - zero - quiet):
            return False
        if self.ledger.changed > changed:
            return False
        return not (self._script.controllers and any(map(_backs_off, self._plane.client.items("Job"))))

    def _last_attempt(self) -> float:
        latest = (stay for stays in self.log.stays.values() for stay in stays[-1:])
        return max((stay.attempts[-1].time for stay in latest if stay.attempts), default=0)

    def _has_had_its_turn(self, life: PodLife, zero: float) -> bool:
        stays = self.log.stays.get("/".join(life.key[1:]))
        if not stays or life.manifest["spec"].get("schedulingGates"):
            return True
        last = stays[-1].attempts[-1] if stays[-1].attempts else None
        if last is None or last.result in (None, "scheduled"):
            return False
        # We hear of a change a moment after the scheduler does, or before. Either way it may have acted on it.
        return last.time > self.ledger.changed - zero - _TICK


def _backs_off(job: Manifest) -> bool:
    """Whether a Job is waiting to replace a pod that failed."""
    spec, status = job["spec"], job["status"]
    if spec.get("suspend") or any(each["status"] == "True" for each in status.get("conditions", ())):
        return False
    wanted, succeeded = spec["parallelism"], status.get("succeeded", 0)
    # Without a number of completions, the first success ends all replacement.
    left = spec["completions"] - succeeded if "completions" in spec else 0 if succeeded else wanted
    return bool(status.get("failed") and status.get("active", 0) < min(wanted, left))
