"""The base of every typed object: how a manifest's fields are checked at the door."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, TypeAlias, TypeVar, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    StrictInt,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails, PydanticCustomError

from workbench.model.errors import InputError, closest, suggest
from workbench.model.units import thousandths

Manifest: TypeAlias = dict[str, Any]
"""A Kubernetes object as plain data. Manifests share their parts, so nothing changes one in place."""

Note: TypeAlias = Callable[[str], None]
"""Takes a remark on something that was read and will be left out."""

# At the wrong level these are dropped without a word by a lenient client, and the pod lands elsewhere.
HOMES = {
    field: home
    for home, fields in {
        "a pod's spec, beside containers": """activeDeadlineSeconds affinity hostNetwork initContainers nodeName
            nodeSelector overhead preemptionPolicy priority priorityClassName runtimeClassName schedulerName
            schedulingGates schedulingGroup terminationGracePeriodSeconds tolerations topologySpreadConstraints
            volumes""",
        "a pod's spec": "containers",
        "a container": "ports resources",
        "a container's resources": "limits requests",
        "affinity": "nodeAffinity podAffinity podAntiAffinity",
        "a node's spec": "taints unschedulable",
        "a node's status": "allocatable capacity",
        "a controller's spec": "template",
        "a Job's spec": "backoffLimit completions parallelism",
        "the spec of a Deployment, ReplicaSet or StatefulSet": "replicas",
        "a volume": "persistentVolumeClaim",
        "metadata": "annotations labels ownerReferences",
    }.items()
    for field in fields.split()
}
_OTHER_SCHEDULING_FIELDS = """cpu globalDefault hostPort labelSelector matchExpressions matchFields matchLabels maxSkew
    memory metadata namespace namespaces namespaceSelector nodeSelectorTerms podAffinityTerm selector spec status
    preferredDuringSchedulingIgnoredDuringExecution requiredDuringSchedulingIgnoredDuringExecution storageClassName
    tolerationSeconds topologyKey weight whenUnsatisfiable"""
_SCHEDULING_FIELDS = (*HOMES, *_OTHER_SCHEDULING_FIELDS.split())
_POINTERS = frozenset(
    """completionMode nodeAffinityPolicy nodeTaintsPolicy preemptionPolicy reclaimPolicy volumeBindingMode
    volumeMode""".split()  # noqa: SIM905
)


def misplaced(field: str) -> str:
    return "this field does not belong at this level" + (f"; it goes in {HOMES[field]}" if field in HOMES else "")


class Model(BaseModel):
    """A frozen part of a manifest, with snake_case names for its camelCase fields.

    ``ignored`` lists the valid keys that have no bearing on scheduling. Any other unknown key is an error
    if it looks like a slip, and otherwise a note, so that a manifest from a later release still loads.
    """

    model_config = ConfigDict(frozen=True, alias_generator=to_camel, defer_build=True, protected_namespaces=())
    ignored: ClassVar[str] = ""

    @model_validator(mode="before")
    @classmethod
    def _screen_keys(cls, data: Any, info: ValidationInfo) -> Any:
        if not isinstance(data, dict):
            return data
        valid = _valid_keys(cls)
        if not valid.issuperset(data):
            for key in data:
                if key not in valid:
                    _judge_unknown(str(key), cls, info.context)
        return {
            key: value for key, value in data.items() if value is not None and (value != "" or key not in _blank(cls))
        }


@cache
def _blank(model: type[Model]) -> frozenset[str | None]:
    """The fields in which ``""`` asks for the default, as in any Go string that is not a pointer."""
    words = (each for each in model.model_fields.values() if get_origin(each.annotation) is Literal)
    return frozenset(["schedulerName", *(each.alias for each in words if not each.is_required())]) - _POINTERS


@cache
def _valid_keys(model: type[Model]) -> frozenset[str]:
    return frozenset([field.alias or name for name, field in model.model_fields.items()] + model.ignored.split())


@cache
def _slip(key: str, model: type[Model]) -> str | None:
    # New fields are often an old one and a word more, as restartPolicyRules was.
    siblings = [each for each in sorted(_valid_keys(model)) if not re.fullmatch(rf"{each}([A-Z][a-z]{{2,}})+", key)]
    if key in HOMES and not closest(key, siblings, cutoff=0.95):
        return misplaced(key)
    if match := closest(key, siblings, cutoff=0.8) or transposed(key, siblings):
        return f"unknown field; did you mean {match!r}?"
    if match := closest(key, _SCHEDULING_FIELDS, cutoff=0.95):
        return misplaced(match)
    # Outside its map, a resource such as nvidia.com/gpu is one more unknown key.
    return "this resource or label does not belong at this level" if "/" in key else None


def transposed(word: str, known: Iterable[str]) -> str | None:
    """The known word with the same letters. In a short word, a swap is too great a change for `closest`."""
    return next((each for each in known if sorted(each.lower()) == sorted(word.lower())), None)


def _judge_unknown(key: str, model: type[Model], note: Note | None) -> None:
    if problem := _slip(key, model):
        raise PydanticCustomError("unknown_key", "{problem}", {"problem": problem, "key": key})
    if note:
        note(f"unknown field {key!r} in {model.__name__} is ignored")


M = TypeVar("M", bound=BaseModel)


def validate(model: type[M], data: object, path: str = "", note: Note | None = None) -> M:
    """Check ``data``, which stands at ``path`` in its manifest. The error names the first bad field."""
    try:
        return model.model_validate(data, context=note)
    except ValidationError as error:
        raise InputError(_describe(error.errors()[0], path)) from None


def _describe(error: ErrorDetails, path: str) -> str:
    steps, context, got = list(error["loc"]), error.get("ctx", {}), error["input"]
    match error["type"]:
        case "unknown_key":
            steps.append(context["key"])
            problem = error["msg"]
        case "string_type" | "value_error" if _holds_fields(steps, got):
            problem = misplaced(str(steps[-1]))
        case "value_error":
            problem = str(context["error"])
        case "extra_forbidden":
            problem = "unknown field"
        case "missing":
            problem = "this field is required"
        case "model_type" | "dict_type":
            problem = "expected a map of fields"
        case "tuple_type" | "list_type":
            problem = "expected a list"
        case "string_type" if isinstance(got, bool | int | float):
            problem = f"expected text, but YAML reads this as {got!r}; put it in quotes"
        case "string_type":
            problem = "expected text"
        case "int_type" | "bool_type":
            expected = "a whole number" if error["type"] == "int_type" else "true or false"
            problem = f"expected {expected}" + (f", not the text {got!r}" if isinstance(got, str) else "")
        case "literal_error":
            options = str(context["expected"]).replace(" or ", ", ").replace("'", "").split(", ")
            problem = f"{got!r} is not one of {context['expected']}{suggest(got, options)}"
        case _:
            problem = error["msg"]
    where = path + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    return f"{where.lstrip('.')}: {problem}" if where else problem


def _holds_fields(steps: list[int | str], got: object) -> bool:
    """Whether a block of scheduling fields stands among labels or quantities, where its key passes for one of them."""
    maps = ("allocatable", "annotations", "capacity", "labels", "limits", "matchLabels", "nodeSelector", "requests")
    return len(steps) > 1 and steps[-2] in maps and steps[-1] in HOMES and isinstance(got, dict | list)


def _without_nulls(data: object) -> object:
    return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else data


def _nulls_as_text(data: object) -> object:
    return {key: "" if value is None else value for key, value in data.items()} if isinstance(data, dict) else data


def _known_resources(amounts: Mapping[str, int]) -> Mapping[str, int]:
    standard = ["cpu", "memory", "ephemeral-storage", "pods", "storage"]
    for name in amounts:
        if not ("/" in name or name in standard or name.startswith(("hugepages-", "attachable-volumes-"))):
            hint = suggest(name, standard) or "; an extended resource needs a domain, as in nvidia.com/gpu"
            raise InputError(f"{name!r} is not a resource{hint}")
    return amounts


Int32: TypeAlias = Annotated[StrictInt, Field(ge=-(2**31), lt=2**31)]
Count: TypeAlias = Annotated[StrictInt, Field(ge=0, lt=2**31)]
Quantity: TypeAlias = Annotated[int, PlainValidator(thousandths)]
"""In thousandths of its unit."""
Quantities: TypeAlias = Annotated[Mapping[str, Quantity], BeforeValidator(_without_nulls)]
Requests: TypeAlias = Annotated[Quantities, AfterValidator(_known_resources)]
Labels: TypeAlias = Annotated[Mapping[str, str], BeforeValidator(_nulls_as_text)]
