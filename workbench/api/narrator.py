"""Tells what happens in a simulation, for stepping through it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.model.units import SECOND
from workbench.sim.world import World


class Happening(str):
    """One thing that happened: a sentence, with its facts as attributes. ``vars`` gives them as a dict."""

    time: float
    what: str
    """``created``, ``patched``, ``terminating``, ``gone``, ``moved``, ``popped``, ``bound`` or ``failed``"""
    kind: str
    name: str
    """``namespace/name``, if the object has a namespace."""
    queue: str | None
    event: str | None
    attempt: int | None
    node: str | None
    reason: str | None
    """Why an attempt failed, or why the object goes."""


class Narrator:
    def __init__(self, world: World) -> None:
        self.happenings: list[Happening] = []
        self._world = world
        self._listening = False
        self._catch_up()
        for kind in ("Pod", "Node", "*"):
            world.api.observe(kind, self._on_change)

    @contextmanager
    def listening(self) -> Iterator[None]:
        self._catch_up()
        self.happenings = []
        self._listening = True
        try:
            yield
        finally:
            self._listening = False

    def _catch_up(self) -> None:
        self._moves = len(self._world.recorder.moves.recent)
        self._attempts = len(self._world.recorder.attempts.recent)
        self._cycle = self._world.scheduler.queue.cycle

    def _say(self, thing: Any, what: str, words: str, **facts: object) -> None:
        time = self._world.clock.now / SECOND
        if isinstance(thing, Pod):
            kind, name = "Pod", thing.key
        elif isinstance(thing, Node):
            kind, name = "Node", thing.name
        else:
            kind, name = thing.kind, "/".join(filter(None, [thing.namespace, thing.name]))
        happening = Happening(f"{time:.6f} s: {name if kind == 'Pod' else repr(thing)} {words}")
        blank = dict.fromkeys(["queue", "event", "attempt", "node", "reason"])
        vars(happening).update(time=time, what=what, kind=kind, name=name, **blank | facts)
        self.happenings.append(happening)

    def _on_change(self, old: Any, new: Any) -> None:
        if not self._listening:
            return
        if old is None:
            self._say(new, "created", "is created")
        elif new is None:
            reason = getattr(old, "end_reason", "deleted")
            self._say(old, "gone", f"is gone ({reason})", reason=reason)
        elif not isinstance(new, Pod) or old.written is not new.written:
            self._say(new, "patched", "is patched")
        elif new.terminating and not old.terminating:
            self._say(new, "terminating", f"starts to terminate ({new.end_reason})", reason=new.end_reason)

    def look(self) -> None:
        """Tell of the attempts, moves and pops since the last look."""
        recorder = self._world.recorder
        for uid, outcome in recorder.attempts.since(self._attempts, "uid", "outcome"):
            if outcome.result == "scheduled":
                self._say(recorder.pods[uid], "bound", f"is bound to {outcome.node}", node=outcome.node)
            else:
                self._say(recorder.pods[uid], "failed", f"fails: {outcome.message}", reason=outcome.message)
        for uid, queue, event in recorder.moves.since(self._moves, "uid", "queue", "event"):
            self._say(recorder.pods[uid], "moved", f"enters {queue} ({event})", queue=queue, event=event)
        for queued in self._world.scheduler.queue.in_flight.values():
            if queued.cycle > self._cycle:
                self._say(queued.pod, "popped", f"is popped for attempt {queued.attempts}", attempt=queued.attempts)
        self._catch_up()
