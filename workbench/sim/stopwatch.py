"""How much real time each plugin takes. It is measured on request, and shows in no table."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any

from workbench.model.events import On
from workbench.scheduler.framework.guard import Wrapper
from workbench.scheduler.framework.plugin import Plugin


class Stopwatch:
    def __init__(self) -> None:
        self._calls: Counter[tuple[str, str]] = Counter()
        self._seconds: defaultdict[tuple[str, str], float] = defaultdict(float)

    def timed(self, plugin: Plugin) -> Plugin:
        return Wrapper(plugin, partial(self._wrap, plugin.name))

    def _wrap(self, plugin: str, method: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*arguments: object) -> Any:
            start = perf_counter()
            answer = function(*arguments)
            self._seconds[plugin, method] += perf_counter() - start
            self._calls[plugin, method] += 1
            return answer

        def events() -> list[On]:
            return [On(on.kind, *on.actions, hint=on.hint and self._wrap(plugin, "hint", on.hint)) for on in function()]

        return events if method == "events" else function if method in ("cacheable", "depends_on") else timed

    def report(self) -> list[dict[str, Any]]:
        """The slowest first. A PostFilter's time includes that of the filters which it runs again."""
        return [
            {"plugin": plugin, "method": method, "calls": self._calls[plugin, method], "seconds": seconds}
            for (plugin, method), seconds in sorted(self._seconds.items(), key=lambda row: -row[1])
        ]
