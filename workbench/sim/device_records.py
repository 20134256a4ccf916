"""What shares and claims add to a run's tables, where a GPU of any sort counts as ``nvidia.com/gpu``."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

from workbench.model.devices import DeviceId, SliceSpec, is_gpu, newest
from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.shares import GPU, WHOLE


class DeviceRecords:
    """A simulation and the lab both show it their slices and claims, in the order of the changes."""

    def __init__(self) -> None:
        self._slices: defaultdict[str, dict[str, SliceSpec]] = defaultdict(dict)
        """Those of GPUs, by node and name."""
        self._pools: set[tuple[str, str]] = set()
        """Those whose GPUs have been some node's own."""
        self._allocations: Counter[tuple[str, str]] = Counter()
        """How many each claim has had."""
        self._held: defaultdict[int, dict[Hashable, tuple[DeviceId, ...]]] = defaultdict(dict)
        """By uid, and by claim and the number of its allocation: the devices."""
        self._sharers: Counter[Hashable] = Counter()
        self._requests: dict[Hashable, Mapping[str, Any]] = {}

    def see_slice(self, old: Resource | None, new: Resource | None) -> None:
        if old:
            self._slices[old.typed.spec.node_name].pop(old.name, None)
        if new and is_gpu((spec := new.typed.spec).driver) and spec.node_name:
            self._slices[spec.node_name][new.name] = spec
            self._pools.add((spec.driver, spec.pool.name))

    def see_claim(self, old: Resource | None, new: Resource | None) -> None:
        if new and new.typed.status.allocation and not (old and old.typed.status.allocation):
            self._allocations[new.namespace, new.name] += 1

    def with_published_gpus(self, node: Node) -> Node:
        if not (slices := self._slices.get(node.name)):
            return node
        published = sum(len(each.devices) for pool in newest(slices.values()) for each in pool)
        return replace(node, allocatable={**node.allocatable, GPU: node.allocatable.get(GPU, 0) + published})

    def hold(self, uid: int, claim: Resource) -> None:
        """A bound pod uses what the claim has now."""
        key = claim.namespace, claim.name, self._allocations[claim.namespace, claim.name]
        if claim.typed.status.allocation and key not in self._held[uid]:
            self._held[uid][key] = claim.typed.status.allocation.taken
            self._sharers[key] += 1

    def names(self, pod: Pod) -> str | None:
        claimed = ("/".join(each) for devices in self._held.get(pod.uid, {}).values() for each in devices)
        return ",".join(filter(None, [pod.gpu_device, *claimed])) or None

    def requests(self, pod: Pod) -> Mapping[str, Any]:
        """The GPUs of an allocation are split evenly between all the pods that used it."""
        gpus = pod.gpu_milli / WHOLE
        for allocation, devices in self._held.get(pod.uid, {}).items():
            gpus += sum(device[:2] in self._pools for device in devices) / self._sharers[allocation]
        if not gpus:
            return pod.requests
        return self._requests.setdefault((pod.signature, gpus), {**pod.requests, GPU: pod.requests.get(GPU, 0) + gpus})
