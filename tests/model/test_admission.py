import pytest
from builders import node, pod

from workbench import InputError
from workbench.model.decoder import Decoder

MI = 2**20


def admitted(manifest, *classes):
    decoder = Decoder()
    for each in classes:
        decoder.remember(decoder.decode(each))
    return decoder.decode(manifest)


def of_kind(kind, name, **fields):
    return {"kind": kind, "metadata": {"name": name}, **fields}


def container(cpu=None, name="c", **fields):
    return {"name": name, "resources": {"requests": {"cpu": cpu}}, **fields}


def sidecar(cpu):
    return container(cpu, restartPolicy="Always")


def test_a_node_without_allocatable_offers_its_capacity():
    assert admitted(node(cpu=2, memory="1Mi")).allocatable == {"cpu": 2000, "memory": MI, "pods": 110}


def test_a_limit_stands_for_a_missing_request():
    resources = {"requests": {"cpu": 1}, "limits": {"cpu": 2, "memory": "1Mi"}}
    assert admitted(pod(containers=[{"resources": resources}])).requests == {"cpu": 1000, "memory": MI}


@pytest.mark.parametrize(
    ("init", "cpu"),
    [
        ([container(3)], 3),
        ([container(1)], 2),
        ([sidecar(1)], 3),
        ([sidecar(1), container(4)], 5),
        ([container(4), sidecar(1)], 4),
    ],
)
def test_a_pod_asks_for_the_most_it_needs_at_one_time(init, cpu):
    assert admitted(pod(containers=[container(1), container(1)], initContainers=init)).requests == {"cpu": cpu * 1000}


def test_bytes_are_rounded_up_only_after_they_are_added():
    half = {"resources": {"requests": {"memory": "500m"}}}
    assert admitted(pod(containers=[half, half])).requests == {"memory": 1}


def test_a_pod_level_request_replaces_the_containers_and_overhead_is_added():
    kata = of_kind("RuntimeClass", "kata", overhead={"podFixed": {"cpu": "250m"}})
    assert admitted(pod(resources={"requests": {"cpu": 3}}, runtimeClassName="kata"), kata).requests == {"cpu": 3250}


def test_a_pod_level_limit_is_the_request_only_for_what_no_container_names():
    assert admitted(pod(cpu=1, resources={"limits": {"cpu": 4, "memory": "1Mi"}})).requests == {
        "cpu": 1000,
        "memory": MI,
    }


def test_for_scoring_each_silent_container_counts_but_an_explicit_zero_stays():
    signature = admitted(pod(containers=[container(), container(0)])).signature
    assert (signature.requests, signature.non_zero_requests) == ({}, {"cpu": 100, "memory": 400 * MI})


@pytest.mark.parametrize(("reason", "cpu"), [("Deferred", 4000), ("Infeasible", 2000)])
def test_a_pod_in_a_resize_holds_the_larger_amount_unless_that_is_infeasible(reason, cpu):
    status = {
        "containerStatuses": [container(1, allocatedResources={"cpu": 2})],
        "conditions": [{"type": "PodResizePending", "reason": reason}],
    }
    assert admitted({**pod(cpu=4, nodeName="n1"), "status": status}).requests == {"cpu": cpu}


def test_priority_comes_from_the_pod_its_class_or_the_default_class():
    classes = (
        of_kind("PriorityClass", "high", value=100, preemptionPolicy="Never"),
        of_kind("PriorityClass", "usual", value=5, globalDefault=True),
    )
    high = admitted(pod(priorityClassName="high"), *classes)
    assert (high.priority, high.spec.preemption_policy) == (100, "Never")
    assert (admitted(pod(), *classes).priority, admitted(pod()).priority) == (5, 0)
    assert admitted(pod(priorityClassName="gone", priority=7), *classes).priority == 7
    assert admitted(pod(priorityClassName="system-node-critical")).priority == 2_000_001_000
    with pytest.raises(InputError, match="no PriorityClass 'hihg'; did you mean 'high'"):
        admitted(pod(priorityClassName="hihg"), *classes)


def test_a_pod_tolerates_node_trouble_for_five_minutes_unless_it_says_otherwise():
    own = {"key": "node.kubernetes.io/not-ready", "operator": "Exists", "tolerationSeconds": 5}
    tolerations = admitted(pod(tolerations=[own])).spec.tolerations
    assert [(each.key.split("/")[1], each.toleration_seconds) for each in tolerations] == [
        ("not-ready", 5),
        ("unreachable", 300),
    ]
    assert len(admitted(pod(tolerations=[{"operator": "Exists"}])).spec.tolerations) == 1


def test_on_the_host_network_a_container_port_is_a_host_port():
    spec = admitted(pod(hostNetwork=True, containers=[container(ports=[{"containerPort": 80}])])).spec
    assert spec.host_ports == (("0.0.0.0", "TCP", 80),)


def test_label_keys_narrow_a_selector_to_the_pods_own_values():
    term = {"topologyKey": "zone", "labelSelector": {}, "matchLabelKeys": ["app", "absent"], "mismatchLabelKeys": ["v"]}
    affinity = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    (rule,) = admitted(pod(labels={"app": "web", "v": "1"}, affinity=affinity)).spec.affinity.pod_affinity.required
    others = [{"app": "web", "v": "2"}, {"app": "web", "v": "1"}, {"app": "db"}]
    assert [rule.label_selector.matches(each) for each in others] == [True, False, False]
    assert term["labelSelector"] == {}


def test_a_namespace_is_labelled_with_its_name():
    assert admitted(of_kind("Namespace", "shop")).labels == {"kubernetes.io/metadata.name": "shop"}
