"""The table of workloads, and pods' owners."""

import json

import pyarrow.parquet as parquet
import pytest
from builders import create, delete, node, pod
from controllers.owners import job, owned, play, workload
from jobs.queues import tenant_of

import workbench as wb


def test_each_top_level_owner_has_a_verdict_and_its_times():
    objects = [
        node(cpu=6),
        workload("Deployment", "web", replicas=2),
        workload("StatefulSet", "db", pods={"cpu": 64}, replicas=1),
        job("done", {"runtime": 10}, parallelism=2, completions=2),
        job("bad", {"runtime": 5, "fails": 1}, backoffLimit=0),
        owned(pod("broker", 0, nodeName="n1"), "PodSet", "bus"),
        pod("bare", 0),
    ]
    run = play(objects, [create(30, owned(job("nightly", {"runtime": 1}), "Schedule", "night"))])
    rows = run.workloads.set_index(run.workloads.kind + "/" + run.workloads.workload)
    assert rows.verdict.to_dict() == {
        "Deployment/default/web": "ok",
        "StatefulSet/default/db": "short",
        "Job/default/done": "ok",
        "Job/default/bad": "failed",
        "PodSet/default/bus": "ok",
        "Schedule/default/night": "ok",
    }
    assert "too little cpu" in rows.reason["StatefulSet/default/db"]
    assert rows.loc["Job/default/done", ["started", "finished"]].tolist() == pytest.approx([0, 10], abs=0.1)
    assert rows.loc["Deployment/default/web", ["desired", "ready"]].tolist() == [2, 2]
    assert {*run.pods.owner.dropna(), *run.residents.owner} == {*rows.index}
    assert run.pods.owner.isna().sum() == 1


def test_an_unknown_owner_that_loses_a_pod_is_unknown():
    run = play([node(), *(owned(pod(name), "PodSet", "bus") for name in "ab")], [delete(5, "Pod", "a")])
    assert run.workloads[["verdict", "desired", "ready"]].to_numpy().tolist() == [["unknown", 2, 1]]


@pytest.mark.parametrize("checksums", [True, False])
def test_a_folder_without_the_tables_of_jobs_loads(tmp_path, checksums):
    run = play([node(), job(pods={"runtime": 1})], attribute=True)
    run._arrow = {
        name: run._arrow[name]
        for name in ("pods", "residents", "nodes", "attempts", "moves", "waits", "groups", "rooms")
    }
    for name in "pods", "residents":
        run._arrow[name] = run._arrow[name].drop_columns(["owner", "job_uid"])
    run.save(tmp_path)
    if not checksums:
        record = json.loads((tmp_path / "run.json").read_text())
        del record["files"]
        (tmp_path / "run.json").write_text(json.dumps(record))
    old = wb.load(tmp_path)
    assert (old.measures()["completed"], len(old.workloads), old.pods.owner.isna().all()) == (1, 0, True)
    assert "1 pod waited" in repr(old.why())
    old.save(tmp_path)
    assert "owner" in parquet.read_schema(tmp_path / "pods.parquet").names


@pytest.mark.parametrize(
    ("annotations", "words"),
    [
        ({"workbench/job-runtime": "soon"}, "not a duration"),
        ({"workbench/checkpoint": "1m"}, "needs workbench/job-runtime"),
    ],
)
def test_a_bad_annotation_of_a_job_is_refused(annotations, words):
    with pytest.raises(wb.InputError, match=words):
        play([job() | {"metadata": {"name": "j", "annotations": annotations}}])


@pytest.mark.parametrize(
    ("extra", "rule", "words"),
    [
        (tenant_of("a", 1), "kueue", "no Kueue"),
        ([wb.job("a", runtime=1)], "kueue", "job-runtime"),
        ([], "drf", "admission"),
    ],
)
def test_the_lab_refuses_what_only_the_model_plays(extra, rule, words):
    with pytest.raises(wb.InputError, match=words):
        wb.lab.run(wb.Scenario([node(), *extra]), wb.Policy.kubernetes().replace(admission=rule))
