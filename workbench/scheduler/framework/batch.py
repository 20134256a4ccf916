"""Opportunistic batching: a pod takes the next node of the ranking that was made for a like pod just before it.

Upstream: runtime/batch.go (kubernetes#135231).
"""

from collections.abc import Callable, Hashable

import numpy as np

from workbench.model.pod import Pod
from workbench.model.units import SECOND
from workbench.scheduler.cache.cache import Cache
from workbench.scheduler.cache.columns import Array, Mask
from workbench.scheduler.cache.terms import terms_of
from workbench.scheduler.environment import Clock

_MAX_AGE = SECOND // 2


def sign_pod(pod: Pod) -> Hashable:
    """Equal for pods that the built-in plugins rank alike. None if its ranking depends on other nodes' pods."""
    spec = pod.spec
    if spec.topology_spread_constraints or terms_of(pod.signature) or spec.resource_claims:
        return None
    images = [container.image for container in (*spec.init_containers, *spec.containers)]
    volumes = [volume for volume in spec.volumes if volume.model_fields_set - {"name"}]
    places = spec.tolerations, spec.node_selector, spec.affinity.node_affinity, spec.host_ports
    return repr((sorted(pod.requests.items()), sorted(pod.labels.items()), sorted(images), volumes, places))


class Batch:
    """One profile's latest ranking."""

    def __init__(self, cache: Cache, clock: Clock, cycle: Callable[[], int]) -> None:
        self._cache = cache
        self._clock = clock
        self._cycle = cycle
        self._signed: Hashable = None
        self._ranking: list[str] = []
        """The nodes that are left, the best last."""
        self._ranked_at = 0
        self._chosen = ""
        self._chosen_in = 0

    def store(self, pod: Pod, rows: Array, totals: Array, position: int) -> None:
        """After a full cycle, which chose this position among the rows."""
        self._signed = sign_pod(pod)
        if self._signed is not None:
            worst_first = np.argsort(-totals, kind="stable")[::-1]
            others = rows[worst_first[worst_first != position]]
            self._ranking = [self._cache.nodes[row].name for row in others.tolist()]
            self._ranked_at = self._clock.now
            self._choose(rows.item(position))

    def hint(self, pod: Pod, feasible: Mask, rescore: Callable[[Array], Array] | None) -> int | None:
        """The row of the node to take unscored, if there is one. It must pass the filters.

        Without ``rescore``, the ranking holds only while each pod fills its node.
        """
        if not self._ranking or self._cycle() != self._chosen_in + 1 or self._clock.now - self._ranked_at > _MAX_AGE:
            return None
        rows = self._cache.rows
        if rows.get(self._chosen) is None or sign_pod(pod) != self._signed:
            return None
        if feasible[rows[self._chosen]]:
            if rescore is None:
                return None
            listed = [name for name in (*self._ranking, self._chosen) if rows.get(name) is not None]
            totals = rescore(np.array([rows[name] for name in listed]))
            self._ranking = [listed[place] for place in np.argsort(totals, kind="stable").tolist()]
        row = rows.get(self._ranking.pop())
        if row is None or not feasible[row]:
            return None
        self._choose(row)
        return row

    def _choose(self, row: int) -> None:
        self._chosen = self._cache.nodes[row].name
        self._chosen_in = self._cycle()
