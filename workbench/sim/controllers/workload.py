"""What the controllers that make pods have in common."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from typing import ClassVar

from workbench.model.errors import Forbidden, InputError
from workbench.model.kinds import Key
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.schema import Manifest
from workbench.model.selector_index import Selectors
from workbench.model.units import SECOND, Nanoseconds
from workbench.model.workloads import MAX_REPLICAS
from workbench.scheduler.environment import Process
from workbench.sim.apiserver import pod_key
from workbench.sim.controllers.base import Controller
from workbench.sim.controllers.directory import Family, Pods, creation_order, key, owner_key
from workbench.sim.controllers.heritage import Heritage
from workbench.sim.controllers.templates import REVISION_HASH, Names, Template, digest, owned_by

MOST_IN_A_SYNC = 500

_DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"


class Workload(Controller):
    owns: ClassVar[str]
    """The kind that it looks after."""
    lasting: ClassVar[bool] = True
    """Whether it replaces a pod however that ended, and adopts the pods that its selector matches."""

    def start(self) -> None:
        self.families = self.directory.families
        self._templates: dict[Key, Template] = {}
        self._names: dict[Key, Names] = {}
        self._reported: dict[Key, tuple[int, int]] = {}
        """The pods, and the ready ones, of each owner whose last sync was refused."""
        self._heritage = Heritage(self.api)
        self.context.owner_kinds.add(self.owns)
        self._selectors = Selectors()
        self._strays: defaultdict[Key, list[int]] = defaultdict(list)
        self.api.observe(self.owns, self._observe_owner)
        self.api.watch(self.owns, self.on_owner)
        self.api.watch("Pod", self._on_pod)

    def manage(self, owner: Resource, family: Family) -> Process:
        raise NotImplementedError

    def on_owner(self, old: Resource | None, new: Resource | None) -> None:
        if new:
            self.queue.add(key(new))

    def on_pod(self, owner: Key, old: Pod | None, new: Pod | None) -> None:
        """One of the owner's pods changed or, with neither version, the status that counts them."""
        self.queue.add(owner)

    def forget(self, owner: Key) -> None:
        self._templates.pop(owner, None)
        self._reported.pop(owner, None)
        self.queue.cancel(owner)
        self.retries.succeeded(owner)

    def sync(self, name: Key) -> Process:
        owner, strays = self.api.get(name), self._strays.pop(name, ())
        if owner and not owner.metadata.deletion_timestamp:
            self.adopt(owner, filter(None, map(self.api.pods.get, strays)))
            try:
                yield from self.manage(owner, self.families[name])
            except Forbidden:
                self._report_refusal(name)
                raise
            self._reported.pop(name, None)

    def _report_refusal(self, name: Key) -> None:
        """A new status comes back as an event, whose sync is refused too and so doubles the back-off."""
        status = len(self.families[name].active), len(self.families[name].ready)
        if self._reported.get(name) != status:
            self._reported[name] = status
            self.on_pod(name, None, None)

    def _observe_owner(self, old: Resource | None, new: Resource | None) -> None:
        if new is None:
            assert old
            self._selectors.set(key(old), None)
            self.context.replicas.pop(key(old), None)
            self.forget(key(old))
            return
        spec = new.typed.spec
        for remark in sorted(spec.left_out()):
            if not (old and remark in old.typed.spec.left_out()):
                self.note(f"{new.kind}: {remark}")
        if self.lasting and not new.metadata.owner and getattr(spec, "replicas", 0) > 100:
            self.context.replicas[key(new)] = spec.replicas
            if sum(self.context.replicas.values()) > MAX_REPLICAS:
                raise InputError(f"spec.replicas: all workloads together are past the limit of {MAX_REPLICAS:,} pods")
        else:
            self.context.replicas.pop(key(new), None)
        if self.lasting and not old:
            self._selectors.set(key(new), spec.selector)
            if not new.metadata.owner:
                self._strays[key(new)] += self.families["", new.namespace, ""].active

    def _on_pod(self, old: Pod | None, new: Pod | None) -> None:
        if new and new.signature.owner is None and not (old and old.signature is new.signature):
            for name in self._selectors.matching(new.namespace, new.labels):
                self._strays[name].append(new.uid)
                self.queue.add(name)
        if new and self.api.loading and (new.signature.owner or ("",))[0] == self.owns:
            self._heritage.add(new)
        pod = old if old and old.signature.owner else new
        if pod is None or pod.signature.owner is None or pod.signature.owner[0] != self.owns:
            return
        name = owner_key(pod)
        if old and new is None and self.lasting and old.end_reason in ("completed", "failed", "evicted"):
            self.context.replaced(self.answerable(name), old.created_ns)
        elif old and new and self.lasting and old.signature is not new.signature:
            self._release(self.api.get(name), self.api.pods.get(new.uid))
        self.on_pod(name, old, new)

    def adopt(self, owner: Resource, pods: Iterable[Pod]) -> None:
        for pod in pods:
            if pod.signature.owner is None and owner.typed.spec.selector.matches(pod.labels):
                self.api.patch(pod_key(pod), {"metadata": {"ownerReferences": owned_by(owner)}})

    def _release(self, owner: Resource | None, pod: Pod | None) -> None:
        if owner and pod and owner_key(pod) == key(owner) and not owner.typed.spec.selector.matches(pod.labels):
            self.api.patch(pod_key(pod), {"metadata": {"ownerReferences": None}})

    # Making pods.

    def template(self, owner: Resource) -> Template:
        known = self._templates.get(key(owner))
        if known is None or known.written is not owner.spec["template"]:
            labels, spec = self.additions(owner, known)
            traits = self._heritage.traits(owner)
            admitted = traits.spec(owner.spec["template"]["spec"] | spec) if traits else {}
            known = Template(owner, labels, spec | admitted, traits.annotations(owner) if traits else {})
            self._templates[key(owner)] = known
        return known

    def latest_template(self, owner: Resource) -> Template | None:
        """That of its last sync. Asking changes nothing."""
        return self._templates.get(key(owner))

    def additions(self, owner: Resource, earlier: Template | None) -> tuple[Mapping[str, str], Manifest]:
        """The labels and the fields of the spec that this controller adds to the template's."""
        return {}, {}

    def revision(self, owner: Resource, earlier: Template | None) -> str:
        """A dump's hashes are not ours, so its newest pod tells what the template was called there."""
        ours = digest(owner.spec["template"])
        if earlier:
            return earlier.labels[REVISION_HASH] if digest(earlier.written) == ours else ours
        pods = self.families[key(owner)].unfinished.values()
        newest = max(pods, key=creation_order, default=None)
        return owner.status.get("updateRevision") or (newest.labels.get(REVISION_HASH, ours) if newest else ours)

    def create_pod(
        self,
        owner: Resource,
        template: Template,
        *,
        name: str = "",
        prefix: str = "",
        labels: Mapping[str, str] | None = None,
        spec: Manifest | None = None,
    ) -> object:
        """The new pod, or None if the owner is gone or the name is taken."""
        prefix = prefix or f"{owner.name}-"
        if not name:
            names = self._names.get(key(owner)) or self._names.setdefault(key(owner), Names(key(owner)))
            while self.api.get(("Pod", owner.namespace, name := names.next(prefix))):
                pass
        if self.api.get(key(owner)) and not self.api.get(("Pod", owner.namespace, name)):
            try:
                return self.api.create(template.pod(name, prefix, labels, spec), ("Pod", owner.namespace, name))
            except Forbidden:
                raise
            except InputError as error:
                raise InputError(f"spec.template.{error}") from None
        return None

    # Removing them.

    def delete_pods(self, pods: Iterable[Pod]) -> Process:
        yield from self.side_by_side([partial(self.api.terminate, pod, "deleted") for pod in pods])

    def too_young(self, owner: Resource, family: Family, wake: Key | None = None) -> Pods:
        """The pods that are ready, but not yet for ``minReadySeconds``. The next to get there causes a sync."""
        if not (least := owner.typed.spec.min_ready_seconds * SECOND):
            return {}
        pods = family.ready if least > family.young_for else family.young
        since = self.clock.now - least
        starts = {uid: start for uid, pod in pods.items() if (start := _ready_since(pod)) is not None}
        family.young = {uid: pods[uid] for uid, start in starts.items() if start > since}
        family.young_for = least
        if family.young:
            self.queue.add_after(wake or key(owner), min(starts[uid] for uid in family.young) - since)
        return family.young


def _ready_since(pod: Pod) -> Nanoseconds | None:
    return pod.started_ns if pod.ready_ns is None else pod.ready_ns


def least_missed(family: Family, number: int, relatives: Iterable[Family] = ()) -> list[Pod]:
    """The pods that a scale-down removes. Those of ``relatives`` count towards a node's crowding too."""
    crowding = Counter(pod.node_name for each in {family, *relatives} for pod in each.active.values())

    def worth(pod: Pod) -> tuple[int, ...]:
        cost = pod.annotations.get(_DELETION_COST, "0")
        return (
            bool(pod.node_name),
            pod.uid in family.ready,
            int(cost) if cost.removeprefix("-").isdecimal() else 0,
            -crowding[pod.node_name],
            -(_ready_since(pod) or 0),
            -pod.uid,
        )

    return sorted(family.active.values(), key=worth)[:number]
