"""Why a setting made no difference between two runs, in words."""

from collections.abc import Mapping

import numpy as np

from workbench.analysis.pods import numbers, waits
from workbench.analysis.queues import POPPED_EARLY, spans
from workbench.analysis.why import span
from workbench.analysis.words import figure
from workbench.model.tables import Tables

_FLUSHED = "UnschedulableTimeout"
_SAME = 0.1  # seconds: what a few more calls to the API server take


def no_effect(setting: str, before: Tables, after: Tables, seconds: Mapping[str, float]) -> str:
    """Empty if some pod's wait has changed noticeably.

    ``seconds`` has ``initial_backoff``, ``max_backoff`` and ``max_stay``: for each, the lower of the two runs' values.
    """
    old, new = (waits(run).sort_values(["pod", "uid"]) for run in (before, after))
    if old.pod.tolist() != new.pod.tolist():
        return ""
    if not np.allclose(numbers(old.bound), numbers(new.bound), rtol=0, atol=_SAME, equal_nan=True):
        return ""
    name, counts = setting.replace("_", " "), [len(run.attempts) for run in (before, after)]
    shift = np.nanmax(np.abs(numbers(old.bound) - numbers(new.bound)), initial=0)
    effect = f"no effect beyond {span(shift)}" if shift else "no effect"
    if counts[0] != counts[1]:
        return (
            f"Moving the {name} took the attempts from {counts[0]:,} to {counts[1]:,}, but had {effect} on any wait: "
            "the attempts that it added or saved found no room."
        )
    return f"Moving the {name} had {effect}: {_reason(setting, before, after, seconds)}."


def _reason(setting: str, before: Tables, after: Tables, seconds: Mapping[str, float]) -> str:
    failures = after.attempts[after.attempts.result != "scheduled"].groupby("uid").size()
    if waits(after).empty:
        return "no pod is pending"
    if setting == "load":
        return "the workload is the same at both loads"
    if setting == "release":
        return "the switches in which the two releases differ decide nothing for these pods"
    if failures.empty:
        return "no attempt fails, so no pod backs off or sleeps"
    if setting.endswith("backoff"):
        return _of_backoff(setting, after, int(failures.max()), seconds)
    if any((run.moves.event == _FLUSHED).any() for run in (before, after)):
        return "the pods that the flush wakes are bound no sooner under either value"
    asleep = spans(after).query("place == 'unschedulable'")
    longest = (np.fmin(numbers(asleep.end), after.end) - numbers(asleep.start)).max(initial=0)
    if longest > seconds["max_stay"]:
        return "each pod that outsleeps the max stay is woken, or the run ends, before the next flush"
    return f"the flush wakes only pods that outsleep the max stay, and the longest sleep is {figure(longest)} s"


def _of_backoff(setting: str, run: Tables, most_failures: int, seconds: Mapping[str, float]) -> str:
    if (run.pods.attempts <= 1).all():
        return "no pod is tried a second time, and backoff only delays a retry"
    longest = seconds["initial_backoff"] * 2 ** min(most_failures - 1, 62)
    if setting == "max_backoff" and longest <= seconds["max_backoff"]:
        return f"no pod fails often enough to reach it, and the longest backoff is {figure(longest)} s"
    if (run.moves.event == POPPED_EARLY).any():
        return (
            "an idle scheduler takes pods out of backoff early (pop from backoff, since 1.33). "
            "Try a higher load, or release 1.32"
        )
    return "each pod's backoff is over before there is room for it"
