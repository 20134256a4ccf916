"""Joins what the watches and the scheduler's log showed into a run's tables."""

from collections import defaultdict, deque
from dataclasses import asdict
from operator import itemgetter
from typing import Any

import pyarrow as pa

from workbench.lab.ledger import Ledger, NodeSpan, PodLife
from workbench.lab.log import SchedulerLog, Stay
from workbench.model.decoder import Decoder
from workbench.model.kinds import parts
from workbench.model.resource import Resource
from workbench.model.schema import Manifest
from workbench.model.tables import SCHEMAS, table_amounts
from workbench.sim.device_records import DeviceRecords
from workbench.sim.owners import Life, Owners

Row = dict[str, Any]


class Recorder:
    def __init__(self, zero: float, end: float) -> None:
        self._zero, self._end = zero, end
        self._decoder = Decoder()
        self._devices = DeviceRecords()
        self._latest: dict[str, Resource] = {}
        """By uid: the slices and claims, as far as they have been replayed."""
        self._lives: list[Life] = []
        self._rows: dict[str, list[Row]] = {name: [] for name in ("pods", "residents", "nodes", "attempts", "moves")}

    def tables(self, ledger: Ledger, log: SchedulerLog) -> dict[str, pa.Table]:
        """What happened before time 0 is put at time 0, and what happened after the end is left out."""
        stays = self._match(ledger, log)
        self._add_nodes(ledger)
        self._hold_claims(ledger)
        for uid, life in enumerate(ledger.pods.values(), 1):
            if self._time(life.created) is not None:
                self._add_pod(uid, life, stays.get(life))
        for name, column in (("pods", "created"), ("attempts", "time"), ("moves", "time")):
            self._rows[name].sort(key=itemgetter(column))
        workloads, owners = self._owners(ledger).table(self._lives, lambda owner: None)
        for row in (*self._rows["pods"], *self._rows["residents"]):
            row["owner"] = owners.get(row["uid"])
        tables = {name: pa.Table.from_pylist(rows, SCHEMAS[name]) for name, rows in self._rows.items()}
        return tables | {"workloads": workloads}

    def _add_nodes(self, ledger: Ledger) -> None:
        slices = deque(ledger.slices)
        for span in ledger.spans:
            while slices and slices[0][0] <= max(span.start, self._zero):
                self._devices.see_slice(*self._versions(*slices.popleft()[1:]))
            if self._time(span.start) is not None and self._time(span.end) != 0:
                self._add_node(span)

    def _hold_claims(self, ledger: Ledger) -> None:
        lives = enumerate(ledger.pods.values(), 1)
        uids = {life.uid: uid for uid, life in lives if self._time(life.bound) is not None}
        for change, manifest in ledger.claims:
            old, new = self._versions(change, manifest)
            self._devices.see_claim(old, new)
            for consumer in new.typed.status.reserved_for if new else ():
                if new and consumer.uid in uids:
                    self._devices.hold(uids[consumer.uid], new)

    def _versions(self, change: str, manifest: Manifest) -> tuple[Resource | None, Resource | None]:
        """The object before and after a change."""
        old = self._latest.pop(uid := manifest["metadata"]["uid"], None)
        if change != "DELETED":
            self._latest[uid] = self._decoder.resource(manifest)
        return old, self._latest.get(uid)

    def _owners(self, ledger: Ledger) -> Owners:
        owners = Owners()
        for moment, change, manifest in ledger.owners:
            if (time := self._time(moment)) is not None:
                resource = self._decoder.resource(manifest)
                owners.see(None if change == "ADDED" else resource, None if change == "DELETED" else resource, time)
        return owners

    def _time(self, moment: float | None) -> float | None:
        if moment is None or moment - self._zero > self._end:
            return None
        return max(0.0, round(moment - self._zero, 6))

    def _match(self, ledger: Ledger, log: SchedulerLog) -> dict[PodLife, Stay]:
        """The log has no uids, so among pods of one name a stay goes to the one created nearest to its start."""
        lives = defaultdict(list)
        for life in ledger.pods.values():
            if not life.resident:
                lives["/".join(life.key[1:])].append(life)
        matched = {}
        for name, stays in log.stays.items():
            for stay in stays:
                free = [life for life in lives[name] if life not in matched]
                if len(free) == len(stays) - stays.index(stay):
                    matched[free[0]] = stay
                elif free:
                    matched[min(free, key=lambda life: abs(life.created - self._zero - stay.added))] = stay
        return matched

    def _add_pod(self, uid: int, life: PodLife, stay: Stay | None) -> None:
        pod = self._decoder.pod(life.manifest, uid)
        requests = table_amounts(self._devices.requests(pod))
        ended, bound = self._time(life.ended), self._time(life.bound)
        row: Row = {
            "uid": uid,
            "pod": pod.key,
            "created": self._time(life.created),
            "bound": bound,
            "ended": ended,
            "attempts": 0,
            "state": "ignored",
            "end_reason": None if ended is None else life.end_reason,
            "message": None if stay else f"no profile serves schedulerName {pod.spec.scheduler_name}",
            "priority": pod.priority,
            "profile": pod.spec.scheduler_name,
            "runtime": pod.runtime,
            "cpu": requests.get("cpu", 0.0),
            "memory": requests.get("memory", 0.0),
            "requests": requests,
            "labels": dict(pod.labels),
            "devices": self._devices.names(pod),
        }
        if stay:
            self._add_stay(row, stay)
        if pod.spec.scheduling_gates:
            row["message"] = "gated by SchedulingGates"
        if row["bound"] is not None:
            row |= {"node": pod.node_name, "state": "running", "message": None, "in_flight_since": None}
        if ended is not None:
            row["state"] = "ended"
        if pod.signature.owner:
            ready = any(
                (each["type"], each["status"]) == ("Ready", "True")
                for each in parts(life.manifest["status"], "conditions")
            )
            self._lives.append(Life(pod, row["created"], row["bound"], ended, row["end_reason"], ready, row["message"]))
        self._rows["residents" if life.resident else "pods"].append(row)

    def _add_stay(self, row: Row, stay: Stay) -> None:
        done = [each for each in stay.attempts if each.result]
        self._rows["attempts"] += [{"uid": row["uid"], **asdict(each)} for each in done]
        self._rows["moves"] += [{"uid": row["uid"], **asdict(each), "time": max(0.0, each.time)} for each in stay.moves]
        row |= {"attempts": len(done), "state": stay.queue, "message": done[-1].message if done else None}
        # The scheduler may hear of a pod, or of its own bind, sooner than our watch does.
        row["created"] = min(row["created"], max(0.0, stay.added))
        if done and done[-1].result == "scheduled":
            row["bound"] = done[-1].finished
        elif stay.attempts and stay.attempts[-1].result is None:
            row |= {"state": "in_flight", "in_flight_since": stay.attempts[-1].time, "bound": None}

    def _add_node(self, span: NodeSpan) -> None:
        node = self._devices.with_published_gpus(self._decoder.node(span.manifest))
        allocatable = table_amounts(node.allocatable)
        self._rows["nodes"].append(
            {
                "node": node.name,
                "start": self._time(span.start),
                "end": self._time(span.end),
                "unschedulable": node.unschedulable,
                "cpu": allocatable.get("cpu", 0.0),
                "memory": allocatable.get("memory", 0.0),
                "allocatable": allocatable,
                "labels": dict(node.labels),
            }
        )
