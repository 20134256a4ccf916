"""Short ways to write workloads, and to read what became of their pods."""

from builders import pod

import workbench as wb


def template(app, cpu=1, runtime=None, fails=None, image="app", **spec):
    made = pod(cpu=cpu, runtime=runtime, **spec)
    made["spec"]["containers"][0]["image"] = image
    annotations = made["metadata"]["annotations"]
    if fails is not None:
        annotations["workbench/failure-probability"] = str(fails)
    return {"metadata": {"labels": {"app": app}, "annotations": annotations}, "spec": made["spec"]}


def workload(kind, name="web", pods=None, **spec):
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template(name, **pods or {}), **spec}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def job(name="job", pods=None, **spec):
    spec = {"template": template(name, **{"restartPolicy": "Never", **(pods or {})}), **spec}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


def budget(app="web", **spec):
    spec = {"selector": {"matchLabels": {"app": app}}, **spec}
    return {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": app}, "spec": spec}


def owned(manifest, kind, owner):
    references = [{"apiVersion": "apps/v1", "kind": kind, "name": owner, "controller": True}]
    return {**manifest, "metadata": {**manifest["metadata"], "ownerReferences": references}}


def play(objects, events=(), until=None, policy=None, **options):
    return wb.simulate(wb.Scenario(objects, events, until), policy, **options)


def seconds(times):
    return [round(each) for each in times]


def running(run, time=None):
    """The pods that are on a node, by default at the end."""
    time = run.end if time is None else time
    return run.pods[(run.pods.bound <= time) & ~(run.pods.ended <= time)]
