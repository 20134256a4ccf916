import pytest
from builders import create, delete, node, patch, pod
from controllers.owners import play, running, seconds, workload

import workbench as wb


def pool(name="pool", nodes=None, **spec):
    spec = {"max": 10, "template": node(**nodes or {}), **spec}
    return {"apiVersion": "workbench/v1", "kind": "NodePool", "metadata": {"name": name}, "spec": spec}


def many(number, **spec):
    return [pod(f"p{each}", **spec) for each in range(number)]


def test_just_enough_nodes_come_boot_start_up_and_leave_when_idle():
    run = play([pool(bootDelay="30s", startupTime="5s", idleTime="100s"), *many(9, runtime=20)])
    assert list(run.nodes.node) == ["pool-1", "pool-2", "pool-3"]
    assert seconds(run.nodes.start) == [40] * 3
    assert set(seconds(run.pods.bound)) == {45}
    assert seconds(run.nodes.end) == [170] * 3


def test_the_least_nodes_are_there_from_the_start_and_stay_and_the_most_is_a_limit():
    run = play([pool(min=1, max=2), *many(12, runtime=500)])
    assert (seconds(run.nodes.start), run.nodes.end.count()) == ([0, 70], 1)
    assert run.pods.attempts[0] == 1
    assert run.pods.bound.notna().all()


@pytest.mark.parametrize(
    "spec",
    [
        {"cpu": 5},
        {"nodeSelector": {"gpu": "yes"}},
        {"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "absent"}}]},
        {"schedulingGates": [{"name": "wait"}]},
    ],
)
def test_no_node_comes_for_a_pod_that_it_would_not_take(spec):
    assert play([pool(), pod(**spec)]).nodes.empty


def test_a_pod_goes_to_the_pool_that_suits_it():
    gpus = pool("gpus", {"capacity": {"nvidia.com/gpu": "1"}})
    assert list(play([pool(), gpus, pod(requests={"nvidia.com/gpu": "1"})]).nodes.node) == ["gpus-1"]


def test_pods_that_shun_each_other_get_a_node_each():
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    run = play([pool(), workload("Deployment", replicas=3, pods={"affinity": affinity})])
    assert seconds(run.nodes.start) == [70] * 3


def test_daemon_pods_take_room_on_a_new_node_but_do_not_keep_it():
    daemons = workload("DaemonSet", "logs", pods={"cpu": 1, "tolerations": [{"operator": "Exists"}]})
    assert play([pool(), daemons, pod(cpu=4)]).nodes.empty
    run = play([pool(), daemons, *many(4, runtime=20)])
    assert (seconds(run.nodes.start), run.nodes.end.count()) == ([70, 70], 2)
    assert running(run).empty


def test_a_pod_that_a_plugin_never_permits_gets_one_node_and_the_run_ends():
    class Never(wb.Plugin):
        def permit(self, pod, state, node):
            return wb.Status.unschedulable("no")

    assert len(play([pool(), pod()], policy=wb.Policy.kubernetes().with_plugin(Never())).nodes) == 1


def test_trying_pods_on_nodes_to_come_changes_nothing_for_the_scheduler():
    scenario = wb.workloads.batch_cluster(nodes=5, load=1.2, hours=0.2, seed=0)
    useless = pool(nodes={"cpu": 0})
    assert wb.simulate(scenario.extend([useless])).attempts.equals(wb.simulate(scenario).attempts)


def test_a_pool_can_be_made_patched_and_deleted():
    events = [create(5, pool()), patch(15, "NodePool", "pool", spec={"min": 2}), delete(200, "NodePool", "pool")]
    run = play([], events)
    assert (seconds(run.nodes.start), seconds(run.nodes.end)) == ([80, 80], [200, 200])


def test_a_template_without_pod_slots_is_pointed_out():
    with pytest.warns(wb.ModelWarning, match="NodePool pool: a template without status.capacity.pods"):
        assert play([pool(template={"status": {"capacity": {"cpu": 4}}}), pod("a")]).nodes.empty
