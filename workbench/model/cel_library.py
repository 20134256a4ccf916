"""What Kubernetes adds to CEL: quantities, semantic versions, and functions of lists and patterns.

The CEL library cannot hold values of new types. So a quantity is a list and a version is a map, each with one entry
that is equal for equal values. Neither has the operators ``<`` and ``>``, as in Kubernetes.
"""

import math
import re
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import Any, TypeAlias

from workbench.model.errors import InputError
from workbench.model.units import exact_amount

Quantity: TypeAlias = list[bytes]
Version: TypeAlias = dict[bool, bytes]

_QUANTITY = "^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$"
_NANO = 10**9


def quantity(text: str) -> Quantity:
    try:
        return _as_quantity(exact_amount(text if text == text.strip() else ""))
    except InputError:
        if re.fullmatch(_QUANTITY, text):
            raise ValueError("unable to parse quantity's suffix") from None
        raise ValueError(f"quantities must match the regular expression '{_QUANTITY}'") from None


def _as_quantity(amount: Fraction) -> Quantity:
    nanos = math.ceil(abs(amount) * _NANO)
    return [b"%d" % (nanos if amount > 0 else -nanos)]


def _amount(value: Quantity | int) -> Fraction:
    return Fraction(value) if isinstance(value, int) else Fraction(int(value[0]), _NANO)


def _is_integer(value: Quantity) -> bool:
    return _amount(value).denominator == 1 and abs(_amount(value)) < 2**63


def _as_integer(value: Quantity) -> int:
    if not _is_integer(value):
        raise ValueError("cannot convert value to integer")
    return int(_amount(value))


def semver(text: str, normalize: bool = False) -> Version:
    """The errors have the words of the real scheduler, since they end up in a pod's message."""
    if normalize:
        parts = [re.sub("^0+(?=[0-9])", "", each) for each in text.removeprefix("v").split(".", 2)]
        if len(parts) < 3 and re.search("[+-]", parts[-1]):
            raise ValueError("short version cannot contain PreRelease/Build meta data")
        text = ".".join([*parts, "0", "0"][:3])
    if text.count(".") < 2:
        raise ValueError("No Major.Minor.Patch elements found" if text else "Version string empty")
    major, minor, rest = text.split(".", 2)
    rest, plus, build = rest.partition("+")
    patch, minus, pre_release = rest.partition("-")
    for name, number in {"major": major, "minor": minor, "patch": patch}.items():
        if not re.fullmatch("[0-9]+", number):
            raise ValueError(f'Invalid character(s) found in {name} number "{number}"')
        if re.match("0.", number):
            raise ValueError(f'{name.title()} number must not contain leading zeroes "{number}"')
    for name, given, words in ("prerelease", minus, pre_release), ("build meta data", plus, build):
        for word in words.split(".") if given else ():
            if not word:
                raise ValueError(f"{name.capitalize()} is empty")
            if given == "-" and re.fullmatch("0[0-9]+", word):
                raise ValueError(f'Numeric PreRelease version must not contain leading zeroes "{word}"')
            if not re.fullmatch("[0-9A-Za-z-]+", word):
                raise ValueError(f'Invalid character(s) found in {name} "{word}"')
    return {True: f"{major}.{minor}.{rest}".encode()}


def _precedence(version: Version) -> tuple[Any, ...]:
    numbers, _, pre_release = version[True].decode().partition("-")
    words = [(0, int(word), "") if word.isdigit() else (1, 0, word) for word in pre_release.split(".")]
    return *map(int, numbers.split(".")), not pre_release, words


def _parses(parse: Callable[..., object]) -> Callable[..., bool]:
    def parses(*arguments: Any) -> bool:
        try:
            parse(*arguments)
        except ValueError:
            return False
        return True

    return parses


def _ordered(kind: str, key: Callable[[Any], Any]) -> dict[str, Callable[..., Any]]:
    return {
        f"{kind}.isLessThan({kind}) bool": lambda one, other: key(one) < key(other),
        f"{kind}.isGreaterThan({kind}) bool": lambda one, other: key(one) > key(other),
        f"{kind}.compareTo({kind}) dyn": lambda one, other: (key(one) > key(other)) - (key(one) < key(other)),
    }


@cache
def _marker() -> Any:
    """Puts a zero byte on both sides of each match. Patterns are RE2's, and Python reads some of them otherwise."""
    from cel_expr_python import cel

    config = cel.NewEnvConfigFromYaml("extensions: [{name: optional}, {name: regex}]")
    environment = cel.NewEnv(config=config, variables=dict.fromkeys(["text", "pattern"], cel.Type.STRING))
    return environment.compile(r"regex.replace(text, pattern, '\x00\\0\x00')")


def _find_all(text: str, pattern: str, most: int = -1) -> list[str]:
    marked = _marker().eval(data={"text": text, "pattern": pattern})
    if marked.type().name() == "ERROR":
        raise ValueError(f"Illegal regex: {marked.value().partition(': ')[2]}")
    return list(marked.value().split("\0")[1::2][: None if most < 0 else most])


def _extreme(pick: Callable[[list[Any]], Any], values: list[Any]) -> Any:
    if not values:
        raise ValueError(f"{pick.__name__} called on empty list")
    return pick(values)


def _no_overload(version: Version) -> None:
    raise ValueError("no such overload")


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "quantity(string) quantity": quantity,
    "isQuantity(string) bool": _parses(quantity),
    **_ordered("quantity", _amount),
    "sign(quantity) dyn": lambda value: (_amount(value) > 0) - (_amount(value) < 0),
    "quantity.isInteger() bool": _is_integer,
    "quantity.asInteger() dyn": _as_integer,
    "quantity.asApproximateFloat() dyn": lambda value: float(_amount(value)),
    **dict.fromkeys(
        ["quantity.add(quantity) quantity", "quantity.add(int) quantity"],
        lambda one, other: _as_quantity(_amount(one) + _amount(other)),
    ),
    **dict.fromkeys(
        ["quantity.sub(quantity) quantity", "quantity.sub(int) quantity"],
        lambda one, other: _as_quantity(_amount(one) - _amount(other)),
    ),
    **dict.fromkeys(["semver(string) version", "semver(string,bool) version"], semver),
    **dict.fromkeys(["isSemver(string) bool", "isSemver(string,bool) bool"], _parses(semver)),
    **_ordered("version", _precedence),
    "version.major() dyn": lambda version: _precedence(version)[0],
    "version.minor() dyn": lambda version: _precedence(version)[1],
    "version.patch() dyn": lambda version: _precedence(version)[2],
    "string.find(string) string": lambda text, pattern: "".join(_find_all(text, pattern, 1)),
    **dict.fromkeys(["string.findAll(string) list", "string.findAll(string,int) list"], _find_all),
    "list.isSorted() bool": lambda values: values == sorted(values),
    "list.sum() dyn": lambda values: sum(values),
    "list.min() dyn": lambda values: _extreme(min, values),
    "list.max() dyn": lambda values: _extreme(max, values),
    **{
        f"{kind}.unlessVersion() {kind}": lambda value: value
        for kind in ("bool", "double", "int", "list", "string", "uint")
    },
    "version.unlessVersion() dyn": _no_overload,
}
"""By signature: ``RECEIVER.name(PARAMETERS) RESULT``. A number is ``dyn``, so that it compares with any other."""
