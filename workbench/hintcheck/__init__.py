"""Looks for pods that sleep although they could run, and for wake-ups that lead nowhere."""

from workbench.hintcheck.report import HintCheck, Miss
from workbench.hintcheck.search import check_hints
from workbench.hintcheck.wakeups import wakeups
from workbench.views.why import plot_wakeups

__all__ = ["HintCheck", "Miss", "check_hints", "plot_wakeups", "wakeups"]
