"""Dynamic resource allocation is not modelled. This is the part of it that shows in every failure's message."""

from workbench.model.pod import Pod
from workbench.scheduler.framework.diagnosis import Diagnosis
from workbench.scheduler.framework.plugin import BuiltIn, CycleState, PluginArgs
from workbench.scheduler.framework.status import UNRESOLVABLE, Status

_NO_CLAIMS = Status.unschedulable("no new claims to deallocate")
_NO_STATE = Status.error("not found")


class DynamicResources(BuiltIn):
    class Args(PluginArgs):
        ignored = "apiVersion kind filterTimeout bindingTimeout"

    def post_filter(self, pod: Pod, state: CycleState, diagnosis: Diagnosis) -> Status:
        # Upstream's PreFilter comes last, so after another's refusal it has saved no state, and errs on reading it.
        return _NO_STATE if diagnosis.outright and diagnosis.outright.code == UNRESOLVABLE else _NO_CLAIMS
