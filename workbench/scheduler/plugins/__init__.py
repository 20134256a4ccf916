"""kube-scheduler's own plugins, one a file, under their upstream names."""

from workbench.scheduler.framework.interface import Plugin
from workbench.scheduler.plugins.default_binder import DefaultBinder
from workbench.scheduler.plugins.default_preemption import DefaultPreemption
from workbench.scheduler.plugins.dynamic_resources import DynamicResources
from workbench.scheduler.plugins.gang_scheduling import GangScheduling
from workbench.scheduler.plugins.image_locality import ImageLocality
from workbench.scheduler.plugins.in_tree_limits import AzureDiskLimits, EBSLimits, GCEPDLimits
from workbench.scheduler.plugins.inter_pod_affinity import InterPodAffinity
from workbench.scheduler.plugins.node_affinity import NodeAffinity
from workbench.scheduler.plugins.node_declared_features import NodeDeclaredFeatures
from workbench.scheduler.plugins.node_name import NodeName
from workbench.scheduler.plugins.node_ports import NodePorts
from workbench.scheduler.plugins.node_prefer_avoid_pods import NodePreferAvoidPods
from workbench.scheduler.plugins.node_resources_balanced_allocation import NodeResourcesBalancedAllocation
from workbench.scheduler.plugins.node_resources_fit import NodeResourcesFit
from workbench.scheduler.plugins.node_unschedulable import NodeUnschedulable
from workbench.scheduler.plugins.node_volume_limits import NodeVolumeLimits
from workbench.scheduler.plugins.pod_topology_spread import PodTopologySpread
from workbench.scheduler.plugins.priority_sort import PrioritySort
from workbench.scheduler.plugins.scheduling_gates import SchedulingGates
from workbench.scheduler.plugins.taint_toleration import TaintToleration
from workbench.scheduler.plugins.volume_binding import VolumeBinding
from workbench.scheduler.plugins.volume_restrictions import VolumeRestrictions
from workbench.scheduler.plugins.volume_zone import VolumeZone

DEFAULT_WEIGHTS: dict[type[Plugin], int] = {
    SchedulingGates: 1,
    PrioritySort: 1,
    NodeUnschedulable: 1,
    NodeName: 1,
    TaintToleration: 3,
    NodeAffinity: 2,
    NodePorts: 1,
    NodeResourcesFit: 1,
    VolumeRestrictions: 1,
    EBSLimits: 1,
    GCEPDLimits: 1,
    NodeVolumeLimits: 1,
    AzureDiskLimits: 1,
    VolumeBinding: 1,
    VolumeZone: 1,
    PodTopologySpread: 2,
    InterPodAffinity: 2,
    DynamicResources: 2,
    DefaultPreemption: 1,
    NodeResourcesBalancedAllocation: 1,
    ImageLocality: 1,
    NodePreferAvoidPods: 10000,
    DefaultBinder: 1,
    NodeDeclaredFeatures: 1,
    GangScheduling: 1,
}
"""In the order of the default profile. No release has them all."""

BUILT_IN = {plugin.name: plugin for plugin in DEFAULT_WEIGHTS}
