"""What a check found, as values and in words."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from os import PathLike
from pathlib import Path
from textwrap import indent
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from workbench.hintcheck.sketch import ROOM
from workbench.hintcheck.wakeups import Tally, table_of
from workbench.inputs.catalogue import UNUSED
from workbench.model.errors import warn
from workbench.model.scenario import Scenario
from workbench.model.schema import Manifest
from workbench.model.writing import first_free, locked, naming, write_whole
from workbench.views.why import plot_wakeups

_FAULTS = {
    "not registered": "{plugin} does not register {event}",
    "hint said no": "{plugin}'s hint said no to {event}",
    "rule said no": "{plugin} asked for a wake-up on {event}, and a rule of the policy passed the pod over",
    "lost in flight": "{event} came while the pod was being tried, and was lost",
    "not delivered": "the queue does not pass {event} on to a pod that {plugin} refused",
    "unclear": "{plugin} did not wake the pod, which could run after {event}",
}
_WORDY = re.compile("^(metadata|spec|affinity|labelSelector)$|DuringSchedulingIgnoredDuringExecution")
_USUAL = re.compile(
    r"(apiVersion|kind|name|labels.kubernetes.io/hostname)=.*|containers.(name=c|image=app)"
    rf"|status.(capacity|allocatable).({'|'.join(f'{name}={amount}' for name, amount in ROOM.items())})"
)


@dataclass(frozen=True)
class Miss:
    """In ``scenario``, ``pod`` could run on ``node`` from ``time`` (in seconds), but it sleeps on.

    ``plugin`` had refused it for ``reason``, and ``event`` changed that. ``fault`` is ``not registered``,
    ``hint said no``, ``rule said no``, ``lost in flight``, ``not delivered`` or ``unclear``. With ``first``, it
    shows only where the plugin runs before the built-in ones.
    """

    plugin: str
    event: str
    fault: str
    reason: str
    pod: str
    node: str
    time: float
    scenario: Scenario
    first: bool = False

    def _headline(self) -> str:
        return _FAULTS[self.fault].format(plugin=self.plugin, event=self.event)

    def __str__(self) -> str:
        lines = [f"Refused with: {self.reason}"] if self.reason else []
        lines += [f"at 0 s: {_brief(each)}" for each in self.scenario.objects]
        for change in self.scenario.events:
            what = _brief(change.body) if change.verb == "create" else f"{change.key[0]} {change.key[2]}"
            fields = f" {', '.join(_fields(change.body))}" if change.verb == "patch" else ""
            lines.append(f"at {change.at_ns / 1e9:.10g} s: {change.verb} {what}{fields}")
        lines.append(f"From {self.time:.2f} s {self.pod} could run on {self.node}, but it sleeps on.")
        lines += ["To replay it, add the plugin with first=True."] if self.first else []
        return f"{self._headline()}.\n" + indent("\n".join(lines), "    ")


def _brief(manifest: Manifest) -> str:
    """Without what every generated pod or node has."""
    fields = [each for each in _fields(manifest) if not _USUAL.fullmatch(each)]
    return f"{manifest['kind']} {manifest['metadata']['name']} {', '.join(fields)}".strip()


def _fields(value: Any, path: str = "") -> list[str]:
    if isinstance(value, list) and len(value) == 1:
        return _fields(value[0], path)
    if isinstance(value, list) and value:
        return [f"{path}=[{'; '.join(', '.join(_fields(each)) for each in value)}]"]
    if isinstance(value, dict) and value:
        inner = ((_WORDY.sub("", name), each) for name, each in value.items())
        return [text for name, each in inner for text in _fields(each, f"{path}.{name}".strip("."))]
    return [f"{path}={'null' if value is None else value}".lstrip("=")]


@dataclass(frozen=True, repr=False)
class HintCheck:
    """The result of `check_hints`. It is true if there was no miss, and enough evidence for that."""

    misses: Sequence[Miss]
    scenarios: int
    """How many were played to their end."""
    refusals: Mapping[str, int]
    """For each plugin checked: the sleeps that it caused, and that the check could judge."""
    inconclusive: bool
    """Whether no miss was found, but too little happened for that to mean anything. ``notes`` say what lacks."""
    reads: Sequence[str]
    """The fields and kinds that the search varied for your own plugins."""
    notes: Sequence[str]
    _tally: Tally = field(compare=False)

    def __bool__(self) -> bool:
        return not (self.misses or self.inconclusive)

    @property
    def vacuous(self) -> bool:
        """Whether no pod at all was refused in a way that can be judged."""
        return not any(self.refusals.values())

    def __repr__(self) -> str:
        found = "; ".join(miss._headline() for miss in self.misses)
        return f"HintCheck({found or self._headline()})"

    def _headline(self) -> str:
        count = len(self.misses)
        found = f"{count} distinct missed wake-up{'s' * (count > 1)}" if count else "No missed wake-up"
        if self.inconclusive:
            found = "The check is inconclusive: too little evidence"
        return f"{found} in {self.scenarios} scenarios, with {sum(self.refusals.values())} refusals"

    def __str__(self) -> str:
        misses = [f"{number}. {miss}" for number, miss in enumerate(self.misses, 1)]
        notes = [*self.notes, *([f"Varied for your plugins: {', '.join(self.reads)}."] if self.reads else [])]
        if total := self._tally.total():
            useless = sum(count for (_, _, helped), count in self._tally.items() if not helped)
            notes.append(f"{useless} of {total} wake-ups ({useless / total:.0%}) were useless.")
        return "\n\n".join(filter(None, [f"{self._headline()}.", *misses, "\n".join(notes)]))

    def require(self) -> None:
        """Raise an ``AssertionError`` with the whole report, unless the check passed."""
        __tracebackhide__ = True
        if not self:
            raise AssertionError(str(self))

    @property
    def wakeups(self) -> pd.DataFrame:
        """The wake-ups of all scenarios, in the form that `wakeups` gives."""
        return table_of(self._tally)

    def plot(self, *, rows: int = 12, ax: Axes | None = None) -> Axes:
        """Draw the useless and the useful wake-ups, by event and plugin."""
        return plot_wakeups(self.wakeups, rows=rows, ax=ax)

    def save(self, folder: str | PathLike[str]) -> list[Path]:
        """Write a scenario file for each miss, and give their paths. A name that another file has is passed over."""
        with locked(Path(folder, "misses")), naming(folder):
            paths = [_save(miss, Path(folder), number) for number, miss in enumerate(self.misses, 1)]
        for miss, path in zip(self.misses, paths, strict=True):
            made = {each["kind"] for each in miss.scenario.objects} | {each.key[0] for each in miss.scenario.events}
            if skipped := ", ".join(sorted(made & UNUSED)):
                warn(f"{path}: {skipped} is not read from files, so replay this miss from its `scenario`")
        return paths


def _save(miss: Miss, folder: Path, number: int) -> Path:
    name, content = re.sub(r"\W+", "-", f"{miss.plugin} {miss.event}")[:80], miss.scenario.to_bytes()
    path = first_free(
        (folder / f"{each}-{name}.yaml" for each in count(number)), lambda old: old.read_bytes() == content
    )
    if not path.exists():
        write_whole(path, content)
    return path
