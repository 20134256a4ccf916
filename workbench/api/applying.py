"""From the manifests of a release to the events that apply them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from typing import Any, TypeAlias

from workbench.inputs import read
from workbench.inputs.catalogue import settle_kind
from workbench.inputs.contents import is_idle_hook
from workbench.model.applied import applied, origin_of, with_origin
from workbench.model.errors import InputError
from workbench.model.kinds import ADMITTED_FIRST, SCHEMAS, Document, Key, key_of, located, merge_patch, part, source_of
from workbench.model.patches import as_merge_patch
from workbench.model.pod import RUNTIME
from workbench.model.scenario import Change, Scenario
from workbench.model.schema import Manifest
from workbench.sim.world import World

Release: TypeAlias = Scenario | str | PathLike[str] | Manifest | Sequence[str | PathLike[str]] | Sequence[Manifest]

_HOOK_RUNTIME = "10s"
_NAMESPACE = re.compile("[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


def read_release(release: Release, namespace: str | None) -> dict[Key, Manifest]:
    """Its objects, each in its namespace. Those that admission reads come first, as Helm installs them."""
    if namespace and not _NAMESPACE.fullmatch(str(namespace)):
        raise InputError(f"namespace: expected up to 63 small letters, digits and hyphens, not {namespace!r}")
    scenario = release if isinstance(release, Scenario) else _read(release)
    if scenario.events or scenario.config:
        raise InputError("apply: expected only Kubernetes objects; give events and a configuration with the cluster")
    placed = Scenario(_placed(each, namespace) for each in scenario.objects if not is_idle_hook(each)).objects
    ordered = sorted(placed, key=lambda each: (each["kind"] not in ADMITTED_FIRST, not hook_of(each)))
    return {key_of(each): _ending(each) if hook_of(each) else each for each in ordered}


def hook_of(manifest: Manifest) -> str:
    """When Helm runs this Job or Pod, such as ``pre-install,pre-upgrade``. Empty for anything else."""
    hook = part(manifest, "metadata", "annotations").get("helm.sh/hook")
    return str(hook).lower() if hook and manifest["kind"] in ("Job", "Pod") else ""


def _ending(hook: Manifest) -> Manifest:
    """Helm waits until a hook has ended, so its pod holds no room for good."""
    is_job = hook["kind"] == "Job"
    if RUNTIME in part(part(hook, "spec", "template") if is_job else hook, "metadata", "annotations"):
        return hook
    pod = {"metadata": {"annotations": {RUNTIME: _HOOK_RUNTIME}}}
    merged: Any = merge_patch(hook, {"spec": {"template": pod}} if is_job else pod)
    return Document.of(merged, source_of(hook))


def _read(release: Any) -> Scenario:
    listed = list(release) if isinstance(release, list | tuple) else [release]
    return Scenario(listed) if any(isinstance(each, dict) for each in listed) else read(*listed)


def _placed(manifest: Manifest, namespace: str | None) -> Document:
    document = Document.of(manifest, source_of(manifest) or "apply")
    document["kind"] = settle_kind(manifest["kind"], str(manifest.get("apiVersion")))
    key, own = key_of(document), manifest["metadata"].get("namespace")
    if namespace and key[1] and not own:
        document["metadata"] = manifest["metadata"] | {"namespace": namespace}
    elif namespace and key[1] not in ("", namespace) and key[0] in (*SCHEMAS, "Pod"):
        problem = f"metadata.namespace: this is not {namespace!r}, which you gave, so kubectl would refuse it"
        raise located(f"{problem}; give helm template the same namespace, or give none here", document.source, key)
    return with_origin(document, origin_of(manifest))


def changes(world: World, cluster: Scenario, release: Mapping[Key, Manifest]) -> Iterator[Change]:
    """What applying it does, now."""
    dumped = {key: each for each in cluster.objects if (key := key_of(each)) in release}
    now = world.clock.now
    for key, wanted in release.items():
        live = world.api.get(key)
        # Helm deletes a hook's object before it makes the next.
        if live and hook_of(wanted):
            yield Change(now, "delete", key, {}, source_of(wanted))
            live = None
        if live is None:
            yield Change(now, "create", key, wanted, source_of(wanted))
            continue
        unchanged = part(dumped.get(key), "spec", "template") == part(live.manifest, "spec", "template")
        try:
            after = applied(live.manifest, wanted, origin_of(dumped.get(key)) if unchanged else None)
        except InputError as error:
            raise located(error, source_of(wanted), key) from None
        patch = as_merge_patch(live.manifest, after)
        yield Change(now, "patch", key, patch, source_of(wanted))


def first_jobs(release: Mapping[Key, Manifest]) -> dict[Key, Change]:
    """A Job from each CronJob, as ``kubectl create job --from`` makes one."""
    jobs = {}
    for (kind, namespace, name), cron in release.items():
        if kind == "CronJob" and not part(cron, "spec").get("suspend"):
            template, owner = part(cron, "spec", "jobTemplate"), {"kind": kind, "name": name, "controller": True}
            metadata = part(template, "metadata") | {"name": f"{name}-once", "namespace": namespace}
            metadata["ownerReferences"] = [owner]
            job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": template.get("spec")}
            jobs[kind, namespace, name] = Change(0, "create", key_of(job), job, source_of(cron))
    return jobs
