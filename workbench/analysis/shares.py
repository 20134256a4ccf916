"""What is free on a node whose GPUs are shared: a share needs room on one GPU, and other pods need idle ones."""

import numpy as np
import pandas as pd

from workbench.analysis.pods import Array
from workbench.model.shares import WHOLE


def thousandths_shared(gpus: Array) -> Array:
    """Of each pod's GPUs, if they are less than one."""
    return np.where(gpus < 1, np.round(gpus * WHOLE), 0)


def by_device(shares: Array, nodes: Array, devices: Array) -> Array:
    """A row for each pod, with its share in the column that its GPU has among those of its node."""
    names = pd.Series(pd.factorize(devices)[0]).where(shares > 0)
    columns = names.groupby(nodes).rank(method="dense").fillna(1).to_numpy(int) - 1
    spread = np.zeros((len(shares), columns.max(initial=0) + 1))
    spread[np.arange(len(shares)), columns] = shares
    return spread


def idle_and_largest(free_gpus: Array, shared: Array) -> tuple[Array, Array]:
    """How many GPUs are idle, and the largest share that fits. ``shared`` has the sums of `by_device`.

    >>> idle_and_largest(np.array([1.0, 1.7]), np.array([[400, 600], [300, 0]]))
    (array([0., 1.]), array([ 600., 1000.]))
    """
    rests = -shared % WHOLE
    idle = np.maximum(np.round(free_gpus - rests.sum(axis=1) / WHOLE), 0)
    return idle, np.where(idle > 0, float(WHOLE), rests.max(axis=1))
