"""What the allocator finds on each node for one set of claims. It is asked again only where the ledger has changed."""

from collections.abc import Sequence

import numpy as np

from workbench.model.node import Node
from workbench.model.schema import Manifest
from workbench.scheduler.framework.interface import Array, DeviceLedger, Nodes
from workbench.scheduler.plugins.devices.allocator import Allocator, Fault, Pick, Supply, TimedOut

UNKNOWN, FITS, NO_DEVICES, TIMED_OUT, FAULTY = range(5)


class Prospects:
    """For all of some unchanging nodes."""

    def __init__(self, allocator: Allocator, ledger: DeviceLedger, nodes: Nodes) -> None:
        self._allocator, self._ledger, self._nodes = allocator, ledger, nodes.plain()
        self._codes = np.full(len(nodes), UNKNOWN, np.int8)
        self._seen = len(ledger.changes)
        self.found: dict[str, tuple[Supply, list[Pick]]] = {}
        """By node. Like the faults, it is current for the rows that `codes` was last asked about."""
        self.faults: dict[int, Fault] = {}
        """By row."""

    def codes(self, rows: Array) -> Array:
        self._codes[self._ledger.changed_rows(self._seen)] = UNKNOWN
        self._seen = len(self._ledger.changes)
        for row in rows[self._codes[rows] == UNKNOWN].tolist():
            self._codes[row] = self._judge(row, self._nodes[row])
        return self._codes[rows]

    def _judge(self, row: int, node: Node) -> int:
        self.found.pop(node.name, None)
        supply = Supply(self._ledger.pools(node))
        try:
            picks = self._allocator.allocate(supply, self._ledger.in_use(node, supply.ids))
        except Fault as fault:
            self.faults[row] = fault.with_traceback(None)
            return FAULTY
        if picks is None or isinstance(picks, TimedOut):
            return NO_DEVICES if picks is None else TIMED_OUT
        self.found[node.name] = supply, picks
        return FITS


def allocation(supply: Supply, picks: Sequence[Pick]) -> Manifest:
    """A claim's ``status.allocation``. It is usable on the nodes that reach all its devices."""
    results = [
        dict(zip(("request", "driver", "pool", "device"), (pick.request, *supply.ids[pick.device]), strict=True))
        | ({"adminAccess": True} if pick.admin_access else {})
        for pick in picks
    ]
    term: dict[str, list[Manifest]] = {}
    for source in (supply.slices[pick.device] for pick in picks):
        if source.node_name:
            term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [source.node_name]}]}
            break
        for needed in source.node_selector.node_selector_terms if source.node_selector else ():
            for field, rules in needed.model_dump(mode="json", by_alias=True, exclude_defaults=True).items():
                term[field] = term.get(field, []) + [rule for rule in rules if rule not in term.get(field, ())]
    return {"devices": {"results": results}} | ({"nodeSelector": {"nodeSelectorTerms": [term]}} if term else {})
