"""Whatever happened to the nodes and the workloads, once the trouble is over the controllers put things right."""

import random

import pytest
from builders import create, delete, node, patch, pod
from controllers.owners import budget, job, play, running, template, workload

NAMES = ["n1", "n2", "n3", "n4"]
KINDS = {"web": "Deployment", "db": "StatefulSet", "logs": "DaemonSet"}


def history(draw, sizes):
    """Events at times close enough to fall into each other's calls. ``sizes`` follows the replicas."""
    time = 1
    for number in range(25):
        time += draw.choice([0, 0.004, 0.01, 2, 40, 400])
        name, app = draw.choice(NAMES), draw.choice(list(KINDS))
        match draw.randrange(7):
            case 0 | 1:
                yield {"at": time, draw.choice(["cordon", "drain", "uncordon", "lose", "recover"]): name}
            case 2 if app in sizes:
                sizes[app] = draw.randrange(6)
                yield patch(time, KINDS[app], app, spec={"replicas": sizes[app]})
            case 3:
                yield patch(time, KINDS[app], app, spec={"template": template(app, image=f"app:{number % 3}")})
            case 4:
                yield from (delete(time, "Node", name), create(time := time + draw.choice([0, 90]), node(name, cpu=8)))
            case 5:
                again = workload(KINDS[app], app, **{"replicas": sizes[app]} if app in sizes else {})
                yield from (delete(time, KINDS[app], app), create(time, again))
            case _:
                yield create(time, pod(f"urgent-{number}", cpu=8, runtime=20, priority=9))
    yield from ({"at": time + 1, verb: name} for name in NAMES for verb in ("uncordon", "recover"))


@pytest.mark.filterwarnings("ignore:Deployment. scaling during a rollout")
@pytest.mark.parametrize("seed", range(15))
def test_every_workload_ends_with_the_pods_that_it_asks_for(seed):
    sizes = {"web": 4, "db": 2}
    objects = [
        *(node(name, cpu=8) for name in NAMES),
        *(workload(KINDS[app], app, replicas=size) for app, size in sizes.items()),
        workload("DaemonSet", "logs"),
        budget(maxUnavailable=1),
        job(completions=9, parallelism=2, backoffLimit=999, pods={"runtime": 99, "fails": 0.2}),
    ]
    run = play(objects, list(history(random.Random(seed), sizes)), seed=seed)
    apps = [dict(labels).get("app") for labels in running(run).labels]
    assert {app: apps.count(app) for app in KINDS} == {**sizes, "logs": 4}
    assert set(run.pods.state) <= {"running", "ended"}
    done = run.pods[run.pods.end_reason == "completed"]
    assert done.pod.str.startswith("default/job-").sum() == 9
