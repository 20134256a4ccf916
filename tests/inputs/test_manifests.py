import io
import json

import pytest
from builders import create, delete, node, patch, pod

import workbench as wb
from workbench.model.kinds import source_of

CONFIG = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}


def names(scenario):
    return [f"{each['kind']} {each['metadata']['name']}" for each in scenario.objects]


def bare(manifest):
    return {key: value for key, value in manifest.items() if key not in ("apiVersion", "kind")}


def scenario(**fields):
    return {"apiVersion": "workbench/v1", "kind": "Scenario", **fields}


def of_kind(kind, version="v1", **fields):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": "x"}, **fields}


@pytest.mark.parametrize(
    "documents",
    [
        [{"apiVersion": "v1", "items": [node(), pod()], "kind": "List"}],
        [
            {"kind": "NodeList", "items": [bare(node())]},
            {"kind": "JobList", "items": None},
            {"items": [bare(pod())], "kind": "PodList"},
        ],
        [[node(), pod()]],
        [{"nodes": [bare(node())], "pods": [bare(pod())], "pvs": None}],
        [scenario(objects=[node(), {"kind": "List", "items": [pod()]}])],
    ],
    ids=["list", "typed lists", "array", "simulator export", "scenario"],
)
def test_every_form_of_dump_gives_the_same_objects(read, documents):
    assert read(*documents).objects == read(node(), pod()).objects == (node(), pod())


def test_a_folder_is_read_in_order_without_its_hidden_files(write, tmp_path):
    named = write(pod("b"), name="shop/pods.JSON")
    write(node(), name="nodes.yml")
    write(node(), name=".ipynb_checkpoints/nodes.yml")
    write("not YAML: [", name="shop/logs.txt")
    result = wb.read(tmp_path, named)
    assert names(result) == ["Node n1", "Pod b"]
    assert source_of(result.objects[1]) == str(named)


def test_a_dash_is_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(json.dumps(node()).encode())))
    assert source_of(wb.read("-").objects[0]) == "standard input"


def test_kinds_that_nothing_uses_are_counted_and_others_are_kept(read):
    events = [create(1, of_kind("Secret")), delete(2, "Secret", "x"), patch(3, "PodGroup", "x", spec={"minMember": 2})]
    result = read(of_kind("ConfigMap"), of_kind("PodGroup", "scheduling.x-k8s.io/v1alpha1"), scenario(events=events))
    assert (names(result), result.about) == (["PodGroup x"], {"skipped": {"ConfigMap": 1, "Secret": 1}})
    assert [each.source.rpartition("/")[2] for each in result.events] == ["in.json: events[2]"]


def test_another_projects_kind_is_not_taken_for_ours(read):
    others = of_kind("Node", "longhorn.io/v1beta2"), of_kind("VerticalPodAutoscaler", "autoscaling.k8s.io/v1")
    assert names(read(*others)) == ["Node.longhorn.io x", "VerticalPodAutoscaler x"]


def test_generated_names_are_numbered(read):
    unnamed = {**pod(), "metadata": {"generateName": "job-"}}
    result = read({"kind": "List", "items": [unnamed, unnamed]}, scenario(events=[create(1, unnamed)]))
    assert [*names(result), result.events[0].key[2]] == ["Pod job-00001", "Pod job-00002", "job-00003"]


def test_a_saved_scenario_reads_back_the_same(read, tmp_path):
    first = read(
        CONFIG,
        of_kind("Role"),
        node(labels={"on": "y", "v": "1e3"}),
        scenario(until="9s", about={"a": 1}, events=[create("1.5s", pod())]),
    )
    first.save(tmp_path / "saved.yaml")
    again = wb.read(tmp_path / "saved.yaml")
    assert (again.objects, again.config, again.until, again.about) == (first.objects, CONFIG, 9, first.about)
    assert [each.to_dict() for each in again.events] == [create("1.5s", pod())]


def in_container(**fields):
    return pod(containers=[{"name": "c", **fields}])


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ([of_kind("pod")], "no kind 'pod'; did you mean 'Pod'"),
        ([of_kind("Ndoe")], "did you mean 'Node'"),
        ([node(), of_kind("Deploymnet", "apps/v1")], "document 2: kind: .* did you mean 'Deployment'"),
        ([scenario(events=[delete(1, "node", "n1")])], r"events\[0\]: kind: .* did you mean 'Node'"),
        ([{"Kind": "Pod"}], "Kind: unknown field; did you mean 'kind'"),
        ([{"kind": "List", "items": [node(), {"kind": "Pod", "metadata": {}}]}], r"items\[1\]: Pod: metadata.name"),
        ([{"kind": "List", "Items": []}], "did you mean 'items'"),
        (["just words"], "expected a Kubernetes object"),
        ([{"kind": "Kustomization"}], "kubectl kustomize"),
        (["# nothing"], "there is nothing to read"),
        ([node(), node()], "Node n1: metadata.name: this name is used twice"),
        ([scenario(apiVersion="workbench/v2")], "apiVersion: expected workbench/v1"),
        ([scenario(event=[])], "event: unknown field; did you mean 'events'"),
        ([scenario(objects={})], "objects: expected a list"),
        ([scenario(until="-1s")], "until: '-1s' is a negative time"),
        ([scenario(until=1), scenario(until=2)], "another Scenario ends at 1s"),
        ([CONFIG, {**CONFIG, "parallelism": 1}], "a different one is in"),
        (
            [in_container(env=[{"name": "A", "resources": {}}])],
            r"Pod default/a: spec.containers\[0\].env\[0\].resources: this",
        ),
        (
            [{"kind": "List", "items": [pod(securityContext={"nodeSelector": {}})]}],
            "securityContext.nodeSelector: this",
        ),
    ],
)
def test_bad_input_is_refused_with_its_file_and_place(read, documents, message):
    with pytest.raises(wb.InputError, match=f"in.json: .*{message}"):
        read(*documents)


def test_a_probe_may_have_a_grace_period(read):
    assert names(read(in_container(livenessProbe={"terminationGracePeriodSeconds": 5}))) == ["Pod a"]


def test_a_folder_without_manifests_is_refused(tmp_path):
    with pytest.raises(wb.InputError, match="has no YAML or JSON file"):
        wb.read(tmp_path)


def job(own, of_pods):
    return of_kind("Job", "batch/v1", spec={"template": {"metadata": of_pods}}) | {"metadata": {"name": "j", **own}}


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (
            {"kind": "Pod", "metadata": {"name": "a", "annotations": {"workbench/runtme": "5s"}}},
            "Pod default/a: metadata.annotations.workbench/runtme: .* did you mean 'workbench/runtime'",
        ),
        (
            {"kind": "Pod", "metadata": {"name": "a", "labels": {"workbench/runtime": "5s"}}},
            "metadata.labels.workbench/runtime: .* it goes in metadata.annotations",
        ),
        (job({"annotations": {"workbench/runtime": "5s"}}, {}), "it goes in spec.template.metadata.annotations"),
        (job({}, {"annotations": {"workbench/failureProbability": "1"}}), "mean 'workbench/failure-probability'"),
    ],
)
def test_an_annotation_of_ours_that_would_have_no_effect_is_refused(read, manifest, message):
    with pytest.raises(wb.InputError, match=message):
        read(manifest)


def test_an_extenders_key_and_password_are_dropped(read):
    extender = {"urlPrefix": "https://ann:hunter2@host/x", "filterVerb": "f", "tlsConfig": {"keyData": "aHVudGVy"}}
    kept = read(CONFIG | {"extenders": [extender]}).config["extenders"]
    assert kept == [{"urlPrefix": "https://host/x", "filterVerb": "f"}]


def test_a_list_in_place_of_a_path_is_refused_with_the_cure():
    with pytest.raises(wb.InputError, match=r"not a list; write read\(\*paths\)"):
        wb.read(["a.yaml", "b.yaml"])


def test_two_projects_may_have_an_object_of_one_kind_and_name(read):
    versions = ["networking.istio.io/v1", "gateway.networking.k8s.io/v1"]
    both = read(*({"apiVersion": each, "kind": "Gateway", "metadata": {"name": "web"}} for each in versions))
    assert names(both) == ["Gateway web", "Gateway.gateway.networking.k8s.io web"]
    assert wb.simulate(both).pods.empty


def test_another_projects_scenario_is_only_an_object(read):
    theirs = {"apiVersion": "chaos.example.com/v1", "kind": "Scenario", "metadata": {"name": "a"}}
    assert names(read(theirs)) == ["Scenario.chaos.example.com a"]


def test_what_helm_prints_on_pulling_a_chart_is_passed_over(read):
    assert names(read("Pulled: example.com/web:1\nDigest: sha256:ab\n---", node())) == ["Node n1"]


def test_a_charts_values_are_refused_with_the_cure(read):
    with pytest.raises(wb.InputError, match=r"give manifests, as .*helm template"):
        read("replicaCount: 1")


@pytest.mark.parametrize("text", ["", "\n", "# the export failed\n---\n"])
def test_an_empty_file_among_others_is_named(write, text):
    files = write(node(), name="in/nodes.json"), write(text, name="in/config.yaml")
    with pytest.raises(wb.InputError, match=r"config\.yaml: there is nothing to read"):
        wb.read(*files)
    with pytest.warns(wb.ModelWarning, match=r"config\.yaml is passed over"):
        assert len(wb.read(files[0].parent).objects) == 1


@pytest.mark.parametrize("listed", [False, True])
def test_an_audit_log_is_refused_by_name(read, listed):
    entry = {"apiVersion": "audit.k8s.io/v1", "kind": "Event", "verb": "create", "responseObject": pod()}
    with pytest.raises(wb.InputError, match=r"in\.json: .*audit log, which is not read"):
        read(node(), {"apiVersion": "audit.k8s.io/v1", "kind": "EventList", "items": [entry]} if listed else entry)
