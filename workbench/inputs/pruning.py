"""Cuts a manifest down to what can bear on scheduling, so that pods of one signature share their parts."""

import marshal
from collections.abc import Container

from workbench.inputs.privacy import PRIVATE_TO_CONTAINER, Censor, probe_times
from workbench.model.affinity import REQUIRED
from workbench.model.decoder import OWN_METADATA, OWN_SPEC, OWN_STATUS
from workbench.model.kinds import without
from workbench.model.readiness import measured_times
from workbench.model.schema import Manifest

_IDLE_METADATA = ("managedFields", "resourceVersion", "generation", "selfLink")
_IDLE_SPEC = ("ephemeralContainers", "hostname", "subdomain")
_IDLE_CONTAINER = (*PRIVATE_TO_CONTAINER, "volumeMounts")
_IDLE_VOLUMES = frozenset(["name", "configMap", "downwardAPI", "projected", "secret"])
_IDLE_CONDITIONS = ("ContainersReady", "Initialized", "PodReadyToStartContainers")
_CONDITION_CLOCKS = ("lastProbeTime", "lastTransitionTime", "observedGeneration")
_IDLE_STATUS = ("ephemeralContainerStatuses", "hostIP", "hostIPs", "observedGeneration", "podIP", "podIPs")
_IDLE_CONTAINER_STATUS = ("containerID", "image", "imageID", "lastState", "user", "volumeMounts")
_STATUS_LISTS = {"containerStatuses": "containers", "initContainerStatuses": "initContainers"}


def pinned_to(node: str) -> Manifest:
    """The node affinity by which a DaemonSet sends a pod to one node."""
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}


class Pruner:
    def __init__(self) -> None:
        self._censor = Censor()
        self._shared: dict[bytes, Manifest] = {}

    def prune(self, kind: str, manifest: Manifest) -> Manifest:
        """Takes a whole object or a merge patch, and changes neither."""
        try:
            if kind == "Pod":
                return self._pod(manifest)
        except (AttributeError, KeyError, TypeError, ValueError):
            pass  # It has not the form of a pod, and the decoder will say where.
        public: Manifest = self._censor.public(manifest)
        return public

    def _share(self, fields: Manifest, own: Container[str]) -> Manifest:
        """Equal fields, but for the pod's own, become the same objects."""
        common = fields.copy()
        kept = {key: common.pop(key) for key in fields if key in own}
        # Version 2 writes equal values alike, whichever of their parts are shared.
        text = marshal.dumps(common, 2)
        if (shared := self._shared.get(text)) is None:
            shared = self._shared[text] = self._censor.public(common)
        return shared | kept if kept else shared

    def _pod(self, manifest: Manifest) -> Manifest:
        pod: Manifest = {}
        for key, value in manifest.items():
            if key == "metadata":
                pod[key] = self._metadata(value, measured_times(manifest) if "uid" in value else {})
            elif key == "spec":
                pod[key] = self._spec(value)
            elif key == "status":
                served = "uid" in manifest.get("metadata", ())
                pod[key] = self._share(_status(value, manifest["spec"]) if served else value, OWN_STATUS)
            else:
                pod[key] = value if type(value) is str else self._censor.public({key: value}).get(key)
        return pod

    def _metadata(self, written: Manifest, times: Manifest) -> Manifest:
        """``times`` stand for the clocks of its conditions, which would make its status unlike every other."""
        metadata = without(written, _IDLE_METADATA)
        if annotations := metadata.get("annotations"):
            metadata["annotations"] = times | self._censor.annotations(annotations)
        elif times:
            metadata["annotations"] = times
        return self._share(metadata, OWN_METADATA)

    def _spec(self, written: Manifest) -> Manifest:
        spec = without(written, _IDLE_SPEC)
        for key in _STATUS_LISTS.values():
            if spec.get(key):
                spec[key] = [without(each, _IDLE_CONTAINER) | probe_times(each) for each in spec[key]]
        if spec.get("volumes"):
            spec["volumes"] = [each for each in spec["volumes"] if each.keys() - _IDLE_VOLUMES]
        # Once the pod is on its node, this only makes its spec unlike that of every other.
        if "affinity" in spec and spec["affinity"] == pinned_to(written.get("nodeName", "")):
            del spec["affinity"]
        return self._share(spec, OWN_SPEC)


def _status(written: Manifest, spec: Manifest) -> Manifest:
    """Of a pod from a real cluster. A finished one keeps its times, for a replay."""
    status = without(written, _IDLE_STATUS)
    finished = status.get("phase") in ("Succeeded", "Failed")
    for key, containers in _STATUS_LISTS.items():
        states = status.pop(key, None)
        if states and (
            finished
            or any("waiting" in each.get("state", ()) for each in states)
            or _resizing(states, spec[containers])
        ):
            status[key] = [without(each, _IDLE_CONTAINER_STATUS) for each in states]
        elif waiting := [each for each in states or () if "waiting" in (each.get("state") or ())]:
            status[key] = [{"name": each["name"], "state": each["state"]} for each in waiting]
    if status.get("conditions"):
        clocks = () if finished else _CONDITION_CLOCKS
        kept = (each for each in status["conditions"] if each["type"] not in _IDLE_CONDITIONS)
        status["conditions"] = [without(each, clocks) for each in kept]
    return status


def _resizing(states: list[Manifest], containers: list[Manifest]) -> bool:
    """Whether some container holds other amounts than its spec asks for."""
    asked = {each["name"]: each.get("resources", {}).get("requests") for each in containers}
    return any(
        (state.get("resources") or {}).get("requests") != asked[state["name"]]
        or state.get("allocatedResources") != asked[state["name"]]
        for state in states
        if "resources" in state
    )
