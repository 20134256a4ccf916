"""Kubernetes quantities and Go durations."""

import math
import re
from datetime import timedelta
from fractions import Fraction
from functools import lru_cache
from numbers import Real
from typing import TypeAlias

from workbench.model.errors import InputError, within

Nanoseconds: TypeAlias = int
Duration: TypeAlias = str | float | timedelta
"""A Go duration such as ``"1m30s"``, a number of seconds, or a timedelta."""

SECOND: Nanoseconds = 10**9
_LARGEST = 2**63 - 1

_SUFFIXES: dict[str, Fraction] = {
    **{suffix: Fraction(1000) ** power for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)},
    **{f"{letter}i": Fraction(1024) ** power for power, letter in enumerate("KMGTPE", 1)},
}
_NUMBER = r"(?:[0-9]{1,64}(?:\.[0-9]{0,64})?|\.[0-9]{1,64})"
_QUANTITY = re.compile(rf"([+-]?{_NUMBER}(?:[eE][+-]?[0-9]{{1,3}}$)?)(.*)", re.DOTALL)

_UNITS = {"h": 3600 * SECOND, "m": 60 * SECOND, "s": SECOND, "ms": 10**6, "us": 1000, "\u00b5s": 1000, "ns": 1}
_PART = re.compile(rf"({_NUMBER})(ns|us|\u00b5s|ms|s|m|h)")


def thousandths(quantity: object) -> int:
    """A quantity in thousandths of its unit, rounded up as the API server does.

    >>> thousandths("1.5"), thousandths("1Ki"), thousandths("249600u")
    (1500, 1024000, 250)
    """
    if isinstance(quantity, bool) or not isinstance(quantity, str | Real):
        raise InputError(f"{quantity!r} is not a quantity such as 500m or 2Gi")
    return _thousandths(str(quantity))


@lru_cache(maxsize=4096)
def _thousandths(text: str) -> int:
    if (amount := exact_amount(text)) < 0:
        raise InputError(f"{text!r} is negative")
    return math.ceil(amount * 1000)


def exact_amount(text: str) -> Fraction:
    match = _QUANTITY.fullmatch(text.strip())
    if match is None:
        raise InputError(f"{text!r} is not a quantity such as 500m or 2Gi")
    number, suffix = match.groups()
    if suffix not in _SUFFIXES:
        letter = suffix.strip()[:1].upper()
        decimal = letter.replace("K", "k")
        guess = f"; did you mean {number}{decimal} or {number}{letter}i?" if f"{letter}i" in _SUFFIXES else ""
        raise InputError(f"{text!r} is not a quantity{guess or ' such as 500m or 2Gi'}")
    return Fraction(number) * _SUFFIXES[suffix]


def quantity_text(milli: int) -> str:
    """Thousandths as the shortest quantity.

    >>> [quantity_text(thousandths(each)) for each in ("0.5", "12", "1.5Gi", "2000M")]
    ['500m', '12', '1536Mi', '2G']
    """
    exact = [f"{milli // (1000 * size)}{suffix}" for suffix, size in _SUFFIXES.items() if not milli % (1000 * size)]
    return min(exact, key=len)


def scheduler_units(resource: str, milli: int) -> int:
    """Thousandths as the scheduler counts them: millicores of cpu, and whole units of all else."""
    return min(milli if resource == "cpu" else -(-milli // 1000), _LARGEST)


def nanoseconds(duration: object) -> Nanoseconds:
    """A duration in whole nanoseconds.

    >>> nanoseconds("1m30s"), nanoseconds(0.25)
    (90000000000, 250000000)
    """
    if isinstance(duration, timedelta):
        result = duration // timedelta(microseconds=1) * 1000
    elif isinstance(duration, str):
        result = _from_text(duration)
    elif isinstance(duration, Real) and not isinstance(duration, bool) and duration == duration:
        result = -1 if duration < 0 else round((float(duration) if duration < _LARGEST else _LARGEST) * SECOND)
    else:
        raise InputError(f"{duration!r} is not a duration such as 300ms, 1.5s or 2m30s")
    if result < 0:
        raise InputError(f"{duration!r} is a negative time")
    if result > _LARGEST:
        raise InputError(f"{duration!r} is past the limit of 292 years")
    return result


def named_duration(name: str, duration: object) -> Nanoseconds:
    """As `nanoseconds`, with the name of the argument or field in any error."""
    with within(name):
        return nanoseconds(duration)


def _from_text(text: str) -> Nanoseconds:
    if plain := _PART.fullmatch(text):
        return _scaled(plain[1], _UNITS[plain[2]])
    body = text.strip().replace("\u03bc", "\u00b5")
    sign = -1 if body.startswith("-") else 1
    body = body[1:] if body.startswith(("+", "-")) else body
    if re.fullmatch(_NUMBER, body):
        body += "s"
    if not body or _PART.sub("", body):
        raise InputError(f"{text!r} is not a duration such as 300ms, 1.5s or 2m30s (the largest unit is h)")
    return sign * sum(_scaled(number, _UNITS[unit]) for number, unit in _PART.findall(body))


def _scaled(number: str, unit: Nanoseconds) -> Nanoseconds:
    whole, _, decimals = number.partition(".")
    return int(whole + decimals) * unit // int(10 ** len(decimals))


def go_duration(time: Nanoseconds) -> str:
    """The exact duration, as text that both Go and `nanoseconds` read.

    >>> go_duration(1_500_000_000)
    '1.5s'
    """
    return f"{time // SECOND}.{time % SECOND:09}".rstrip("0").rstrip(".") + "s"


def counted(number: int, noun: str) -> str:
    """
    >>> counted(1, "pod"), counted(1200, "node")
    ('1 pod', '1,200 nodes')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
