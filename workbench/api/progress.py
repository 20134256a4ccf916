"""A progress line for long runs, shown only to someone who is watching."""

import math
import sys
import time
from typing import Any

_QUIET_FOR, _EVERY = 2.0, 0.25  # seconds of real time; they affect nothing but the display
_BAR = 20


def _in_live_notebook() -> bool:
    """papermill and nbval take no input, and must not find a progress line among a cell's outputs."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    request = shell.get_parent() if hasattr(shell, "get_parent") and shell else {}
    return bool(request.get("content", {}).get("allow_stdin"))


class Progress:
    """By default it shows in a terminal or a live notebook, and unless ``at_once`` only when the work takes a while."""

    def __init__(self, wanted: bool | None, *, at_once: bool = False) -> None:
        self._notebook = wanted is not False and _in_live_notebook()
        self._on = wanted or (wanted is None and (self._notebook or sys.stderr.isatty()))
        self._next = time.monotonic() + (0 if wanted or at_once else _QUIET_FOR)
        self._display: Any = None
        self._width = 0

    def due(self) -> bool:
        return bool(self._on) and time.monotonic() >= self._next

    def update(self, line: str) -> None:
        if self.due():
            self.show(line)

    def show(self, line: str) -> None:
        self._next = time.monotonic() + _EVERY
        if not self._notebook:
            print(f"\r{line:{self._width}}\r", end="", file=sys.stderr, flush=True)
        elif self._display:
            self._display.update({"text/plain": line}, raw=True)
        else:
            self._display = sys.modules["IPython"].display.display({"text/plain": line}, raw=True, display_id=True)
        self._width = len(line)

    def close(self) -> None:
        if self._width:
            self.show("")


class Countdown:
    """A bar with the time left, for runs that take about equally long. ``total`` may be revised on the way."""

    def __init__(self, wanted: bool | None, total: int) -> None:
        self.total, self.remark = total, ""
        self._display = Progress(wanted, at_once=True)
        self._done, self._began = 0, time.monotonic()

    def advance(self, runs: int = 0) -> None:
        self._done += runs
        filled = _BAR * self._done // self.total
        bar = "\N{FULL BLOCK}" * filled + "\N{LIGHT SHADE}" * (_BAR - filled)
        line = f"{bar} {self._done:,} of {self.total:,} runs{self.remark}"
        if self._done:
            minutes, seconds = divmod(math.ceil((time.monotonic() - self._began) * (self.total / self._done - 1)), 60)
            line += f", about {f'{minutes} min ' if minutes else ''}{seconds} s left"
        self._display.update(line)

    def close(self) -> None:
        self._display.close()
