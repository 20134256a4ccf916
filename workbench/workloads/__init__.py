"""Scenarios from generators and traces."""

from workbench.workloads.batch import batch_cluster

__all__ = ["batch_cluster"]
