"""The fields of a ``KubeSchedulerConfiguration``, in ``v1`` and the ``v1beta`` forms."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, Literal, Self

from pydantic import Field, StrictBool, StrictInt, model_validator

from workbench.inputs.parsers.documents import read_documents
from workbench.model.errors import InputError
from workbench.model.kinds import Document
from workbench.model.schema import Count, Manifest, Model

KIND = "KubeSchedulerConfiguration"
GROUP = "kubescheduler.config.k8s.io"


class PluginEntry(Model):
    name: str
    weight: Count = 0


class PluginSet(Model):
    enabled: tuple[PluginEntry, ...] = ()
    disabled: tuple[PluginEntry, ...] = ()


class Plugins(Model):
    multi_point: PluginSet | None = None
    pre_enqueue: PluginSet | None = None
    queue_sort: PluginSet | None = None
    pre_filter: PluginSet | None = None
    filter: PluginSet | None = None
    post_filter: PluginSet | None = None
    pre_score: PluginSet | None = None
    score: PluginSet | None = None
    reserve: PluginSet | None = None
    permit: PluginSet | None = None
    pre_bind: PluginSet | None = None
    bind: PluginSet | None = None
    post_bind: PluginSet | None = None


class PluginConfig(Model):
    name: str
    args: Mapping[str, Any] = {}


class ProfileConfig(Model):
    scheduler_name: str = ""
    percentage_of_nodes_to_score: StrictInt | None = Field(default=None, ge=0, le=100)
    plugins: Plugins = Field(default_factory=Plugins)
    plugin_config: tuple[PluginConfig, ...] = ()


class ClientConnection(Model):
    ignored = "acceptContentTypes contentType kubeconfig"
    qps: float = Field(default=0, strict=True, allow_inf_nan=False)
    burst: Count = 0


class ManagedResource(Model):
    name: str
    ignored_by_scheduler: StrictBool = False


class Extender(Model):
    ignored = """bindVerb enableHTTPS filterVerb httpTimeout ignorable nodeCacheCapable preemptVerb prioritizeVerb
        tlsConfig urlPrefix weight"""
    managed_resources: tuple[ManagedResource, ...] = ()


class ConfigurationFile(Model):
    ignored = """delayCacheUntilActive enableContentionProfiling enableProfiling healthzBindAddress leaderElection
        metricsBindAddress parallelism"""
    api_version: Literal[
        "kubescheduler.config.k8s.io/v1",
        "kubescheduler.config.k8s.io/v1beta3",
        "kubescheduler.config.k8s.io/v1beta2",
        "kubescheduler.config.k8s.io/v1beta1",
    ] = "kubescheduler.config.k8s.io/v1"
    kind: Literal["KubeSchedulerConfiguration"] = "KubeSchedulerConfiguration"
    client_connection: ClientConnection = Field(default_factory=ClientConnection)
    percentage_of_nodes_to_score: StrictInt = Field(default=0, ge=0, le=100)
    pod_initial_backoff_seconds: StrictInt = Field(default=1, ge=1, lt=2**31)
    pod_max_backoff_seconds: StrictInt = Field(default=10, lt=2**31)
    profiles: tuple[ProfileConfig, ...] = ()
    extenders: tuple[Extender, ...] = ()

    @property
    def ignored_resources(self) -> tuple[str, ...]:
        """Those that extenders account for, in place of NodeResourcesFit."""
        managed = (resource for extender in self.extenders for resource in extender.managed_resources)
        return tuple(resource.name for resource in managed if resource.ignored_by_scheduler)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.pod_max_backoff_seconds < self.pod_initial_backoff_seconds:
            raise ValueError("podMaxBackoffSeconds: must be at least podInitialBackoffSeconds")
        names = [profile.scheduler_name for profile in self.profiles]
        if len(names) > 1 and (not all(names) or len(set(names)) < len(names)):
            raise ValueError("profiles: each of several profiles needs a schedulerName of its own")
        return self


def read_config(path: str | PathLike[str]) -> Manifest:
    documents = read_documents(path)
    found = [each for each in documents if isinstance(each, dict) and each.get("kind") == KIND]
    if len(found) != 1:
        wrapped = any(isinstance(each, dict) and each.get("kind") == "ConfigMap" for each in documents)
        hint = "; if it is inside the ConfigMap, save that text as a file of its own" if wrapped and not found else ""
        raise InputError(f"{path}: kind: expected one {KIND}, and found {len(found)}{hint}")
    return Document.of(found[0], str(path))
