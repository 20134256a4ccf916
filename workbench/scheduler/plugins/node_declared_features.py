"""Keeps a pod off nodes whose kubelets do not declare a feature that it needs."""

from workbench.model.events import On
from workbench.model.pod import Pod
from workbench.scheduler.framework.interface import SKIPPED, CycleState, DependsOn, Nodes, Plugin, Refusals, Status

_LACKING = Status.unresolvable("node(s) didn't match Pod's required features")


def _needs(pod: Pod) -> frozenset[str]:
    spec = pod.spec
    needs = set()
    rules = (rule for container in (*spec.init_containers, *spec.containers) for rule in container.restart_policy_rules)
    if any(rule.get("action") == "RestartAllContainers" for rule in rules):
        needs.add("RestartAllContainersOnContainerExits")
    if spec.host_network and not spec.host_users:
        needs.add("UserNamespacesHostNetworkSupport")
    return frozenset(needs)


class NodeDeclaredFeatures(Plugin):
    def events(self) -> list[On]:
        return [
            On("Node", "add", "features"),
            On("Pod", "update", hint=lambda pod, old, new: new.uid == pod.uid and _needs(old) != _needs(new)),
        ]

    def depends_on(self, pod: Pod) -> DependsOn:
        return DependsOn.NODES if _needs(pod) else DependsOn.NOTHING

    def pre_filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Status | None:
        return None if _needs(pod) else SKIPPED

    def filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Refusals:
        needs = _needs(pod)
        return {_LACKING: nodes.column(("lacks", needs), lambda node: not needs.issubset(node.declared_features))}
