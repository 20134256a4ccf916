"""Lists, amounts and selectors, as a reason spells them."""

from collections.abc import Iterable, Mapping, Sequence

from workbench.model.selectors import LabelSelector, Requirement

_SIGNS = {"In": "in", "NotIn": "notin", "Gt": ">", "Lt": "<"}


def some(names: Sequence[str], total: int | None = None, most: int = 3) -> str:
    """
    >>> some(["a", "b", "c", "d", "e"])
    'a, b, c and 2 more'
    """
    more = (len(names) if total is None else total) - len(names[:most])
    return ", ".join(names[:most]) + (f" and {more:,} more" if more else "")


def amount(resource: str, units: int, *, up: bool = False) -> str:
    """From the scheduler's units. Rounding what is asked up, and what is free down, keeps the two apart.

    >>> amount("cpu", 4000), amount("memory", 2**31), amount("memory", 10**9), amount("nvidia.com/gpu", 2)
    ('4000m', '2Gi', '953Mi', '2')
    """
    if resource == "cpu":
        return f"{units}m"
    if units < 2**20 or not (resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-")):
        return str(units)
    mebibytes = -(-units // 2**20) if up else units // 2**20
    return f"{mebibytes}Mi" if mebibytes % 1024 else f"{mebibytes // 1024}Gi"


def requirements(labels: Mapping[str, str], expressions: Iterable[Requirement] = ()) -> str:
    """As for ``kubectl -l``."""
    return ", ".join([*(f"{key}={value}" for key, value in labels.items()), *map(_requirement, expressions)])


def _requirement(rule: Requirement) -> str:
    if not rule.values:
        return rule.key if rule.operator == "Exists" else f"!{rule.key}"
    if rule.operator == "In" and len(rule.values) == 1:
        return f"{rule.key}={rule.values[0]}"
    return f"{rule.key} {_SIGNS[rule.operator]} ({some(rule.values, most=5)})"


def selected_by(selector: LabelSelector | None) -> str:
    written = selector and requirements(selector.match_labels, selector.match_expressions)
    return f"with {written}" if written else "of any labels"
