import json

import pytest
from builders import create, delete, node, patch, pod
from controllers.owners import owned, workload

import workbench as wb
from workbench.model.decoder import Decoder

SECRET = "hunter2"


def at(minute):
    return f"2025-03-01T10:{minute:02}:00Z"


def dumped(manifest, created=0, owner=None, **metadata):
    owners = {"ownerReferences": [{"kind": owner, "name": "owner", "controller": True}]} if owner else {}
    served = {"uid": manifest["metadata"]["name"], "creationTimestamp": at(created), "managedFields": [{}]}
    return {**manifest, "metadata": {**manifest["metadata"], **served, **owners, **metadata}}


def running(name, created=0, owner=None, ended=None, node_name="n1", **fields):
    manifest = dumped(pod(name, nodeName=node_name, **fields), created, owner)
    token = f"kube-api-access-{name}"
    manifest["spec"]["volumes"] = [{"name": token, "projected": {"sources": []}}]
    manifest["spec"]["containers"][0] |= {
        "env": [{"name": "A", "value": SECRET + name}],
        "volumeMounts": [{"name": token}],
    }
    state = {"terminated": {"finishedAt": at(ended), "message": SECRET}} if ended else {"running": {}}
    manifest["status"] = {
        "phase": "Succeeded" if ended else "Running",
        "podIP": name,
        "startTime": at(created + 1),
        "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": at(created + 1)}],
        "containerStatuses": [
            {"name": "c", "state": state, "resources": {"requests": {"cpu": "1"}}, "allocatedResources": {"cpu": "1"}}
        ],
    }
    return manifest


def controller(kind, name, labels, value=SECRET, namespace="default"):
    container = {"name": "c", "env": [{"name": "A", "value": value}], "args": [f"--password={SECRET}"]}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec}


def pinned(name):
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}


def names(scenario):
    return [each["metadata"]["name"] for each in scenario.objects]


def test_pods_that_differ_only_in_what_has_no_bearing_have_one_signature(read):
    items = [running(f"p{n}", n, "DaemonSet", node_name=f"n{n}", affinity=pinned(f"n{n}")) for n in range(3)]
    decoder = Decoder()
    pods = [decoder.decode(each) for each in read({"kind": "List", "items": items}).objects]
    assert len({id(each.signature) for each in pods}) == 1
    assert [(each.node_name, (each.started_ns - pods[0].started_ns) // 10**9) for each in pods] == [
        ("n0", 0),
        ("n1", 60),
        ("n2", 120),
    ]


def test_a_pod_in_a_resize_keeps_what_it_holds(read):
    shrinking = running("a", cpu="500m")
    assert Decoder().decode(read(shrinking).objects[0]).requests == {"cpu": 1000}


def test_no_secret_reaches_a_saved_scenario(read, tmp_path):
    env = [{"name": "A", "value": SECRET}]
    copies = {"kubectl.kubernetes.io/last-applied-configuration": SECRET, "x.io/backup": json.dumps({"env": env})}
    custom = {"password": SECRET, "extraEnv": env, "objects": [{"kind": "Secret", "data": {"a": SECRET}}]}
    result = read(
        {"kind": "Secret", "metadata": {"name": "s"}, "stringData": {"a": SECRET}},
        running("done", ended=5, labels={"env": "prod", "token": "yes"}),
        dumped(pod("copied", env=env, ephemeralContainers=[{"env": env}]), annotations=copies),
        pod("malformed", containers={"env": env}),
        dumped(controller("Deployment", "web", {"app": "web"}), annotations=copies),
        {"apiVersion": "x.io/v1", "kind": "Database", "metadata": {"name": "db"}, "spec": custom},
        {
            "kind": "Scenario",
            "events": [create(1, running("later")), patch(2, "Pod", "later", spec={"containers": [{"env": env}]})],
        },
    )
    result.save(tmp_path / "saved.yaml")
    assert SECRET not in (tmp_path / "saved.yaml").read_text()
    assert result.objects[0]["metadata"]["labels"] == {"env": "prod", "token": "yes"}
    assert wb.read(tmp_path / "saved.yaml").objects == result.objects


def test_templates_that_differ_only_in_their_environment_still_differ(read):
    sets = (controller("ReplicaSet", name, {"app": "web"}, value) for name, value in zip("abc", "121", strict=True))
    a, b, c = (each["spec"]["template"] for each in read(*sets).objects)
    assert a == c != b


CLUSTER = (
    node(),
    {"kind": "PriorityClass", "metadata": {"name": "high"}, "value": 1},
    controller("Deployment", "web", {"app": "web"}, namespace="shop"),
    pod("web-1", namespace="shop", labels={"app": "web"}),
    pod("db-1", namespace="shop", labels={"app": "db"}),
    pod("other", nodeName="n1"),
    {"kind": "Scenario", "events": [delete(1, "Pod", "other")]},
)


@pytest.mark.parametrize(
    ("choice", "kept"),
    [
        ({"namespace": "shop"}, ["web", "web-1", "db-1"]),
        ({"selector": "app=web"}, ["web", "web-1"]),
        ({"namespace": ["shop", "default"], "selector": "app, app notin (web, x)"}, ["db-1"]),
    ],
)
def test_part_of_a_dump_keeps_the_nodes_and_classes(read, choice, kept):
    result = read(*CLUSTER, **choice, keep_running=False)
    assert (names(result), result.events) == (["n1", "high", *kept], ())
    result = read(*CLUSTER, **choice)
    assert (names(result), len(result.events)) == (["n1", "high", *kept, "other"], 1)


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"namespace": "shpo"}, "did you mean 'shop'"),
        ({"selector": "app=cache"}, "no pod or controller"),
        ({"selector": "app: web"}, "is not like app=web"),
        ({"replay": True}, "no pod of the input has a metadata.creationTimestamp"),
        ({"replay": "a day"}, "replay: 'a day' is not a duration"),
    ],
)
def test_a_choice_that_cannot_be_met_is_refused(read, choice, message):
    with pytest.raises(wb.InputError, match=message):
        read(*CLUSTER, **choice)


HISTORY = (
    dumped(node()),
    running("agent", 20, "DaemonSet", node_name="n2", affinity=pinned("n2")),
    dumped(node("n2"), 20),
    dumped(controller("ReplicaSet", "owner", {"app": "web"})),
    running("short", 5, ended=7),
    running("long", 8, "Job", ended=19),
    running("web", 15, "ReplicaSet", labels={"app": "web"}),
    dumped(running("leaving", 16), 16, deletionTimestamp=at(30)),
)


def story(scenario):
    return [(each.at_ns // (60 * 10**9), each.verb, each.key[2]) for each in scenario.events]


def test_a_replay_brings_each_pod_back_to_the_scheduler_when_it_was_created(read):
    result = read(*HISTORY, replay=True)
    assert result.about == {"replayed_from": at(5)}
    assert story(result) == [
        (3, "create", "long"),
        (10, "create", "web"),
        (11, "create", "leaving"),
        (15, "create", "n2"),
        (15, "create", "agent"),
        (25, "delete", "leaving"),
    ]
    _, spreading, short = map(Decoder().decode, result.objects)
    assert (spreading.kind, spreading.typed.spec.selector) == ("Service", {"app": "web"})
    assert (short.node_name, short.finished, short.runtime) == (None, False, 60)
    agent = Decoder().decode(result.events[4].body)
    assert (agent.node_name, agent.spec.selects_node("n1", {}), agent.spec.selects_node("n2", {})) == (
        None,
        False,
        True,
    )


def test_a_replay_of_the_last_minutes_starts_with_what_ran_then(read):
    result = read(*HISTORY, replay="8m")
    (long,) = (Decoder().decode(each) for each in result.objects if each["kind"] == "Pod")
    assert (long.name, long.node_name, long.runtime) == ("long", "n1", 7 * 60)
    assert story(result)[0] == (3, "create", "web")


@pytest.mark.parametrize("choice", [{"namespace": "shop"}, {"selector": "app=web"}])
@pytest.mark.parametrize(
    "other", [pod("hog", 4, nodeName="n1"), pod("hog", 4) | {"status": {"nominatedNodeName": "n1"}}]
)
def test_the_pods_that_were_not_chosen_keep_their_room(read, choice, other):
    explanation = wb.explain(read(node(), other, pod("web", namespace="shop", labels={"app": "web"}), **choice))
    assert list(explanation) == ["shop/web"] and "Insufficient cpu" in explanation["shop/web"].message


def test_in_a_replay_so_do_those_that_have_finished(read):
    objects = [node(), running("done", ended=5), dumped(pod("web", namespace="shop"))]
    assert names(read(*objects, namespace="shop")) == ["n1", "web"]
    run = wb.simulate(read(*objects, namespace="shop", replay=True))
    assert (run.pods.pod.tolist(), run.residents.pod.tolist()) == (["shop/web"], ["default/done"])


def test_a_pod_that_was_not_chosen_is_replaced_if_it_is_evicted(read):
    objects = [node(), node("n2"), workload("ReplicaSet", "hog", pods={"cpu": 4})]
    objects.append(owned(pod("hog-1", 4, labels={"app": "hog"}, nodeName="n1"), "ReplicaSet", "hog"))
    events = [{"at": 1, "drain": "n1"}, create(60, pod("web", namespace="shop"))]
    run = wb.simulate(read(*objects, {"kind": "Scenario", "events": events}, namespace="shop"))
    assert run.pods.set_index("pod").state["shop/web"] == "unschedulable"
