"""Plays a scenario's events against the API server."""

from collections.abc import Sequence

from workbench.model.errors import Forbidden, InputError, suggest
from workbench.model.kinds import Key, located
from workbench.model.scenario import NODE_EVENTS, Change
from workbench.model.schema import Note
from workbench.sim.apiserver import ApiServer
from workbench.sim.clock import Clock


class Player:
    def __init__(self, clock: Clock, api: ApiServer, changes: Sequence[Change], note: Note) -> None:
        self._clock, self._api, self._changes, self._note = clock, api, changes, note
        self.played = 0
        # Whether a pod is still there can depend on the policy, so an event on one that has left is no error.
        self._targets = {change.key for change in changes if change.verb != "create"}
        self._left: dict[Key, str | None] = {}
        for kind in {key[0] for key in self._targets}:
            api.observe(kind, lambda old, new, kind=kind: self._on_change(kind, old, new))  # type: ignore[misc]
        self._set_timer()

    @property
    def next(self) -> Change | None:
        return self._changes[self.played] if self.played < len(self._changes) else None

    def _on_change(self, kind: str, old: object, new: object) -> None:
        if new is None and (key := (kind, getattr(old, "namespace", ""), getattr(old, "name", ""))) in self._targets:
            self._left[key] = getattr(old, "end_reason", None)

    def _set_timer(self) -> None:
        if change := self.next:
            self._clock.at(change.at_ns, self._play)

    def _play(self) -> None:
        changes, now = self._changes, self._clock.now
        while self.played < len(changes) and (change := changes[self.played]).at_ns == now:
            self.played += 1
            self.apply(change)
        self._set_timer()

    def apply(self, change: Change) -> None:
        try:
            self._apply(change)
        except Forbidden as refusal:
            self._api.turn_away(change.key, refusal, change.source)
        except InputError as error:
            raise located(error, change.source, change.key) from None

    def _apply(self, change: Change) -> None:
        key = change.key
        if change.verb == "create":
            self._api.refusals.pop(key, None)
            self._api.create(change.body, key)
        elif change.selector is not None:
            self._apply_to_each(change)
        elif (existing := self._api.get(key)) is not None:
            if change.verb == "patch":
                self._api.patch(key, change.merge_patch_for(existing.manifest) if change.strategic else change.body)
            else:
                self._api.delete(key)
                self._left.pop(key, None)
        elif key not in self._left and key not in self._api.refusals:
            verb = next((name for name, body in NODE_EVENTS.items() if body is change.body), f"{change.verb}.name")
            raise InputError(f"{verb}: there is no such object at that time{self._hint(key)}")
        elif change.verb == "patch":
            self._note(f"a patch of a {key[0]} that had already left was skipped")

    def _apply_to_each(self, change: Change) -> None:
        kind = change.key[0]
        labels = {key: each.labels for key, each in self._api.objects[kind].items()}
        chosen = change.for_each(labels)
        for each in chosen:
            self._apply(each)
        if not chosen and kind == "Pod":
            self._note(f"an event for the pods with {change.selector} found none")
        elif not chosen:
            known = {f"{name}={value}" for each in labels.values() for name, value in each.items()}
            hint = suggest(change.selector, sorted(known)[:2000])
            raise InputError(f"selector: no such object has these labels at that time{hint}")

    def _hint(self, key: Key) -> str:
        known = self._api.objects[key[0]]
        if elsewhere := [other[1] for other in known if other[2] == key[2]]:
            return f"; did you mean namespace {elsewhere[0]!r}?"
        return suggest(key[2], [other[2] for other in known if other[1] == key[1]][:2000])
