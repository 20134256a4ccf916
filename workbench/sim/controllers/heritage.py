"""What a dump's pods show beyond their template: the work of admission, and how long they took to get ready.

Webhooks, and often the classes and limit ranges too, are not in the input. The next pods would meet them again.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from statistics import median_low

from workbench.model.kinds import Key, part
from workbench.model.operators import OPERATORS
from workbench.model.pod import Pod
from workbench.model.podspec import CONTAINER_LISTS, Container, PodSpec, Resources
from workbench.model.readiness import NEVER, READY_AFTER, is_stuck, measured_times, stated_startup
from workbench.model.resource import Resource
from workbench.model.schema import Manifest, validate
from workbench.model.units import SECOND, go_duration, quantity_text
from workbench.sim.apiserver import ApiServer
from workbench.sim.controllers.directory import creation_order, key, owner_key
from workbench.sim.controllers.templates import REVISION_HASH, digest

_LIMIT_RANGER = "kubernetes.io/limit-ranger"
_SIDES = ("requests", "limits")


@dataclass(slots=True)
class _Brood:
    """The dumped pods of one owner."""

    owner: Resource | None
    """As it was at time 0, if the input has it."""
    known: frozenset[tuple[str, str]]
    """The fields and keys that the input's own rules fill in, and that are therefore not copied."""
    pods: list[Pod] = field(default_factory=list)


class Heritage:
    def __init__(self, api: ApiServer) -> None:
        self._api = api
        self._broods: dict[Key, _Brood] = {}
        self._lines: defaultdict[Key, list[Key]] = defaultdict(list)
        """The owners that have dumped pods, by their own owner."""
        self._traits: dict[Key, Traits | None] = {}

    def add(self, pod: Pod) -> None:
        name = owner_key(pod)
        if name not in self._broods:
            owner, rules = self._api.get(name), self._api.namespaces.rules.get(pod.namespace)
            filled = {**rules.defaults, "nodeSelector": rules.node_selector} if rules else {}
            known = {(side, each) for side in filled for each in filled[side]}
            if (
                priority := self._api.get(("PriorityClass", "", pod.spec.priority_class_name))
            ) and priority.typed.global_default:
                known.add(("priorityClassName", priority.name))
            self._broods[name] = _Brood(owner, frozenset(known))
            self._lines[owner_key(owner) if owner else ("Deployment", name[1], name[2].rpartition("-")[0])].append(name)
        self._broods[name].pods.append(pod)

    def traits(self, owner: Resource) -> "Traits | None":
        """Of the owner's own pods or, if it has none, of its newest sibling's."""
        if key(owner) in self._broods:
            return self._own(key(owner))
        if not owner.metadata.owner or owner.metadata.owner[0] in OPERATORS:  # Its siblings play other parts.
            return None
        if (line := owner_key(owner)) not in self._traits:
            siblings = filter(None, map(self._own, self._lines[line]))
            self._traits[line] = max(siblings, key=lambda each: creation_order(each.model), default=None)
        return self._traits[line]

    def _own(self, name: Key) -> "Traits | None":
        if name not in self._traits:
            brood = self._broods[name]
            owner = brood.owner or self._api.get(name)
            pods = _up_to_date(owner, brood.pods) if owner else []
            self._traits[name] = Traits(owner, pods, brood.known) if pods else None
        return self._traits[name]


def _up_to_date(owner: Resource, pods: list[Pod]) -> list[Pod]:
    """The others differ from the template since it has changed, and not through admission."""
    revision = owner.status.get("updateRevision") or max(pods, key=creation_order).labels.get(REVISION_HASH)
    wanted = _programs(owner.typed.spec.template.spec)
    return [
        pod for pod in pods if pod.labels.get(REVISION_HASH, revision) == revision and wanted <= _programs(pod.spec)
    ]


def _programs(spec: PodSpec) -> set[tuple[str, str]]:
    """A webhook may send an image to a mirror, or pin its digest."""
    return {(each.name, each.image.partition("@")[0].rpartition("/")[2]) for each in _containers(spec).values()}


def _containers(spec: PodSpec) -> dict[str, Container]:
    return {each.name: each for each in (*spec.containers, *spec.init_containers)}


def _amounts(resources: Resources) -> dict[tuple[str, str], int]:
    sides = {"requests": {**resources.limits, **resources.requests}, "limits": resources.limits}
    return {(side, name): amount for side, amounts in sides.items() for name, amount in amounts.items()}


class Traits:
    """How an owner's pods differ from the template that made them. That carries over to a later template."""

    def __init__(self, owner: Resource, pods: list[Pod], known: frozenset[tuple[str, str]]) -> None:
        self.model = max(pods, key=creation_order)
        self._pods = pods
        self._template: Manifest = owner.spec["template"]
        self._before = _containers(owner.typed.spec.template.spec)
        by_range = _LIMIT_RANGER in self.model.annotations
        self._known = {each for each in known if by_range or each[0] not in _SIDES}
        self._pinned = owner.kind == "DaemonSet"

    def annotations(self, owner: Resource) -> dict[str, str]:
        bound = [pod for pod in self._pods if pod.node_name and not pod.finished]
        stuck = bound and all(pod.unready for pod in bound) and any(is_stuck(pod.written["status"]) for pod in bound)
        if stuck and digest(owner.spec["template"]["spec"]) == digest(self._template["spec"]):
            return {READY_AFTER: NEVER}
        if READY_AFTER in part(self._template, "metadata", "annotations"):
            return {}
        stated = ((measured_times(pod.written) | dict(pod.annotations)).get(READY_AFTER) for pod in bound)
        times = [time for text in stated if text and (time := stated_startup(text)) is not None]
        probes = owner.typed.spec.template.spec.probe_delay * SECOND
        return {READY_AFTER: go_duration(max(median_low(times), probes))} if times else {}

    def spec(self, spec: Manifest) -> Manifest:
        """The fields of this spec that admission would change."""
        fields = {name: list(self._merged(spec.get(name) or [], name)) for name in CONTAINER_LISTS}
        changes = {**fields, **self._placement(spec)}
        return {name: value for name, value in changes.items() if value and value != spec.get(name)}

    def _merged(self, own: list[Manifest], group: str) -> Iterator[Manifest]:
        """Injected containers that came first still do, since the order of init containers changes the request."""
        dumped, names = self.model.admitted.get(group) or [], {each.get("name", "") for each in own}
        first = next((place for place, each in enumerate(dumped) if each.get("name", "") in self._before), len(dumped))
        names.update(self._before)
        yield from (each for each in dumped[:first] if each.get("name", "") not in names)
        yield from map(self._resized, own)
        yield from (each for each in dumped[first:] if each.get("name", "") not in names)

    def _resized(self, container: Manifest) -> Manifest:
        """An amount that admission set stands for as long as the template says of it what it said then."""
        if (name := container.get("name", "")) not in self._before:
            return container
        written = container.get("resources") or {}
        before, own = _amounts(self._before[name].resources), _amounts(validate(Resources, written))
        given = {
            entry: amount
            for entry, amount in _amounts(_containers(self.model.spec)[name].resources).items()
            if own.get(entry) == before.get(entry) != amount and (entry in before or entry not in self._known)
        }
        if not given:
            return container
        amounts, sides = own | given, {side: dict[str, str]() for side in _SIDES}
        for (side, resource), amount in amounts.items():
            sides[side][resource] = quantity_text(max(amount, amounts.get(("requests", resource), 0)))
        return {**container, "resources": written | sides}

    def _placement(self, spec: Manifest) -> Manifest:
        dumped, before = self.model.admitted, self._template["spec"]

        def added(*path: str) -> Manifest:
            taken = part(before, *path) | part(spec, *path)
            return {name: value for name, value in part(dumped, *path).items() if not taken.get(name)}

        new = added()
        fields = {
            name: new.get(name) for name in ("priorityClassName", "runtimeClassName", "topologySpreadConstraints")
        }
        if ("priorityClassName", dumped.get("priorityClassName")) in self._known:
            del fields["priorityClassName"]
        if not (dumped.get("priorityClassName") or spec.get("priorityClassName")):
            fields["priority"] = new.get("priority")
        if len({each.get("schedulerName") or "default-scheduler" for each in (before, spec)}) == 1:
            scheduler = dumped["schedulerName"]
            fields["schedulerName"] = None if scheduler == "default-scheduler" else scheduler
        labels = {
            name: each for name, each in added("nodeSelector").items() if ("nodeSelector", name) not in self._known
        }
        rules = {
            name: each for name, each in added("affinity").items() if not (self._pinned and name == "nodeAffinity")
        }
        own = spec.get("tolerations") or []
        named = set(map(_subject, [*own, *(before.get("tolerations") or ())]))
        extra = [each for each in dumped["tolerations"] if _subject(each) not in named and not _is_default(each)]
        return fields | {
            "nodeSelector": part(spec, "nodeSelector") | labels,
            "affinity": part(spec, "affinity") | rules,
            "tolerations": own + extra,
        }


def _subject(toleration: Mapping[str, object]) -> tuple[object, ...]:
    return tuple(toleration.get(name) or "" for name in ("key", "value", "effect"))


def _is_default(toleration: Manifest) -> bool:
    return toleration.get("tolerationSeconds") == 300 and toleration.get("key", "").startswith("node.kubernetes.io/")
