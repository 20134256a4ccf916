"""The events that a plugin is woken by under a policy: its own, as a release and the hint switch bend them."""

from workbench.api.policy.releases import Release
from workbench.model.events import NODE_ADD, Event, On
from workbench.scheduler.framework.guard import guarded
from workbench.scheduler.framework.plugin import BuiltIn, Plugin

_TAINT = Event("Node", "taint", "")


def registered_events(release: Release, hints: bool, plugin: Plugin) -> list[On]:
    if isinstance(plugin, BuiltIn):
        events = _built_in(release, hints, plugin)
    else:
        who = f"plugin {plugin.name}"
        events = [
            On(on.kind, *on.actions, hint=on.hint and guarded(on.hint, who, f"its hint {on}")) for on in plugin.events()
        ]
    if not hints:
        events = [On(on.kind, *on.actions) for on in events]
    # A new node often carries a start-up taint, and its addition then wakes nobody.
    if release.taint_rule and _wants(events, NODE_ADD) and not _wants(events, _TAINT):
        events.append(On("Node", "taint"))
    return events


def _wants(events: list[On], event: Event) -> bool:
    return any(on.matches(event) for on in events)


def _built_in(release: Release, hints: bool, plugin: BuiltIn) -> list[On]:
    if not hints and plugin.name in release.without_hints:
        return list(release.without_hints[plugin.name])
    events = []
    for on in plugin.events():
        if actions := [action for action in on.actions if (plugin.name, on.kind, action) not in release.unregistered]:
            events.append(On(on.kind, *actions, hint=release.older_hints.get((plugin.name, on.kind), on.hint)))
    if not hints and _wants(events, NODE_ADD):
        # preCheck can drop the addition, so without hints upstream also listens for what may follow it.
        events.append(On("Node", "label", "taint"))
    return events
