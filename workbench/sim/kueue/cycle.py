"""One scheduling cycle of Kueue: the head of each ClusterQueue gets its turn. Upstream: scheduler.go."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from workbench.model.kueue import Configuration
from workbench.sim.kueue.classical import classical_victims
from workbench.sim.kueue.cluster_queue import ClusterQueue, Holder
from workbench.sim.kueue.fair import fair_victims
from workbench.sim.kueue.flavors import Assigner, Assignment
from workbench.sim.kueue.preemption import remove, restore
from workbench.sim.kueue.quota import Amounts, QuotaNode
from workbench.sim.kueue.workload import Workload


@dataclass(slots=True)
class Decisions:
    winners: list[Assignment] = field(default_factory=list)
    """In order. Each is to be admitted or, if it has victims, to have them evicted."""
    changed: dict[QuotaNode, None] = field(default_factory=dict)
    """The roots of the trees in which another cycle would go differently."""
    scanning: dict[QuotaNode, None] = field(default_factory=dict)
    """Of those in which a head has more flavors to try."""


class Cycles:
    def __init__(self, config: Configuration, labels_of: Callable[[str], Any]) -> None:
        self._fair = bool(config.strategies)
        search = partial(fair_victims, config.strategies) if self._fair else classical_victims
        self._assigner = Assigner(search, self._fair)
        self._labels_of = labels_of
        self._number = 0
        self._unchanged: dict[Workload, Assignment] = {}
        """Those made since quota last moved. Not making them again saves a twentieth of Kueue's baseline."""

    def rest(self) -> None:
        """Time passes before the next cycle."""
        self._number += 1
        self._unchanged.clear()

    def run(self, queues: Iterable[ClusterQueue]) -> Decisions:
        """It parks workloads, and leaves all usage as it was."""
        self._number += 1
        decisions = Decisions()
        heads = [head for queue in queues if (head := self._nominate(queue, decisions))]
        charged: list[tuple[ClusterQueue, Amounts]] = []
        doomed: dict[Holder, None] = {}
        for head in _tournament(heads) if self._fair else sorted(heads, key=_classical_order):
            if head.needed and not head.victims:
                self._put_back(head, decisions, no_quota=True)
                if head.queue.spec.preemption.reclaim_within_cohort == "Any":
                    continue
                charged.append((head.queue, _reservation(head)))
            elif charged and not _still_fits(head, doomed):
                self._put_back(head, decisions, no_quota=False)
                continue
            else:
                doomed |= dict.fromkeys(head.victims)
                charged.append((head.queue, head.usage))
                self._win(head, decisions)
            head.queue.charge(charged[-1][1])
        for queue, usage in charged:
            queue.charge(usage, -1)
        if decisions.winners:
            self._unchanged.clear()
        return decisions

    def _nominate(self, queue: ClusterQueue, decisions: Decisions) -> Assignment | None:
        workload = None if queue.inactive or queue.left_out else queue.pending.head()
        if workload is None or workload.job.held:
            return None
        if not self.selects(queue, workload):
            queue.pending.park(workload, namespace=True)
            decisions.changed[queue.path[-1]] = None
            return None
        cycle, generation = workload.scanned
        if self._number - cycle > 1 and queue.generation > generation:
            workload.scan = {}
        head = self._unchanged.get(workload) or self._assigner.assign(workload, queue)
        if not (workload.scan or head.scan):
            self._unchanged[workload] = head
        workload.scan, workload.scanned = head.scan, (self._number, queue.generation)
        if not head.possible:
            self._put_back(head, decisions, no_quota=True)
        return head if head.possible else None

    def selects(self, queue: ClusterQueue, workload: Workload) -> bool:
        selector = queue.spec.namespace_selector
        return selector is not None and (selector.empty or selector.matches(self._labels_of(workload.job.tenant)))

    def _put_back(self, head: Assignment, decisions: Decisions, *, no_quota: bool) -> None:
        queue = head.queue
        if head.scan:
            decisions.scanning[queue.path[-1]] = None
        elif no_quota and queue.spec.queueing_strategy == "BestEffortFIFO":
            queue.pending.park(head.workload)
            decisions.changed[queue.path[-1]] = None

    def _win(self, head: Assignment, decisions: Decisions) -> None:
        head.workload.scan = {}
        if head.victims and head.queue.spec.queueing_strategy == "BestEffortFIFO":
            head.queue.pending.preemptor = head.workload
        # One whose victims are already on their way out only waits.
        if not (head.victims and all(each.workload.evicted for each in head.victims)):
            decisions.winners.append(head)
            decisions.changed[head.queue.path[-1]] = None


def _by_priority(workload: Workload) -> tuple[Any, ...]:
    return -workload.priority, workload.time, workload.job.uid


def _classical_order(head: Assignment) -> tuple[Any, ...]:
    return head.level, _by_priority(head.workload)


def _still_fits(head: Assignment, doomed: dict[Holder, None]) -> bool:
    if any(each in doomed for each in head.victims):
        return False
    if not head.victims and head.queue.fits(head.usage):
        return True
    remove(*doomed, *head.victims)
    fits = head.queue.fits(head.usage)
    restore(*doomed, *head.victims)
    return fits


def _reservation(head: Assignment) -> Amounts:
    """What a head keeps from later ones, since it could not take it back from them."""
    queue, amounts = head.queue, {}
    for name, amount in head.usage.items():
        most = queue.ceiling(name) if head.level else queue.quota[name]
        amounts[name] = amount if most is None else max(min(amount, most - queue.usage.get(name, 0)), 0)
    return amounts


def _tournament(heads: list[Assignment]) -> Iterator[Assignment]:
    """Fair sharing's order. It is played again after each head, with the usage as it is by then."""
    left: dict[QuotaNode, Assignment] = {head.queue: head for head in heads}
    while left:
        winner = _winner(next(iter(left)).path[-1], left)
        assert winner
        yield left.pop(winner.queue)


def _winner(node: QuotaNode, heads: dict[QuotaNode, Assignment]) -> Assignment | None:
    def standing(child: QuotaNode) -> tuple[Any, ...]:
        head = winners[child]
        head.queue.charge(head.usage)
        key = child.borrows(head.usage), child.share(), _by_priority(head.workload)
        head.queue.charge(head.usage, -1)
        return key

    winners = {child: head for child in node.children if (head := _winner(child, heads))}
    return winners[min(winners, key=standing)] if winners else heads.get(node)
