"""Scenarios from generators and traces."""

from workbench.workloads.batch import batch_cluster
from workbench.workloads.dump import churn
from workbench.workloads.openb_trace import openb
from workbench.workloads.tenants import tenant_cluster

__all__ = ["batch_cluster", "churn", "openb", "tenant_cluster"]
