"""Finds the objects that select a pod, without trying the selectors of all the others."""

from collections.abc import Mapping
from typing import TypeAlias

from workbench.model.kinds import Key
from workbench.model.selectors import LabelSelector

_Place: TypeAlias = tuple[str, tuple[str, str] | None]
"""A namespace, and a label with its value."""


class Selectors:
    """Each selector is filed under the label that it demands and the fewest others are filed under."""

    def __init__(self) -> None:
        self._filed: dict[_Place, dict[Key, tuple[LabelSelector, int]]] = {}
        self._places: dict[Key, _Place] = {}
        self._added = 0
        self.keys: frozenset[str] = frozenset()
        """The labels that any selector so far has read."""

    def set(self, owner: Key, selector: LabelSelector | None) -> None:
        """With no selector, the owner is taken out."""
        if place := self._places.pop(owner, None):
            del self._filed[place][owner]
        if selector is not None:
            places: list[_Place] = [(owner[1], label) for label in selector.demands]
            place = min(places, key=lambda each: len(self._filed.get(each, ())), default=(owner[1], None))
            if not selector.keys <= self.keys:
                self.keys |= selector.keys
            self._added += 1
            self._places[owner] = place
            self._filed.setdefault(place, {})[owner] = selector, self._added

    def matching(self, namespace: str, labels: Mapping[str, str]) -> list[Key]:
        """Their order does not depend on where they are filed: it goes by their last label, and then by age."""
        ranked = []
        tried = [None, *labels.items()]
        for label in tried:
            for owner, (selector, added) in self._filed.get((namespace, label), {}).items():
                if selector.matches(labels):
                    last = max(selector.match_labels.items(), default=None)
                    ranked.append((tried.index(last), added, owner))
        return [owner for _, _, owner in sorted(ranked)]
