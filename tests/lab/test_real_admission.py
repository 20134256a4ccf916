"""The real API server and controllers make the pods that the model does, under a namespace's rules."""

import pytest
from builders import node, pod
from controllers.owners import workload

import workbench as wb

pytestmark = pytest.mark.filterwarnings("ignore:.*the machine is busy", "ignore:admission refused")


def rule(kind, **spec):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": "rule"}, "spec": spec}


def inside(namespace, *manifests):
    return [each | {"metadata": each["metadata"] | {"namespace": namespace}} for each in manifests]


def test_quotas_limit_ranges_and_start_up_times(program):
    for name in ("etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager"):
        program(name)
    frugal, slow = workload("Deployment", replicas=9), workload("StatefulSet", replicas=3)
    del frugal["spec"]["template"]["spec"]["containers"][0]["resources"]
    slow["spec"]["template"]["spec"]["containers"][0]["readinessProbe"] = {"initialDelaySeconds": 5}
    limits = rule("LimitRange", limits=[{"type": "Container", "max": {"cpu": "2"}}])
    annotations = {"scheduler.alpha.kubernetes.io/node-selector": "tier=gold"}
    objects = [
        node(cpu=64),
        {"kind": "Namespace", "metadata": {"name": "gold", "annotations": annotations}},
        *inside("capped", rule("ResourceQuota", hard={"cpu": 9}), limits, pod("old", 3, nodeName="n1"), frugal),
        *inside("gold", rule("ResourceQuota", hard={"pods": 1}), pod("a"), pod("b")),
        *inside("slow", slow),
    ]
    scenario = wb.Scenario(objects, until="9s")
    for run in wb.simulate(scenario), wb.lab.run(scenario):
        made = zip(run.pods.pod.str.partition("/")[0], run.pods.cpu, run.pods.bound.notna(), strict=True)
        assert sorted(made) == [*[("capped", 2, True)] * 3, ("gold", 1, False), *[("slow", 1, True)] * 2]


def test_a_quota_needs_controllers():
    with pytest.raises(wb.InputError, match=r"ResourceQuota default/rule: .* only while controllers run"):
        wb.lab.run(wb.Scenario([rule("ResourceQuota", hard={"pods": 1})]), controllers="none")
