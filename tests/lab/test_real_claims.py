"""Device claims, on the real scheduler and the real claim controller."""

import pytest
from builders import create, node
from device_builders import CLASS, allocated, cards, claim, template, user, want

import workbench as wb
from workbench.lab.plane import MANAGER


@pytest.mark.filterwarnings("ignore:.*the machine is busy")
def test_pods_get_the_same_devices_in_the_same_turns(program):
    for name in ("etcd", "kube-apiserver", "kube-scheduler", MANAGER):
        program(name)
    old = user("old", nodeName="n1", runtime=2)
    old["status"] = {"resourceClaimStatuses": [{"name": "gpu", "resourceClaimName": "old-gpu"}]}
    objects = [
        *(CLASS, node(), cards(devices=[{"x": 1}, {"x": 0}]), template(want(where="A.x == 1")), claim("shared")),
        *(allocated("old-gpu", consumers=["old"], owner="old"), old, user("next"), user("one", "shared")),
    ]
    events = [create(1, user("two", "shared")), create(3, cards("more", 1, nodeName="n1"))]
    scenario = wb.Scenario(objects, events, until=4.5)
    model, real = wb.simulate(scenario), wb.lab.run(scenario)
    for run in model, real:
        pods = run.pods.sort_values("pod")
        assert pods.devices.str[-2:].tolist() == ["d0", "d1", "d1"]
        assert pods.bound.tolist() == pytest.approx([2, 0, 1], abs=0.9)
        assert [each["nvidia.com/gpu"] for each in run.nodes.allocatable] == [2, 3]
    assert real.measures().utilisation_gpu == pytest.approx(model.measures().utilisation_gpu, abs=0.1)
