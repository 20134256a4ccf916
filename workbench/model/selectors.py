"""How objects choose each other: label selectors, node selectors, taints and tolerations."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Literal, Self

from pydantic import StrictInt, model_validator

from workbench.model.errors import InputError
from workbench.model.schema import Labels, Model

_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")
_DECIMAL = re.compile(r"0|-?[1-9][0-9]{0,18}")
_WORD = r"[\w./-]"
_TERM = re.compile(rf"(!?)\s*({_WORD}+)(?:\s*(==?|!=)\s*({_WORD}*)|\s+(in|notin)\s*\(([\w./,\s-]*)\))?")
_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn", "": "Exists", "!": "DoesNotExist"}


class Requirement(Model):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    values: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _values_suit_operator(self) -> Self:
        if self.operator in ("In", "NotIn") and not self.values:
            raise ValueError(f"operator {self.operator} needs values")
        if self.operator in ("Exists", "DoesNotExist") and self.values:
            raise ValueError(f"operator {self.operator} takes no values")
        if self.operator in ("Gt", "Lt") and len(self.values) != 1:
            raise ValueError(f"operator {self.operator} takes exactly one value")
        return self

    def matches(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        if value is None or not (_INTEGER.fullmatch(value) and _INTEGER.fullmatch(self.values[0])):
            return False
        return int(value) > int(self.values[0]) if self.operator == "Gt" else int(value) < int(self.values[0])


def has_labels(labels: Mapping[str, str], wanted: Mapping[str, str]) -> bool:
    return wanted.items() <= labels.items()


class LabelSelector(Model):
    """An empty selector matches everything."""

    match_labels: Labels = {}
    match_expressions: tuple[Requirement, ...] = ()

    @model_validator(mode="after")
    def _no_comparisons(self) -> Self:
        if any(each.operator in ("Gt", "Lt") for each in self.match_expressions):
            raise ValueError("only node selectors take the operators Gt and Lt")
        return self

    @property
    def empty(self) -> bool:
        return not (self.match_labels or self.match_expressions)

    @cached_property
    def identity(self) -> str:
        """Equal for selectors that are written alike, and cheap as a dictionary key."""
        return repr((sorted(self.match_labels.items()), self.match_expressions))

    @cached_property
    def demands(self) -> tuple[tuple[str, str], ...]:
        """The labels, with their values, that everything it matches has."""
        single = (each for each in self.match_expressions if each.operator == "In" and len(each.values) == 1)
        return *self.match_labels.items(), *((each.key, each.values[0]) for each in single)

    @property
    def keys(self) -> set[str]:
        """The labels that it reads."""
        return {*self.match_labels, *(each.key for each in self.match_expressions)}

    @property
    def text(self) -> str:
        """The form that `parse_selector` reads."""
        forms = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}
        terms = [forms[each.operator].format(each.key, ",".join(each.values)) for each in self.match_expressions]
        return ",".join([*map("=".join, self.match_labels.items()), *terms])

    def matches(self, labels: Mapping[str, str]) -> bool:
        return has_labels(labels, self.match_labels) and all(each.matches(labels) for each in self.match_expressions)


def parse_selector(text: str) -> LabelSelector:
    """From the form that ``kubectl -l`` takes.

    >>> parse_selector("app in (web, db), tier!=test, !canary").matches({"app": "web"})
    True
    """
    terms = []
    for term in re.split(r",(?![^()]*\))", text) if text.strip() else ():
        match = _TERM.fullmatch(term.strip())
        if match is None or (match[1] and (match[3] or match[5])):
            raise InputError(f"selector: {term.strip()!r} is not like app=web, app!=web, app in (a,b), app or !app")
        negated, key, sign, value, word, values = match.groups()
        listed = [value] if sign else [each.strip() for each in values.split(",")] if word else []
        terms.append({"key": key, "operator": _OPERATORS[sign or word or negated], "values": listed})
    return LabelSelector.model_validate({"matchExpressions": terms})


class NodeSelectorTerm(Model):
    """An empty term matches nothing."""

    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()

    def matches(self, name: str, labels: Mapping[str, str]) -> bool:
        return (
            bool(self.match_expressions or self.match_fields)
            and all(each.matches(labels) for each in self.match_expressions)
            and all(each.matches({"metadata.name": name}) for each in self.match_fields)
        )


class NodeSelector(Model):
    node_selector_terms: tuple[NodeSelectorTerm, ...]

    def matches(self, name: str, labels: Mapping[str, str]) -> bool:
        return any(term.matches(name, labels) for term in self.node_selector_terms)


class Taint(Model):
    ignored = "timeAdded"
    key: str
    value: str = ""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]


class Toleration(Model):
    key: str = ""
    operator: Literal["Exists", "Equal", "Gt", "Lt", ""] = "Equal"
    value: str = ""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute", ""] = ""
    toleration_seconds: StrictInt | None = None

    @model_validator(mode="after")
    def _operator_suits_key_and_value(self) -> Self:
        if self.operator == "Exists" and self.value:
            raise ValueError("operator Exists takes no value")
        if self.operator != "Exists" and not self.key:
            raise ValueError("a toleration without a key needs operator Exists")
        return self

    def covers(self, taint: Taint) -> bool:
        return self.effect in ("", taint.effect) and self.key in ("", taint.key) and self._accepts(taint.value)

    def _accepts(self, value: str) -> bool:
        if self.operator not in ("Gt", "Lt"):
            return self.operator == "Exists" or self.value == value
        if not all(_DECIMAL.fullmatch(each) and -(2**63) <= int(each) < 2**63 for each in (value, self.value)):
            return False
        return int(value) > int(self.value) if self.operator == "Gt" else int(value) < int(self.value)


def untolerated(taints: Iterable[Taint], tolerations: Iterable[Toleration], *effects: str) -> int:
    """How many taints with one of these effects no toleration covers."""
    return sum(taint.effect in effects and not any(each.covers(taint) for each in tolerations) for taint in taints)
