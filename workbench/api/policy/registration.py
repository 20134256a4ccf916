"""The events that a plugin is woken by under a policy: its own, as a release and the user's hints bend them."""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from functools import partial
from typing import TypeAlias

from workbench.api.policy.plugin_switches import PluginPolicy
from workbench.model.events import NODE_ADD, Event, On
from workbench.model.pod import Pod
from workbench.scheduler.cache.memos import Bounded
from workbench.scheduler.framework.blame import guarded
from workbench.scheduler.framework.guard import checked_events, guarded_hints, is_users, unwrapped
from workbench.scheduler.framework.handle import Handle
from workbench.scheduler.framework.plugin import DependsOn, Plugin
from workbench.scheduler.plugins import BUILT_IN
from workbench.scheduler.queue.hints import Registration

Hints: TypeAlias = Sequence[On] | Callable[[Handle], Iterable[On]]
"""Registrations, or a function that makes them from a plugin's handle."""

_TAINT = Event("Node", "taint", "")

_ANY_NODE, _NODE_LABELS = On("Node", "add", "update"), On("Node", "add", "label")
_POD_GONE, _CLAIMS = On("Pod", "delete"), On("PersistentVolumeClaim", "add", "update")
_STORAGE = ("StorageClass", "PersistentVolume", "CSINode", "CSIDriver", "CSIStorageCapacity")
_EVENTS_1_25 = {
    "SchedulingGates": [],
    "NodeUnschedulable": [On("Node", "add", "taint")],
    "NodeName": [_ANY_NODE],
    "TaintToleration": [_ANY_NODE],
    "NodeAffinity": [_ANY_NODE],
    "NodePorts": [_POD_GONE, _ANY_NODE],
    "NodeResourcesFit": [_POD_GONE, _ANY_NODE],
    "PodTopologySpread": [On("Pod"), On("Node", "add", "delete", "label")],
    "InterPodAffinity": [On("Pod"), _NODE_LABELS],
    "VolumeBinding": [_CLAIMS, _NODE_LABELS, *(On(kind, "add", "update") for kind in _STORAGE)],
    "VolumeZone": [
        _NODE_LABELS,
        On("StorageClass", "add"),
        On("PersistentVolumeClaim", "add"),
        On("PersistentVolume", "add", "update"),
    ],
    "VolumeRestrictions": [_POD_GONE, On("Node", "add"), _CLAIMS],
    "NodeVolumeLimits": [On("CSINode", "add"), _POD_GONE],
}
_EVENTS_1_30 = _EVENTS_1_25 | {
    "NodeUnschedulable": [_ANY_NODE],
    "NodeVolumeLimits": [*_EVENTS_1_25["NodeVolumeLimits"], On("PersistentVolumeClaim", "add")],
}
_POD_LABELS = On("Pod", "add", "delete", "label")
_EVENTS_1_31 = _EVENTS_1_30 | {
    "PodTopologySpread": [_POD_LABELS, On("Node", "add", "delete", "label")],
    "InterPodAffinity": [_POD_LABELS, _NODE_LABELS],
}
_WITHOUT_HINTS = {"1.25": _EVENTS_1_25, "1.30": _EVENTS_1_30, "1.31": _EVENTS_1_31, "1.34": {}}


def register(policy: PluginPolicy, hints: bool, replaced: Sequence[tuple[str, Hints]], plugin: Plugin) -> Registration:
    """``replaced`` are the user's hints for any plugins, by name."""
    who = f"plugin {plugin.name}"
    is_built_in = isinstance(unwrapped(plugin), BUILT_IN.get(plugin.name, ()))
    events = _built_in(policy, hints, plugin) if is_built_in else list(plugin.events())
    if is_users(plugin):
        events = guarded_hints(events, who)
    own = [deepcopy(each) for name, each in replaced if name == plugin.name]
    for each in own:
        given = guarded(each, who, "its hints", checked_events)(plugin.handle) if callable(each) else each
        events = [*_without(events, given), *guarded_hints(given, who)]
    if not hints:
        events = [On(on.kind, *on.actions) for on in events]
    # A new node often carries a start-up taint, and its addition then wakes nobody.
    if policy.taint_rule and _wants(events, NODE_ADD) and not _wants(events, _TAINT):
        events.append(On("Node", "taint"))
    return Registration(events, (lambda pod: False) if own else partial(_shares_hints, plugin, Bounded(4096)))


def _shares_hints(plugin: Plugin, known: Bounded[DependsOn], pod: Pod) -> bool:
    depends_on = known.get(pod.signature) or known.keep(pod.signature, plugin.depends_on(pod))
    return depends_on is not DependsOn.ANYTHING


def _wants(events: Iterable[On], event: Event) -> bool:
    return any(on.matches(event) for on in events)


def _without(events: list[On], others: Sequence[On]) -> list[On]:
    """Less the actions that the others register. A wider registration, such as of any update, stays."""
    kept = []
    for on in events:
        actions = [each for each in on.actions if not _wants(others, Event(on.kind, each, ""))]
        if actions:
            kept.append(On(on.kind, *actions, hint=on.hint))
    return kept


def _built_in(policy: PluginPolicy, hints: bool, plugin: Plugin) -> list[On]:
    older = _WITHOUT_HINTS[policy.hintless_events]
    if not hints and plugin.name in older:
        return list(older[plugin.name])
    events = list(plugin.events())
    if not hints and _wants(events, NODE_ADD):
        # preCheck can drop the addition, so without hints upstream also listens for what may follow it.
        events.append(On("Node", "label", "taint"))
    return events
