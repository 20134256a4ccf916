"""Dynamic resource allocation is not modelled. This is the part of it that shows in every failure's message."""

from workbench.model.pod import Pod
from workbench.scheduler.framework.interface import (
    UNRESOLVABLE,
    Configured,
    CycleState,
    DependsOn,
    Diagnosis,
    PluginArgs,
    Status,
)

_NO_CLAIMS = Status.unschedulable("no new claims to deallocate")
_NO_STATE = Status.error("not found")


class DynamicResources(Configured):
    class Args(PluginArgs):
        ignored = "apiVersion kind filterTimeout bindingTimeout"

    def depends_on(self, pod: Pod) -> DependsOn:
        return DependsOn.NODES

    def post_filter(self, pod: Pod, state: CycleState, diagnosis: Diagnosis) -> Status:
        # Upstream's PreFilter comes last, so after another's refusal it has saved no state, and errs on reading it.
        return (
            _NO_STATE
            if diagnosis.pre_filter_status and diagnosis.pre_filter_status.code == UNRESOLVABLE
            else _NO_CLAIMS
        )
