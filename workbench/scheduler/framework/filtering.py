"""PreFilter, Filter and PostFilter: which nodes can take a pod, and what to do if none can."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from workbench.model.pod import Pod
from workbench.scheduler.cache.columns import Mask
from workbench.scheduler.cache.nodes import Nodes, WhatIf
from workbench.scheduler.environment import KEEP_NOMINATION
from workbench.scheduler.framework.diagnosis import Diagnosis
from workbench.scheduler.framework.plugin import DependsOn, Plugin, defines
from workbench.scheduler.framework.profile import Cycle
from workbench.scheduler.framework.status import (
    REJECTS,
    SKIP,
    SUCCESS,
    UNRESOLVABLE,
    UNSCHEDULABLE,
    PluginFailure,
    Refusals,
    Status,
)


def run_pre_filter_plugins(cycle: Cycle, nodes: Nodes) -> Diagnosis:
    """Each plugin may skip its own filter, refuse the pod, or name the only nodes worth examining.

    Upstream: runtime/framework.go, RunPreFilterPlugins.
    """
    diagnosis = Diagnosis(nodes, _Filters(cycle))
    refused_by: tuple[str, ...] = ()
    narrowed_by: tuple[str, ...] = ()
    names: set[str] | None = None
    for plugin in cycle.profile.points["preFilter"]:
        answer = plugin.pre_filter(cycle.pod, cycle.states[plugin.name], nodes)
        if answer is None:
            continue
        if not isinstance(answer, Status):
            narrowed_by += (plugin.name,)
            names = set(answer) if names is None else names & set(answer)
        elif answer.code == SKIP:
            cycle.skipped.add(plugin.name)
        elif answer.code in (UNSCHEDULABLE, UNRESOLVABLE):
            diagnosis.pre_filter_status = answer
            refused_by = (plugin.name,)
            if answer.code == UNRESOLVABLE:
                break  # after any other refusal, preemption needs the later plugins' state
        elif answer.code != SUCCESS:
            raise PluginFailure("PreFilter", plugin.name, answer)
    if diagnosis.pre_filter_status:
        diagnosis.add(refused_by + narrowed_by, {diagnosis.pre_filter_status: np.ones(len(nodes), bool)})
    elif names is not None:
        _narrow(cycle, diagnosis, tuple(sorted(narrowed_by)), names)
    return diagnosis


def _narrow(cycle: Cycle, diagnosis: Diagnosis, plugins: tuple[str, ...], names: set[str]) -> None:
    policy = cycle.profile.policy
    if policy.unknown_node_errs and (unknown := [name for name in sorted(names) if not diagnosis.nodes.get(name)]):
        raise PluginFailure("PreFilter", "", Status.error(f'nodeinfo not found for node name "{unknown[0]}"'))
    cycle.narrowed_by = plugins
    cycle.candidates = np.zeros(len(diagnosis.nodes), bool)
    cycle.candidates[[node.position for node in map(diagnosis.nodes.get, names) if node]] = True
    code = UNSCHEDULABLE if policy.left_out_nodes == "tried" else UNRESOLVABLE
    status = cycle.left_out = Status(code, (f"node(s) didn't satisfy plugin(s) [{' '.join(plugins)}]",))
    if not names:
        how = f"plugin {plugins[0]}" if len(plugins) == 1 else f"plugin(s) [{' '.join(plugins)}] simultaneously"
        status = diagnosis.pre_filter_status = Status(code, (f"node(s) didn't satisfy {how}",))
    diagnosis.add(plugins, {status: ~cycle.candidates})


def run_filter_plugins_with_nominated_pods(cycle: Cycle, diagnosis: Diagnosis) -> None:
    """A node must pass the filters both with and without the pods nominated to it that this pod does not outrank.

    Upstream: runtime/framework.go, RunFilterPluginsWithNominatedPods.
    """
    crowded = diagnosis.nodes.with_nominees(cycle.pod.priority)
    if crowded is not None and len(positions := (crowded & diagnosis.feasible).nonzero()[0]):
        nodes = diagnosis.nodes.what_if(positions)
        nodes.add_nominees(cycle.pod)
        with_nominees = Diagnosis(nodes, diagnosis.filters)
        run_filter_plugins(cycle, with_nominees)
        diagnosis.add_part(with_nominees, positions)
    run_filter_plugins(cycle, diagnosis)


def run_filter_plugins(cycle: Cycle, diagnosis: Diagnosis) -> None:
    """Add each filter's refusals to the diagnosis.

    Upstream: runtime/framework.go, RunFilterPlugins.
    """
    examined = diagnosis.feasible if cycle.profile.policy.run_all_filters else None
    for plugin in cycle.profile.points["filter"]:
        if plugin.name in cycle.skipped:
            continue
        cycle.worked.add(plugin.name)
        if plugin.name not in cycle.uncacheable:
            if refusals := _filter(cycle, plugin, diagnosis.nodes):
                diagnosis.add((plugin.name,), refusals, examined)
        elif len(positions := (diagnosis.feasible if examined is None else examined).nonzero()[0]):
            remaining = Diagnosis(diagnosis.nodes.subset(positions), diagnosis.filters)
            remaining.add((plugin.name,), _filter(cycle, plugin, remaining.nodes) or {})
            diagnosis.add_part(remaining, positions)


def _filter(cycle: Cycle, plugin: Plugin, nodes: Nodes) -> Refusals | None:
    pod = cycle.pod
    state = cycle.states[plugin.name]
    if not (isinstance(nodes, WhatIf) and (defines(plugin, "add_pod") or defines(plugin, "remove_pod"))):
        return plugin.filter(pod, state, nodes)
    # The plugin keeps its own counts, so each node's "what if" needs a state of its own.
    merged: dict[Status, Mask] = {}
    for position, changes in enumerate(nodes.changes):
        own = deepcopy(state)
        for other, sign in changes.values():
            (plugin.add_pod if sign > 0 else plugin.remove_pod)(pod, own, other)
        for status, mask in (plugin.filter(pod, own, nodes.subset(np.array([position]))) or {}).items():
            merged.setdefault(status, np.zeros(len(nodes), bool))[position] = mask[0]
    return merged


@dataclass(slots=True)
class _Filters:
    cycle: Cycle

    def retry(self, nodes: WhatIf) -> Diagnosis:
        diagnosis = Diagnosis(nodes, self)
        run_filter_plugins_with_nominated_pods(self.cycle, diagnosis)
        return diagnosis

    def are_local(self) -> bool:
        profile = self.cycle.profile
        plugins = (profile.plugins[each.name] for each in profile.points["filter"])
        return all(each.depends_on(self.cycle.pod) <= DependsOn.ROOM for each in plugins)


def run_post_filter_plugins(cycle: Cycle, diagnosis: Diagnosis, *, unresolvable_stops: bool) -> Status:
    """Ask each plugin until one succeeds. This gives their reasons together, and the last nomination and victims.

    Upstream: runtime/framework.go, RunPostFilterPlugins.
    """
    reasons: tuple[str, ...] = ()
    nominating = KEEP_NOMINATION
    victims: tuple[Pod, ...] | None = None
    for plugin in cycle.profile.points["postFilter"]:
        status = plugin.post_filter(cycle.pod, cycle.states[plugin.name], diagnosis) or Status.success()
        if status.nominating.override:
            nominating = status.nominating
        if status.victims is not None:
            victims = status.victims
        if status.code not in REJECTS or (status.code == UNRESOLVABLE and unresolvable_stops):
            reasons = status.reasons
            break
        reasons += status.reasons
    return Status(UNSCHEDULABLE, reasons, nominating=nominating, victims=victims)
