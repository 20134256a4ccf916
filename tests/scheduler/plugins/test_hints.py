"""Which events wake a pod that a built-in plugin refused, upstream's known misses included."""

import pytest
from builders import create, delete, node, patch, pod
from stories import play, tried
from strategies import REQUIRED, TAINT, ZONE, spread, term

WEB = {"app": "web"}
AVOIDS_WEB = {"podAntiAffinity": {REQUIRED: [term("web")]}}
SEEKS_WEB = {"podAffinity": {REQUIRED: [term("web")]}}
BYSTANDER, WEB_POD = pod("r", nodeName="n1"), pod("r", labels=WEB, nodeName="n1")
GOES = delete(20, "Pod", "r")
ZONES = [node(labels={ZONE: "a"}), node("n2", cpu=0, labels={ZONE: "b"})]
SHRUNK = {"containers": [{"name": "c", "resources": {"requests": {"cpu": "500m"}}}]}
CASES = {
    "fit: any pod goes": ([node(), BYSTANDER, pod(cpu=99)], GOES, True),
    "fit: a pod shrinks": ([node(), BYSTANDER, pod(cpu=4)], patch(20, "Pod", "r", spec=SHRUNK), True),
    "fit: a node too small": ([node(), pod(cpu=8)], create(20, node("n2")), False),
    "fit: a node grows": ([node(), pod(cpu=8)], patch(20, "Node", "n1", status={"allocatable": {"cpu": "8"}}), True),
    "fit: any taint changes": ([node(), pod(cpu=8)], patch(20, "Node", "n1", spec={"taints": [TAINT]}), True),
    "taints: a pod goes": ([node(taints=[TAINT]), BYSTANDER, pod()], GOES, False),
    "taints: the taint goes": ([node(taints=[TAINT]), pod()], patch(20, "Node", "n1", spec={"taints": None}), True),
    "taints: a tainted node": ([node(taints=[TAINT]), pod()], create(20, node("n2", taints=[TAINT])), False),
    "selector: wrong label": (
        [node(), pod(nodeSelector=WEB)],
        patch(20, "Node", "n1", metadata={"labels": {"app": "x"}}),
        False,
    ),
    "selector: right label": ([node(), pod(nodeSelector=WEB)], patch(20, "Node", "n1", metadata={"labels": WEB}), True),
    "spread: a peer comes": (
        [*ZONES, WEB_POD, pod(labels=WEB, **spread("web"))],
        create(20, pod("s", 0, labels=WEB, nodeName="n2")),
        True,
    ),
    "spread: a stranger comes": (
        [*ZONES, WEB_POD, pod(labels=WEB, **spread("web"))],
        create(20, pod("s", 0, nodeName="n2")),
        False,
    ),
    "affinity: the peer comes": ([node(), pod(affinity=SEEKS_WEB)], create(20, WEB_POD), True),
    "affinity: a stranger comes": ([node(), pod(affinity=SEEKS_WEB)], create(20, BYSTANDER), False),
    "anti-affinity: the rival goes": ([node(), WEB_POD, pod(affinity=AVOIDS_WEB)], GOES, True),
    "miss: the pod that repelled it goes": (
        [node(), pod("r", nodeName="n1", affinity=AVOIDS_WEB), pod(labels=WEB)],
        GOES,
        False,
    ),
    "miss: a rival of one term of two goes": (
        [node(), WEB_POD, pod(affinity={"podAntiAffinity": {REQUIRED: [term("web"), term("db")]}})],
        GOES,
        False,
    ),
}


@pytest.mark.parametrize(("objects", "event", "wakes"), CASES.values(), ids=CASES)
def test_hint(objects, event, wakes):
    assert tried(play(objects, [event], until=25), "a") == ([0, 20] if wakes else [0])


@pytest.mark.parametrize(("release", "times"), [("1.32", [0, 20]), ("1.34", [0])])
def test_on_1_32_any_label_of_a_node_wakes_a_pod_that_affinity_refused(release, times):
    event = patch(20, "Node", "n1", metadata={"labels": {"disk": "ssd"}})
    assert tried(play([node(), pod(affinity=SEEKS_WEB)], [event], release, until=25), "a") == times


def test_the_end_of_a_nomination_does_not_wake_a_pod_that_anti_affinity_refused():
    objects = [node(), pod("r", 3, labels=WEB, nodeName="n1", priority=20), pod(affinity=AVOIDS_WEB)]
    objects += [pod("victim", 0, nodeName="n1", requests={"memory": "16Gi"}, terminationGracePeriodSeconds=1)]
    urgent = pod("urgent", 0, labels=WEB, priority=9, requests={"memory": "1Gi"})
    run = play(objects, [create(20, urgent)], until=25)
    assert (tried(run, "urgent")[-1], tried(run, "a")) == (21, [0])
