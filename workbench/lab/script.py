"""What the lab will do with a scenario, worked out before any program starts."""

import json
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Self

from workbench.inputs.catalogue import CONTROLLERS
from workbench.lab.fields import PLAYED
from workbench.lab.nodes import is_lost
from workbench.lab.schedules import Timetable
from workbench.model.admission import was_admitted
from workbench.model.calendar import time_zero
from workbench.model.decoder import Decoder
from workbench.model.devices import CLAIM, TEMPLATE
from workbench.model.kinds import ADMITTED_FIRST, finished, key_of, located, part, source_of
from workbench.model.scenario import Change, Scenario
from workbench.model.schema import Manifest
from workbench.model.shares import GPU_MILLI
from workbench.sim.namespace_rules import NODE_SELECTOR

_AUTOSCALER = "HorizontalPodAutoscaler"
_CONTROLLED = (
    *CONTROLLERS,
    "CronJob",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "PodDisruptionBudget",
    "ResourceQuota",
    CLAIM,
    TEMPLATE,
)
_RULES = ("LimitRange", "ResourceQuota")


@dataclass(frozen=True)
class Script:
    setup: list[Change]
    """Done before time 0, in this order."""
    ruled: list[Change]
    """The pending pods that have yet to meet their namespace's rules, which needs the quota controller at work."""
    events: list[Change]
    controllers: bool
    """Whether kube-controller-manager would have anything to do."""
    starts_matter: bool
    """Whether a controller or preemption will read the status of a running pod."""
    loses_nodes: bool
    timetable: Timetable | None
    """If there are CronJobs."""

    @classmethod
    def of(cls, scenario: Scenario, *, controllers: bool, end: float = 0) -> Self:
        """``end`` is the time up to which CronJobs make Jobs."""
        objects = [each for each in scenario.objects if each["kind"] in PLAYED and not _is_finished_pod(each)]
        objects.sort(key=lambda each: (PLAYED.index(each["kind"]), _pending(each)))
        initial = [Change(0, "create", key_of(each), each, source_of(each)) for each in objects]
        events = [each for each in scenario.events if each.key[0] in PLAYED and not _is_finished_pod(each.body)]
        changes = initial + events
        for sharer in (each for each in changes if _asks_for_a_share(each.body)):
            raise located(f"{GPU_MILLI}: a real scheduler cannot share a GPU", sharer.source, sharer.key)
        for quota in () if controllers else (each for each in changes if each.key[0] == "ResourceQuota"):
            raise located("a real API server enforces a quota only while controllers run", quota.source, quota.key)
        controllers = controllers and any(map(_concerns_a_controller, changes))
        # A workload that has made nothing yet waits for time 0, or its pods would have a head start.
        owners = {
            (owner["kind"], key_of(each)[1], owner["name"])
            for each in scenario.objects
            for owner in each["metadata"].get("ownerReferences") or ()
        }
        waits = [controllers and _is_new_workload(each) and each.key not in owners for each in initial]
        timed = [part(each.body, "spec") for each in changes if controllers and each.key[0] == "CronJob"]
        deadlines = any("startingDeadlineSeconds" in spec for spec in timed)
        zero = time_zero(scenario.objects, scenario.about) if timed else None
        setup, ruled = _around_rules([each for each, late in zip(initial, waits, strict=True) if not late])
        return cls(
            loses_nodes=any(each.key[0] == "Node" and is_lost(each.body) for each in changes),
            timetable=Timetable(zero, timedelta(seconds=end), deadlines) if zero else None,
            setup=setup,
            ruled=ruled,
            events=[each for each, late in zip(initial, waits, strict=True) if late] + events,
            controllers=controllers,
            starts_matter=controllers or _may_preempt([each.body for each in changes if each.verb == "create"]),
        )


def _around_rules(setup: list[Change]) -> tuple[list[Change], list[Change]]:
    """A namespace's rules come after the objects that are there already, and before the pods of the second list."""
    first, selectors, last = [], [], []
    ruled = {each.key[1] for each in setup if each.key[0] in _RULES}
    for change in setup:
        if change.key[0] == "Namespace" and NODE_SELECTOR in part(change.body, "metadata", "annotations"):
            ruled.add(change.key[2])
            selectors.append(change)
            first.append(replace(change, body={**change.body, "metadata": {"name": change.key[2]}}))
        elif _pending(change.body) and change.key[1] in ruled and not was_admitted(change.body):
            last.append(change)
        else:
            first.append(change)
    return first + selectors, last


def _is_finished_pod(manifest: Manifest) -> bool:
    return manifest.get("kind") == "Pod" and finished(manifest)


def _asks_for_a_share(manifest: Manifest) -> bool:
    return f'"{GPU_MILLI}":' in json.dumps(manifest.get("spec"), default=str)


def _pending(manifest: Manifest) -> bool:
    return manifest["kind"] == "Pod" and not manifest["spec"].get("nodeName")


def _is_new_workload(change: Change) -> bool:
    return change.key[0] in (*CONTROLLERS, _AUTOSCALER) and not change.body.get("status")


def _may_preempt(manifests: list[Manifest]) -> bool:
    """Whether one of these pods outranks another, and is allowed to evict it."""
    decoder, specs = Decoder(), []
    for manifest in manifests:
        if manifest["kind"] in ADMITTED_FIRST:
            decoder.remember(decoder.resource(manifest))
        elif manifest["kind"] == "Pod":
            specs.append(decoder.pod(manifest).spec)
    lowest = min((spec.priority for spec in specs), default=0)
    return any(spec.priority > lowest and spec.preemption_policy != "Never" for spec in specs)


def _concerns_a_controller(change: Change) -> bool:
    kind, spec = change.key[0], change.body.get("spec") or {}
    if kind in _CONTROLLED or (change.verb == "delete" and kind in ("Node", "Namespace")):
        return True
    if kind == "Pod":
        return any(volume.get("ephemeral") for volume in spec.get("volumes") or ())
    if kind != "Node":
        return False
    conditions = (change.body.get("status") or {}).get("conditions") or ()
    unwell = any((each["type"] == "Ready") != (each.get("status") == "True") for each in conditions)
    taints = json.dumps(spec.get("taints"), default=str)
    unwell = unwell or is_lost(change.body)
    return unwell or bool(spec.get("unschedulable")) or "NoExecute" in taints or "node.kubernetes.io/" in taints
