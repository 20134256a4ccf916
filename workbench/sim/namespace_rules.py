"""The part of admission that depends on the namespace: its node selector, limit ranges and quotas."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from workbench.model.admission import merged_selector
from workbench.model.errors import Forbidden, InputError
from workbench.model.limit_ranges import Limit, container_defaults, pod_violations, with_resources
from workbench.model.pod import Pod, PodSignature
from workbench.model.podspec import CONTAINER_LISTS
from workbench.model.resource import Resource
from workbench.model.schema import Manifest
from workbench.model.storage import CLAIM
from workbench.model.units import quantity_text, thousandths
from workbench.sim.clock import Clock
from workbench.sim.quota_ledger import QuotaLedger

NODE_SELECTOR = "scheduler.alpha.kubernetes.io/node-selector"


@dataclass(slots=True)
class Rules:
    """Of one namespace."""

    node_selector: dict[str, str] = field(default_factory=dict)
    ranges: dict[str, Resource] = field(default_factory=dict)
    quotas: dict[str, Resource] = field(default_factory=dict)
    filled: dict[PodSignature, Manifest] = field(default_factory=dict)
    """Pods that are alike get the same parts, and so are still decoded only once."""

    @property
    def limits(self) -> list[Limit]:
        return [limit for each in self.ranges.values() for limit in each.typed.spec.limits]

    @property
    def defaults(self) -> dict[str, dict[str, str]]:
        return container_defaults(each.typed for each in self.ranges.values())

    def fill(self, pod: Pod) -> Manifest:
        """The fields of its spec that the namespace changes."""
        if pod.signature not in self.filled:
            spec: Manifest = {}
            defaults = self.defaults
            if self.node_selector:
                spec["nodeSelector"] = merged_selector(pod.admitted, self.node_selector, "its namespace")
            for name in filter(pod.admitted.get, CONTAINER_LISTS if any(defaults.values()) else ()):
                spec[name] = [with_resources(each, defaults) for each in pod.admitted[name]]
                _check_requests(name, spec[name])
            self.filled[pod.signature] = spec
        return self.filled[pod.signature]


class NamespaceRules:
    def __init__(self, clock: Clock, inside: Callable[[str], Iterable[Pod | Resource]]) -> None:
        self._inside = inside
        self.rules: dict[str, Rules] = {}
        """Only the namespaces that have any."""
        self.quotas = QuotaLedger(clock, self._ease)
        self._waiting: defaultdict[str, dict[object, Callable[[], None]]] = defaultdict(dict)

    def check(self, new: Pod | Resource, old: Pod | Resource | None = None) -> None:
        """Raises `Forbidden` unless the object may be created, or take the place of ``old``."""
        limits, problems = self.rules[new.namespace].limits, []
        if isinstance(new, Pod):
            if not (isinstance(old, Pod) and _resources(old) == _resources(new)):
                problems = list(pod_violations(limits, new.spec))
        elif new.kind == CLAIM and not (isinstance(old, Resource) and old.typed.size == new.typed.size):
            asked = new.typed.spec.resources.requests
            problems = [each for limit in limits if limit.type == CLAIM for each in limit.violations(asked, {})]
        if problems:
            raise Forbidden(", ".join(dict.fromkeys(problems)))
        self.quotas.check(new, old)

    def when_eased(self, namespace: str, waiter: object, then: Callable[[], None]) -> None:
        """Call once, at the next change after which something that was refused there might be admitted."""
        self._waiting[namespace][waiter] = then

    def _ease(self, namespace: str) -> None:
        for then in self._waiting.pop(namespace, {}).values():
            then()

    def on_resource(self, old: Resource | None, new: Resource | None, *, loading: bool) -> None:
        thing = new or old
        assert thing
        self.quotas.on_resource(old, new)
        if thing.kind in ("PriorityClass", "RuntimeClass"):
            self.quotas.revision += 1
            for namespace in list(self._waiting):
                self._ease(namespace)
        elif thing.kind == "Namespace":
            selector = _node_selector(new.annotations.get(NODE_SELECTOR, "")) if new else {}
            if selector or thing.name in self.rules:
                self._revise(thing.name).node_selector = selector
        elif thing.kind == "LimitRange" and new:
            self._revise(new.namespace).ranges[new.name] = new
        elif thing.kind == "LimitRange":
            del self._revise(thing.namespace).ranges[thing.name]
        elif thing.kind == "ResourceQuota" and new:
            rules = self._revise(new.namespace)
            rules.quotas[new.name] = new
            # At time 0 these come first, so there is no need to search all objects for each quota.
            first = [*rules.ranges.values(), *rules.quotas.values()]
            self.quotas.open(new, first if loading else self._inside(new.namespace))
        elif thing.kind == "ResourceQuota":
            del self._revise(thing.namespace).quotas[thing.name]
            self.quotas.close(thing)

    def _revise(self, namespace: str) -> Rules:
        self.quotas.revision += 1
        self._ease(namespace)
        rules = self.rules.setdefault(namespace, Rules())
        rules.filled.clear()
        return rules


def _resources(pod: Pod) -> list[object]:
    return [each.resources for each in (*pod.spec.containers, *pod.spec.init_containers)]


def _check_requests(name: str, containers: list[Manifest]) -> None:
    """A default limit below the container's own request makes the pod invalid."""
    for place, container in enumerate(containers):
        resources = container["resources"]
        for resource, limit in (resources.get("limits") or {}).items():
            if limit is not None and (asked := thousandths(resources["requests"][resource])) > thousandths(limit):
                raise Forbidden(
                    f"spec.{name}[{place}].resources.requests: {quantity_text(asked)} must be less than or equal to "
                    f"{resource} limit of {limit}, which is a LimitRange's default"
                )


def _node_selector(text: str) -> dict[str, str]:
    pairs = [[word.strip() for word in each.split("=")] for each in text.split(",")] if text else []
    if any(len(pair) != 2 or not pair[0] or pair[0].endswith("!") for pair in pairs):
        raise InputError(f"metadata.annotations.{NODE_SELECTOR}: expected labels such as a=x,b=y, not {text!r}")
    return {pair[0]: pair[1] for pair in pairs}
