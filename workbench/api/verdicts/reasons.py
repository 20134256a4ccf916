"""Why a workload lacks a pod: admission refuses it, it fits nowhere, or it is not ready."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from workbench.api.verdicts.blockers import find_blockers
from workbench.api.verdicts.doubts import Doubts
from workbench.api.verdicts.waiting import container_wait
from workbench.api.verdicts.words import some
from workbench.model.pod import Pod
from workbench.model.readiness import NEVER, READY_AFTER
from workbench.model.resource import Resource
from workbench.model.units import counted
from workbench.model.workloads import LOST
from workbench.sim.controllers.directory import node_key, readiness
from workbench.sim.world import World

_MOST_SORTS, _MOST_TOLD, _MOST_GROUPS = 20, 3, 3
_REFUSALS = {
    "quota": ("quota",),
    "missing class": ("no PriorityClass", "no RuntimeClass"),
    "limit range": ("usage per", "ratio per", "LimitRange"),
}
_FAILURES = {
    "BackoffLimitExceeded": "backoffLimit",
    "DeadlineExceeded": "activeDeadlineSeconds",
    "FailedIndexes": "backoffLimitPerIndex",
    "MaxFailedIndexesExceeded": "maxFailedIndexes",
}


class Reason(NamedTuple):
    cause: str
    """In a word or two."""
    text: str
    doubt: str | None = None
    """What we do not model, and could do away with it."""


def refused(message: str) -> Reason:
    cause = next((cause for cause, signs in _REFUSALS.items() if any(sign in message for sign in signs)), "admission")
    return Reason(cause, f"Its controller gets FailedCreate: {message}.")


def failed(job: Resource | None, reason: str | None, endings: Counter[str]) -> Reason:
    """``reason`` is that of the Job's condition."""
    parts = [reason or "It has failed"]
    if lost := [f"{counted(number, 'pod')} {how}" for how, number in endings.items()]:
        parts.append(f": {', '.join(lost)}")
    if job and (field := _FAILURES.get(reason or "")):
        parts.append(f"; {field} is {job.spec.get(field, job.typed.spec.backoff_limit)}")
    disrupted = {"preempted": "preemption", "evicted": "eviction"}
    cause = next((disrupted[how] for how in endings if how in disrupted), "pod failures")
    return Reason("deadline" if reason == "DeadlineExceeded" else cause, "".join(parts) + ".")


def _pods_are(number: int) -> str:
    return f"{counted(number, 'pod')} {'is' if number == 1 else 'are'}"


def about_pending(world: World, doubts: Doubts, pods: Sequence[Pod]) -> Iterator[Reason]:
    """One pod speaks for all that ask the same and have been told the same."""
    sorts: dict[object, list[Pod]] = {}
    for pod in pods:
        likeness = pod.signature.owner, *pod.requests.items(), world.why_untried(pod), bool(pod.nominated_node_name)
        sorts.setdefault(likeness, []).append(pod)
    told: Counter[Reason] = Counter()
    for like in sorted(sorts.values(), key=len, reverse=True)[:_MOST_SORTS]:
        told[_pending(world, doubts, like[0])] += len(like)
    for reason, number in told.most_common(_MOST_TOLD):
        yield reason._replace(text=f"{_pods_are(number)} {reason.text}")


def _pending(world: World, doubts: Doubts, pod: Pod) -> Reason:
    """Its text follows "2 pods are"."""
    if (scheduler := pod.spec.scheduler_name) not in world.scheduler.algorithms:
        return Reason("other scheduler", f"for the scheduler {scheduler}.", "that scheduler may place it")
    if untried := world.why_untried(pod):
        return Reason("gate", f"{untried}.", "a controller may remove the gate" if pod.spec.scheduling_gates else None)
    if pod.nominated_node_name:
        return Reason("not yet placed", f"waiting for victims to leave {pod.nominated_node_name}.")
    # The cache counts a pod that is being bound, so it would stand in its own way.
    if pod.uid in world.scheduler.cache.placed:
        return Reason("not yet placed", "being bound, or held by a Permit plugin.")
    blockers = find_blockers(world.scheduler, pod)
    if blockers.everywhere or not blockers.open:
        text = f"unschedulable. {blockers.sentences(_MOST_GROUPS)}"
        return Reason(blockers.cause, text, doubts.about_placing(pod, blockers))
    queued = world.scheduler.queue.queued.get(pod.uid)
    told = f" The last attempt gave: {message}" if (message := queued.message if queued else pod.failure) else ""
    if group := pod.signature.pod_group:
        return Reason("pod group", f"pending with the pod group {group}.{told}")
    passes = f"though the built-in filters pass {counted(blockers.open, 'node')}"
    return Reason("not yet placed", f"still pending, {passes}.{told}")


def about_bound(world: World, pods: Sequence[Pod]) -> Iterator[Reason]:
    """For pods that have a node, and are not ready."""
    sorts: dict[tuple[str, str], list[Pod]] = {}
    for pod in pods:
        sorts.setdefault(_unready(world, pod), []).append(pod)
    for (cause, text), like in sorts.items():
        nodes = some(list(dict.fromkeys(str(pod.node_name) for pod in like)))
        yield Reason(cause, f"{_pods_are(len(like))} {text} ({nodes}).")


def _unready(world: World, pod: Pod) -> tuple[str, str]:
    node = world.api.get(node_key(pod.node_name))
    if readiness(node) != "True":
        if pod.terminating:
            return "node down", "stuck Terminating, and not replaced, on a node that is down"
        return "node down", "still on a node that is down"
    if pod.terminating:
        return "terminating", "terminating, and replaced only once gone"
    if node and LOST in node.annotations:
        return "node down", "on a node whose loss Kubernetes has yet to notice"
    if pod.ready_ns is not None:
        return "starting", "still starting"
    if wait := container_wait(pod):
        return "image" if "the image" in wait else "not ready", f"waiting on {wait}"
    if pod.annotations.get(READY_AFTER) == NEVER:
        return "not ready", f"never ready, by {READY_AFTER} or like the dump's own pods"
    return "not ready", "not ready in the dump"
