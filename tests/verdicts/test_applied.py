"""What `kubectl apply` makes of an object that exists: what goes, what stays, and when nothing rolls out."""

import json
from copy import deepcopy

import pytest
import yaml

import workbench as wb
from workbench.model.applied import LAST_APPLIED, applied, origin_of

CONTAINER = {
    "name": "app",
    "image": "shop/app:1",
    "env": [{"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}, {"name": "A", "value": "1"}],
    "ports": [{"containerPort": 80}],
    "readinessProbe": {"httpGet": {"port": 80}},
    "resources": {"requests": {"cpu": "1000m", "memory": "1024Mi"}},
}


def written(**spec):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [deepcopy(CONTAINER)]}}
    spec = {"selector": {"matchLabels": {"app": "web"}}, "template": template, **spec}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}


def pod_spec(manifest):
    return manifest["spec"]["template"]["spec"]


def served(manifest, *, by_kubectl):
    """As an API server gives it back, after a restart by hand."""
    live = deepcopy(manifest)
    if by_kubectl:
        live["metadata"]["annotations"] = {LAST_APPLIED: json.dumps(manifest)}
    restarted = {"kubectl.kubernetes.io/restartedAt": "2025-01-01T00:00:00Z"}
    live["spec"]["template"]["metadata"] |= {"creationTimestamp": None, "annotations": restarted}
    pod_spec(live).update(dnsPolicy="ClusterFirst", restartPolicy="Always", securityContext={})
    app = pod_spec(live)["containers"][0]
    app |= {"imagePullPolicy": "IfNotPresent", "terminationMessagePolicy": "File"}
    app["resources"] = {"requests": {"cpu": "1", "memory": "1Gi"}}
    app["ports"][0]["protocol"] = "TCP"
    app["env"][0]["valueFrom"]["fieldRef"]["apiVersion"] = "v1"
    app["readinessProbe"] = {"httpGet": {"port": 80, "path": "/", "scheme": "HTTP"}, "periodSeconds": 10}
    return live


@pytest.fixture
def apply(tmp_path):
    def through_files(live, wanted):
        sides = []
        for name, manifest in ("live", live), ("wanted", wanted):
            (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(manifest))
            sides += wb.read(tmp_path / f"{name}.yaml").objects
        after = applied(*sides, origin_of(sides[0]))
        return after, after["spec"]["template"] != sides[0]["spec"]["template"]

    return through_files


@pytest.mark.parametrize("by_kubectl", [True, False])
class TestWithOrWithoutARecord:
    def test_the_same_manifest_rolls_nothing_out(self, apply, by_kubectl):
        after, rolls = apply(served(written(replicas=2), by_kubectl=by_kubectl), written(replicas=3))
        assert (after["spec"]["replicas"], rolls) == (3, False)

    def test_a_new_environment_value_rolls_out_though_it_is_withheld(self, apply, by_kubectl):
        wanted = written()
        pod_spec(wanted)["containers"][0]["env"][1]["value"] = "hunter2"
        after, rolls = apply(served(written(), by_kubectl=by_kubectl), wanted)
        assert rolls
        assert "hunter2" not in json.dumps(after)

    def test_replicas_that_the_release_leaves_out_stay(self, apply, by_kubectl):
        live = served(written(), by_kubectl=by_kubectl)
        live["spec"]["replicas"] = 7
        assert apply(live, written())[0]["spec"]["replicas"] == 7

    def test_a_field_or_container_that_the_release_drops_goes(self, apply, by_kubectl):
        before = written()
        pod_spec(before)["nodeSelector"] = {"pool": "old"}
        pod_spec(before)["containers"].append({"name": "proxy", "image": "proxy:1"})
        spec = pod_spec(apply(served(before, by_kubectl=by_kubectl), written())[0])
        assert ("nodeSelector" in spec, [each["name"] for each in spec["containers"]]) == (False, ["app"])

    def test_the_selector_cannot_change(self, apply, by_kubectl):
        wanted = written(selector={"matchLabels": {"app": "web", "tier": "front"}})
        with pytest.raises(wb.InputError, match=r"spec\.selector: Kubernetes does not let"):
            apply(served(written(), by_kubectl=by_kubectl), wanted)


def test_what_was_added_by_hand_stays_and_what_was_changed_by_hand_goes_back(apply):
    live = served(written(), by_kubectl=True)
    pod_spec(live)["nodeSelector"] = {"pool": "web"}
    after, rolls = apply(live, written())
    assert (pod_spec(after)["nodeSelector"], rolls) == ({"pool": "web"}, False)
    pod_spec(live)["containers"][0]["image"] = "shop/app:hotfix"
    after, rolls = apply(live, written())
    assert (pod_spec(after)["containers"][0]["image"], rolls) == ("shop/app:1", True)


def test_replicas_that_were_applied_and_are_now_left_out_go_back_to_the_default(apply):
    assert "replicas" not in apply(served(written(replicas=7), by_kubectl=True), written())[0]["spec"]
