"""What the scheduler knows of one pod group."""

from workbench.model.pod import Pod
from workbench.model.pod_groups import PodGroupSpec


class PodGroupState:
    """It lasts as long as the PodGroup or any of its members. Treat it as read-only.

    Upstream: podgroupstate.go.
    """

    def __init__(self) -> None:
        self.spec: PodGroupSpec | None = None
        """None while the PodGroup does not exist."""
        self.members: set[int] = set()
        """The uids of all, whether pending, assumed or bound."""
        self.scheduled: dict[int, Pod] = {}
        """By uid: the assumed and bound ones, as they were when they took their room."""

    @property
    def min_count(self) -> int:
        """1 for a group that is no gang."""
        gang = self.spec and self.spec.scheduling_policy.gang
        return gang.min_count if gang else 1
