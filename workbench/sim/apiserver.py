"""The API server: the objects as they really are, and the watches that report changes a little later."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any, Final

from workbench.model.admission import was_admitted
from workbench.model.decoder import AnyObject, Decoder
from workbench.model.errors import Forbidden, InputError, MissingClass
from workbench.model.features import Features
from workbench.model.kinds import ADMITTED_FIRST, Key, key_of, located, merge_patch, part, source_of
from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.model.pod_groups import PodGroup, check_update
from workbench.model.readiness import startup_time
from workbench.model.resource import Resource
from workbench.model.schema import Manifest, Note
from workbench.model.units import Nanoseconds
from workbench.scheduler.costs import Costs
from workbench.scheduler.environment import Handler, NominatingInfo
from workbench.sim.clock import Clock
from workbench.sim.namespace_rules import NamespaceRules

_OTHER_KINDS: Final = "*"


def pod_key(pod: Pod) -> Key:
    return "Pod", pod.signature.namespace, pod.name


@dataclass(slots=True)
class _Watch:
    handler: Handler
    owner: str


class ApiServer:
    """A write takes effect at once. The caller spends the time of the call first."""

    def __init__(self, clock: Clock, costs: Costs, note: Note, features: Features | None = None) -> None:
        self.costs = costs
        self._clock = clock
        self.decoder = Decoder(note, features)
        self._uids = count()
        self.objects: defaultdict[str, dict[Key, Any]] = defaultdict(dict)
        """By kind."""
        self.pods: dict[int, Pod] = {}
        """By uid."""
        self._observers: defaultdict[str, list[Handler]] = defaultdict(list)
        self._watchers: defaultdict[str, list[_Watch]] = defaultdict(list)
        self._delivered: defaultdict[str, Nanoseconds] = defaultdict(int)
        self.loading = False
        self.silent_nodes: Container[str | None] = ()
        """Those whose kubelet starts no pod."""
        self._note = note
        self.namespaces = NamespaceRules(clock, self.inside)
        self.webhooks: dict[str, Callable[[Any, Any], Manifest | None]] = {}
        """By kind. Each sees the old and the new version of a write, and may give a manifest to store instead."""
        self.refusals: dict[Key, str] = {}
        """Why admission last refused the object of this key or, if it is an owner, what its controller would make.

        An owner's entry goes with its next sync that is not refused. A Deployment's pods are under its ReplicaSet.
        """

    def observe(self, kind: str, handler: Handler) -> None:
        """Hear of each change as it happens."""
        self._observers[kind].append(handler)

    def watch(self, kind: str, handler: Handler, owner: str = "") -> None:
        """Hear of each change after the watch's delay, in order. ``"*"`` is every kind but Pod and Node."""
        # A new list, since the changes that are on their way hold the old one.
        self._watchers[kind] = [*self._watchers[kind], _Watch(handler, owner)]

    def disconnect(self, owner: str) -> None:
        """End an owner's watches. The changes that are on their way reach neither those nor any later watch."""
        for kind, watches in self._watchers.items():
            self._watchers[kind] = [each for each in watches if each.owner != owner]
            for watch in watches:
                if watch.owner == owner:
                    watch.handler = lambda old, new: None

    def list_for(self, owner: str, kinds: Iterable[str]) -> None:
        """Show an owner's new watches the objects that exist, as if each were created now."""
        for kind in kinds:
            watches = self._watchers[kind] + ([] if kind in ("Pod", "Node") else self._watchers[_OTHER_KINDS])
            own = [each for each in watches if each.owner == owner]
            for existing in list(self.objects[kind].values()):
                _deliver(own, None, existing)

    def load(self, manifests: Iterable[Manifest]) -> None:
        """Create the objects of time 0. Watchers have listed these before they start, so there is no delay."""
        rank = dict.fromkeys(ADMITTED_FIRST, 0) | {"Pod": 2}
        self.loading = True
        for manifest in sorted(manifests, key=lambda each: rank.get(each["kind"], 1)):
            try:
                self.create(manifest, existed=_existed(manifest))
            except Forbidden as refusal:
                self.turn_away(key_of(manifest), refusal, source_of(manifest))
            except InputError as error:
                raise located(error, source_of(manifest), key_of(manifest)) from None
        self.loading = False

    def turn_away(self, key: Key, refusal: Forbidden, source: str = "") -> None:
        """Admission refused a write of the input's own, which nothing tries again."""
        if isinstance(refusal, MissingClass):
            raise located(refusal, source, key) from None
        self.refusals[key] = str(refusal)
        self._note(f"admission refused a {key[0]} in namespace {key[1]}: {str(refusal).partition(', requested')[0]}")

    def inside(self, namespace: str) -> list[Any]:
        return [each for kind in self.objects.values() for key, each in kind.items() if key[1] == namespace]

    def at_once(self, writes: Callable[[], object]) -> None:
        """Make changes that count as part of time 0, so that watchers hear of them with no delay."""
        self.loading = True
        writes()
        self.loading = False

    @property
    def last_delivery(self) -> Nanoseconds:
        """When the watches will have reported every change so far."""
        return max([self._clock.now, *self._delivered.values()])

    def get(self, key: tuple[str, str, Any]) -> Any:
        """The object, or None. The name may be None too, as in a reference that is not set."""
        return self.objects[key[0]].get(key)

    def create(self, manifest: Manifest, key: Key | None = None, *, existed: bool = False) -> AnyObject:
        """Raises `Forbidden` if admission refuses the object, unless it ``existed`` before the run."""
        key = key or key_of(manifest)
        if key in self.objects[key[0]]:
            raise InputError("metadata.name: an object of this name already exists")
        new = self.decoder.decode(manifest, next(self._uids) if key[0] == "Pod" else 0, self._clock.now)
        if key[1] in self.namespaces.rules:
            new = self._admit(new, existed)
        if isinstance(new, Pod) and self.loading:
            self.decoder.infer_classes(new)
        if key[0] in self.webhooks and (changed := self.webhooks[key[0]](None, new)):
            new = self._rewritten(new, changed)
        if isinstance(new, Pod) and new.node_name and not (self.loading or manifest.get("status")):
            self._start_up(new)
        self._commit(key, None, new, self.costs.watch_delay)
        return new

    def _rewritten(self, new: Any, manifest: Manifest) -> AnyObject:
        if isinstance(new, Pod):
            return self.decoder.pod(manifest, new.uid, new.created_ns)
        return self.decoder.resource(manifest, new)

    def _admit(self, new: Any, existed: bool) -> Any:
        if isinstance(new, Pod) and was_admitted(new.written):
            return new
        try:
            if isinstance(new, Pod):
                new = self._with_default_resources(new)
            self.namespaces.check(new)
        except Forbidden:
            if not existed:
                raise
        return new

    def _with_default_resources(self, pod: Pod) -> Pod:
        rules = self.namespaces.rules.get(pod.namespace)
        if rules and (filled := rules.fill(pod)):
            return self.decoder.pod({**pod.written, "spec": pod.written["spec"] | filled}, pod.uid, pod.created_ns)
        return pod

    def dry_run(self, manifest: Manifest) -> Pod:
        """The pod with its defaults. Nothing is stored, and no quota or limit is checked."""
        return self._with_default_resources(self.decoder.pod(manifest))

    def update(self, key: Key, manifest: Manifest) -> None:
        """Replace an object other than a pod. This is for the owner of its webhook, which is not asked."""
        old = self.objects[key[0]][key]
        self._commit(key, old, self.decoder.resource(manifest, old), self.costs.watch_delay)

    def patch(self, key: Key, merge: Manifest) -> None:
        old = self.objects[key[0]][key]
        manifest: Any = old.manifest
        if isinstance(old, Pod) and old.node_name:
            manifest = merge_patch(manifest, {"spec": {"nodeName": old.node_name}})
        before, manifest = manifest, merge_patch(manifest, merge)
        if manifest == before and not (isinstance(old, Pod) and "status" in merge):
            return  # nothing is written, so nobody hears of it
        if key_of(manifest) != key:
            raise InputError("patch.merge: a patch cannot change the kind, name or namespace")
        if isinstance(old, Pod):
            new: AnyObject = _patched_pod(old, self.decoder.pod(manifest, patched=True), merge, self._clock.now)
        else:
            new = self.decoder.resource(manifest, old) if isinstance(old, Resource) else self.decoder.node(manifest)
            if isinstance(new, Resource) and isinstance(old.typed, PodGroup):
                check_update(old.typed, new.typed)
        if key[1] in self.namespaces.rules and not isinstance(new, Node):
            self.namespaces.check(new, old)
        if key[0] in self.webhooks and (changed := self.webhooks[key[0]](old, new)):
            new = self._rewritten(new, changed)
        if isinstance(new, Pod) and new.finished and not old.finished:
            self.delete(key, "failed" if manifest["status"]["phase"] == "Failed" else "completed")
        else:
            self._commit(key, old, new, self.costs.watch_delay)

    def delete(self, key: Key, reason: str = "deleted") -> None:
        """Remove an object at once. A pod that was already terminating keeps the reason it had."""
        old = self.objects[key[0]][key]
        if isinstance(old, Pod):
            old.end_reason = old.end_reason or reason
        self._commit(key, old, None, self.costs.watch_delay)

    def terminate(self, pod: Pod, reason: str, *, by_scheduler: bool = True) -> None:
        """A graceful delete: a bound pod keeps its room until its node has stopped it."""
        old, preempted = self.pods.get(pod.uid), by_scheduler and reason == "preempted"
        if old is None or (old.terminating and (old.preempted or not preempted)):
            return
        if old.terminating or (old.node_name and not old.finished and old.spec.termination_grace_period_seconds):
            new = replace(old, terminating=True, preempted=preempted, end_reason=reason)
            self._commit(pod_key(pod), old, new, self.costs.echo_delay)
        else:
            self.delete(pod_key(pod), reason)

    def touch(self, pod: Pod) -> None:
        """A write to a pod's status that changes nothing that we model, but that watchers hear of."""
        if old := self.pods.get(pod.uid):
            self._commit(pod_key(pod), old, replace(old), self.costs.echo_delay)

    def bind(self, pod: Pod, node: str) -> str | None:
        """Why the pod cannot be bound, or None once it is."""
        old = self.pods.get(pod.uid)
        if old is None:
            return f'pods "{pod.name}" not found'
        if old.node_name or old.terminating:
            return f"pod {pod.name} is " + (
                f'already assigned to node "{old.node_name}"' if old.node_name else "being deleted"
            )
        new = old.on_node(node, self._clock.now)
        new.gpu_device = pod.gpu_device
        self._start_up(new)
        self._commit(pod_key(pod), old, new, self.costs.echo_delay)
        return None

    def _start_up(self, pod: Pod) -> None:
        delay = startup_time(pod.annotations, pod.signature.spec)
        if delay != 0 or pod.node_name in self.silent_nodes:
            pod.unready = True
            pod.ready_ns = None if delay is None else self._clock.now + delay

    def mark_ready(self, pod: Pod) -> None:
        self._commit(pod_key(pod), pod, replace(pod, unready=False), self.costs.watch_delay)

    def patch_pod_status(self, pod: Pod, message: str | None, nominating: NominatingInfo, *, notify: bool) -> None:
        """Write a pending pod's status.

        A write that changes only the message may go unheard, if the caller knows that no watcher would react.
        """
        old = self.pods.get(pod.uid)
        if old is None or old.node_name:
            return
        nominated = nominating.node if nominating.override else old.nominated_node_name
        if not notify and nominated == old.nominated_node_name:
            old.failure = message or old.failure
        else:
            new = old.with_status(message or old.failure, nominated)
            self._commit(pod_key(pod), old, new, self.costs.echo_delay, background=True)

    def _commit(self, key: Key, old: Any, new: Any, delay: Nanoseconds, *, background: bool = False) -> None:
        kind = key[0]
        if new is None:
            del self.objects[kind][key]
        else:
            self.objects[kind][key] = new
        observers, watchers = self._observers[kind], self._watchers[kind]
        if kind == "Pod" and new is None:
            del self.pods[old.uid]
        elif kind == "Pod":
            self.pods[new.uid] = new
        elif isinstance(new or old, Resource):
            self.decoder.remember(new or old, self._clock.now, exists=new is not None)
            self.namespaces.on_resource(old, new, loading=self.loading and not self.objects["Pod"])
            if new is None:
                self.refusals.pop(key, None)
            observers, watchers = self._observers[_OTHER_KINDS] + observers, self._watchers[_OTHER_KINDS] + watchers
        if kind == "Pod" and key[1] in self.namespaces.rules:
            self.namespaces.quotas.on_pod(old, new)
        for observer in observers:
            observer(old, new)
        if self.loading:
            _deliver(watchers, old, new)
        else:
            # A watch never reorders, so a quick echo waits behind a slow change of the same kind.
            time = self._delivered[kind] = max(self._clock.now + delay, self._delivered[kind])
            self._clock.at(time, partial(_deliver, watchers, old, new), background=background)


def _existed(manifest: Manifest) -> bool:
    """Of the objects of time 0, only a pending pod that a user wrote can still be refused."""
    return manifest["kind"] != "Pod" or bool(
        part(manifest, "spec").get("nodeName") or manifest["metadata"].get("ownerReferences")
    )


def _deliver(watches: Iterable[_Watch], old: object, new: object) -> None:
    for watch in watches:
        watch.handler(old, new)


def _patched_pod(old: Pod, new: Pod, merge: Manifest, now: Nanoseconds) -> Pod:
    """The patched manifest's pod, with what has happened to the pod since its manifest was written."""
    for field, before, after in (
        ("nodeName", old.node_name or new.node_name, new.node_name),
        ("schedulerName", old.spec.scheduler_name, new.spec.scheduler_name),
        ("schedulingGroup", old.signature.pod_group, new.signature.pod_group),
        ("priority", old.priority, new.priority),
        ("priorityClassName", old.spec.priority_class_name, new.spec.priority_class_name),
    ):
        if before != after:
            raise InputError(f"spec.{field}: Kubernetes does not let this field of a pod change")
    if not {gate.name for gate in new.spec.scheduling_gates} <= {gate.name for gate in old.spec.scheduling_gates}:
        raise InputError("spec.schedulingGates: Kubernetes lets gates be removed, but not added")
    status = merge.get("status") or {}
    stated = "phase" in status or any(each["type"] == "Ready" for each in status.get("conditions") or ())
    if stated and old.unready != new.unready:
        old = replace(old, unready=new.unready, ready_ns=None if new.unready else now)
    return replace(
        old,
        signature=new.signature,
        annotations=new.annotations,
        written=new.written,
        admitted=new.admitted,
        runtime_ns=new.runtime_ns,
        node_name=new.node_name,
        started_ns=new.started_ns if "startTime" in status else old.started_ns,
        nominated_node_name=new.nominated_node_name if "nominatedNodeName" in status else old.nominated_node_name,
        finished=new.finished,
    )
