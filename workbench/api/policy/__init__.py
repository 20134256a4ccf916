"""`Policy`, its presets, and ``KubeSchedulerConfiguration``."""

from workbench.api.policy.policy import Policy

__all__ = ["Policy"]
