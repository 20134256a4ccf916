"""VolumeBinding's score: how full the volumes, or the pools, of a pod's waiting claims would be on each node."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from workbench.model.storage import PersistentVolumeClaim
from workbench.scheduler.framework.interface import Array
from workbench.scheduler.plugins.resources import Curve


def score_by_class(offers: Iterable[tuple[PersistentVolumeClaim, Array]], curve: Curve, *, shared: bool) -> Array:
    """The rounded mean over storage classes, or -1 on a node that offers nothing.

    Each claim comes with the bytes that each node offers it, or -1. The claims of a class draw on one ``shared`` pool,
    or each has a volume of its own.
    """
    requested: defaultdict[str, Array] = defaultdict(lambda: np.array(0.0))
    capacity: defaultdict[str, Array] = defaultdict(lambda: np.array(0.0))
    for claim, offered in offers:
        name = claim.class_name
        requested[name] = requested[name] + (offered >= 0) * (claim.size / 1000)
        capacity[name] = np.where(offered >= 0, offered + (0 if shared else capacity[name]), capacity[name])
    points = np.array([curve.at(percent) for percent in range(101)])
    total = classes = np.array(0)
    for name, asked in requested.items():
        percent = np.minimum(100 * asked // np.maximum(capacity[name], 1), 100).astype(int)
        total = total + points[percent] * (asked > 0)
        classes = classes + (asked > 0)
    return np.where(classes > 0, (2 * total + classes) // np.maximum(2 * classes, 1), -1)
