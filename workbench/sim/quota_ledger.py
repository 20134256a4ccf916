"""Keeps what each ResourceQuota has used, as the quota controller does, and refuses what would exceed it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TypeAlias

from workbench.model.errors import Forbidden
from workbench.model.kinds import Key
from workbench.model.pod import Pod
from workbench.model.quotas import ONE, POD_COUNT, QuotaSpec, usage
from workbench.model.resource import Resource
from workbench.model.units import SECOND, quantity_text
from workbench.sim.clock import Clock, Timer

_RESYNC = 300 * SECOND

Holder: TypeAlias = int | Key
"""A pod's uid, since its name may be used again, or the key of any other object."""


def _holder(thing: Pod | Resource) -> Holder:
    return thing.uid if isinstance(thing, Pod) else (thing.kind, thing.namespace, thing.name)


@dataclass(frozen=True, slots=True)
class Shortage:
    """What a quota had no room for."""

    namespace: str
    quota: str
    amounts: tuple[tuple[str, int], ...]
    revision: int


class QuotaExceeded(Forbidden):
    shortage: Shortage


@dataclass(slots=True)
class _Account:
    spec: QuotaSpec
    used: Counter[str] = field(default_factory=Counter)
    charges: dict[Holder, Counter[str]] = field(default_factory=dict)
    latest: tuple[object, Counter[str]] | None = None
    """The last pod's signature and cost. Like pods come together, so this saves a sixth of loading a dump."""

    def cost(self, thing: Pod | Resource | None) -> Counter[str]:
        signature = thing.signature if isinstance(thing, Pod) and not thing.finished else None
        if self.latest and self.latest[0] is signature:
            return self.latest[1]
        amounts = usage(thing) if thing and self.spec.covers(thing) else Counter()
        cost = +Counter({name: amounts[name] for name in self.spec.hard})
        if signature:
            self.latest = signature, cost
        return cost

    def charge(self, holder: Holder, cost: Counter[str]) -> bool:
        """Whether that gave anything back."""
        before = self.charges.pop(holder, Counter())
        self.used.subtract(before)
        self.used.update(cost)
        if cost:
            self.charges[holder] = cost
        return bool(before - cost)

    def lacking(self, more: Mapping[str, int]) -> list[str]:
        return sorted(name for name in more if self.used[name] + more[name] > self.spec.hard[name])

    def excess(self, more: Mapping[str, int]) -> str:
        """In the API server's words."""
        names = self.lacking(more)
        parts: dict[str, Mapping[str, int]] = {"requested": more, "used": self.used, "limited": self.spec.hard}
        return ", ".join(
            f"{word}: " + ",".join(f"{name}={quantity_text(amounts[name])}" for name in names)
            for word, amounts in parts.items()
        )


class QuotaLedger:
    def __init__(self, clock: Clock, freed: Callable[[str], None]) -> None:
        self._clock, self._freed = clock, freed
        self._accounts: dict[str, dict[str, _Account]] = {}
        """By namespace and name."""
        self.revision = 0
        """Goes up with each change of a rule or a class, after which the same object may cost something else."""
        self._overdue: dict[int, Timer] = {}
        self._ended: defaultdict[Key, list[Pod]] = defaultdict(list)
        """By owner: the pods that ran to their end. Their objects stay for as long as the owner does."""

    def open(self, quota: Resource, existing: Iterable[Pod | Resource]) -> None:
        account = self._accounts.setdefault(quota.namespace, {})[quota.name] = _Account(quota.typed.spec)
        for thing in existing:
            account.charge(_holder(thing), account.cost(thing))
            if isinstance(thing, Pod) and (timer := self._overdue.get(thing.uid)) and timer.time < self._clock.now:
                self._keep_only_count(thing)
        for pod in (pod for owner, pods in self._ended.items() if owner[1] == quota.namespace for pod in pods):
            account.charge(pod.uid, account.cost(pod) & Counter({POD_COUNT: ONE}))

    def close(self, quota: Resource) -> None:
        del self._accounts[quota.namespace][quota.name]

    def check(self, new: Pod | Resource, old: Pod | Resource | None) -> None:
        """A change is judged by what it adds, so an object that is past a quota may still shrink."""
        for name, account in self._accounts.get(new.namespace, {}).items():
            if isinstance(new, Pod) and not old and (missing := "; ".join(account.spec.unspecified(new))):
                raise Forbidden(f"failed quota: {name}: must specify {missing}")
            more = account.cost(new) - account.cost(old)
            if account.lacking(more):
                refusal = QuotaExceeded(f"exceeded quota: {name}, {account.excess(more)}")
                refusal.shortage = Shortage(new.namespace, name, tuple(more.items()), self.revision)
                raise refusal

    def lasts(self, shortage: Shortage) -> bool:
        """Whether the same request is sure to be refused again."""
        if shortage.revision != self.revision:
            return False
        return bool(self._accounts[shortage.namespace][shortage.quota].lacking(dict(shortage.amounts)))

    def on_resource(self, old: Resource | None, new: Resource | None) -> None:
        thing = new or old
        if thing and thing.namespace in self._accounts:
            self._charge(thing.namespace, _holder(thing), new)
            for pod in () if new else self._ended.pop((thing.kind, thing.namespace, thing.name), ()):
                self._charge(thing.namespace, pod.uid, None)

    def on_pod(self, old: Pod | None, new: Pod | None) -> None:
        pod = new or old
        if not pod or pod.namespace not in self._accounts:
            return
        if new is None and (timer := self._overdue.pop(pod.uid, None)):
            self._clock.cancel(timer)
        if new is None and pod.end_reason in ("completed", "failed"):
            self._keep_only_count(pod)
            kind, name = pod.signature.owner or ("", "")
            self._ended[kind, pod.namespace, name].append(pod)
        elif not (old and new and old.signature is new.signature):
            self._charge(pod.namespace, pod.uid, new)
        if new and new.terminating and new.uid not in self._overdue:
            # A pod that its node never stops is let off one grace period after it was due, at the next full count.
            due = self._clock.now + 2 * new.spec.termination_grace_period_seconds * SECOND
            self._overdue[new.uid] = self._clock.at(due - due % _RESYNC + _RESYNC, partial(self._keep_only_count, new))

    def _keep_only_count(self, pod: Pod) -> None:
        for account in self._accounts[pod.namespace].values():
            counted = POD_COUNT in account.charges.get(pod.uid, ())
            if account.charge(pod.uid, Counter({POD_COUNT: ONE} if counted else {})):
                self._freed(pod.namespace)

    def _charge(self, namespace: str, holder: Holder, thing: Pod | Resource | None) -> None:
        for account in self._accounts[namespace].values():
            if account.charge(holder, account.cost(thing)):
                self._freed(namespace)
