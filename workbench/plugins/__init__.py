"""kube-scheduler's own plugins, one a file, under their upstream names."""

from workbench.framework.plugin import BuiltIn
from workbench.plugins.default_binder import DefaultBinder
from workbench.plugins.default_preemption import DefaultPreemption
from workbench.plugins.dynamic_resources import DynamicResources
from workbench.plugins.image_locality import ImageLocality
from workbench.plugins.inter_pod_affinity import InterPodAffinity
from workbench.plugins.node_affinity import NodeAffinity
from workbench.plugins.node_name import NodeName
from workbench.plugins.node_ports import NodePorts
from workbench.plugins.node_resources_balanced_allocation import NodeResourcesBalancedAllocation
from workbench.plugins.node_resources_fit import NodeResourcesFit
from workbench.plugins.node_unschedulable import NodeUnschedulable
from workbench.plugins.node_volume_limits import NodeVolumeLimits
from workbench.plugins.pod_topology_spread import PodTopologySpread
from workbench.plugins.priority_sort import PrioritySort
from workbench.plugins.scheduling_gates import SchedulingGates
from workbench.plugins.taint_toleration import TaintToleration
from workbench.plugins.volume_binding import VolumeBinding
from workbench.plugins.volume_restrictions import VolumeRestrictions
from workbench.plugins.volume_zone import VolumeZone

DEFAULT_WEIGHTS: dict[type[BuiltIn], int] = {
    SchedulingGates: 1,
    PrioritySort: 1,
    NodeUnschedulable: 1,
    NodeName: 1,
    TaintToleration: 3,
    NodeAffinity: 2,
    NodePorts: 1,
    NodeResourcesFit: 1,
    VolumeRestrictions: 1,
    NodeVolumeLimits: 1,
    VolumeBinding: 1,
    VolumeZone: 1,
    PodTopologySpread: 2,
    InterPodAffinity: 2,
    DynamicResources: 1,
    DefaultPreemption: 1,
    NodeResourcesBalancedAllocation: 1,
    ImageLocality: 1,
    DefaultBinder: 1,
}
"""The default profile, in its order."""

BUILT_IN = {plugin.name: plugin for plugin in DEFAULT_WEIGHTS}
