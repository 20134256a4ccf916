"""Random draws that are the same on any machine and under any NumPy.

NumPy promises PCG64's raw integers for good, but not its distributions, so the transforms are ours. The n-th value
of a stream does not depend on how many are drawn, so a longer workload begins like a shorter one.
"""

from collections.abc import Iterable
from enum import IntEnum
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from workbench.model.units import Nanoseconds

Reals: TypeAlias = NDArray[np.float64]
Distribution: TypeAlias = Literal["lognormal", "pareto", "exponential", "constant"]

_MICROSECOND = 1000
_LONGEST = 2**60  # 36 years


class Stream(IntEnum):
    """The spawn key of each purpose. Key 0 is the scheduler's, for ties. A changed key changes every result."""

    ARRIVALS = 1
    SIZES = 2
    RUNTIMES = 3
    BURSTS = 4
    PRIORITIES = 5
    TENANTS = 6
    GANGS = 7
    NODE_CHURN = 8
    NODES_REPLACED = 9
    LABEL_CHURN = 10
    NODES_RELABELLED = 11


def uniform(seed: int, stream: Stream, count: int) -> Reals:
    """Numbers strictly between 0 and 1."""
    raw = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(int(stream),))).random_raw(count)
    return ((raw >> np.uint64(12)).astype(np.float64) + 0.5) / 2**52


def choices(seed: int, stream: Stream, shares: Iterable[float], count: int) -> list[int]:
    """Positions in ``shares``, each as likely as its share."""
    edges = np.cumsum(list(shares), dtype=np.float64)
    picked: list[int] = np.searchsorted(edges / edges[-1], uniform(seed, stream, count)).tolist()
    return picked


def arrivals(seed: int, stream: Stream, mean_gap: float, span: Nanoseconds, burst: float = 1) -> list[Nanoseconds]:
    """The times of a Poisson process before ``span``. With ``burst``, that many arrive together on average."""
    count = int(span / mean_gap * 1.1) + 64
    while True:
        gaps = -np.log(uniform(seed, stream, count)) * mean_gap * burst
        if burst > 1:
            gaps *= uniform(seed, Stream.BURSTS, count) < 1 / burst
        times = np.cumsum(gaps)
        if times[-1] >= span:
            return _whole(times[times < span])
        count *= 2


def even_arrivals(seed: int, stream: Stream, gap: float, span: Nanoseconds) -> list[Nanoseconds]:
    """One time in each ``gap`` before ``span``, at a random moment within it."""
    count = int(span / gap) + 1
    times = (np.arange(count) + uniform(seed, stream, count)) * gap
    return _whole(times[times < span])


def runtimes(seed: int, means: Reals, distribution: Distribution, tail: float | None = None) -> list[Nanoseconds]:
    """A runtime for each of ``means``. ``tail`` is the lognormal's sigma or the Pareto's alpha."""
    first, second = uniform(seed, Stream.RUNTIMES, 2 * len(means)).reshape(-1, 2).T
    match distribution:
        case "lognormal":
            sigma = 1.0 if tail is None else tail
            normal = np.sqrt(-2 * np.log(first)) * np.cos(2 * np.pi * second)
            factors = np.exp(sigma * normal - sigma**2 / 2)
        case "pareto":
            alpha = 1.5 if tail is None else tail
            factors = (alpha - 1) / alpha * first ** (-1 / alpha)
        case "exponential":
            factors = -np.log(first)
        case "constant":
            factors = np.ones_like(first)
    return _whole(np.clip(means * factors, _MICROSECOND, _LONGEST))


def _whole(times: Reals) -> list[Nanoseconds]:
    # Two maths libraries can differ in the last bit of a logarithm. Whole microseconds are far too coarse to show it.
    whole: list[Nanoseconds] = (np.rint(times / _MICROSECOND).astype(np.int64) * _MICROSECOND).tolist()
    return whole
