"""Play random small clusters on the real controllers, and print where the pods made, bound and pending differ.

    python tests/lab/random_workloads.py OUT --seeds 0 24 [--together 8] [--steps 8]

Each cluster has a namespace and a zone of its own, so that several share one control plane. OUT keeps the real runs,
and one that is there already is not played again. Exits 1 if any cluster differs.
"""

import argparse
import random
import sys
import warnings
from pathlib import Path
from unittest.mock import patch

import workbench as wb
from workbench.sim.controllers.workload import _ready_since

sys.path.insert(0, str(Path(__file__).parents[1]))
from builders import node
from controllers.owners import budget, job, template, workload

ZONE, HOST = "topology.kubernetes.io/zone", "kubernetes.io/hostname"
UNREACHABLE = {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute"}
STEP = 12
"""Seconds between a cluster's events. Its pods are counted just before each."""
SLACK = 2
"""The real controllers may be so many seconds ahead of the model's, or behind."""
TRIES = 40


class Cluster:
    def __init__(self, seed, steps):
        self.draw, self.name = random.Random(seed), f"c{seed}"
        self.nodes = [f"{self.name}-n{size}" for size in self.draw.sample([3, 4, 6, 8], self.draw.randint(2, 3))]
        self.objects = [node(name, int(name[-1]), labels={ZONE: self.name}) for name in self.nodes]
        self.objects.append({"kind": "Namespace", "metadata": {"name": self.name}})
        self.owners, self.quota, self.events = {}, False, []
        # Neighbours act at different times, or they would wait for each other at the controllers' rate limits.
        offset = seed % 8 * 0.37 + 0.2
        makers = [self.deployment] * 2 + [self.stateful_set, self.daemon_set, self.job, self.job, self.cron_job]
        for number, make in enumerate(self.draw.sample(makers, 3)):
            made = make(f"{make.__name__.partition('_')[0]}{number}")
            self.owners[made["metadata"]["name"]] = made["kind"]
            # One after another, or they would race for the nodes and the quota.
            self.events.append({"at": round(3 * number + offset, 2), "create": self.inside(made)})
        self.add_rules()
        self.times = [round(STEP * step + offset + 4, 2) for step in range(1, steps + 2)]
        self.events += [{"at": at, **self.event()} for at in self.times[:-1]]

    def inside(self, manifest):
        return manifest | {"metadata": manifest["metadata"] | {"namespace": self.name}}

    def add(self, manifest):
        self.objects.append(self.inside(manifest))

    def some(self, **choices):
        """Each field has one of its values, or is left out."""
        return {name: self.draw.choice(values) for name, values in choices.items() if self.draw.random() < 0.5}

    def pods(self, name, **spec):
        spec |= {"nodeSelector": {ZONE: self.name}, "terminationGracePeriodSeconds": self.draw.choice([1, 1, 5])}
        if self.draw.random() < 0.15:
            term = {"labelSelector": {"matchLabels": {"app": name}}, "topologyKey": HOST}
            spec["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
        spec |= self.some(tolerations=[[UNREACHABLE | {"tolerationSeconds": 3}]], priorityClassName=["high"])
        made = template(name, cpu=self.draw.choice(["250m", "500m", 1]), **spec)
        if ready := self.draw.choice([None, None, "2s", "7s"]):
            made["metadata"]["annotations"]["workbench/ready-after"] = ready
        if self.draw.random() < 0.15:
            del made["spec"]["containers"][0]["resources"]
        return made

    def deployment(self, name):
        limits = [(1, 0), (0, 1), ("50%", "50%"), (2, 1)]
        rolling = [{"rollingUpdate": {"maxSurge": surge, "maxUnavailable": down}} for surge, down in limits]
        spec = self.some(strategy=[*rolling, {"type": "Recreate"}], minReadySeconds=[0, 3])
        return workload("Deployment", name, template=self.pods(name), replicas=self.draw.randint(1, 5), **spec)

    def stateful_set(self, name):
        updates = [{"type": "OnDelete"}, {"type": "RollingUpdate", "rollingUpdate": {"partition": 1}}]
        spec = self.some(podManagementPolicy=["Parallel"], updateStrategy=updates, minReadySeconds=[0, 3])
        return workload("StatefulSet", name, template=self.pods(name), replicas=self.draw.randint(1, 4), **spec)

    def daemon_set(self, name):
        limits = [
            {"maxSurge": 1, "maxUnavailable": 0},
            {"maxSurge": "100%", "maxUnavailable": 0},
            {"maxUnavailable": 2},
        ]
        spec = self.some(updateStrategy=[{"rollingUpdate": each} for each in limits], minReadySeconds=[0, 3])
        return workload("DaemonSet", name, template=self.pods(name), **spec)

    def job(self, name):
        draw = self.draw
        pods = self.pods(name, runtime=draw.choice([4, 9, 30]), fails=draw.choice([0, 0, 1]), restartPolicy="Never")
        spec = self.some(backoffLimit=[0, 1, 3], podReplacementPolicy=["Failed"], activeDeadlineSeconds=[31, 500])
        spec |= self.some(ttlSecondsAfterFinished=[500], completionMode=["Indexed"])
        if "completionMode" in spec:
            spec |= self.some(backoffLimitPerIndex=[0, 1], successPolicy=[{"rules": [{"succeededCount": 2}]}])
        return job(name, template=pods, parallelism=draw.randint(1, 3), completions=draw.randint(2, 5), **spec)

    def cron_job(self, name):
        spec = {
            "schedule": self.draw.choice(["* * * * *", "*/2 * * * *"]),
            "jobTemplate": {"spec": self.job(name)["spec"]},
        }
        spec |= self.some(concurrencyPolicy=["Forbid", "Replace"])
        return {"kind": "CronJob", "metadata": {"name": name}, "spec": spec}

    def add_rules(self):
        hard = [{"pods": 5}, {"pods": 8}, {"requests.cpu": 3}, {"count/pods": 9}]
        limits = [{"defaultRequest": {"cpu": "750m"}}, {"max": {"cpu": "900m"}}, {"min": {"cpu": "400m"}}]
        if self.draw.random() < 0.35:
            self.quota = True
            self.add({"kind": "ResourceQuota", "metadata": {"name": "rule"}, "spec": {"hard": self.draw.choice(hard)}})
        if self.draw.random() < 0.3:
            spec = {"limits": [{"type": "Container", **self.draw.choice(limits)}]}
            self.add({"kind": "LimitRange", "metadata": {"name": "rule"}, "spec": spec})
        shares = [{"minAvailable": 1}, {"minAvailable": "60%"}, {"maxUnavailable": 1}, {"maxUnavailable": 0}]
        for name, kind in self.owners.items():
            if kind == "Deployment" and self.draw.random() < 0.2:
                spec = {"scaleTargetRef": {"kind": kind, "name": name}, "minReplicas": 3, "maxReplicas": 4}
                self.add({"kind": "HorizontalPodAutoscaler", "metadata": {"name": name}, "spec": spec})
            if self.draw.random() < 0.3:
                self.add(budget(name, **self.draw.choice(shares)))

    def event(self):
        draw = self.draw
        if draw.random() < 0.35:
            return {
                draw.choice(["drain"] * 4 + ["cordon", "uncordon", "lose", "lose", "recover"]): draw.choice(self.nodes)
            }
        if draw.random() < 0.08:
            taints = draw.choice([None, [{"key": "repair", "effect": "NoExecute"}]])
            return {"patch": {"kind": "Node", "name": draw.choice(self.nodes), "merge": {"spec": {"taints": taints}}}}
        if self.quota and draw.random() < 0.15:
            return self.patch("ResourceQuota", "rule", hard={"pods": draw.randint(4, 12)})
        name, kind = draw.choice(list(self.owners.items()))
        if draw.random() < 0.08:
            return {"delete": {"kind": "Pod", "namespace": self.name, "selector": {"app": name}}}
        image = {"spec": {"containers": [{"name": "c", "image": f"app:{draw.randint(1, 3)}"}]}}
        image["metadata"] = {"annotations": {"workbench/ready-after": draw.choice(["0s", "0s", "2s", "never"])}}
        roll, scale = {"template": image}, {"replicas": draw.randint(0, 7)}
        edits = {
            "Deployment": [roll, roll, roll, scale, scale, {"paused": draw.random() < 0.6}],
            "StatefulSet": [roll, scale],
            "DaemonSet": [roll],
            "Job": [{"suspend": draw.random() < 0.6}, {"parallelism": draw.randint(1, 4)}],
            "CronJob": [{"suspend": draw.random() < 0.3}],
        }
        return self.patch(kind, name, **draw.choice(edits[kind]))

    def patch(self, kind, name, **spec):
        return {"patch": {"kind": kind, "namespace": self.name, "name": name, "strategic": {"spec": spec}}}


def scenario(clusters, delay=lambda: 0):
    objects = [each for cluster in clusters for each in cluster.objects]
    events = [each | {"at": each["at"] + delay()} for cluster in clusters for each in cluster.events]
    events.sort(key=lambda each: each["at"])
    # With no healthy node left, the node controller would evict nothing.
    spare = node("spare", labels={ZONE: "spare"})
    high = {"kind": "PriorityClass", "metadata": {"name": "high"}, "value": 10}
    until = max(cluster.times[-1] for cluster in clusters) + SLACK
    return wb.Scenario([spare, high, *objects], events, until, about={"time_zero": "2025-06-01T08:09:30Z"})


def lives(run, cluster):
    pods = run.pods[run.pods.pod.str.startswith(f"{cluster.name}/")]
    return [(each.labels["app"], each.created, each.bound, each.ended) for each in pods.itertuples()]


def count(pods, app, time):
    """Of the pods made by then: all, those on a node, and those pending."""
    made = [(bound <= time, ended <= time) for name, created, bound, ended in pods if name == app and created <= time]
    return len(made), made.count((True, False)), made.count((False, False))


def rehearse(cluster, seed):
    """With other ties and, unless the seed is 0, with the delays of a busy machine."""
    draw = random.Random(seed)
    costs = {name: draw.choice([0.002, 0.01, 0.05, 0.15]) for name in ("api_call", "watch_delay") if seed}
    draw.shuffle(cluster.objects)  # A DaemonSet takes its nodes in any order.
    story = scenario([cluster], lambda: draw.uniform(0, 0.5) if seed else 0)
    blur = [draw.randrange(300_000_000) if seed else 0 for _ in range(97)]

    def roughly_since(pod):
        """The real times are whole seconds, so a scale-down takes any of the pods that came together."""
        return (since := _ready_since(pod)) and since - blur[pod.uid % len(blur)]

    with patch("workbench.sim.controllers.workload._ready_since", roughly_since):
        return wb.simulate(story, wb.Policy.kubernetes().replace(**costs), seed=seed, record="pods")


def differences(cluster, real):
    """Ties and races decide the course, so the closest of the model's tries counts."""
    real, found = lives(real, cluster), []
    for seed in range(TRIES):
        model = lives(rehearse(cluster, seed), cluster)
        parted = [
            f"{app} at {time:g} s: real {count(real, app, time)}, model {count(model, app, time)}"
            for time in (each - 0.1 for each in cluster.times)
            for app in cluster.owners
            if count(real, app, time)
            not in (count(model, app, time + tenth / 10) for tenth in range(-10 * SLACK, 10 * SLACK))
        ]
        if not parted:
            return []
        found.append(parted)
    return min(found, key=len)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seeds", type=int, nargs=2, default=[0, 8], metavar=("FIRST", "STOP"))
    parser.add_argument("--together", type=int, default=8)
    parser.add_argument("--steps", type=int, default=8)
    options = parser.parse_args()
    warnings.simplefilter("ignore", wb.ModelWarning)
    seeds, agreed = range(*options.seeds), True
    for start in range(0, len(seeds), options.together):
        clusters = [Cluster(seed, options.steps) for seed in seeds[start : start + options.together]]
        folder = options.out / f"{clusters[0].name}-{clusters[-1].name}-{options.steps}"
        if not (folder / "run.json").exists():
            wb.lab.run(scenario(clusters), moves=False, progress=False).save(folder)
        real = wb.load(folder)
        print(folder, real.info["lab"], flush=True)
        for cluster in clusters:
            parted = differences(cluster, real)
            agreed &= not parted
            print(cluster.name, f"differs in made, bound, pending: {parted[0]}" if parted else "agrees", flush=True)
    sys.exit(not agreed)


if __name__ == "__main__":
    main()
