"""What shares and claims add to a run's tables, where a GPU of any sort counts as ``nvidia.com/gpu``."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import Any

from workbench.model.devices import CLAIM, SLICE, SliceSpec, claim_names, is_gpu, newest
from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.shares import GPU, WHOLE
from workbench.sim.apiserver import ApiServer


class DeviceRecords:
    """``on_change`` is told of each node whose slices have changed."""

    def __init__(self, api: ApiServer, on_change: Callable[[str], None]) -> None:
        self._api, self._on_change = api, on_change
        self._slices: defaultdict[str, dict[str, SliceSpec]] = defaultdict(dict)
        """Those of GPUs, by node and name."""
        self._allocations: Counter[tuple[str, str]] = Counter()
        """How many each claim has had."""
        self._held: dict[int, dict[Hashable, tuple[tuple[str, str, str], ...]]] = {}
        """By uid, and by claim and the number of its allocation: the devices."""
        self._sharers: Counter[Hashable] = Counter()
        self._requests: dict[Hashable, Mapping[str, Any]] = {}
        api.observe(SLICE, self._on_slice)
        api.observe(CLAIM, self._on_claim)

    def _on_slice(self, old: Resource | None, new: Resource | None) -> None:
        if old:
            self._slices[old.typed.spec.node_name].pop(old.name, None)
        if new and is_gpu(new.typed.spec.driver):
            self._slices[new.typed.spec.node_name][new.name] = new.typed.spec
        for each in filter(None, (old, new)):
            self._on_change(each.typed.spec.node_name)

    def _on_claim(self, old: Resource | None, new: Resource | None) -> None:
        if new and new.typed.status.allocation and not (old and old.typed.status.allocation):
            self._allocations[new.namespace, new.name] += 1

    def with_published_gpus(self, node: Node) -> Node:
        if not (slices := self._slices.get(node.name)):
            return node
        published = sum(len(each.devices) for pool in newest(slices.values()) for each in pool)
        return replace(node, allocatable={**node.allocatable, GPU: node.allocatable.get(GPU, 0) + published})

    def bound(self, pod: Pod) -> None:
        """A pod with claims has come to its node."""
        held = self._held[pod.uid] = {}
        for name in claim_names(pod):
            claim = self._api.get((CLAIM, pod.namespace, name))
            if claim and claim.typed.status.allocation:
                held[pod.namespace, name, self._allocations[pod.namespace, name]] = claim.typed.status.allocation.taken
        self._sharers.update(held.keys())

    def names(self, pod: Pod) -> str | None:
        claimed = ("/".join(each) for devices in self._held.get(pod.uid, {}).values() for each in devices)
        return ",".join(filter(None, [pod.gpu_device, *claimed])) or None

    def requests(self, pod: Pod) -> Mapping[str, Any]:
        """The GPUs of an allocation are split evenly between all the pods that used it."""
        gpus = pod.gpu_milli / WHOLE
        for allocation, devices in self._held.get(pod.uid, {}).items():
            own = sum(is_gpu(driver) for driver, _, _ in devices) if self._slices.get(pod.node_name or "") else 0
            gpus += own / self._sharers[allocation]
        if not gpus:
            return pod.requests
        return self._requests.setdefault((pod.signature, gpus), {**pod.requests, GPU: pod.requests.get(GPU, 0) + gpus})
