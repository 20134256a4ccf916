"""Puts what happens in a simulation into words, for stepping through it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from workbench.model.pod import Pod
from workbench.model.units import SECOND
from workbench.sim.world import World


class Narrator:
    def __init__(self, world: World) -> None:
        self._world, self._on = world, False
        self.lines: list[str] = []
        self._moves = self._attempts = self._cycle = 0
        for kind in ("Pod", "Node", "*"):
            world.api.observe(kind, self._on_change)

    @contextmanager
    def listening(self) -> Iterator[None]:
        self._catch_up()
        self.lines, self._on = [], True
        try:
            yield
        finally:
            self._on = False

    def _catch_up(self) -> None:
        recorder = self._world.recorder
        self._moves, self._attempts = len(recorder.moves.recent), len(recorder.attempts.recent)
        self._cycle = self._world.scheduler.queue.cycle

    def _say(self, words: str) -> None:
        self.lines.append(f"{self._world.clock.now / SECOND:.6f} s: {words}")

    def _on_change(self, old: Any, new: Any) -> None:
        if not self._on:
            return
        thing = new or old
        name = thing.key if isinstance(thing, Pod) else repr(thing)
        if old is None or new is None:
            self._say(f"{name} is created" if new else f"{name} is gone ({getattr(old, 'end_reason', 'deleted')})")
        elif not isinstance(new, Pod) or old.written is not new.written:
            self._say(f"{name} is patched")
        elif new.terminating and not old.terminating:
            self._say(f"{name} starts to terminate ({new.end_reason})")

    def look(self) -> None:
        """Tell of the attempts, moves and pops since the last look."""
        recorder = self._world.recorder
        for uid, outcome in recorder.attempts.since(self._attempts, "uid", "outcome"):
            result = f"is bound to {outcome.node}" if outcome.result == "scheduled" else f"fails: {outcome.message}"
            self._say(f"{recorder.pods[uid].key} {result}")
        for uid, queue, event in recorder.moves.since(self._moves, "uid", "queue", "event"):
            self._say(f"{recorder.pods[uid].key} enters {queue} ({event})")
        for entry in self._world.scheduler.queue.in_flight.values():
            if entry.cycle > self._cycle:
                self._say(f"{entry.pod.key} is popped for attempt {entry.attempts}")
        self._catch_up()
