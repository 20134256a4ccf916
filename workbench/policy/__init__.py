"""`Policy`, its presets, and ``KubeSchedulerConfiguration``."""

from workbench.policy.policy import Policy

__all__ = ["Policy"]
