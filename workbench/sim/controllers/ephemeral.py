"""Gives each ephemeral volume its claim, ``POD-VOLUME``, which goes when the pod does."""

from workbench.model.kinds import Key
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.schema import Manifest, validate
from workbench.model.storage import CLAIM, EphemeralSource
from workbench.scheduler.environment import Process
from workbench.sim.apiserver import pod_key
from workbench.sim.controllers.base import Controller


def _claims(pod: Pod) -> dict[Key, int]:
    """Each claim, with the place of its volume in the spec."""
    volumes = enumerate(pod.spec.volumes)
    return {(CLAIM, pod.namespace, f"{pod.name}-{each.name}"): at for at, each in volumes if each.ephemeral is not None}


class EphemeralVolumeController(Controller):
    def start(self) -> None:
        self.api.observe("Pod", self._on_pod)
        self.api.watch(CLAIM, self._on_claim)

    def _on_pod(self, old: Pod | None, new: Pod | None) -> None:
        if new and not old and new.signature.spec.volumes and _claims(new):
            self.queue.add_after(pod_key(new), 0 if self.context.instant else self.context.costs.watch_delay)
        elif old and not new and old.signature.spec.volumes:
            for key in _claims(old):
                if (claim := self.api.get(key)) and claim.metadata.owner == ("Pod", old.name):
                    self.api.delete(key)

    def _on_claim(self, old: Resource | None, new: Resource | None) -> None:
        if old and not new and (owner := old.metadata.owner) and owner[0] == "Pod":
            self.queue.add(("Pod", old.namespace, owner[1]))

    def sync(self, key: Key) -> Process:
        pod = self.api.get(key)
        for claim, place in _claims(pod).items() if pod and not (pod.terminating or pod.finished) else ():
            if self.api.get(claim) is None:
                yield self.call()
                if pod.uid in self.api.pods and self.api.get(claim) is None:
                    self.api.create(_manifest(pod, claim[2], place))


def _manifest(pod: Pod, name: str, place: int) -> Manifest:
    source = pod.spec.volumes[place].ephemeral or {}
    written = validate(EphemeralSource, dict(source), f"spec.volumes[{place}].ephemeral").volume_claim_template.metadata
    owner = {"apiVersion": "v1", "kind": "Pod", "name": pod.name, "controller": True}
    metadata = {"name": name, "namespace": pod.namespace, "ownerReferences": [owner]}
    return {
        "apiVersion": "v1",
        "kind": CLAIM,
        "metadata": metadata | {"labels": dict(written.labels), "annotations": dict(written.annotations)},
        "spec": source["volumeClaimTemplate"]["spec"],
    }
