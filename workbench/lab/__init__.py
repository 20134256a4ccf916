"""The same run on real binaries: etcd, kube-apiserver, kube-scheduler and kube-controller-manager."""

from workbench.lab.processes import LabError
from workbench.lab.running import run

__all__ = ["LabError", "run"]
