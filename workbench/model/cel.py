"""The CEL expressions that select devices.

Upstream: k8s.io/dynamic-resource-allocation, cel.
"""

import json
import re
from functools import cache, lru_cache
from typing import Any, NamedTuple

from workbench.model import cel_library
from workbench.model.errors import InputError

_LONGEST = 10 * 1024
_TEXT = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|//.*"""
_BEFORE_EQUALS_CONSTANT = re.compile(rf"""{_TEXT}|(\b[A-Za-z_]\w*|[)\]])(?=\s*==\s*(?:["'0-9]|true\b|false\b))""")
_EXTENSIONS = "bindings", "lists", "optional", "sets", "strings", "two-var-comprehensions"
_FIELDS = "driver", "attributes", "capacity", "allowMultipleAllocations"
_FIELD = re.compile(rf"{_TEXT}|(?<![\w.])device\.(\w+)\b(?!\()")
_REBOUND = re.compile(r"\(\s*device\s*,")
_PADDED = "padded_device"
"""Where domains are looked up. One that a device lacks reads as an empty map, but is not among the keys."""
_LOOK_UP = re.compile(rf"{_TEXT}|(?<![\w.])device(\.(?:attributes|capacity))(?=\s*\[|\.\??\w+\b(?!\())")
_LEFT_OUT = re.compile(
    r"(?<=reference to ')(cidr|format|ip|isCIDR|isIP|isURL|url)(?=')|\w+dexOf(?=' applied to '.list)"
)
_MISSING_KEY = re.compile(r'Key not found in map : "(.*)"')
_MIXED_NUMBERS = re.compile(r"overload for '_[<>]=?_' applied to '\((u?int|double), (u?int|double)\)'")
_NO_OVERLOAD = re.compile(r"No matching overloads found : (?:\((.*?)\)\.)?([^(]*)\(?(.*?)\)?$")
_TYPE_NAMES = {"int64": "int", "uint64": "uint", "list": "kubernetes.Quantity", "map": "kubernetes.Semver"}
# Upstream names the types that a function was given, but not for these.
_BARE = re.compile(r"contains|endsWith|find|findAll|matches|startsWith|.*[^A-Za-z].*")
_WORDS = {
    "divide by zero": "division by zero",
    r"cannot convert (string) to (\w+)": r"type conversion error from '\1' to '\2'",
    "^Type conversion": "type conversion",
    r"Index error: index=(-?\d+).*": r"index out of bounds: \1",
    "int64 out of uint64 range": "unsigned integer overflow",
    "Key not found in map : ": "no such key: ",
}


class Traits(NamedTuple):
    """All that an expression can see of a device. Names have their domain."""

    driver: str
    attributes: tuple[tuple[str, tuple[str, Any]], ...]
    """Each with its type and its value."""
    capacity: tuple[tuple[str, str], ...]


@cache
def _environment() -> Any:
    from cel_expr_python import cel

    of = cel.Type
    types = {name: getattr(of, name.upper()) for name in ("bool", "double", "dyn", "int", "list", "string", "uint")}
    types |= {"quantity": of.List(of.BYTES), "version": of.Map(of.BOOL, of.BYTES)}
    overloads: dict[str, list[Any]] = {}
    for signature, function in cel_library.FUNCTIONS.items():
        name, given, result = re.split(r"\(|\) ", signature)
        receiver, _, method = name.rpartition(".")
        parameters = [types[each] for each in (receiver, *given.split(",")) if each in types]
        overload = cel.Overload(signature, types[result], parameters, is_member=receiver in types, impl=function)
        overloads.setdefault(method if receiver in types else name, []).append(overload)
    fields = {
        "attributes": of.Map(of.STRING, of.Map(of.STRING, of.DYN)),
        "capacity": of.Map(of.STRING, of.Map(of.STRING, types["quantity"])),
    }
    return cel.NewEnv(
        config=cel.NewEnvConfigFromYaml(json.dumps({"extensions": [{"name": name} for name in _EXTENSIONS]})),
        variables={
            "device": of.Map(of.STRING, of.DYN),
            "device.driver": of.STRING,
            **{f"{owner}.{name}": kind for owner in ("device", _PADDED) for name, kind in fields.items()},
        },
        functions=[cel.FunctionDecl(name, each) for name, each in overloads.items()],
    )


def _compile(expression: str) -> Any:
    try:
        return _environment().compile(expression)
    except RuntimeError as error:
        # Kubernetes lets one order an int and a double. Only this library's type checker objects.
        if not _MIXED_NUMBERS.search(str(error)):
            raise
        return _environment().compile(expression, disable_check=True)


@lru_cache(maxsize=4096)
def compiled(expression: str) -> Any:
    """An expression that the API server would refuse is an `InputError`."""
    if len(expression) > _LONGEST:
        raise InputError(f"this is longer than the limit of {_LONGEST:,} characters")
    for name in filter(None, _FIELD.findall(expression)):
        if name not in _FIELDS and not _REBOUND.search(expression):
            raise InputError(f"this does not compile: a device has driver, attributes and capacity, and no {name!r}")
    try:
        result = _compile(expression).return_type().name().lower()
        # Upstream fails on a version that is compared with a constant of another type, where plain CEL says false.
        strict = _BEFORE_EQUALS_CONSTANT.sub(lambda match: match[0] + ".unlessVersion()" * bool(match[1]), expression)
        program = _compile(_LOOK_UP.sub(lambda match: _PADDED + match[1] if match[1] else match[0], strict))
    except RuntimeError as error:
        if function := _LEFT_OUT.search(str(error)):
            raise InputError(f"{function[0]}: Kubernetes has this function, but it is not modelled") from None
        problem = re.sub(r"^.*?<input>:| \(in container ''\)| \[\w+\]$", "", str(error).splitlines()[0])
        problem = problem.replace("list(bytes)", "quantity").replace("map(bool, bytes)", "semver")
        raise InputError(f"this does not compile: {problem}") from None
    if result not in ("bool", "dyn"):
        raise InputError(f"this must give true or false, and gives a value of the type {result}")
    return program


@lru_cache(maxsize=1 << 16)
def evaluate(expression: str, traits: Traits) -> bool | str:
    """Whether a device is selected, or else the error in upstream's words.

    >>> card = Traits("gpu.example.com", (), (("gpu.example.com/memory", "80Gi"),))
    >>> evaluate("device.capacity['gpu.example.com'].memory.isGreaterThan(quantity('80G'))", card)
    True
    >>> evaluate("device.attributes['gpu.example.com'].model == 'T4'", card)
    'no such key: model'
    """
    attributes = _by_domain(
        {name: cel_library.semver(value) if kind == "version" else value for name, (kind, value) in traits.attributes}
    )
    capacity = _by_domain({name: cel_library.quantity(value) for name, value in traits.capacity})
    device: dict[str, Any] = {
        "driver": traits.driver,
        "attributes": attributes,
        "capacity": capacity,
        "allowMultipleAllocations": False,
    }
    empty: dict[str, Any] = {word: {} for word in re.findall(r"[\w.-]+", expression) + re.findall(r"\w+", expression)}
    while True:
        views = {"device": device, _PADDED: {"attributes": empty | attributes, "capacity": empty | capacity}}
        fields = {f"{owner}.{name}": value for owner, view in views.items() for name, value in view.items()}
        result = compiled(expression).eval(data=views | fields)
        kind, value = result.type().name().lower(), result.value()
        if kind != "error":
            return value if isinstance(value, bool) else _not_a_bool("kubernetes.Semver" if "map" in kind else kind)
        missing = _MISSING_KEY.search(value)
        if missing is None or (missing[1] in attributes and missing[1] in capacity):
            return f"no such key: {missing[1]}" if missing else _in_upstreams_words(value.partition(": ")[2])
        # It may be a domain that was computed, or looked up by way of another name.
        attributes.setdefault(missing[1], {})
        capacity.setdefault(missing[1], {})


def _by_domain(values: dict[str, Any]) -> dict[str, dict[str, Any]]:
    domains: dict[str, dict[str, Any]] = {}
    for qualified, value in values.items():
        domain, _, name = qualified.partition("/")
        domains.setdefault(domain, {})[name] = value
    return domains


def _not_a_bool(kind: str) -> str:
    cause = {
        "string": "unsupported native conversion from string to 'bool'",
        "int": "unsupported type conversion from 'int' to bool",
    }.get(kind, "type conversion error from 'Semver' to 'bool'")
    return f"CEL result of type {kind} could not be converted to bool: {cause}"


def _in_upstreams_words(error: str) -> str:
    if not (call := _NO_OVERLOAD.match(error)):
        for ours, theirs in _WORDS.items():
            error = re.sub(ours, theirs, error)
        return error
    receiver, name, rest = call.groups("")
    given = [_TYPE_NAMES.get(each.partition("<")[0], each) for each in (receiver, *rest.split(", ")) if each]
    if name == "size" or (name.startswith("_") and given[:1] == [_TYPE_NAMES["map"]]):
        return f"no such overload: {name}"
    return "no such overload" if _BARE.fullmatch(name) else f"no such overload: {name}({', '.join(given)})"
