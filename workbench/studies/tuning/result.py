"""The answer of a tuning: in words, as tables, and as files to deploy."""

import json
import os
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from workbench.analysis.intervals import COMPARED
from workbench.analysis.pods import ALL
from workbench.analysis.replications import pareto_front
from workbench.analysis.text_tables import TextTable, cell, heading, table
from workbench.analysis.verdicts import Verdict
from workbench.analysis.words import describe, figure
from workbench.model import __version__
from workbench.model.folders import OutputFolder
from workbench.model.schema import Manifest
from workbench.model.values import to_yaml
from workbench.studies.tuning.design import Design
from workbench.studies.tuning.goal import NEGLIGIBLE, Key, compared, judged
from workbench.studies.tuning.knobs import TODAY, Setting
from workbench.studies.tuning.search import Search
from workbench.views.tuning import front_as_png, plot_front

_CAVEATS = {
    ("qps", "burst"): "The model's API server never slows down: check that yours can take the higher rate.",
    ("scoring", "fit_weight", "balance_weight", "percentage_of_nodes_to_score"): (
        "This changes where pods land, and so how many a node's failure takes with it, which the goal does not weigh."
    ),
}
_MOST_LISTED = 5
_KUBEADM = "/etc/kubernetes/scheduler.conf"
_ONLY_IN_V1BETA = ("healthzBindAddress", "metricsBindAddress")
_HEADER = """# Given --config, kube-scheduler ignores its flag --kubeconfig. It connects by clientConnection.kubeconfig,
# or without one as its pod's service account. Check that this is right for your cluster.
"""


class TuningFolder(OutputFolder):
    record, format = "tuning.json", "workbench-tuning/1"
    names = ("config.yaml", "flags.txt", "trials.parquet", "front.png")
    private = ("config.yaml",)  # it can hold the keys by which the scheduler reaches its extenders

    def looks_like_ours(self, file: Path) -> bool:
        """People edit what they deploy, and without a checksum that cannot be seen."""
        return file.name not in ("config.yaml", "flags.txt")


class Tuning:
    """What `tune` returns. Print it for the answer in words.

    Attributes
    ----------
    improved
        Whether a setting beat today's, in the search and again on what was held out.
    policy, changes
        The policy to deploy, and the knobs in which it differs from today's. If nothing won: today's, and ``{}``.
    candidate
        The changes that were put to the held-out test, whether or not they passed.
    held_out
        What that test used: new ``"seeds"``, a later ``"span"`` of time, or only new ``"ties"``.
    confirmation
        That test: the candidate against today, with a row for each measure and class, and its ``verdict``.
    trials
        A row for each setting that the search tried, measured on the search's own data.
    simulations
        How many were run.
    """

    def __init__(self, design: Design, search: Search, candidate: Setting, seed: int, reason: str = "") -> None:
        self._design, self._search, self._goal, self._seed, self._reason = design, search, search.goal, seed, reason
        self._pairs = search.bench.pairs(candidate, search.held_out) if candidate else []
        self.improved = bool(candidate) and self._goal.met(self._pairs) and self._goal.beyond_chance(self._pairs)
        self.candidate = dict(candidate)
        self.changes = dict(candidate if self.improved else TODAY)
        self.policy = search.knobs.policy(candidate if self.improved else TODAY)
        self.held_out = design.held_out
        self.simulations = search.bench.spent
        self.confirmation = self._confirmation()
        self.trials = self._trials(candidate)

    @property
    def _axes(self) -> tuple[str, str]:
        """What the goal is traded against, and the goal."""
        price = next(name for name in (*self._goal.limits, "attempts", "wait_p95") if name != self._goal.name)
        return price, self._goal.name

    def _keys(self) -> list[Key]:
        names = dict.fromkeys([*reversed(self._axes), *self._goal.ceilings])
        groups = dict.fromkeys(key for _, today in self._pairs for key in today if key[1] != ALL)
        return [*((name, ALL) for name in names), *groups] if self._pairs else []

    def _confirmation(self) -> pd.DataFrame:
        breaches, rows = self._goal.breaches(self._pairs) if self._pairs else {}, []
        for key in self._keys():
            found = self._judged(key)
            numbers = found.change.baseline, found.change.value, *found.change.difference, *found.change.ratio
            rows.append((*key, *numbers, key not in breaches, found.kind))
        names = ["measure", "group", "today", "candidate", *COMPARED, "within_limit", "verdict"]
        return pd.DataFrame(rows, columns=names)

    def _judged(self, key: Key) -> Verdict:
        """The goal is the one test that decides, and stands alone. The other intervals hold together."""
        if key == (self._goal.name, ALL):
            return judged(self._pairs, key, self._goal.min_gain, 1)
        return judged(self._pairs, key, self._goal.tolerance, len(self._keys()) - 1)

    def summary(self) -> TextTable:
        """The held-out test as a table for people, with ``to_markdown()`` and ``to_latex()``."""
        rows = {}
        for key in self._keys():
            found, whose = self._judged(key), "" if key[1] == ALL else f", {key[1]}"
            means = (cell(each, key[0]) for each in (found.change.baseline, found.change.value))
            rows[heading(key[0]) + whose] = [*means, found]
        frame = pd.DataFrame(rows.values(), list(rows), ["today", "candidate", "change"], object)
        margins = f"±{self._goal.min_gain:.0%} for the goal, and ±{self._goal.tolerance:.0%} for the rest"
        note = f"{self._design.basis(len(self._pairs))} No effect means none beyond {margins}."
        frame.attrs["note"] = note if rows else "No setting was put to the held-out test."
        return table(frame)

    def _trials(self, candidate: Setting) -> pd.DataFrame:
        search, rows = self._search, []
        knobs, names = search.knobs, [name for name, group in self._design.today if group == ALL]
        for setting in search.bench.tried(search.first):
            pairs = search.bench.pairs(setting, search.first)
            rows.append(
                {"setting": _label(dict(setting))}
                | {name: str(dict(setting).get(name, knobs.current(name))) for name in knobs.levels}
                | {name: sum(ours[name, ALL] for ours, _ in pairs) / len(pairs) for name in names}
                | {"within_limits": not self._goal.breaches(pairs), "candidate": bool(setting) and setting == candidate}
            )
        trials = pd.DataFrame(rows, columns=["setting", *knobs.levels, *names, "within_limits", "candidate"])
        return trials.assign(on_front=pareto_front(trials, *self._axes))

    @property
    def front(self) -> pd.DataFrame:
        """The trials that no other beats on both the goal and its first limit. Of equal ones, the simplest."""
        front = self.trials[self.trials.on_front].sort_values(
            "setting", key=lambda names: names.map(len), kind="stable"
        )
        front = front.drop_duplicates(list(self._axes)).sort_values(self._axes[0])
        return front.set_index("setting")[[*self._axes, "within_limits"]]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Every trial and the Pareto front, with today and the candidate marked."""
        return plot_front(self.trials, *self._axes, confirmed=self.improved, ax=ax)

    def config(self, kubeconfig: str | None = None) -> Manifest:
        """The ``KubeSchedulerConfiguration``. It keeps what today's says of kubeconfig, leaders and extenders.

        ``kubeconfig`` is the file by which the scheduler connects, or ``""`` for its pod's service account.
        """
        ours, given = self.policy.to_config(), dict(self.policy.config or {})
        if given.get("apiVersion") != ours["apiVersion"]:
            given = {name: value for name, value in given.items() if name not in _ONLY_IN_V1BETA}
        given.pop("percentageOfNodesToScore", None)
        client = (given.get("clientConnection") or {}) | ours["clientConnection"]
        if kubeconfig is not None:
            client["kubeconfig"] = kubeconfig
        elif not given:
            # Today's scheduler then connects by its flag --kubeconfig, which counts for nothing beside --config.
            client["kubeconfig"] = _KUBEADM
        return dict.fromkeys(ours) | given | ours | {"clientConnection": client}

    def flags(self) -> list[str]:
        """The flags that ``kube-scheduler`` needs beside `config`."""
        return self.policy.flags()

    def __repr__(self) -> str:
        lines = [f"Goal on Kubernetes {self.policy.release}: {self._goal}.", *self._finding()]
        if self._pairs:
            lines += [f"  It {self._change(key)}." for key in self._keys()[:2]]
            lines += self._verdict()
            lines.append(self._design.basis(len(self._pairs)))
        lines += [text for names, text in _CAVEATS.items() if self.changes.keys() & names]
        return "\n".join(lines + self._design.notes)

    def _finding(self) -> list[str]:
        if self._reason:
            return [f"Keep today's settings. {self._reason}"]
        if not self._search.has_room:
            span = self.held_out == "span"
            seen = "for the earlier half of the pods" if span else f"on all {len(self._search.seeds)} seeds"
            advice = "Move the halves with a warm-up, or try" if span else "Try"
            wait = f"The {self._goal.measure.words} is under {NEGLIGIBLE} s {seen} that the search saw"
            return [f"Keep today's settings. {wait}. {advice} wait_mean or wait_max as the goal."]
        effort = f"{len(self.trials) - 1} settings tried, in {self.simulations} simulations"
        if self.improved:
            current = self._search.knobs.current
            moves = (f"{name} from {_shown(current(name))} to {_shown(to)}" for name, to in self.changes.items())
            return [f"Change {', and '.join(moves)} ({effort})."]
        keep = f"Keep today's settings: nothing beats them ({effort})."
        if self.candidate:
            failed = f"The best in the search was {_label(self.candidate)}, and it failed the held-out check:"
            return [f"Keep today's settings: no change was confirmed ({effort}).", failed]
        if not self._search.live:
            return [keep, "No knob makes any difference to the pods that the search saw."]
        return [keep, f"None gained {self._goal.min_gain:.0%} or more within the limits, over the search's seeds."]

    def _change(self, key: Key) -> str:
        words = self._judged(key)
        return words if words.change.baseline == words.change.value else f"{words}: {self._ends(key)}"

    def _ends(self, key: Key) -> str:
        change = compared(self._pairs, key)
        return f"on average from {figure(change.baseline)} to {figure(change.value)} {describe(key[0]).unit}".rstrip()

    def _verdict(self) -> list[str]:
        if breaches := self._goal.breaches(self._pairs):
            whose = {key: "" if key[1] == ALL else f" of {key[1]}" for key in list(breaches)[:_MOST_LISTED]}
            return [f"  Past its limit: the {describe(key[0]).words}{whose[key]}, {self._ends(key)}." for key in whose]
        if not any(self._goal.has_room(today) for _, today in self._pairs):
            return ["  Hardly anything waits in the part that was held out, so no gain could show there."]
        if not self.improved:
            if self._judged((self._goal.name, ALL)).kind == "too little evidence":
                return ["  The gain is neither shown nor ruled out. A larger budget holds out more seeds, up to 30."]
            return [f"  It does not gain the {self._goal.min_gain:.0%} that a change must."]
        groups = {key[1]: self._judged(key).change for key in self._keys() if key[1] != ALL}
        allowed = {name: self._goal.tolerance * each.baseline + NEGLIGIBLE for name, each in groups.items()}
        if unsure := [name for name, each in groups.items() if not each.difference.high <= allowed[name]]:
            names = ", ".join(unsure[:_MOST_LISTED]) + ", and others" * (len(unsure) > _MOST_LISTED)
            lack = f"but there is too little evidence to rule it out for {names}"
            return [f"  Classes checked: {len(groups)}. None is worse off on average beyond the tolerance, {lack}."]
        return [f"  Classes checked: {len(groups)}. None is worse off beyond the tolerance."] if groups else []

    def save(self, folder: str | os.PathLike[str], kubeconfig: str | None = None) -> None:
        """Write ``config.yaml``, ``flags.txt``, ``trials.parquet``, ``front.png`` and ``tuning.json``.

        ``kubeconfig`` is as in `config`.
        """
        files = {
            "config.yaml": (_HEADER + to_yaml(self.config(kubeconfig))).encode(),
            "flags.txt": "".join(f"{flag}\n" for flag in self.flags()).encode(),
            "trials.parquet": self.trials.to_parquet(index=False),
            "front.png": front_as_png(self.plot),
        }
        target = TuningFolder(folder)
        with target.locked():
            target.write(self._record(), files)

    def _record(self) -> dict[str, Any]:
        goal, search = self._goal, self._search
        return {
            "answer": str(self),
            "improved": self.improved,
            "changes": self.changes,
            "candidate": self.candidate,
            "flags": self.flags(),
            "goal": {"measure": goal.name, "limits": {name: float(each) for name, each in goal.ceilings.items()}}
            | {"protect": goal.protect, "tolerance": float(goal.tolerance), "min_gain": float(goal.min_gain)},
            "knobs": search.knobs.levels,
            "seed": self._seed,
            "budget": search.bench.budget,
            "simulations": self.simulations,
            "search_seeds": list(search.seeds),
            "held_out": {
                "kind": self.held_out,
                "seeds": list(search.held_out),
                "from": self._design.confirmation.start,
            },
            "confirmation": json.loads(self.confirmation.to_json(orient="records")),
            "today": search.knobs.today.describe(),
            "versions": {"workbench": __version__},
        }


def _shown(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _label(changes: dict[str, Any]) -> str:
    return ", ".join(f"{name}={_shown(value)}" for name, value in changes.items()) or "today"
