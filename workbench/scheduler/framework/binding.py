"""Reserve to PostBind: an assumed pod's way to its node. A step that fails raises `PluginFailure`."""

from collections.abc import Callable

from workbench.model.pod import Pod
from workbench.model.units import Nanoseconds
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.environment import Process
from workbench.scheduler.framework.plugin import defines
from workbench.scheduler.framework.profile import Cycle
from workbench.scheduler.framework.status import SKIP, SUCCESS, WAIT, PluginFailure, Status


def choose_device(cycle: Cycle, nodes: Nodes) -> str | None:
    """The GPU on this one node for the pod's share, if a plugin has a wish. The first to have one decides."""
    for name, plugin in cycle.profile.plugins.items():
        if defines(plugin, "choose_device"):
            column = plugin.choose_device(cycle.pod, cycle.states[name], nodes)
            if column is not None:
                return list(nodes[0].devices())[column]
    return None


def run_reserve_plugins(cycle: Cycle, pod: Pod, node: str) -> None:
    """Upstream: runtime/framework.go, RunReservePluginsReserve."""
    for plugin in cycle.profile.points["reserve"]:
        status = plugin.reserve(pod, cycle.states[plugin.name], node)
        if status and status.code != SUCCESS:
            raise PluginFailure("Reserve", plugin.name, status)


def run_unreserve_plugins(cycle: Cycle, pod: Pod, node: str) -> None:
    """All of them, the last first, also those that never reserved.

    Upstream: runtime/framework.go, RunReservePluginsUnreserve.
    """
    for plugin in reversed(cycle.profile.points["reserve"]):
        plugin.unreserve(pod, cycle.states[plugin.name], node)


def run_permit_plugins(cycle: Cycle, pod: Pod, node: str) -> dict[str, Nanoseconds]:
    """This gives the timeouts of the plugins that make the pod wait.

    Upstream: runtime/framework.go, RunPermitPlugins.
    """
    timeouts = {}
    for plugin in cycle.profile.points["permit"]:
        status = plugin.permit(pod, cycle.states[plugin.name], node)
        if status and status.code == WAIT:
            timeouts[plugin.name] = status.timeout_ns
        elif status and status.code != SUCCESS:
            raise PluginFailure("Permit", plugin.name, status)
    return timeouts


def run_pre_bind_plugins(cycle: Cycle, pod: Pod, node: str, before_work: Callable[[], Process]) -> Process:
    """A plugin has work for the pod if its step takes time.

    Upstream: runtime/framework.go, RunPreBindPreFlights and RunPreBindPlugins.
    """
    for plugin in cycle.profile.points["preBind"]:
        answer = plugin.pre_bind(pod, cycle.states[plugin.name], node)
        if not (answer is None or isinstance(answer, Status)):
            yield from before_work()
        status = answer if answer is None or isinstance(answer, Status) else (yield from answer)
        if status and status.code != SUCCESS:
            raise PluginFailure("PreBind", plugin.name, status)


def run_bind_plugins(cycle: Cycle, pod: Pod, node: str) -> Process:
    """The first plugin that does not skip the pod binds it.

    Upstream: runtime/framework.go, RunBindPlugins.
    """
    for plugin in cycle.profile.points["bind"]:
        answer = plugin.bind(pod, cycle.states[plugin.name], node)
        status = answer if answer is None or isinstance(answer, Status) else (yield from answer)
        if status is None or status.code == SUCCESS:
            return
        if status.code != SKIP:
            raise PluginFailure("Bind", plugin.name, status)
    raise PluginFailure("Bind", "", Status.error("every Bind plugin skipped the pod"))


def run_post_bind_plugins(cycle: Cycle, pod: Pod, node: str) -> None:
    """Upstream: runtime/framework.go, RunPostBindPlugins."""
    for plugin in cycle.profile.points["postBind"]:
        plugin.post_bind(pod, cycle.states[plugin.name], node)
