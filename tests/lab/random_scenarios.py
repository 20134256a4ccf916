"""Play random small scenarios in the model and on the real scheduler, and print where they part.

    python tests/lab/random_scenarios.py OUT --seeds 0 20 [--kubernetes 1.34] [--binaries FOLDER]

OUT keeps each scenario and its real run. A real run that is there already is not played again.
"""

import argparse
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import workbench as wb

sys.path.insert(0, str(Path(__file__).parents[1]))
from builders import create, delete, node, patch, pod

ZONE, HOST = "topology.kubernetes.io/zone", "kubernetes.io/hostname"
APPS, DISKS = ("red", "blue"), ("ssd", "hdd")
TAINT = {"key": "dedicated", "value": "x", "effect": "NoSchedule"}
TROUBLE = [
    {"key": f"node.kubernetes.io/{name}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
    for name in ("not-ready", "unreachable")
]
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


class Story:
    """Nodes differ in size and events keep clear of the ticks, so that ties and races are rare."""

    def __init__(self, seed, *, gates):
        self.draw, self.gates = random.Random(seed), gates
        self.sizes = self.draw.sample([2, 3, 4, 5, 6, 7, 8], 7)
        self.nodes, self.pods, self.gated, self.made = [], [], [], 0

    def chance(self, share):
        return self.draw.random() < share

    def new_node(self):
        size = self.sizes.pop()
        self.nodes.append(f"n{size}")
        labels = {ZONE: self.draw.choice("ab"), "disk": self.draw.choice(DISKS)}
        spec = self.draw.choices([{}, {"taints": [TAINT]}, {"unschedulable": True}], [7, 2, 1])[0]
        return node(f"n{size}", size, f"{4 * size + size * size}Gi", labels=labels, **spec)

    def new_pod(self):
        draw = self.draw
        self.made += 1
        name, spec = f"p{self.made}", {"terminationGracePeriodSeconds": draw.choice([1, 2, 4])}
        peers = {"labelSelector": {"matchLabels": {"app": draw.choice(APPS)}}, "topologyKey": draw.choice([ZONE, HOST])}
        spec |= draw.choices(
            [
                {},
                {"nodeSelector": {"disk": draw.choice(DISKS)}},
                {"tolerations": [TAINT]},
                {"affinity": {"podAffinity": {REQUIRED: [peers]}}},
                {"affinity": {"podAntiAffinity": {REQUIRED: [peers]}}},
                {"topologySpreadConstraints": [{"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", **peers}]},
            ],
            [6, 2, 1, 2, 2, 2],
        )[0]
        if self.chance(0.3):
            spec |= {
                "priority": 100 + self.made,
                "preemptionPolicy": draw.choice(["PreemptLowerPriority"] * 3 + ["Never"]),
            }
        if self.gates and self.chance(0.12):
            spec["schedulingGates"] = [{"name": "example.com/wait"}]
            self.gated.append(name)
        runtime = round(draw.uniform(2, 8), 3) if self.chance(0.4) else None
        manifest = pod(name, draw.choice([1, 1, 2, 2, 3, 4]), runtime, {"app": draw.choice(APPS)}, **spec)
        if self.chance(0.1):
            manifest["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
        # Only a pod that nothing else can take away is safe to patch or delete later.
        if runtime is None and (spec.get("preemptionPolicy") == "Never" or self.chance(0.4)):
            manifest["spec"] |= {"priority": 1000, "preemptionPolicy": "Never"}
            self.pods.append(manifest)
        return manifest

    def event(self, at):
        draw = self.draw
        kind = draw.choices(
            ["pod", "node", "edit node", "drop node", "edit pod", "drop pod", "ungate"], [12, 1, 5, 0.5, 2, 2, 2]
        )[0]
        if kind == "node" and self.sizes:
            return create(at, self.new_node())
        if kind == "edit node":
            return patch(at, "Node", draw.choice(self.nodes), **self.node_edit())
        if kind == "drop node" and len(self.nodes) > 1:
            return delete(at, "Node", self.nodes.pop(0))
        if kind == "ungate" and self.gated:
            return patch(at, "Pod", self.gated.pop(0), spec={"schedulingGates": None})
        if kind == "edit pod" and self.pods:
            edits = [{"metadata": {field: {"app": draw.choice(APPS)}}} for field in ("labels", "labels", "annotations")]
            edits.append({"spec": {"tolerations": [TAINT, *TROUBLE]}})
            return patch(at, "Pod", draw.choice(self.pods)["metadata"]["name"], **draw.choice(edits))
        if kind == "drop pod" and self.pods:
            name = self.pods.pop(0)["metadata"]["name"]
            self.gated = [each for each in self.gated if each != name]
            return delete(at, "Pod", name)
        return create(at, self.new_pod())

    def node_edit(self):
        draw = self.draw
        return draw.choice(
            [
                {"spec": {"taints": draw.choice([None, None, [TAINT]])}},
                {"spec": {"unschedulable": self.chance(0.3)}},
                {"metadata": {"labels": {"disk": draw.choice(DISKS)}}},
                {"metadata": {"labels": {ZONE: draw.choice("abc")}}},
                {"metadata": {"annotations": {"note": draw.choice(APPS)}}},
                {"status": {"allocatable": {"cpu": str(draw.randint(2, 9))}}},
                {"status": {"conditions": [{"type": "Ready", "status": draw.choice(["True", "False"])}]}},
            ]
        )

    def scenario(self):
        objects = [self.new_node() for _ in range(self.draw.randint(1, 3))] + [self.new_pod() for _ in range(2)]
        # Backoffs last whole seconds, so events that were whole seconds apart would race with their ends.
        times = [round(second + 0.1 + (second * 0.618 % 1) * 0.8, 3) for second in range(20)]
        return wb.Scenario(objects, [self.event(at) for at in times], until=33)


def case(seed, release):
    """A scenario, and a policy under which the 30 s flush finds pods."""
    policy = wb.Policy.kubernetes(release)
    scenario = Story(seed, gates=release >= "1.30").scenario()
    return scenario, policy if release == "1.20" else policy.replace(max_stay="15s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seeds", type=int, nargs=2, default=[0, 8], metavar=("FIRST", "STOP"))
    parser.add_argument("--kubernetes", default="1.34")
    parser.add_argument("--binaries")
    options = parser.parse_args()

    def play(seed):
        folder = options.out / f"{options.kubernetes}-{seed}"
        scenario, policy = case(seed, options.kubernetes)
        if not (folder / "run.json").exists():
            wb.lab.run(scenario, policy, binaries=options.binaries, controllers="none", progress=False).save(folder)
            scenario.save(folder / "scenario.yaml")
        # Another draw among tied nodes takes another course, so the closest of a few counts.
        runs = (wb.simulate(scenario, policy, seed=tie, controllers="none") for tie in range(8))
        return folder, min((wb.compare(run, folder).differences for run in runs), key=len)

    with ThreadPoolExecutor(4) as pool:
        for folder, differences in pool.map(play, range(*options.seeds)):
            first = differences.iloc[:1, :10].to_dict("records")
            print(folder, f"{len(differences)} pods part; first {first[0]}" if first else "agrees", flush=True)


if __name__ == "__main__":
    main()
