"""The same run on real binaries: etcd, kube-apiserver, kube-scheduler and kube-controller-manager."""

from workbench.lab.binaries import LabError

__all__ = ["LabError"]
