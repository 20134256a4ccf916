"""How much a search has exercised the plugins, and whether that is enough for a pass."""

from collections import Counter
from collections.abc import Sequence

from workbench.hintcheck.judging import Trial
from workbench.hintcheck.wakeups import Tally

FEWEST_REFUSALS, FEWEST_LIFTED = 20, 5


class Evidence:
    """``suspects`` are the plugins under test, or None for a whole policy, of which ``own`` are a user's filters."""

    def __init__(self, suspects: Sequence[str] | None, own: Sequence[str]) -> None:
        self._suspects, self._own = suspects, own
        self.refusals, self.lifted, self.unjudged = Counter[str](), Counter[str](), Counter[str]()
        self.tally: Tally = Counter()

    def add(self, trial: Trial) -> None:
        self.refusals += trial.refusals()
        self.lifted += trial.lifted()
        self.unjudged += trial.unjudged
        self.tally += trial.wakeups()

    def shortfalls(self) -> list[str]:
        """A sentence for each plugin of which too little was seen."""
        counts = {name: (self.refusals[name], self.lifted[name]) for name in self._suspects or self._own}
        counts = counts or {"The policy": (self.refusals.total(), self.lifted.total())}
        advice = "Give examples of pods, nodes and objects that it refuses and admits, or play more scenarios."
        if self._own and not self._suspects:
            advice = "Check it alone, which runs it before the built-in plugins, or give examples."
        return [
            f"{name} {_seen(refusals, lifted)}; a pass takes {FEWEST_REFUSALS} refusals, "
            f"and {FEWEST_LIFTED} such pods that get a node later. {advice}"
            for name, (refusals, lifted) in counts.items()
            if refusals < FEWEST_REFUSALS or lifted < FEWEST_LIFTED
        ]


def _seen(refusals: int, lifted: int) -> str:
    if not refusals:
        return "never refused a pod"
    return f"refused a pod {refusals} time{'s' * (refusals > 1)}, and {lifted} of those pods got a node later"
