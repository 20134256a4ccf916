"""Notes what happens, and turns it into tables at the end."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.model.devices import CLAIM, SLICE, claim_names
from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.model.real_waits import with_real_waits
from workbench.model.resource import Resource
from workbench.model.units import SECOND, Nanoseconds
from workbench.scheduler.framework.outcome import Outcome
from workbench.scheduler.queue.queued_pod import IN_FLIGHT, QueuedPod
from workbench.sim.apiserver import ApiServer
from workbench.sim.arrow import amount_columns, column, dictionary, distinct, seconds, table
from workbench.sim.clock import Clock
from workbench.sim.device_records import DeviceRecords
from workbench.sim.journal import Journal
from workbench.sim.owners import Life

_OF_OUTCOME = ("result", "node", "message", "rejectors", "nominated", "victims", "permit_wait", "permit_result")


def _cells(outcome: Outcome) -> tuple[Any, ...]:
    """In the table of attempts."""
    return (
        outcome.result,
        outcome.node,
        outcome.message,
        ",".join(outcome.rejectors.names),
        outcome.nominating.node,
        None if outcome.victims is None else len(outcome.victims),
        outcome.permit_wait and outcome.permit_wait / SECOND,
        outcome.permit_result,
    )


class Recorder:
    def __init__(self, clock: Clock, api: ApiServer, *, detailed: bool) -> None:
        self._clock = clock
        self.pods: dict[int, Pod] = {}
        """The latest version of each."""
        self._residents: set[int] = set()
        self._bound: dict[int, Nanoseconds] = {}
        self._ended: dict[int, Nanoseconds] = {}
        self._nodes: list[list[Any]] = []
        self._open: dict[str, list[Any]] = {}
        self.tries: Counter[int] = Counter()
        self.moves = Journal("uid time queue event", coded="queue event")
        self.attempts = Journal("cycle uid outcome api_calls time decided released finished", coded="outcome")
        self.recounts: Counter[str] = Counter()
        """Events that upstream's metric counts again, although no pod moved."""
        self.move: Callable[[Iterable[Any]], None] = (self.moves.recent if detailed else deque(maxlen=0)).extend
        self.attempt: Callable[[Sequence[Any]], None] = self.attempts.recent.extend if detailed else self._count
        self._api = api
        self._devices = DeviceRecords()
        api.observe(SLICE, self._on_slice)
        api.observe(CLAIM, self._devices.see_claim)
        api.observe("Pod", self._on_pod)
        api.observe("Node", self._on_node)

    def _count(self, attempt: Sequence[Any]) -> None:
        self.tries[attempt[1]] += 1

    def pack(self) -> None:
        self.moves.pack()
        self.attempts.pack()

    def _on_pod(self, old: Pod | None, new: Pod | None) -> None:
        if new is None:
            assert old
            self._ended[old.uid] = self._clock.now
        elif not new.finished:
            self.pods[new.uid] = new
            if new.node_name and new.uid not in self._bound:
                self._bound[new.uid] = self._clock.now
                if new.signature.has_claims:
                    self._hold_claims(new)
                if old is None:
                    self._residents.add(new.uid)

    def _on_node(self, old: Node | None, new: Node | None) -> None:
        recorded = attrgetter("allocatable", "labels", "unschedulable")
        if old and new and recorded(old) == recorded(new):
            return
        if old:
            self._open.pop(old.name)[2] = self._clock.now
        if new:
            self._open[new.name] = [self._devices.with_published_gpus(new), self._clock.now, None]
            self._nodes.append(self._open[new.name])

    def _hold_claims(self, pod: Pod) -> None:
        for name in claim_names(pod):
            if claim := self._api.get((CLAIM, pod.namespace, name)):
                self._devices.hold(pod.uid, claim)

    def _on_slice(self, old: Resource | None, new: Resource | None) -> None:
        self._devices.see_slice(old, new)
        for each in filter(None, (old, new)):
            self._count_gpus(each.typed.spec.node_name)

    def _count_gpus(self, name: str) -> None:
        if (row := self._open.get(name)) is None:
            return
        node = self._api.get(("Node", "", name))
        if row[1] == self._clock.now:
            row[0] = self._devices.with_published_gpus(node)
        elif row[0].allocatable != self._devices.with_published_gpus(node).allocatable:
            row[2] = self._clock.now
            self._on_node(None, node)

    def owned(self, why: Callable[[Pod], str | None], is_ready: Callable[[Pod], bool]) -> list[Life]:
        lives = []
        for uid, pod in self.pods.items():
            if pod.signature.owner:
                bound, ended = (times[uid] / SECOND if uid in times else None for times in (self._bound, self._ended))
                ready = ended is None and is_ready(pod)
                lives.append(
                    Life(pod, pod.created, bound, ended, pod.end_reason, ready, None if pod.node_name else why(pod))
                )
        return lives

    def tables(
        self, pending: Mapping[int, QueuedPod], why: Callable[[Pod], str | None], links: Mapping[str, Mapping[int, Any]]
    ) -> dict[str, pa.Table]:
        """``why`` explains a pending pod that has not failed. ``links`` are further columns of pods, by uid."""
        size = max(self.pods, default=0) + 1
        names = dictionary([self.pods[uid].key if uid in self.pods else "" for uid in range(size)])
        attempts = self._attempt_table(names)
        tries = np.bincount(attempts["uid"].to_numpy(), minlength=size)
        tries[list(self.tries)] = list(self.tries.values())
        residents = [pod for pod in self.pods.values() if pod.uid in self._residents]
        others = [pod for pod in self.pods.values() if pod.uid not in self._residents]
        return {
            "pods": with_real_waits(self._pod_table(others, tries, pending, why, links), others),
            "residents": self._pod_table(residents, tries, pending, why, links),
            "nodes": self._node_table(),
            "attempts": attempts,
            "moves": self._move_table(names),
        }

    def _move_table(self, names: pa.Array) -> pa.Table:
        moves = self.moves.columns()
        texts = {name: dictionary(self.moves.values(name)).take(moves[name]) for name in ("queue", "event")}
        return table("moves", {**moves, **texts, "pod": names.take(moves["uid"]), "time": moves["time"] / SECOND})

    def _attempt_table(self, names: pa.Array) -> pa.Table:
        numbers = self.attempts.columns()
        outcomes = list(map(_cells, self.attempts.values("outcome")))
        order = np.argsort(numbers["cycle"], kind="stable")  # a binding cycle ends after later pops
        numbers = {name: values[order] for name, values in numbers.items() if name != "cycle"}

        def each(place: int, name: str) -> pa.Array:
            values = column("attempts", name, list(map(itemgetter(place), outcomes)))
            return (values.dictionary_encode() if values.type == pa.string() else values).take(numbers["outcome"])

        columns = {
            **{name: numbers.pop(name) / SECOND for name in ("time", "decided", "released", "finished")},
            **numbers,
            "pod": names.take(numbers["uid"]),
            **{name: each(place, name) for place, name in enumerate(_OF_OUTCOME)},
        }
        return table("attempts", columns)

    def _pod_table(
        self,
        pods: Sequence[Pod],
        tries: Any,
        pending: Mapping[int, QueuedPod],
        why: Callable[[Pod], str | None],
        links: Mapping[str, Mapping[int, Any]],
    ) -> pa.Table:
        bound, ended = self._bound, self._ended
        uids = [pod.uid for pod in pods]
        entries = [None if uid in bound or uid in ended else pending.get(uid) for uid in uids]
        signatures, codes = distinct([pod.signature for pod in pods])
        by_signature = {
            "priority": [signature.spec.priority for signature in signatures],
            "profile": [signature.spec.scheduler_name for signature in signatures],
            "labels": [sorted(signature.labels.items()) for signature in signatures],
        }
        requests = [signature.requests for signature in signatures]
        rows, devices = codes, pa.nulls(len(pods), pa.string())
        if any(signature.gpu_milli or signature.has_claims for signature in signatures):
            requests, rows = list(map(self._devices.requests, pods)), np.arange(len(pods))
            devices = pa.array(list(map(self._devices.names, pods)), pa.string())
        columns = {
            "uid": uids,
            "devices": devices,
            "pod": [pod.key for pod in pods],
            "created": seconds([pod.created_ns for pod in pods]),
            "bound": seconds(map(bound.get, uids)),
            "ended": seconds(map(ended.get, uids)),
            "node": [pod.node_name for pod in pods],
            "attempts": tries[uids],
            "state": [
                entry.queue_name if entry else "ended" if uid in ended else "running" if uid in bound else "ignored"
                for uid, entry in zip(uids, entries, strict=True)
            ],
            "end_reason": [pod.end_reason if pod.uid in ended else None for pod in pods],
            "message": [None if pod.node_name else why(pod) for pod in pods],
            "in_flight_since": [
                each.popped_ns / SECOND if each and each.queue_name is IN_FLIGHT else None for each in entries
            ],
            **{name: each.take(rows) for name, each in amount_columns("pods", "requests", requests).items()},
            **{name: list(map(values.get, uids)) for name, values in links.items()},
            "runtime": seconds([pod.runtime_ns for pod in pods]),
            **{name: column("pods", name, values).take(codes) for name, values in by_signature.items()},
        }
        return table("pods", columns)

    def _node_table(self) -> pa.Table:
        nodes = [node for node, _, _ in self._nodes]
        columns = {
            "node": [node.name for node in nodes],
            "start": seconds([start for _, start, _ in self._nodes]),
            "end": seconds([end for _, _, end in self._nodes]),
            "unschedulable": [node.unschedulable for node in nodes],
            **amount_columns("nodes", "allocatable", [node.allocatable for node in nodes]),
            "labels": [sorted(node.labels.items()) for node in nodes],
        }
        return table("nodes", columns)
