"""Objects whose pods are for a controller that we lack."""

from collections.abc import Sequence

from workbench.model.kinds import SCHEMAS, part
from workbench.model.operators import OPERATORS
from workbench.model.resource import Resource
from workbench.model.verdicts import Row

MODELLED = frozenset([*SCHEMAS, *OPERATORS, "Node", "Pod", "Workload"])

# These describe pods, as a WorkflowTemplate or a ServingRuntime does, and ask for none.
_BLUEPRINTS = ("Class", "Config", "Configuration", "Policy", "Preset", "Runtime", "Template")
_DEEPEST_TEMPLATE = 8
_COUNTS = ("replicas", "instances", "minReplicaCount")
SURE_SIGNS = ("containers", "runtimeRef")
"""Fields that ask for pods, the second in Kubeflow's TrainJob. A count alone may be one of machines."""


def mentions(value: object, fields: Sequence[str], depth: int = _DEEPEST_TEMPLATE) -> bool:
    """Whether one of these fields is set, anywhere in a spec."""
    if isinstance(value, dict) and any(value.get(field) for field in fields):
        return True
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth > 0 and any(mentions(each, fields, depth - 1) for each in inner)


def is_foreign(kind: str) -> bool:
    return kind not in MODELLED and not kind.partition(".")[0].endswith(_BLUEPRINTS)


def asks_for_pods(found: object, signs: Sequence[str] = (*SURE_SIGNS, *_COUNTS)) -> bool:
    """Whether it is of a foreign kind, and seems to."""
    if not isinstance(found, Resource) or not is_foreign(found.kind):
        return False
    return found.spec.get("replicas") != 0 and mentions(found.spec, signs)


def replicas(found: Resource) -> int:
    """What a foreign kind that is shaped like a Deployment asks for. Of any other, 0."""
    number = found.spec.get("replicas")
    is_like = is_foreign(found.kind) and "containers" in part(found.spec, "template", "spec")
    return number if is_like and type(number) is int and 0 < number < 2**31 else 0


def unplayed(kind: str) -> Row:
    reason = f"The controller of the kind {kind} is not modelled."
    return {"verdict": "unknown", "cause": "unknown controller", "reason": reason}
