"""A dump's own history as a scenario: its nodes and pods arrive when they were created."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import cast

from workbench.inputs.catalogue import CONTROLLERS
from workbench.inputs.node_history import Bind, NodeHistory, time_of, timestamp
from workbench.inputs.pruning import pinned_to
from workbench.inputs.selection import rebuilt
from workbench.model.errors import InputError
from workbench.model.kinds import Document, Key, finished, key_of, merge_patch, part, parts, source_of, without
from workbench.model.kueue import is_kueues
from workbench.model.operators import MAKES_WORKLOADS
from workbench.model.pod import RUNTIME
from workbench.model.readiness import REAL_WAIT, measured_times
from workbench.model.scenario import Change, Scenario
from workbench.model.schema import Manifest
from workbench.model.units import Nanoseconds, go_duration, nanoseconds

_ENDING = ("deletionTimestamp", "deletionGracePeriodSeconds", "finalizers")


def replayed(scenario: Scenario, window: Nanoseconds | None, others: set[Key]) -> Scenario:
    """Time 0 is when the first pod was created, or ``window`` before the last one was.

    The ``others`` are there only for the room that they took, so they arrive on their nodes.
    """
    born = [time_of(each, each["metadata"], "creationTimestamp") for each in scenario.objects]
    pods = ((each, at) for each, at in zip(scenario.objects, born, strict=True) if each["kind"] == "Pod")
    arrivals = [at for each, at in pods if at and key_of(each) not in others]
    if not arrivals:
        raise InputError("replay: no pod of the input has a metadata.creationTimestamp, as those of a dump have")
    zero = min(arrivals) if window is None else max(min(arrivals), max(arrivals) - window)
    objects: list[Manifest] = []
    events: list[Change] = []
    binds, vanished = _binds(scenario.objects), 0
    nodes = {
        key_of(each)[2]: at or 0 for each, at in zip(scenario.objects, born, strict=True) if each["kind"] == "Node"
    }
    # Nodes that have no time and had no pod are the user's own, and all pods are meant for them.
    dumped = any(nodes.values()) or not nodes.keys().isdisjoint(binds)
    for manifest, at in zip(scenario.objects, born, strict=True):
        if at is not None and manifest["kind"] in MAKES_WORKLOADS:
            continue  # Its pods arrive by themselves.
        if is_kueues(manifest):
            continue  # the dump's pods were made, or let go, by its admissions
        if at is None or manifest["kind"] not in ("Pod", "Node", *CONTROLLERS):
            objects.append(manifest)
        elif manifest["kind"] in CONTROLLERS:
            objects += _spreading(manifest, len(objects))
        else:
            key, source = key_of(manifest), source_of(manifest)
            if manifest["kind"] == "Node":
                again, changes = _node(manifest, binds[key[2]], max(at, zero))
                events += (Change(time - zero, "patch", key, patch, source) for time, patch in changes)
            else:
                node = part(manifest, "spec").get("nodeName")
                left = dumped and bool(node) and _has_vanished(manifest, nodes.get(str(node)))
                again = _pod(manifest, zero, keeps_node=left or key in others)
                vanished += left and bool(again)
            if not again:
                continue
            if at <= zero:
                objects.append(again)
            else:
                events.append(Change(at - zero, "create", key, again, source))
            if (gone := time_of(manifest, manifest["metadata"], "deletionTimestamp")) and not finished(manifest):
                events.append(Change(max(gone, at, zero) - zero, "delete", key, {}, source))
    # Timestamps are whole seconds, and a pod may be there for a node of the same second.
    events.sort(key=lambda each: each.key[0] != "Node")
    about = {"on_vanished_nodes": vanished} if vanished else {}
    return rebuilt(scenario, objects, [*events, *scenario.events], replayed_from=timestamp(zero), **about)


def _binds(objects: Iterable[Manifest]) -> defaultdict[str, list[Bind]]:
    """By node. A static pod never meets the scheduler."""
    binds: defaultdict[str, list[Bind]] = defaultdict(list)
    for pod in objects:
        spec = part(pod, "spec")
        if pod["kind"] == "Pod" and isinstance(node := spec.get("nodeName"), str) and "Node" not in _owners(pod):
            created = time_of(pod, pod["metadata"], "creationTimestamp")
            if created and (waited := _annotations(pod).get(REAL_WAIT)):
                binds[node].append(Bind(created + nanoseconds(waited), parts(spec, "tolerations")))
    return binds


def _has_vanished(pod: Manifest, node_created: Nanoseconds | None) -> bool:
    """Whether the pod's node is gone, or has only left its name to a newer one."""
    return node_created is None or (finished(pod) and (_end(pod) or node_created) < node_created)


def _owners(pod: Manifest) -> set[str]:
    return {str(each.get("kind")) for each in parts(pod["metadata"], "ownerReferences")}


def _annotations(pod: Manifest) -> Manifest:
    with suppress(AttributeError, KeyError, TypeError):  # The decoder will say what is wrong with its status.
        return measured_times(pod) | part(pod, "metadata", "annotations")
    return part(pod, "metadata", "annotations")


def _node(node: Manifest, binds: list[Bind], start: Nanoseconds) -> tuple[Manifest, list[tuple[Nanoseconds, Manifest]]]:
    """The node as it was at the start, and the patches that lead from there to the dump."""
    history = NodeHistory(node, binds)
    changes = list(history.changes(start))
    earlier = Document.of(cast(Manifest, merge_patch(node, history.state(start))), source_of(node))
    return earlier if changes else node, changes


def _end(pod: Manifest) -> Nanoseconds | None:
    """When the last container ended. An evicted pod may only say when its conditions changed."""
    status = part(pod, "status")
    states = parts(status, "containerStatuses") + parts(status, "initContainerStatuses")
    ends = [time_of(pod, part(each, "state", "terminated"), "finishedAt") for each in states]
    changes = [time_of(pod, each, "lastTransitionTime") for each in parts(status, "conditions")]
    return max(filter(None, ends if any(ends) else changes), default=None)


def _pod(pod: Manifest, zero: Nanoseconds, *, keeps_node: bool) -> Manifest:
    """The pod as it was created, or as it was at time 0 if it ran by then; empty if it has no part in the replay."""
    metadata, spec = without(pod["metadata"], _ENDING), part(pod, "spec")
    if annotations := _annotations(pod):
        metadata["annotations"] = annotations
    created = time_of(pod, metadata, "creationTimestamp") or 0
    started = time_of(pod, part(pod, "status"), "startTime")
    if finished(pod):
        if started is None or (end := _end(pod)) is None or end < zero:
            return {}
        runtime = go_duration(max(end - max(started, zero), 0))
        metadata["annotations"] = {**part(metadata, "annotations"), RUNTIME: runtime}
    again = Document.of({**without(pod, ["status"]), "metadata": metadata}, source_of(pod))
    owners = _owners(pod)
    if created < zero and started is not None and started <= zero:
        again["status"] = {"phase": "Running", "startTime": pod["status"]["startTime"]}
    elif spec.get("nodeName") and not keeps_node and "Node" not in owners:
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
