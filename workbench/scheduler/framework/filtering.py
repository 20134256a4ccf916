"""PreFilter and Filter: which nodes can take a pod."""

from copy import deepcopy
from math import inf

import numpy as np

from workbench.model.pod import Pod
from workbench.scheduler.cache.cluster import Cluster
from workbench.scheduler.cache.columns import Mask
from workbench.scheduler.cache.nodes import Nodes, WhatIf
from workbench.scheduler.framework.diagnosis import Diagnosis
from workbench.scheduler.framework.plan import Plan, Step
from workbench.scheduler.framework.plugin import CycleState, Refusals, defines
from workbench.scheduler.framework.status import SKIP, SUCCESS, UNRESOLVABLE, UNSCHEDULABLE, Status


class CycleError(Exception):
    """A plugin answered with an error, which ends the attempt."""

    def __init__(self, point: str, plugin: str, status: Status) -> None:
        named = f'"{plugin}" filter plugin' if point == "Filter" else f'{point} plugin "{plugin}"'
        super().__init__(f"running {named}: {status.message}")
        self.plugin = plugin


class Filtering:
    """The filters of one attempt."""

    __slots__ = ("_cluster", "_nodes", "_plan", "_pod", "_state", "candidates", "narrowers")

    def __init__(self, cluster: Cluster, nodes: Nodes, plan: Plan, pod: Pod, state: CycleState) -> None:
        self._cluster, self._nodes, self._plan, self._pod, self._state = cluster, nodes, plan, pod, state
        self.candidates: Mask | None = None
        """The nodes that PreFilter left, if it narrowed them."""
        self.narrowers: tuple[str, ...] = ()
        """They count among a failed pod's rejectors, even if they left every node."""

    def run(self) -> Diagnosis:
        diagnosis = Diagnosis(self._nodes, self._retry)
        if self._plan.preparing:
            self._pre_filter(diagnosis)
        if diagnosis.outright is None:
            if self._cluster.nominations:
                self._filter_with_nominees(diagnosis)
            self._filter(diagnosis)
        return diagnosis

    def _pre_filter(self, diagnosis: Diagnosis) -> None:
        cluster, plan, settled = self._cluster, self._plan, []
        refusers: tuple[str, ...] = ()
        narrowers: tuple[str, ...] = ()
        names: set[str] | None = None
        for step in plan.preparing:
            if step.prepared_until < cluster.version:
                step.state, reads = {} if step.cached else self._state, cluster.pod_reads
                step.prepared = step.plugin.pre_filter(self._pod, step.state, self._nodes)
                step.prepared_until, step.filtered_until = step.holds_until(cluster, reads), -1
            answer = step.prepared
            code = SUCCESS if answer is None else answer.code if isinstance(answer, Status) else None
            step.skipped = code == SKIP
            if code in (SUCCESS, SKIP):
                settled += [step] if step.prepared_until is inf else []
            elif code is None:
                narrowers, names = narrowers + step.names, set(answer) if names is None else names & set(answer)
            elif code in (UNSCHEDULABLE, UNRESOLVABLE):
                diagnosis.outright, refusers = answer, step.names
                if code == UNRESOLVABLE:
                    break
            else:
                raise CycleError("PreFilter", step.plugin.name, answer)
        if settled:
            plan.preparing = [step for step in plan.preparing if step not in settled]
            plan.filtering = [step for step in plan.filtering if not (step.skipped and step in settled)]
        if diagnosis.outright:
            diagnosis.add(refusers + narrowers, {diagnosis.outright: np.ones(len(self._nodes), bool)})
        elif names is not None:
            self._narrow(diagnosis, tuple(sorted(narrowers)), names)

    def _narrow(self, diagnosis: Diagnosis, plugins: tuple[str, ...], names: set[str]) -> None:
        self.candidates, self.narrowers = np.zeros(len(self._nodes), bool), plugins
        self.candidates[[self._cluster.rows[name] for name in names if name in self._cluster.rows]] = True
        status = Status.unresolvable(f"node(s) didn't satisfy plugin(s) [{' '.join(plugins)}]")
        if not names:
            how = f"plugin {plugins[0]}" if len(plugins) == 1 else f"plugin(s) [{' '.join(plugins)}] simultaneously"
            diagnosis.outright = status = Status.unresolvable(f"node(s) didn't satisfy {how}")
        diagnosis.add(plugins, {status: ~self.candidates})

    def _filter(self, diagnosis: Diagnosis) -> None:
        """On all nodes as they are, where answers can be shared."""
        cluster, plan = self._cluster, self._plan
        for step in plan.filtering:
            if step.skipped:
                continue
            if not step.cached:
                self._filter_remaining(diagnosis, step)
                continue
            if step.filtered_until < cluster.version:
                reads = cluster.pod_reads
                step.refusals = step.plugin.filter(self._pod, step.state, self._nodes)
                step.filtered_until = min(step.holds_until(cluster, reads), step.prepared_until)
                if step.filtered_until is inf:
                    step.refusals = {status: mask for status, mask in (step.refusals or {}).items() if mask.any()}
                    if not step.refusals:
                        plan.filtering = [each for each in plan.filtering if each is not step]
            if step.refusals:
                diagnosis.add(step.names, step.refusals)

    def _filter_remaining(self, diagnosis: Diagnosis, step: Step) -> None:
        """Show a plugin only the nodes that no earlier plugin refused."""
        positions = np.flatnonzero(diagnosis.feasible)
        part = Diagnosis(diagnosis.nodes.subset(positions), self._retry)
        if len(positions) and (refusals := self._call(step, part.nodes)):
            part.add(step.names, refusals)
            diagnosis.add_part(part, positions)

    def _call(self, step: Step, nodes: Nodes) -> Refusals | None:
        plugin, state = step.plugin, step.state if step.cached else self._state
        if not (isinstance(nodes, WhatIf) and (defines(plugin, "add_pod") or defines(plugin, "remove_pod"))):
            return plugin.filter(self._pod, state, nodes)
        # The plugin keeps its own counts, so each node's "what if" needs a state of its own.
        merged: dict[Status, Mask] = {}
        for position, changes in enumerate(nodes.changes):
            own = {key: value if isinstance(key, Step) else deepcopy(value) for key, value in state.items()}
            for other, sign in changes.values():
                (plugin.add_pod if sign > 0 else plugin.remove_pod)(self._pod, own, other)
            for status, mask in (plugin.filter(self._pod, own, nodes.subset(np.array([position]))) or {}).items():
                merged.setdefault(status, np.zeros(len(nodes), bool))[position] = mask[0]
        return merged

    def _filter_hypothetical(self, diagnosis: Diagnosis) -> None:
        for step in self._plan.filtering:
            if step.skipped:
                continue
            if not step.cached:
                self._filter_remaining(diagnosis, step)
            elif refusals := self._call(step, diagnosis.nodes):
                diagnosis.add(step.names, refusals)

    def _filter_with_nominees(self, diagnosis: Diagnosis) -> None:
        """A node must also have room for the pods nominated to it, unless this pod outranks them."""
        crowd = diagnosis.nodes.take(self._cluster.held(None, self._pod.priority)) > 0
        positions = (crowd if diagnosis.refused is None else crowd > diagnosis.refused).nonzero()[0]
        if not len(positions):
            return
        crowded = diagnosis.nodes.what_if(positions)
        crowded.add_nominees(self._pod)
        with_them = Diagnosis(crowded, self._retry)
        self._filter_hypothetical(with_them)
        diagnosis.add_part(with_them, positions)

    def _retry(self, nodes: WhatIf) -> Diagnosis:
        diagnosis, reads = Diagnosis(nodes, self._retry), self._cluster.pod_reads
        if self._cluster.nominations:
            self._filter_with_nominees(diagnosis)
        self._filter_hypothetical(diagnosis)
        fixed = all(step.cached and step.prepared_until is inf for step in self._plan.filtering)
        diagnosis.local = fixed and reads == self._cluster.pod_reads
        return diagnosis
