"""YAML with kubectl's meaning, built from the parser's events.

PyYAML's own builder reads scalars and merge keys in another way, holds a whole dump as a tree of nodes, and
recurses in C with no limit.
"""

import json
import math
from typing import IO, Any

import yaml

from workbench.model.errors import InputError
from workbench.model.values import MAX_DEPTH, TOO_DEEP, Shrink, scalar

# Aliases may stand for this many values, and for this many more for each value that is written out.
_ALIAS_ALLOWANCE, _ALIAS_RATIO = 1_000_000, 100
_RESOLVED_TAGS = frozenset(f"tag:yaml.org,2002:{name}" for name in ("bool", "float", "int", "null"))
_TEMPLATE = "if this is a template, render it first, as `helm template` does"


class YamlStream:
    def __init__(self, text: IO[str], shrink: Shrink) -> None:
        self._next: Any = yaml.CSafeLoader(text).get_event
        self._shrink = shrink
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._written = self._aliased = 0

    def documents(self) -> list[Any]:
        documents = []
        try:
            while event := self._next():
                if isinstance(event, yaml.DocumentStartEvent):
                    self._anchors.clear()
                    documents.append(self._value(self._next(), 1))
        except yaml.MarkedYAMLError as error:
            began = f", {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
            hint = "; look for a tab or a backtick" if "cannot start any token" in str(error.problem) else ""
            raise _at(error.problem_mark, f"this is not valid YAML: {error.problem}{began}{hint}") from None
        except yaml.reader.ReaderError as error:
            raise InputError(f"this is not YAML or JSON text: {error.reason} (at byte {error.position})") from None
        return documents

    def _value(self, event: Any, depth: int, owner: dict[str, Any] | None = None) -> Any:
        """The value that begins with this event. ``owner`` is the list whose ``items`` it is."""
        form, before = type(event), self._written + self._aliased
        self._written += 1
        value: Any
        if form is yaml.ScalarEvent:
            value = event.value
            self._written += len(value) >> 6
            if (event.implicit[0] and not event.tag) or event.tag in _RESOLVED_TAGS:
                value = scalar(value)
                if type(value) is float and not math.isfinite(value):
                    raise _at(event.start_mark, f"Kubernetes has no number {event.value}; put it in quotes")
        elif form is yaml.AliasEvent:
            return self._alias(event)
        elif depth > MAX_DEPTH:
            raise _at(event.start_mark, TOO_DEEP)
        else:
            value = self._map(depth) if form is yaml.MappingStartEvent else self._list(depth, owner)
        if event.anchor:
            self._anchors[event.anchor] = value, self._written + self._aliased - before
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise _at(event.start_mark, "this alias names no anchor that ends before it in the same document")
        value, size = self._anchors[event.anchor]
        self._aliased += size
        if self._aliased > _ALIAS_ALLOWANCE + _ALIAS_RATIO * self._written:
            raise _at(event.start_mark, f"aliases expand the file past the limit of {_ALIAS_RATIO} times its size")
        return value

    def _list(self, depth: int, owner: dict[str, Any] | None) -> list[Any]:
        items = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            item = self._value(event, depth + 1)
            items.append(item if owner is None else self._shrink(item, owner))
        return items

    def _map(self, depth: int) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._value(event, depth + 1)
            if type(key) is not str:
                if not isinstance(key, int | float):
                    raise _at(event.start_mark, f"a key must be text; {_TEMPLATE}")
                key = json.dumps(key)
            value = self._value(self._next(), depth + 1, fields if depth == 1 and key == "items" else None)
            if key != "<<" or getattr(event, "style", None):
                fields[key] = value
                continue
            # As in kubectl, a merge overrides the keys above it, and the first of several maps wins.
            for merged in reversed(value) if isinstance(value, list) else [value]:
                if not isinstance(merged, dict):
                    raise _at(event.start_mark, "<< takes a map, or a list of maps")
                fields.update(merged)
        return fields


def _at(mark: Any, problem: str) -> InputError:
    return InputError(f"line {mark.line + 1}, column {mark.column + 1}: {problem}")
