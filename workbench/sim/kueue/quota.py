"""The tree of cohorts and ClusterQueues: what each owns, uses and may borrow."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias

from workbench.model.kueue import NodeOfTree
from workbench.model.units import scheduler_units

FlavorResource: TypeAlias = tuple[str, str]
Amounts: TypeAlias = Mapping[FlavorResource, int]


class Share(NamedTuple):
    """A borrower of weight 0 ranks above all others."""

    weightless: bool
    value: float


class QuotaNode:
    """A cohort, or the quota of a ClusterQueue. Upstream: resource_node.go."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.configure(None)

    def configure(self, spec: NodeOfTree | None) -> None:
        """Start afresh, with no parent, children or usage."""
        self.parent: QuotaNode | None = None
        self.children: list[QuotaNode] = []
        self.path = [self]
        """From this node up to its root."""
        self.height = 0
        self.weight = spec.fair_sharing.weight / 1000 if spec else 1.0
        self.quota: Counter[FlavorResource] = Counter()
        """Its own, and what its children lend."""
        self.kept: dict[FlavorResource, int] = {}
        """What it does not lend."""
        self.usage: dict[FlavorResource, int] = {}
        """Of a cohort, what its children use beyond what they keep."""
        self._borrowing_limits: dict[FlavorResource, int] = {}
        self._lending_limits: dict[FlavorResource, int] = {}
        self._lendable: Counter[str] | None = None
        for name, quota in (spec.quotas if spec else {}).items():
            self.quota[name] = scheduler_units(quota.name, quota.nominal_quota)
            if quota.borrowing_limit is not None:
                self._borrowing_limits[name] = scheduler_units(quota.name, quota.borrowing_limit)
            if quota.lending_limit is not None:
                self._lending_limits[name] = scheduler_units(quota.name, quota.lending_limit)

    def add_up(self) -> None:
        """Call this on a root, once all nodes have their parents and children."""
        for child in self.children:
            child.path = [child, *self.path]
            child.add_up()
            self.height = max(self.height, child.height + 1)
            for name, amount in child.quota.items():
                self.quota[name] += amount - child.kept.get(name, 0)
        self.kept = {name: max(self.quota[name] - limit, 0) for name, limit in self._lending_limits.items()}

    def charge(self, amounts: Amounts, sign: int = 1) -> None:
        """Add to its usage, or with a sign of -1 take from it."""
        for name, amount in amounts.items():
            amount *= sign
            for node in self.path:
                before = node.usage.get(name, 0)
                after = node.usage[name] = before + amount
                if node.kept and (kept := node.kept.get(name)):
                    amount = max(after - kept, 0) - max(before - kept, 0)

    def unused_kept(self, name: FlavorResource) -> int:
        return max(self.kept[name] - self.usage.get(name, 0), 0) if name in self.kept else 0

    def ceiling(self, name: FlavorResource) -> int | None:
        """The most that its borrowing limit lets it use."""
        return self.quota[name] + self._borrowing_limits[name] if name in self._borrowing_limits else None

    def available(self, name: FlavorResource) -> int:
        used = self.usage.get(name, 0)
        if self.parent is None:
            return self.quota[name] - used
        amount, ceiling = self.unused_kept(name) + self.parent.available(name), self.ceiling(name)
        return amount if ceiling is None else min(amount, ceiling - used)

    def potential(self, name: FlavorResource) -> int:
        """What would be available with no usage anywhere."""
        if self.parent is None:
            return self.quota[name]
        amount, ceiling = self.kept.get(name, 0) + self.parent.potential(name), self.ceiling(name)
        return amount if ceiling is None else min(amount, ceiling)

    def fits(self, amounts: Amounts) -> bool:
        # Here and below, a loop in place of all() or any() saves a thirtieth of Kueue's baseline.
        for name, amount in amounts.items():  # noqa: SIM110
            if amount > self.available(name):
                return False
        return True

    def owns(self, amounts: Amounts) -> bool:
        """Whether its quota holds these beside its usage, with no borrowing."""
        for name, amount in amounts.items():  # noqa: SIM110
            if self.usage.get(name, 0) + amount > self.quota[name]:
                return False
        return True

    def borrows(self, names: Iterable[FlavorResource]) -> bool:
        for name in names:  # noqa: SIM110
            if self.usage.get(name, 0) > self.quota[name]:
                return True
        return False

    def owner_of(self, amounts: Amounts) -> "QuotaNode | None":
        """The lowest node from here up whose quota holds these. What one keeps back is not asked of the next."""
        for node in self.path:
            if node.owns(amounts):
                return node
            if node.kept:
                amounts = {name: max(amount - node.unused_kept(name), 0) for name, amount in amounts.items()}
        return None

    def level(self, amounts: Amounts) -> int:
        """How far up the tree these have to be borrowed from."""
        return (self.owner_of(amounts) or self.path[-1]).height

    def share(self) -> Share:
        """Upstream: fair_sharing.go, dominantResourceShare."""
        borrowed: Counter[str] = Counter()
        for name, used in self.usage.items():
            if used > self.quota[name]:
                borrowed[name[1]] += used - self.quota[name]
        if self.parent is None or not borrowed:
            return Share(False, 0.0)
        lendable = self.parent.lendable()
        ratio = max((amount * 1000 / lendable[name] for name, amount in borrowed.items() if lendable[name]), default=0)
        return Share(False, ratio / self.weight) if self.weight else Share(ratio > 0, ratio)

    def lendable(self) -> Counter[str]:
        """Its potential for each resource, over all flavors."""
        if self._lendable is None:
            self._lendable = Counter()
            for name in self.path[-1].quota:
                self._lendable[name[1]] += self.potential(name)
        return self._lendable
