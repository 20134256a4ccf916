"""Seeded random scenarios with work for every built-in plugin and controller."""

import random

import volume_builders as storage
from builders import create, delete, node, patch, pod
from controllers.owners import budget, job, template, workload
from strategies import HOST, NODE_PATCHES, POD_PATCHES, PREFERRED, SPECS, ZONE, spread

import workbench as wb

NODES = ["n0", "n1", "n2"]
SOFT_TAINT = {"spec": {"taints": [{"key": "tired", "effect": "PreferNoSchedule"}]}}
IMAGES = {"status": {"images": [{"names": ["app:latest"], "sizeBytes": 500 * 2**20}]}}
ZONE_B = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["b"]}]}


def claiming(name):
    return {"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": name}}]}


MORE_SPECS = [
    *map(claiming, ["shared", "single", "zonal", "local", "made", "late"]),
    {"volumes": [{"name": "v", **storage.ephemeral("dynamic")}]},
    {"volumes": [{"name": "v", "gcePersistentDisk": {"pdName": "disk"}}]},
    {"volumes": [{"name": "v", "emptyDir": {}}]},
    {"schedulingGates": [{"name": "wait"}]},
    {"affinity": {"nodeAffinity": {PREFERRED: [{"weight": 5, "preference": ZONE_B}]}}},
    {"preemptionPolicy": "Never"},
    spread("web", HOST, nodeTaintsPolicy="Honor"),
]


def volumes():
    return [
        storage.storage_class(),
        storage.storage_class("dynamic", storage.DRIVER),
        *storage.bound("shared", modes=("ReadWriteMany",)),
        *storage.bound("single", modes=("ReadWriteOncePod",)),
        *storage.bound("zonal", labels={ZONE: "a"}),
        storage.claim("local", of="local"),
        storage.volume("disk", of="local", on="n0 n2"),
        storage.claim("made", of="dynamic"),
        *(storage.csi_node(name, count=1) for name in NODES),
    ]


def random_node(draw, name):
    return node(name, draw.choice([2, 4]), labels={ZONE: draw.choice("ab")})


def random_pod(draw):
    spec = draw.choice(draw.choice([SPECS, MORE_SPECS]))
    labels, priority = {"app": draw.choice(["web", "db"])}, draw.choice([0, 0, 5, 9])
    made = pod("", draw.choice([1, 1, 2, 4]), draw.choice([None, 0.5, 3]), labels, priority=priority, **spec)
    made["spec"]["terminationGracePeriodSeconds"] = 2
    if draw.random() < 0.2:
        made["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    return made


def arrivals(draw):
    kinds = [random_pod(draw) for _ in range(5)]
    for number in range(draw.randint(8, 25)):
        at, kind, name = draw.randint(0, 16) / 2, draw.choice(kinds), f"p{number}"
        yield create(at, {**kind, "metadata": {**kind["metadata"], "name": name}})
        later = at + draw.choice([0.0061, 0.01, 1, 4])  # the first falls into the pod's first attempt
        if "schedulingGates" in kind["spec"]:
            yield patch(later, "Pod", name, spec={"schedulingGates": None})
        elif draw.random() < 0.3:
            yield draw.choice(
                [delete(later, "Pod", name), *(patch(later, "Pod", name, **each) for each in POD_PATCHES)]
            )


def owners(draw):
    """Objects for the controllers, and events that change them."""
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {"selector": {"app": "web"}}}
    pool = {"max": 2, "bootDelay": "3s", "template": node(labels={ZONE: "b"})}
    rollout = patch(5, "Deployment", "web", spec={"template": template("web", image="app:2")})
    return draw.sample(
        [
            ([workload("Deployment", replicas=3)], [rollout]),
            ([workload("StatefulSet", "db", replicas=2)], []),
            ([workload("DaemonSet", "logs", pods={"cpu": "100m"})], []),
            ([job(completions=5, parallelism=2, pods={"runtime": 2, "fails": 0.2})], []),
            ([budget(minAvailable=1)], [{"at": 3, "drain": "n2"}]),
            ([{"apiVersion": "workbench/v1", "kind": "NodePool", "metadata": {"name": "pool"}, "spec": pool}], []),
            ([], [create(2.2, service)]),
        ],
        draw.randint(0, 3),
    )


def random_scenario(seed, until=40):
    draw = random.Random(seed)
    objects = [*(random_node(draw, name) for name in NODES), *volumes()]
    events = [*arrivals(draw), *(create(5.5, each) for each in storage.bound("late"))]
    for merge in draw.sample([*NODE_PATCHES, SOFT_TAINT, IMAGES], draw.randint(0, 3)):
        events.append(patch(draw.randint(0, 8), "Node", "n0", **merge))
    events += [create(4.2, random_node(draw, "late")), delete(6.1, "Node", "n1")]
    for more_objects, more_events in owners(draw):
        objects += more_objects
        events += more_events
    return wb.Scenario(objects, events, until)
