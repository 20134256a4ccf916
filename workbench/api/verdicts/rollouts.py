"""Which of a workload's pods are up to date, and which nodes a DaemonSet wants."""

from collections.abc import Sequence

from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.sim.controllers.daemonset import DaemonSets
from workbench.sim.controllers.deployment import Deployments
from workbench.sim.controllers.directory import key, owner_key
from workbench.sim.controllers.templates import REVISION_HASH
from workbench.sim.controllers.workload import Workload
from workbench.sim.world import World


class Rollouts:
    """Without controllers nothing rolls out, and every pod counts as up to date."""

    def __init__(self, world: World) -> None:
        self._controllers = {each.owns: each for each in world.controllers if isinstance(each, Workload)}

    def outdated(self, owner: Resource, pods: Sequence[Pod]) -> list[Pod]:
        controller = self._controllers.get(owner.kind)
        if isinstance(controller, Deployments):
            old = controller.old_sets(owner)
            return [pod for pod in pods if owner_key(pod) in old]
        if (
            controller
            and owner.kind in ("DaemonSet", "StatefulSet")
            and (template := controller.latest_template(owner))
        ):
            revision = template.labels[REVISION_HASH]
            return [pod for pod in pods if pod.labels.get(REVISION_HASH, revision) != revision]
        return []

    def wanted_nodes(self, owner: Resource) -> set[str] | None:
        controller = self._controllers.get(owner.kind)
        return controller.wanted_nodes(key(owner)) if isinstance(controller, DaemonSets) else None


def kept_on_purpose(owner: Resource, outdated: Sequence[Pod]) -> str | None:
    """The setting by which these pods are not to be replaced, if that goes for all of them."""
    if owner.kind == "Deployment":
        return None
    strategy = owner.typed.spec.update_strategy
    if strategy.type == "OnDelete":
        return "the update strategy is OnDelete"
    if owner.kind == "StatefulSet" and (partition := strategy.rolling_update.partition):
        numbers = (pod.name.rpartition("-")[2] for pod in outdated)
        if all(each.isdecimal() and int(each) - owner.typed.spec.ordinals.start < partition for each in numbers):
            return f"the partition is {partition}"
    return None
