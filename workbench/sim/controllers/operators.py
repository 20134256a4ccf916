"""Stands in for the operators of JobSet, LeaderWorkerSet, RayCluster and Kubeflow's jobs."""

from collections import defaultdict
from dataclasses import dataclass, field

from workbench.model.errors import InputError
from workbench.model.kinds import Key, part, parts
from workbench.model.operators import CHILD_KINDS, OPERATORS, ROLE_LABELS, Child, count
from workbench.model.patches import as_merge_patch
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.schema import Manifest
from workbench.scheduler.environment import Process
from workbench.sim.apiserver import pod_key
from workbench.sim.controllers.base import Controller
from workbench.sim.controllers.directory import key, owner_key

_ENDINGS = ("Completed", "Succeeded", "Failed")
_HOPELESS = 200
"""After so many restarts, a JobSet is taken to go on for ever."""


def _owned_by(version: object, name: Key) -> Manifest:
    return {"ownerReferences": [{"apiVersion": version, "kind": name[0], "name": name[2], "controller": True}]}


@dataclass(slots=True)
class _Brood:
    """One object's children. Only those that changed are looked at, since a JobSet can have thousands."""

    spec: Manifest | None = None
    wanted: dict[Key, Child] = field(default_factory=dict)
    unmade: dict[Key, Child] = field(default_factory=dict)
    by_role: dict[str, list[Key]] = field(default_factory=dict)
    deciding: set[Key] = field(default_factory=set)
    """The Jobs that have yet to complete for the whole to be done."""
    changed: dict[Key, None] = field(default_factory=dict)
    restarts: int = 0


class Operators(Controller):
    """It makes built-in workloads, whose controllers make the pods. Its own calls take no time."""

    kinds = tuple(OPERATORS)
    acts_before_time_zero = True

    def start(self) -> None:
        self._families = self.directory.families
        self._broods: defaultdict[Key, _Brood] = defaultdict(_Brood)
        self._parents: dict[Key, Key] = {}
        for kind in OPERATORS:
            self.api.observe(kind, self._observe)
            self.api.watch(kind, lambda old, new: self.queue.add(key(new or old)))
        for kind in CHILD_KINDS:
            self.api.watch(kind, self._on_child)
        self.api.watch("Pod", self._on_pod)

    def _observe(self, old: Resource | None, new: Resource | None) -> None:
        if old and not new:
            self._broods.pop(key(old), None)

    def _on_child(self, old: Resource | None, new: Resource | None) -> None:
        child = new or old
        if child and (parent := self._parents.get(key(child))) and parent in self._broods:
            self._broods[parent].changed[key(child)] = None
            self.queue.add(parent)

    def _on_pod(self, old: Pod | None, new: Pod | None) -> None:
        if (
            new
            and (parent := self._parents.get(owner_key(new)))
            and parent in self._broods
            and self._broods[parent].unmade
        ):
            self.queue.add_after(parent, self.policy.job_batch_period)

    def sync(self, name: Key) -> Process:
        yield from ()
        owner = self.api.get(name)
        if not owner or owner.metadata.deletion_timestamp:
            return
        if any(
            each.get("type") in _ENDINGS and each.get("status") == "True" for each in parts(owner.status, "conditions")
        ):
            return
        brood = self._broods[name]
        if brood.spec != owner.spec:
            self._plan(owner, brood)
        if ending := self._ending(owner, brood):
            self._end(owner, brood, ending)
            return
        reached: dict[tuple[str, str], bool] = {}
        for child_name, child in list(brood.unmade.items()):
            reached |= {each: self._has_reached(brood, *each) for each in child.after.items() if each not in reached}
            if self.api.get(child_name) or all(map(reached.get, child.after.items())):
                self._make(owner, child_name, child)
                del brood.unmade[child_name]

    def _plan(self, owner: Resource, brood: _Brood) -> None:
        """Bring the children in line with a new spec."""
        children = OPERATORS[owner.kind](owner.name, owner.spec)
        before, brood.spec = brood.wanted, owner.spec
        brood.wanted = {(each.kind, owner.namespace, each.name): each for each in children}
        if not brood.wanted and not before:
            self.note(f"{owner.kind}: one has no pod template where it is looked for, so it makes no pods")
        for name, child in before.items():
            if (existing := self.api.get(name)) and owner_key(existing) == key(owner):
                if name not in brood.wanted:
                    self.api.delete(name)
                elif merge := as_merge_patch(child.spec, brood.wanted[name].spec):
                    self.api.patch(name, {"spec": merge})
        brood.unmade, brood.changed = dict(brood.wanted), dict.fromkeys(brood.wanted)
        jobs = {name for name, each in brood.wanted.items() if each.kind == "Job"}
        brood.deciding = {name for name in jobs if brood.wanted[name].leads} or jobs
        brood.by_role = {}
        for name, child in brood.wanted.items():
            brood.by_role.setdefault(child.role, []).append(name)
            self._parents[name] = key(owner)

    def _make(self, owner: Resource, name: Key, child: Child) -> None:
        """Or adopt it. What a dump has from the real operator goes by the same name, or has the same role."""
        mine = _owned_by(owner.manifest.get("apiVersion"), key(owner))
        if existing := self.api.get(name):
            if owner_key(existing)[0] == "Pod":  # as a LeaderWorkerSet's workers belong to their leader
                self.api.patch(name, {"metadata": mine})
            elif owner_key(existing) != key(owner):
                raise InputError(f"it would make the {name[0]} {name[2]}, and one of that name is not its own")
            return
        metadata = {"name": child.name, "namespace": owner.namespace, **mine}
        self.api.create({"apiVersion": child.version, "kind": child.kind, "metadata": metadata, "spec": child.spec})
        for pod in list(self._families[key(owner)].unfinished.values()):
            if next(filter(None, map(pod.labels.get, ROLE_LABELS)), None) == child.role:
                self.api.patch(pod_key(pod), {"metadata": _owned_by(child.version, name)})

    def _has_reached(self, brood: _Brood, role: str, state: str) -> bool:
        for name in brood.by_role.get(role, ()):
            if not (job := self.api.get(name)):
                return False
            pods = min(job.typed.spec.parallelism, job.typed.spec.successes_needed or job.typed.spec.parallelism)
            if job.typed.status.ending != "Complete" and (state != "Ready" or len(self._families[name].ready) < pods):
                return False
        return True

    def _ending(self, owner: Resource, brood: _Brood) -> tuple[str, str] | None:
        """The type and the reason of its last condition, if it is over."""
        changed, brood.changed = brood.changed, {}
        any_will_do = part(owner.spec, "successPolicy").get("operator") == "Any"
        for name in filter(brood.wanted.__contains__, changed):
            if not (child := self.api.get(name)):
                brood.unmade[name] = brood.wanted[name]
            elif name[0] == "Job" and child.typed.status.ending == "Failed":
                return "Failed", child.typed.status.conditions[-1].reason or "FailedJobs"
            elif name in brood.deciding and child.typed.status.ending:
                brood.deciding.remove(name)
                if any_will_do or not brood.deciding:
                    return "Completed" if owner.kind == "JobSet" else "Succeeded", "JobsCompleted"
        return None

    def _end(self, owner: Resource, brood: _Brood, ending: tuple[str, str]) -> None:
        allowed = count(part(owner.spec, "failurePolicy"), "maxRestarts", "spec.failurePolicy", 0)
        again = ending[0] == "Failed" and brood.restarts < allowed
        for name in brood.wanted:
            if (job := self.api.get(name)) and (again or not job.typed.status.ending):
                self.api.delete(name)
        if again:
            self._broods[key(owner)] = _Brood(restarts=brood.restarts + 1)
            self.queue.add(key(owner))
            if brood.restarts > _HOPELESS:
                self.context.never_ends(key(owner))
        else:
            condition = {"type": ending[0], "status": "True", "reason": ending[1]}
            self.api.patch(key(owner), {"status": {"conditions": [condition]}})
