"""Changes to the cache that last for a moment, where upstream changes its snapshot."""

from collections.abc import Iterable
from contextlib import ExitStack

import numpy as np

from workbench.model.pod import Pod
from workbench.scheduler.cache.cache import Cache
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.framework import binding
from workbench.scheduler.framework.profile import Cycle
from workbench.scheduler.framework.status import PluginFailure


class Trial(ExitStack):
    """At the end of its ``with`` block, all is undone in reverse order."""

    def __init__(self, cache: Cache) -> None:
        super().__init__()
        self._cache = cache
        self.callback(setattr, cache, "on_trial", cache.on_trial)
        cache.on_trial = True

    def assume(self, pod: Pod, node: str) -> None:
        """The pod takes room on the node, in place of any that its nomination holds."""
        cache = self._cache
        if nominee := cache.nominations.get(pod.uid):
            cache.nominate(pod, None)
            self.callback(cache.nominate, nominee, nominee.node_name)
        cache.assume_or_add_pod(pod if pod.node_name else pod.on_node(node))
        self.callback(cache.remove_pod, pod)

    def assume_and_reserve(self, cycle: Cycle, node: str) -> None:
        """If Reserve fails, this raises `PluginFailure` and leaves no trace.

        Upstream: schedule_one_podgroup.go, assumeAndReserveWithRevert.
        """
        pod = cycle.pod.on_node(node)
        if pod.gpu_milli:
            pod.gpu_device = binding.choose_device(cycle, Nodes(self._cache, np.array([self._cache.rows[node]])))
        step = self.enter_context(Trial(self._cache))
        step.assume(pod, node)
        step.callback(binding.run_unreserve_plugins, cycle, pod, node)
        try:
            binding.run_reserve_plugins(cycle, pod, node)
        except PluginFailure:
            step.close()
            raise

    def remove(self, pods: Iterable[Pod]) -> None:
        """Until the trial ends, or somebody puts them back."""
        for pod in pods:
            self._cache.remove_pod(pod)
            self.callback(self._cache.assume_or_add_pod, pod)
