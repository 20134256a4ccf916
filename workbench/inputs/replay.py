"""A dump's own history as a scenario: its nodes and pods arrive when they were created."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from workbench.inputs.catalogue import CONTROLLERS
from workbench.inputs.pruning import pinned_to
from workbench.inputs.selection import rebuilt
from workbench.model.errors import InputError
from workbench.model.kinds import Document, Key, finished, key_of, located, part, parts, source_of, without
from workbench.model.operators import MAKES_WORKLOADS
from workbench.model.pod import RUNTIME
from workbench.model.scenario import Change, Scenario
from workbench.model.schema import Manifest
from workbench.model.units import Nanoseconds, go_duration, nanoseconds

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ENDING = ("deletionTimestamp", "deletionGracePeriodSeconds", "finalizers")


def replayed(scenario: Scenario, window: Nanoseconds | None, others: set[Key]) -> Scenario:
    """Time 0 is when the first pod was created, or ``window`` before the last one was.

    The ``others`` are there only for the room that they took, so they arrive on their nodes.
    """
    born = [_time(each, each["metadata"], "creationTimestamp") for each in scenario.objects]
    pods = ((each, at) for each, at in zip(scenario.objects, born, strict=True) if each["kind"] == "Pod")
    arrivals = [at for each, at in pods if at and key_of(each) not in others]
    if not arrivals:
        raise InputError("replay: no pod of the input has a metadata.creationTimestamp, as those of a dump have")
    zero = min(arrivals) if window is None else max(min(arrivals), max(arrivals) - window)
    objects: list[Manifest] = []
    events: list[Change] = []
    for manifest, at in zip(scenario.objects, born, strict=True):
        if at is not None and manifest["kind"] in MAKES_WORKLOADS:
            continue  # Its pods arrive by themselves.
        if at is None or manifest["kind"] not in ("Pod", "Node", *CONTROLLERS):
            objects.append(manifest)
        elif manifest["kind"] in CONTROLLERS:
            objects += _spreading(manifest, len(objects))
        elif again := (manifest if manifest["kind"] == "Node" else _pod(manifest, zero, key_of(manifest) in others)):
            key, source = key_of(again), source_of(again)
            if at <= zero:
                objects.append(again)
            else:
                events.append(Change(at - zero, "create", key, again, source))
            if (gone := _time(manifest, manifest["metadata"], "deletionTimestamp")) and not finished(manifest):
                events.append(Change(max(gone, at, zero) - zero, "delete", key, {}, source))
    # Timestamps are whole seconds, and a pod may be there for a node of the same second.
    events.sort(key=lambda each: each.key[0] != "Node")
    start = (_EPOCH + timedelta(microseconds=zero // 1000)).isoformat().replace("+00:00", "Z")
    return rebuilt(scenario, objects, [*events, *scenario.events], replayed_from=start)


def _time(manifest: Manifest, fields: Manifest, key: str) -> Nanoseconds | None:
    if (text := fields.get(key)) is None:
        return None
    try:
        return nanoseconds(max(datetime.fromisoformat(text), _EPOCH) - _EPOCH) or None
    except (TypeError, ValueError):
        problem = f"{key}: {text!r} is not a time such as 2025-01-31T12:00:00Z"
        raise located(problem, source_of(manifest), key_of(manifest)) from None


def _end(pod: Manifest) -> Nanoseconds | None:
    """When the last container ended. An evicted pod may only say when its conditions changed."""
    status = part(pod, "status")
    states = parts(status, "containerStatuses") + parts(status, "initContainerStatuses")
    ends = [_time(pod, part(each, "state", "terminated"), "finishedAt") for each in states]
    changes = [_time(pod, each, "lastTransitionTime") for each in parts(status, "conditions")]
    return max(filter(None, ends if any(ends) else changes), default=None)


def _pod(pod: Manifest, zero: Nanoseconds, keeps_node: bool) -> Manifest | None:
    """The pod as it was created, or as it was at time 0 if it ran by then; None if it has no part in the replay."""
    metadata, spec = without(pod["metadata"], _ENDING), part(pod, "spec")
    created = _time(pod, metadata, "creationTimestamp") or 0
    started = _time(pod, part(pod, "status"), "startTime")
    if finished(pod):
        if started is None or (end := _end(pod)) is None or end < zero:
            return None
        runtime = go_duration(max(end - max(started, zero), 0))
        metadata["annotations"] = {**part(metadata, "annotations"), RUNTIME: runtime}
    again = Document.of({**without(pod, ["status"]), "metadata": metadata}, source_of(pod))
    owners = {str(each.get("kind")) for each in parts(metadata, "ownerReferences")}
    if created < zero and started is not None and started <= zero:
        again["status"] = {"phase": "Running", "startTime": pod["status"]["startTime"]}
    elif spec.get("nodeName") and not keeps_node and "Node" not in owners:  # A static pod never meets the scheduler.
        pin = {"affinity": pinned_to(spec["nodeName"])} if "DaemonSet" in owners else {}
        again["spec"] = pin | without(spec, ["nodeName"])
    return again


def _spreading(controller: Manifest, number: int) -> Iterator[Manifest]:
    """What stands in for a controller, which would make its pods a second time.

    By default the scheduler spreads the pods of a replica set, and those of a service in just the same way.
    """
    kind, namespace, _ = key_of(controller)
    selector = part(controller, "spec", "selector")
    labels = selector if kind == "ReplicationController" else part(selector, "matchLabels")
    if kind in ("ReplicaSet", "ReplicationController", "StatefulSet") and labels:
        metadata = {"name": f"replayed-{number}", "namespace": namespace}
        service = {"apiVersion": "v1", "kind": "Service", "metadata": metadata}
        yield Document.of({**service, "spec": {"clusterIP": "None", "selector": labels}}, source_of(controller))
