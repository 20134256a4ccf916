"""The scheduler's log, read as attempts and moves."""

import json
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

_DAY = 86400
_LINE = re.compile(r'[IWE]\d{4} (\d\d):(\d\d):([\d.]+) +\d+ \S+\] (?:"([^"]*)")?(.*)')
_FIELD = re.compile(r' ([A-Za-z]+)=("(?:[^"\\]|\\.)*"|\S*)')
# 1.20 writes sentences where later releases write fields.
_SENTENCES = {
    "Attempting to schedule pod": re.compile(r"Attempting to schedule pod: (\S+)"),
    "Attempting to bind pod to node": re.compile(r"Attempting to bind (\S+) to (\S+)"),
    "Add event for unscheduled pod": re.compile(r"add event for unscheduled pod (\S+)"),
}


@dataclass(slots=True)
class Attempt:
    """A row of the attempts table. It has no result while it is in flight."""

    pod: str
    time: float
    result: str | None = None
    node: str | None = None
    message: str | None = None
    rejectors: str | None = None
    nominated: str | None = None
    victims: int | None = None
    decided: float | None = None
    finished: float | None = None


@dataclass(slots=True)
class Move:
    pod: str
    time: float
    queue: str
    event: str | None


@dataclass(slots=True)
class Stay:
    """All that the scheduler said of one pod, from when it first saw it. A name that is reused has several."""

    added: float
    attempts: list[Attempt] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)
    queue: str | None = None


class SchedulerLog:
    """Times are seconds after ``zero``, a time of the wall clock."""

    def __init__(self, path: Path, zero: float) -> None:
        self.stays: dict[str, list[Stay]] = defaultdict(list)
        self.began: float | None = None
        self._path, self._offset = path, 0
        self.zero, self._now = zero, 0.0
        self._readers: dict[str, Callable[[Stay, dict[str, str]], None]] = {
            "Attempting to schedule pod": self._popped,
            "Attempting to bind pod to node": self._placed,
            "Successfully bound pod to node": self._bound,
            "Unable to schedule pod; no fit; waiting": self._refused,
            "Unable to schedule pod; no nodes are registered to the cluster; waiting": self._refused,
            "Error scheduling pod; retrying": self._erred,
            "Preemptor Pod preempted victim Pod": self._preempted,
            "Pod moved to an internal scheduling queue": self._moved,
            "Pod moved to an internal scheduling queue because the Pod is updated": self._moved,
            "Pod moved to an internal scheduling queue, because the pod is gated": self._gated,
            "Status after running PreEnqueue plugin": self._gated,
        }

    def catch_up(self, end: float) -> None:
        """Read the whole lines that are new, up to this time."""
        with self._path.open("rb") as file:
            file.seek(self._offset)
            for line in file:
                if not line.endswith(b"\n") or not self._read(line.decode(errors="replace"), end):
                    break
                self._offset += len(line)

    def _read(self, line: str, end: float) -> bool:
        if (match := _LINE.match(line)) is None:
            return True
        hours, minutes, seconds, message, rest = match.groups()
        # A line has no year, so we take the day that puts it nearest to the line before.
        step = int(hours) * 3600 + int(minutes) * 60 + float(seconds) - (self.zero % _DAY + self._now)
        self._now = round(self._now + (step + _DAY / 2) % _DAY - _DAY / 2, 6)
        if self._now > end:
            return False
        if message is None:
            self._read_sentence(rest)
        elif message in self._readers or message in _SENTENCES:
            self._dispatch(message, {name: _unquoted(value) for name, value in _FIELD.findall(rest)})
        return True

    def _read_sentence(self, text: str) -> None:
        if text.lower().startswith("successfully acquired lease"):
            self.began = self._now
        for message, sentence in _SENTENCES.items():
            if match := sentence.match(text):
                self._dispatch(message, dict(zip(("pod", "node"), match.groups(), strict=False)))

    def _dispatch(self, message: str, fields: dict[str, str]) -> None:
        stays = self.stays[fields.get("preemptor") or fields["pod"]]
        if message == "Add event for unscheduled pod":
            stays.append(Stay(self._now))
        elif stays:
            self._readers[message](stays[-1], fields)

    def _popped(self, stay: Stay, fields: dict[str, str]) -> None:
        if stay.queue == "backoff":
            # Upstream counts this entry, but logs nothing.
            stay.moves.append(Move(fields["pod"], self._now, "active", "PopFromBackoffQ"))
        stay.queue = None
        stay.attempts.append(Attempt(fields["pod"], self._now))

    def _placed(self, stay: Stay, fields: dict[str, str]) -> None:
        if attempt := _in_flight(stay):
            attempt.node, attempt.decided = fields["node"], self._now

    def _bound(self, stay: Stay, fields: dict[str, str]) -> None:
        if attempt := _in_flight(stay):
            attempt.result, attempt.node, attempt.finished = "scheduled", fields["node"], self._now

    def _refused(self, stay: Stay, fields: dict[str, str], result: str = "unschedulable") -> None:
        if attempt := _in_flight(stay):
            attempt.result, attempt.message = result, fields.get("err", "no nodes available to schedule pods")
            attempt.decided, attempt.finished = attempt.decided or self._now, self._now

    def _erred(self, stay: Stay, fields: dict[str, str]) -> None:
        self._refused(stay, fields, "error")

    def _preempted(self, stay: Stay, fields: dict[str, str]) -> None:
        if stay.attempts:
            attempt = stay.attempts[-1]
            attempt.nominated, attempt.victims = fields["node"], (attempt.victims or 0) + 1

    def _moved(self, stay: Stay, fields: dict[str, str]) -> None:
        if "plugins" in fields and stay.attempts:
            stay.attempts[-1].rejectors = ",".join(sorted(re.findall(r"\w+", fields["plugins"])))
        queue = fields["queue"].lower()
        # Some moves are logged twice, and to upstream a gated pod is among the unschedulable ones.
        if queue != stay.queue and (stay.queue, queue) != ("gated", "unschedulable"):
            stay.queue = queue
            stay.moves.append(Move(fields["pod"], self._now, queue, fields.get("event")))

    def _gated(self, stay: Stay, fields: dict[str, str]) -> None:
        self._moved(stay, {**fields, "queue": "gated"})
        stay.moves[-1].event = stay.moves[-1].event or fields.get("event")


def _in_flight(stay: Stay) -> Attempt | None:
    return stay.attempts[-1] if stay.attempts and stay.attempts[-1].result is None else None


def _unquoted(value: str) -> str:
    if not value.startswith('"'):
        return value
    return str(json.loads(value)) if "\\" in value else value[1:-1]
