"""What a dumped node was like at earlier times, from its own timestamps and from the pods that it took."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from workbench.model.kinds import key_of, located, part, parts, source_of
from workbench.model.schema import Manifest
from workbench.model.units import SECOND, Nanoseconds, nanoseconds

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_OWN = "node.kubernetes.io/"
_CORDON = {"key": f"{_OWN}unschedulable", "effect": "NoSchedule"}
_STARTING = {"key": f"{_OWN}not-ready", "effect": "NoSchedule"}
_TROUBLES = ("DiskPressure", "MemoryPressure", "NetworkUnavailable", "PIDPressure")


def time_of(manifest: Manifest, fields: Manifest, key: str) -> Nanoseconds | None:
    """A timestamp among a manifest's fields, counted from 1970."""
    if (text := fields.get(key)) is None:
        return None
    try:
        return nanoseconds(max(datetime.fromisoformat(text), EPOCH) - EPOCH) or None
    except (TypeError, ValueError):
        problem = f"{key}: {text!r} is not a time such as 2025-01-31T12:00:00Z"
        raise located(problem, source_of(manifest), key_of(manifest)) from None


def timestamp(time: Nanoseconds) -> str:
    return (EPOCH + timedelta(microseconds=time // 1000)).isoformat().replace("+00:00", "Z")


class Bind(NamedTuple):
    """The real scheduler put a pod with these tolerations on the node."""

    time: Nanoseconds
    tolerations: list[Manifest]

    def tolerates(self, taint: Manifest) -> bool:
        return any(
            each.get("key") in (None, "", taint.get("key"))
            and each.get("effect") in (None, "", taint.get("effect"))
            and (each.get("operator") == "Exists" or (each.get("value") or "") == (taint.get("value") or ""))
            for each in self.tolerations
        )


class NodeHistory:
    def __init__(self, node: Manifest, binds: list[Bind]) -> None:
        self._node, self._binds = node, binds
        self._conditions = parts(part(node, "status"), "conditions")
        self._troubled = {
            str(each.get("type")).lower(): time_of(node, each, "lastTransitionTime") or 0
            for each in self._conditions
            if (each.get("status") != "True" if each.get("type") == "Ready" else _is_trouble(each))
        }
        """Since when each condition that calls for a taint has done so."""
        taints = parts(part(node, "spec"), "taints")
        cordon = next((each for each in taints if each.get("key") == _CORDON["key"]), _CORDON)
        self._cordoned = self._added(cordon) if part(node, "spec").get("unschedulable") else 0
        self._taints = [(self._added(each), each) for each in taints]
        self._ready = self._first_ready()

    def _added(self, taint: Manifest) -> Nanoseconds:
        """Most taints carry no time. Such a one came after the last pod that it would have kept off."""
        key, value = str(taint.get("key")), str(taint.get("value"))
        name = key.removeprefix(_OWN).replace("-", "")
        cause = self._troubled.get("ready" if name in ("notready", "unreachable") else name) if _OWN in key else None
        if stated := max(time_of(self._node, taint, "timeAdded") or 0, cause or 0):
            return stated
        if key.endswith("ClusterAutoscaler") and value.isdecimal() and len(value) == 10:
            return int(value) * SECOND
        kept_off = (each.time + SECOND for each in self._binds if not each.tolerates(taint))
        return 0 if taint.get("effect") == "PreferNoSchedule" else max(kept_off, default=0)

    def _first_ready(self) -> Nanoseconds:
        """If the node took pods before it last turned ready, that was not the first time, which is then unknown."""
        ready = next((each for each in self._conditions if each.get("type") == "Ready"), {})
        since = time_of(self._node, ready, "lastTransitionTime") or 0 if ready.get("status") == "True" else 0
        # A node's clock may be a little ahead of the API server's.
        earlier = [each.time for each in self._binds if each.time < since and not each.tolerates(_STARTING)]
        first = min(earlier, default=since)
        return first if since - first <= 5 * SECOND else 0

    def changes(self, after: Nanoseconds) -> Iterator[tuple[Nanoseconds, Manifest]]:
        times = {self._ready, self._cordoned, *self._troubled.values(), *(time for time, _ in self._taints)}
        return ((time, self.state(time)) for time in sorted(times) if time > after)

    def state(self, time: Nanoseconds) -> Manifest:
        """A merge patch that makes the node what it was at that time."""
        starting = time < self._ready
        taints = [each for added, each in self._taints if added <= time] + [_STARTING] * starting
        conditions = []
        for each in self._conditions:
            kind = each.get("type")
            if kind == "Ready" and starting:
                conditions.append({"type": kind, "status": "False"})
            elif time < self._troubled.get(str(kind).lower(), 0):
                conditions.append({"type": kind, "status": str(kind == "Ready")})
            else:
                conditions.append(each)
        cordoned = part(self._node, "spec").get("unschedulable") if self._cordoned <= time else None
        return {
            "spec": {"taints": taints or None, "unschedulable": cordoned},
            "status": {"conditions": conditions or None},
        }


def _is_trouble(condition: Manifest) -> bool:
    return condition.get("type") in _TROUBLES and condition.get("status") == "True"
