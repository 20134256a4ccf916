"""The nodes of a generated cluster, and what happens to them."""

from collections.abc import Iterator
from itertools import count

from workbench.model.kinds import key_of
from workbench.model.node import ZONE, NodeSpec
from workbench.model.scenario import Change
from workbench.model.schema import Manifest, validate
from workbench.model.units import Nanoseconds
from workbench.workloads import draws, manifests
from workbench.workloads.draws import Stream
from workbench.workloads.load import refuse_too_many
from workbench.workloads.options import Batch


class Fleet:
    """A slot for each node. A replacement takes over its slot's pool and zone, under a new name."""

    def __init__(self, options: Batch) -> None:
        self._options = options
        self._slots = [name for name, pool in options.nodes.items() for _ in range(pool.count)]
        self._numbers = {name: count() for name in options.nodes}
        for name, pool in options.nodes.items():
            validate(NodeSpec, {"taints": pool.taints}, f"nodes.{name}")
        self.nodes = [self._new_node(slot) for slot in range(len(self._slots))]

    def _new_node(self, slot: int) -> Manifest:
        name, zones = self._slots[slot], self._options.zones
        pool = self._options.nodes[name]
        labels = {"pool": name, **({ZONE: f"zone-{slot % zones}"} if zones else {}), **pool.labels}
        return manifests.node(f"{name}-{next(self._numbers[name])}", pool.amounts(pool.pods), labels, pool.taints)

    def churn(self) -> Iterator[Change]:
        """Replacements and label changes, in time order."""
        replaced = self._moments(self._options.node_churn, Stream.NODE_CHURN, Stream.NODES_REPLACED)
        relabelled = self._moments(self._options.label_churn, Stream.LABEL_CHURN, Stream.NODES_RELABELLED)
        current, revisions = list(self.nodes), count(1)
        for at, slot, stream in sorted(replaced + relabelled):
            if stream is Stream.LABEL_CHURN:
                patch = {"metadata": {"labels": {"revision": str(next(revisions))}}}
                yield Change(at, "patch", key_of(current[slot]), patch)
            else:
                yield Change(at, "delete", key_of(current[slot]), {})
                current[slot] = self._new_node(slot)
                yield Change(at, "create", key_of(current[slot]), current[slot])

    def _moments(self, period: Nanoseconds | None, when: Stream, where: Stream) -> list[tuple[int, int, Stream]]:
        if period is None:
            return []
        seed, span = self._options.seed, self._options.span
        refuse_too_many(span / period, "changes to nodes", f"raise {when.name.lower()} or lower hours")
        times = draws.arrivals(seed, when, period, span)
        slots = draws.choices(seed, where, [1] * len(self._slots), len(times))
        return [(at, slot, when) for at, slot in zip(times, slots, strict=True)]
