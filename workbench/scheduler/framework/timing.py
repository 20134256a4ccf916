"""How much real time each plugin takes. It is measured on request, and shows in no table."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from time import perf_counter
from typing import Any

from workbench.model.events import On
from workbench.scheduler.framework.guard import METHODS
from workbench.scheduler.framework.plugin import Plugin, defines


class Stopwatch:
    def __init__(self, plugins: Iterable[Plugin]) -> None:
        self._spent: defaultdict[tuple[str, str], list[float]] = defaultdict(lambda: [0, 0.0])
        for plugin in plugins:
            self._time_hints(plugin)
            for method in METHODS:
                if method not in ("events", "cacheable") and defines(plugin, method):
                    setattr(plugin, method, self._timed(plugin.name, method, getattr(plugin, method)))

    def _time_hints(self, plugin: Plugin) -> None:
        events = plugin.events

        def timed_events() -> list[On]:
            return [
                On(on.kind, *on.actions, hint=on.hint and self._timed(plugin.name, "hint", on.hint)) for on in events()
            ]

        plugin.events = timed_events  # type: ignore[method-assign]

    def _timed(self, plugin: str, method: str, function: Callable[..., Any]) -> Callable[..., Any]:
        spent = self._spent[plugin, method]

        def timed(*arguments: object) -> Any:
            start = perf_counter()
            answer = function(*arguments)
            spent[0] += 1
            spent[1] += perf_counter() - start
            return answer

        return timed

    def report(self) -> list[dict[str, Any]]:
        """The slowest first. A PostFilter's time includes that of the filters which it runs again."""
        rows = sorted(self._spent.items(), key=lambda row: -row[1][1])
        return [
            {"plugin": plugin, "method": method, "calls": calls, "seconds": seconds}
            for (plugin, method), (calls, seconds) in rows
            if calls
        ]
