import copy
import dataclasses

import pytest
from builders import node, pod

from workbench import InputError
from workbench.model.decoder import Decoder


def put(manifest, path, value):
    *steps, last = path.split(".")
    place = manifest
    for step in steps:
        place = place[int(step)] if step.isdigit() else place.setdefault(step, {})
    place[last] = value
    return manifest


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("spec.NodeSelector", {}, "spec.NodeSelector: unknown field; did you mean 'nodeSelector'"),
        ("spec.node_selector", {}, "did you mean 'nodeSelector'"),
        ("spec.toleration", [], "did you mean 'tolerations'"),
        ("spec.priorityClass", "a", "did you mean 'priorityClassName'"),
        ("sepc", {}, "did you mean 'spec'"),
        ("affinity", {}, "^affinity: this field does not belong at this level; it goes in a pod's spec"),
        ("metadata.tolerations", [], "metadata.tolerations: this field does not belong"),
        ("metadata.labels.tolerations", [{}], "metadata.labels.tolerations: this field does not belong"),
        ("spec.containers.0.nodeSelector", {}, r"spec.containers\[0\].nodeSelector: this field does not belong"),
        ("spec.containers.0.nodeselector", {}, "does not belong"),
        ("spec.containers.0.requests", {}, "it goes in a container's resources"),
        ("spec.containers.0.resources.cpu", 1, "resources.cpu: this field does not belong"),
        ("spec.containers.0.resources.requests.limits", {"cpu": 1}, "requests.limits: this field does not belong"),
        ("spec.containers.0.resources.requests.gpu", 1, "needs a domain"),
        ("spec.nodeAffinity", {}, "it goes in affinity"),
        ("spec.nodeSelector.ssd", True, "put it in quotes"),
        ("spec.priority", "5", "expected a whole number, not the text '5'"),
    ],
)
def test_a_slip_in_a_pod_is_refused_with_its_field(path, value, message):
    with pytest.raises(InputError, match=message):
        Decoder().decode(put(pod(), path, value))


@pytest.mark.parametrize("path", ["taints", "spec.allocatable", "spec.status", "status.taints", "metadata.spec"])
def test_a_misplaced_field_of_a_node_is_refused(path):
    with pytest.raises(InputError, match=f"^{path}: this field does not belong"):
        Decoder().decode(put(node(), path, {}))


@pytest.mark.parametrize("field", ["workloadRef", "restartPolicyScope", "hostNetworkMode"])
def test_a_field_from_a_later_release_is_only_noted(field):
    notes = []
    Decoder(notes.append).decode(pod(**{field: "x"}))
    assert notes == [f"unknown field {field!r} in PodSpec is ignored"]


def sibling(first, name, node_name, started):
    """A pod that shares its parts with the first, as those of a dump do."""
    return {
        **first,
        "metadata": {**first["metadata"], "name": name, "annotations": {"workbench/runtime": "5s"}},
        "spec": {**first["spec"], "nodeName": node_name},
        "status": {**first["status"], "startTime": started},
    }


def test_pods_that_share_their_parts_decode_as_each_would_alone():
    first = {**pod(), "status": {"phase": "Failed", "nominatedNodeName": "n3"}}
    pods = [sibling(first, f"p{n}", [None, "n1", "n2"][n % 3], f"2025-01-01T00:00:0{n}Z") for n in range(6)]
    together = Decoder()
    for manifest in pods:
        shared, alone = together.decode(manifest), Decoder().decode(copy.deepcopy(manifest))
        for field in dataclasses.fields(alone):
            assert field.name == "signature" or getattr(shared, field.name) == getattr(alone, field.name)
    assert len({id(together.decode(each).signature) for each in pods}) == 1


@pytest.mark.parametrize(("node_name", "started"), [(7, None), ("n1", "noon"), ("n1", "2025-13-01T00:00:00Z")])
def test_a_pods_own_fields_are_checked_even_if_its_signature_is_known(node_name, started):
    first, decoder = {**pod(), "status": {}}, Decoder()
    decoder.decode(sibling(first, "a", "n1", "2025-01-01T00:00:00Z"))
    with pytest.raises(InputError, match=r"nodeName|startTime"):
        decoder.decode(sibling(first, "b", node_name, started))
