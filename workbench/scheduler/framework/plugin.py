"""The base class of plugins, built in or not. ``docs/plugins.md`` is the guide to writing one."""

from collections.abc import Collection, Hashable, Iterable
from enum import IntEnum
from typing import Any, TypeAlias

from workbench.model.events import On
from workbench.model.pod import Pod
from workbench.model.schema import Model
from workbench.scheduler.cache.columns import Array
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.client import Slow
from workbench.scheduler.framework.diagnosis import Diagnosis
from workbench.scheduler.framework.handle import Handle
from workbench.scheduler.framework.status import Refusals, Status
from workbench.scheduler.queue.queued_pod import QueuedPod

CycleState: TypeAlias = dict[Any, Any]
"""Scratch space that lasts for one attempt, from PreFilter to PostBind."""

POINTS = {
    "preEnqueue": "pre_enqueue",
    "queueSort": "sort_key",
    "preFilter": "pre_filter",
    "filter": "filter",
    "postFilter": "post_filter",
    "preScore": "pre_score",
    "score": "score",
    "reserve": "reserve",
    "permit": "permit",
    "preBind": "pre_bind",
    "bind": "bind",
    "postBind": "post_bind",
}
"""The method behind each extension point of a ``KubeSchedulerConfiguration``."""

_REJECTING = ("pre_enqueue", "pre_filter", "filter", "reserve", "permit")


class DependsOn(IntEnum):
    """What can change a plugin's PreFilter, Filter and PostFilter answers for pods of one signature.

    Below `ANYTHING`, such pods share those answers and the plugin's hints, and its cycle state is its own.
    """

    NOTHING = 0
    """It neither refuses nor ranks a node for them, and has nothing to reserve, until a node or object changes."""
    NODES = 1
    """The nodes, and objects other than pods."""
    ROOM = 2
    """In Filter, also each node's own pods, where one more can close that node and never open it."""
    VICTIMS = 3
    """In PostFilter, also the diagnosis and the pods of lower priority."""
    PODS = 4
    """Also any bound, assumed or nominated pod."""
    ANYTHING = 5
    """Also the time, the pod's name or the plugin's memory. It sees only nodes that no earlier filter refused."""


class Plugin:
    """Subclass this, define the methods that you need, and add an instance with `Policy.with_plugin`.

    Each run works on its own deep copy of the instance.

    Upstream: interface.go, which has an interface for each extension point.

    Examples
    --------
    >>> class KeepOneCoreFree(Plugin):
    ...     def filter(self, pod, state, nodes):
    ...         tight = nodes.free("cpu") - pod.requests.get("cpu", 0) < 1000
    ...         return {Status.unschedulable("node(s) would have no core to spare"): tight}
    """

    name: str = "Plugin"
    """The class's name, unless you set another."""
    handle: Handle
    """The way to the scheduler, from `start` on."""
    dynamic_order = False
    """Set this to have `sort_key` asked about every pod at each pop. `sort_group` with `group_key` is far quicker."""
    scores_by_load = False
    """Set this if a cacheable `score` needs no normalising, and reads only a node's allocatable and requested sums."""

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__
        # What a base class declares need not hold for other answers than its own.
        declaring = next(each for each in cls.__mro__ if "depends_on" in vars(each))
        answers = *POINTS.values(), "normalize_score", "cacheable"
        if issubclass(declaring, Plugin) and any(
            getattr(cls, each) is not getattr(declaring, each) for each in answers
        ):
            cls.depends_on = Plugin.depends_on  # type: ignore[method-assign]

    def __repr__(self) -> str:
        return f"<plugin {self.name}>"

    def start(self) -> None:
        """Called once, at time 0."""

    def events(self) -> Iterable[On]:
        """The changes that may help a pod that this plugin refused. By default all, if it can refuse one."""
        return [On("*")] if any(defines(self, method) for method in _REJECTING) else []

    def cacheable(self, pod: Pod) -> bool:
        """Whether pods with this one's signature may share this plugin's work. `depends_on` can say more.

        Say yes if its filters, scores and hints depend only on the pod's namespace, labels and spec, on ``nodes``,
        and on objects other than pods from the handle; not on the time, the pod's name or the plugin's own memory.
        """
        return False

    def depends_on(self, pod: Pod) -> DependsOn:
        """For pods with this one's signature. It is asked again when a node or object changes, and may read no pod."""
        return DependsOn.PODS if self.cacheable(pod) else DependsOn.ANYTHING

    def pre_enqueue(self, pod: Pod) -> Status | None:
        """Any refusal gates the pod."""

    def sort_key(self, queued: QueuedPod) -> Any:
        """The pod with the smallest key is popped first: of all pods, or of its `sort_group`."""

    def sort_group(self, queued: QueuedPod) -> Hashable:
        """For an order that changes while pods wait: the pod's group, such as its tenant."""

    def group_key(self, first: QueuedPod) -> Any:
        """Asked about the first pod of each group at each pop, which takes the one with the smallest key."""

    def pre_filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Status | Collection[str] | None:
        """Refuse the pod, skip this plugin's filter, or name the only nodes worth examining."""

    def add_pod(self, pod: Pod, state: CycleState, other: Pod) -> None:
        """Update a copy of the state as if ``other`` ran on ``other.node_name``."""

    def remove_pod(self, pod: Pod, state: CycleState, other: Pod) -> None:
        """Update a copy of the state as if ``other`` were gone from ``other.node_name``."""

    def filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Refusals | None:
        """Map each refusal to a boolean array that marks its nodes. A node under several gets all their reasons."""

    def post_filter(self, pod: Pod, state: CycleState, diagnosis: Diagnosis) -> Status | None:
        """Runs when no node fits. Success, `Status.nominate` and `Status.unresolvable` skip the later plugins."""

    def pre_score(self, pod: Pod, state: CycleState, nodes: Nodes) -> Status | None:
        """Sees the feasible nodes, and may skip this plugin's score."""

    def score(self, pod: Pod, state: CycleState, nodes: Nodes) -> Array | int:
        """An integer for each node. One plain integer is the final score of every node, whichever are feasible."""
        return 0

    def normalize_score(self, pod: Pod, state: CycleState, scores: Array) -> Array:
        """Bring the scores into the range 0 to 100."""
        return scores

    def choose_device(self, pod: Pod, state: CycleState, nodes: Nodes) -> int | None:
        """For a pod with a share of a GPU: its column in ``nodes.devices()``, which holds only the chosen node."""

    def placement_feasible(self, pod: Pod, scheduled: int, remaining: int) -> Status | None:
        """Asked about a pod group's first member, before and after each is tried. A refusal fails the group."""

    def reserve(self, pod: Pod, state: CycleState, node: str) -> Status | None:
        """The pod now takes room on the node."""

    def unreserve(self, pod: Pod, state: CycleState, node: str) -> None:
        """Called after any failure from Reserve on, even if this plugin's `reserve` never ran."""

    def permit(self, pod: Pod, state: CycleState, node: str) -> Status | None:
        """Allow the pod, refuse it, or hold it with `Status.wait`."""

    def pre_bind(self, pod: Pod, state: CycleState, node: str) -> Status | Slow | None:
        """Prepare the node. As a generator, it can take time."""

    def bind(self, pod: Pod, state: CycleState, node: str) -> Status | Slow | None:
        """Skip, or end with ``return (yield from self.handle.bind(pod, node))``."""

    def post_bind(self, pod: Pod, state: CycleState, node: str) -> None:
        """The pod is bound."""


def defines(plugin: Plugin | type[Plugin], method: str) -> bool:
    """Whether it has this method of its own."""
    found = getattr(plugin, method)
    return getattr(found, "__func__", found) is not getattr(Plugin, method)


def extends(plugin: Plugin | type[Plugin], point: str) -> bool:
    """Whether it has work at this extension point."""
    return defines(plugin, POINTS[point]) or (point == "reserve" and defines(plugin, "unreserve"))


class PluginArgs(Model):
    """The ``args`` of an entry in a profile's ``pluginConfig``."""

    ignored = "apiVersion kind"


class Configured(Plugin):
    """A plugin that a ``KubeSchedulerConfiguration`` can give arguments."""

    Args: type[PluginArgs]

    def __init__(self, args: PluginArgs | None = None) -> None:
        self.args = args or self.Args()
