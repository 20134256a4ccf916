"""A pod as the scheduler sees it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from workbench.model.podspec import PodSpec
from workbench.model.schema import Manifest
from workbench.model.shares import GPU, WHOLE
from workbench.model.units import SECOND, Nanoseconds

RUNTIME = "workbench/runtime"


@dataclass(slots=True, eq=False)
class PodSignature:
    """All that decides where a pod may go. Pods that are alike share one, and so share work."""

    namespace: str
    labels: Mapping[str, str]
    owner: tuple[str, str] | None
    """The kind and name of the controlling owner."""
    spec: PodSpec = field(repr=False)
    requests: Mapping[str, int]
    non_zero_requests: Mapping[str, int] = field(repr=False)
    gpu_milli: int = field(default=0, repr=False)
    terms: tuple[Any, ...] | None = field(default=None, repr=False)
    """Its pod affinity terms, once the scheduler has indexed them."""
    pods: int = field(default=0, repr=False)
    """How many have had it so far."""
    # Each attempt reads these, which takes a tenth of the time here that it takes on the spec.
    scheduler_name: str = field(init=False, repr=False)
    scheduling_gates: tuple[str, ...] = field(init=False, repr=False)
    has_claims: bool = field(init=False, repr=False)
    pod_group: str | None = field(init=False, repr=False)
    """As ``namespace/name``."""

    def __post_init__(self) -> None:
        self.has_claims = bool(self.spec.resource_claims)
        group = self.spec.scheduling_group
        self.pod_group = f"{self.namespace}/{group.pod_group_name}" if group else None
        self.scheduler_name = self.spec.scheduler_name
        self.scheduling_gates = tuple(gate.name for gate in self.spec.scheduling_gates)

    @property
    def counted_requests(self) -> Mapping[str, Any]:
        """With a share of a GPU as a fraction. That is rounded down to 30 binary places, so that sums are exact."""
        return {**self.requests, GPU: self.gpu_milli * 2**30 // WHOLE / 2**30} if self.gpu_milli else self.requests


@dataclass(slots=True, eq=False, repr=False)
class Pod:
    """One version of a pod. A change makes a new one, so treat it as read-only."""

    uid: int
    name: str
    key: str
    """``namespace/name``"""
    signature: PodSignature
    priority: int
    annotations: Mapping[str, str]
    written: Manifest
    """The manifest as it last came from outside."""
    admitted: Manifest
    """Its spec with the API server's defaults and no node, which pods that are alike share."""
    created_ns: Nanoseconds
    runtime_ns: Nanoseconds | None
    node_name: str | None = None
    started_ns: Nanoseconds | None = None
    nominated_node_name: str | None = None
    terminating: bool = False
    preempted: bool = False
    finished: bool = False
    failure: str | None = None
    """The message of its ``PodScheduled`` condition."""
    end_reason: str | None = None
    """Why it is leaving or has left: completed, failed, deleted, preempted or evicted."""
    gpu_device: str | None = None
    """The name of the GPU that it has a share of."""
    unready: bool = False
    """It is on a node, which does not report it ready."""
    ready_ns: Nanoseconds | None = None
    """When it turned ready or will, unless that was as it was bound or before time 0."""

    def __repr__(self) -> str:
        return f"Pod({self.key})"

    @property
    def manifest(self) -> Manifest:
        """As last written from outside, with the API server's defaults; other fields may be newer."""
        node_name = self.written["spec"].get("nodeName")
        return {**self.written, "spec": {**self.admitted, "nodeName": node_name} if node_name else self.admitted}

    @property
    def namespace(self) -> str:
        return self.signature.namespace

    @property
    def labels(self) -> Mapping[str, str]:
        return self.signature.labels

    @property
    def spec(self) -> PodSpec:
        return self.signature.spec

    @property
    def requests(self) -> Mapping[str, int]:
        """Millicores of cpu, and whole units (bytes, devices) of all else. Zeros are left out."""
        return self.signature.requests

    @property
    def gpu_milli(self) -> int:
        """The thousandths of one GPU that it asks for, which are not among its `requests`; mostly 0."""
        return self.signature.gpu_milli

    @property
    def created(self) -> float:
        return self.created_ns / SECOND

    @property
    def runtime(self) -> float | None:
        return None if self.runtime_ns is None else self.runtime_ns / SECOND

    def on_node(self, node_name: str, started_ns: Nanoseconds | None = None) -> "Pod":
        """This pod, assumed or bound."""
        return Pod(
            self.uid,
            self.name,
            self.key,
            self.signature,
            self.priority,
            self.annotations,
            self.written,
            self.admitted,
            self.created_ns,
            self.runtime_ns,
            node_name,
            started_ns,
        )

    def with_status(self, failure: str | None, nominated_node_name: str | None) -> "Pod":
        """This pending pod, after the scheduler has reported a failure."""
        return Pod(
            *(
                self.uid,
                self.name,
                self.key,
                self.signature,
                self.priority,
                self.annotations,
                self.written,
                self.admitted,
            ),
            *(self.created_ns, self.runtime_ns, None, None, nominated_node_name, self.terminating),
            failure=failure,
        )
