"""These start real programs. Without them they are skipped, but in CI they fail."""

import os
import subprocess
import time
from pathlib import Path

import pytest
from builders import node, patch, pod
from controllers.owners import job, template, workload

import workbench as wb
from workbench.lab.kubelet import running
from workbench.lab.plane import ControlPlane
from workbench.model.kinds import key_of

INPUT_PAGE = Path(__file__).parents[2] / "docs/input.md"

pytestmark = pytest.mark.filterwarnings("ignore:.*the machine is busy")


@pytest.fixture(autouse=True)
def programs(program):
    for name in ("etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager"):
        program(name)


def test_the_job_backoff_agrees_with_the_real_controllers():
    failing = {"runtime": 1, "fails": 1}
    jobs = [job("single", failing, backoffLimit=2), job("pair", failing, backoffLimit=2, parallelism=2, completions=2)]
    scenario = wb.Scenario([node(), *jobs], until=37)

    def pauses(run, name):
        pods = run.pods[run.pods.pod.str.contains(name)]
        return [created - pods.ended[pods.ended < created].max() for created in pods.created[pods.created > 5]]

    model, real = wb.simulate(scenario), wb.lab.run(scenario, moves=False)
    for name, expected in ("single", [10, 20]), ("pair", [20, 20]):
        assert pauses(model, name) == pytest.approx(expected, abs=0.1)
        # The real one counts from a finish time that is cut to whole seconds.
        assert pauses(real, name) == pytest.approx([each - 0.5 for each in expected], abs=1.5)


def settle(plane, pods):
    """Play the kubelet until there are so many pods, each running or refused. The Job `done` ends at once."""
    for _ in range(300):
        found = plane.client.items("Pod")
        starting = [each for each in found if each["spec"].get("nodeName") and each["status"]["phase"] == "Pending"]
        for each in starting:
            status = {"phase": "Succeeded"} if each["metadata"]["labels"]["app"] == "done" else running()
            plane.client.patch(key_of(each | {"kind": "Pod"}), {"status": status}, "status")
        if len(found) == pods and not starting and all(each["status"].get("conditions") for each in found):
            return
        time.sleep(0.2)
    pytest.fail("the controllers did not make their pods")


def test_a_dump_from_kubectl_loads_unedited_makes_nothing_twice_and_is_explained_in_the_real_words(program, tmp_path):
    kubectl, ready = program("kubectl"), {"conditions": [{"type": "Ready", "status": "True"}]}
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "db"}}}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    nodes = [node("n1", cpu=8), node("n2", cpu=8), node("gpu", cpu=1, taints=[{"key": "gpu", "effect": "NoSchedule"}])]
    workloads = [
        workload("Deployment", "web", replicas=3),
        workload("Deployment", "search", pods={"nodeSelector": {"disk": "ssd"}}),
        workload("StatefulSet", "db", replicas=4, pods={"affinity": apart}),
        workload("DaemonSet", "logs", pods={"cpu": "1500m", "tolerations": [{"operator": "Exists"}]}),
        job("done", completions=2),
        job("shards", completions=4, parallelism=2, completionMode="Indexed"),
        job("huge", pods={"cpu": 64}),
    ]
    with ControlPlane() as plane:
        config = wb.Policy.kubernetes().to_config()
        plane.start_scheduler(config, moves=False)
        for each in nodes:
            plane.client.create(each | {"status": each["status"] | ready})
        plane.start_controllers()
        plane.release_scheduler()
        for each in workloads:
            plane.client.create(each)
        settle(plane, pods=15)
        command = [kubectl, f"--kubeconfig={plane.kubeconfig}", f"--cache-dir={tmp_path}", "get", "-A", "-o", "yaml"]
        (tmp_path / "setless.yaml").write_bytes(subprocess.check_output([*command, "nodes,pods,deploy,sts,ds,jobs"]))
        documented = INPUT_PAGE.read_text("utf-8").partition("```sh\n")[2].partition("```")[0]
        variables = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "KUBECONFIG": str(plane.kubeconfig)}
        subprocess.run(["sh", "-ec", documented], cwd=tmp_path, env=variables, check=True)
        pending = [each for each in plane.client.items("Pod") if not each["spec"].get("nodeName")]
    messages = {f"default/{each['metadata']['name']}": each["status"]["conditions"][0]["message"] for each in pending}

    assert len(messages) == 4
    for name in "dump.json", "setless.yaml":
        scenario = wb.read(tmp_path / name)
        assert {pod: each.message for pod, each in wb.explain(scenario).items()} == messages
        run = wb.simulate(scenario)
        assert (set(run.pods.pod), run.residents.ended.count()) == (set(messages), 0)


def test_rollouts_and_taint_evictions_agree_with_the_real_controllers():
    patient = {"key": "x", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 3}
    pods = {"terminationGracePeriodSeconds": 3, "cpu": "100m", "nodeSelector": {"pool": "a"}}
    kinds = {"Deployment": {"replicas": 8, "minReadySeconds": 3}, "StatefulSet": {"replicas": 2}, "DaemonSet": {}}
    objects = [node(name, labels={"pool": "a"}) for name in ("n1", "n2")]
    objects += [node("n3"), pod("guest", nodeName="n3", tolerations=[patient], terminationGracePeriodSeconds=0)]
    objects += [workload(kind, kind.lower(), pods, **spec) for kind, spec in kinds.items()]
    events = [
        patch(6, kind, kind.lower(), spec={"template": template(kind.lower(), image="b", **pods)}) for kind in kinds
    ]
    scenario = wb.Scenario(
        objects, [*events, patch(6, "Node", "n3", spec={"taints": [{"key": "x", "effect": "NoExecute"}]})], until=17
    )

    model, real = wb.simulate(scenario), wb.lab.run(scenario, moves=False)
    assert list(real.residents.ended) == pytest.approx(list(model.residents.ended), abs=1.4)
    for kind in kinds:
        ours, theirs = (run.pods[run.pods.pod.str.contains(kind.lower())] for run in (model, real))
        for column in "created", "ended":
            assert sorted(theirs[column].dropna()) == pytest.approx(sorted(ours[column].dropna()), abs=1.4), kind
