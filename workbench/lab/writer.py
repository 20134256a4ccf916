"""Writes a scenario's objects and events to the API server."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from workbench.lab.client import Client, Refusal
from workbench.lab.kubelet import running
from workbench.lab.ledger import Ledger
from workbench.lab.manifests import Translator, as_sent, with_readiness
from workbench.model.kinds import Key, key_of, located
from workbench.model.scenario import Change
from workbench.model.schema import Manifest

_STORAGE = ("PersistentVolume", "PersistentVolumeClaim")
_WITH_STATUS = ("Pod", *_STORAGE, "PodDisruptionBudget", "VolumeAttachment", "Job")


class Writer:
    def __init__(self, client: Client, ledger: Ledger, *, controllers: bool) -> None:
        self._client, self._ledger, self._controllers = client, ledger, controllers
        self._translator = Translator(controllers=controllers)
        self._built_in = {
            (kind, "", each["metadata"]["name"])
            for kind in ("Namespace", "PriorityClass")
            for each in client.items(kind)
        }
        self._built_in.add(("Service", "default", "kubernetes"))
        self._translator.uids |= dict.fromkeys(self._built_in, "")

    def apply(self, change: Change) -> None:
        life = self._ledger.latest.get(change.key)
        with _as_input_error(change):
            if change.verb == "create":
                self._create(change.body)
            elif life and life.ended is not None:
                return  # Whether a pod is still there can depend on the policy, so this is no error.
            elif change.verb == "patch":
                self._patch(as_sent(change.key), self._translator.translate_patch(change.key[0], change.body))
            else:
                self._delete(change.key)

    def _create(self, written: Manifest) -> None:
        key = key_of(written)
        for needed in self._translator.implied(written):
            self._create(needed)
        if key in self._translator.uids and (key in self._built_in or key[0] == "Namespace"):
            if labels := written["metadata"].get("labels"):
                self._client.patch(key, {"metadata": {"labels": labels}})
            return
        if (before := self._ledger.latest.get(key)) and before.ended is not None:
            # A pod that has finished keeps its name until someone deletes it.
            with suppress(Refusal):
                self._client.delete(key, uid=before.uid)
        manifest = self._translator.translate(written)
        self._ledger.sending("create", key)
        self._translator.uids[key] = self._admitted(manifest)["metadata"]["uid"]
        status = manifest.get("status") or {}
        if key[0] == "Pod" and self._controllers and manifest["spec"].get("nodeName") and not status.get("conditions"):
            status = {**status, **running(status.get("startTime"))}
        if key[0] == "PersistentVolume" and self._controllers and not status:
            # If the controller met a claim before it had marked the volume, it would not look again for 15 s.
            status = {"phase": "Available"}
        if status and key[0] in _WITH_STATUS:
            self._client.patch(key, {"status": status}, "status")
        if key[0] in _STORAGE and written["metadata"].get("deletionTimestamp"):
            self._client.patch(key, {"metadata": {"finalizers": ["workbench/in-use"]}})
            self._client.delete(key)
        if key[0] == "Pod" and written["metadata"].get("deletionTimestamp"):
            grace = manifest["spec"].get("terminationGracePeriodSeconds", 30)
            self._client.delete(key, grace=written["metadata"].get("deletionGracePeriodSeconds", grace))

    def _admitted(self, manifest: Manifest) -> Manifest:
        for _ in range(50):
            try:
                return self._client.create(manifest)
            except Refusal as refusal:
                # Admission reads classes from a cache, which lags a little.
                if refusal.code != 403 or "no PriorityClass" not in str(refusal):
                    raise
            time.sleep(0.01)
        return self._client.create(manifest)

    def _patch(self, key: Key, merge: Manifest) -> None:
        self._ledger.sending("patch", key)
        if rest := {name: value for name, value in merge.items() if name != "status"}:
            # A pod's resources change only through a subresource.
            resizes = key[0] == "Pod" and "containers" in (rest.get("spec") or {})
            self._client.patch(key, rest, "resize" if resizes else "")
        if status := merge.get("status"):
            if key[0] == "Node" and self._controllers and "conditions" in status:
                status = {**status, "conditions": with_readiness(status["conditions"])}
            self._client.patch(key, {"status": status}, "status")

    def _delete(self, key: Key) -> None:
        life = self._ledger.latest.get(key)
        if life and not life.terminating:
            life.end_reason = "deleted"
        self._ledger.sending("delete", key)
        self._translator.uids.pop(key, None)
        self._client.delete(as_sent(key))
        if key[0] in _STORAGE:
            with suppress(Refusal):  # unless it was being deleted from the start, it has gone already
                self._client.patch(key, {"metadata": {"finalizers": None}})


@contextmanager
def _as_input_error(change: Change) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        if refusal.code >= 500 and "cannot be handled" not in str(refusal):
            raise
        raise located(f"the API server refuses to {change.verb} it: {refusal}", change.source, change.key) from None
