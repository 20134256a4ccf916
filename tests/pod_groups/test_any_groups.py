"""What holds for any mix of gangs, basic groups and single pods."""

import random

import pytest
from builders import create, delete, node, patch, pod
from group_builders import POLICY, group, member, play
from random_clusters import random_scenario
from stories import same_tables

import workbench as wb

pytestmark = pytest.mark.filterwarnings("ignore::workbench.ModelWarning")

APART = {"labelSelector": {"matchLabels": {"app": "shy"}}, "topologyKey": "kubernetes.io/hostname"}
SHY = {"labels": {"app": "shy"}}
SHY["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [APART]}}


def mix(seed):
    """A scenario, and each group's minCount. Any of them fits on the node that comes last."""
    draw = random.Random(seed)
    events, least = [create(150, node("large", cpu=1000, pods=1000))], {}

    def at():
        return draw.choice([draw.randrange(4), draw.randrange(4) + 0.001 * draw.randrange(30), draw.uniform(0, 40)])

    for name in "abcdef":
        size, priority = draw.randint(1, 5), draw.choice([0, 0, 5, 9])
        least[name] = draw.choice([None, size, size, draw.randint(1, size)])
        events.append(create(at(), group(name, least[name], draw.random() < 0.5, priority=priority)))
        common = {"priority": priority, "runtime": draw.randint(5, 60)}
        common["terminationGracePeriodSeconds"] = draw.choice([0, 3])
        for number in range(size):
            gates = [{"name": "hold"}] * (draw.random() < 0.1)
            made = member(f"{name}-{number}", name, cpu=draw.randint(1, 3), schedulingGates=gates, **common)
            events.append(create(born := at(), made))
            if gates:
                events.append(patch(born + at(), "Pod", f"{name}-{number}", spec={"schedulingGates": None}))
            elif draw.random() < 0.1:
                events.append(delete(born + at(), "Pod", f"{name}-{number}"))
        events.append(create(at(), pod(f"single-{name}", priority=draw.choice([0, 7]), runtime=30, **SHY)))
    events += [delete(gone := 41 + at(), "PodGroup", "a"), create(gone + 5, group("a", least["a"]))] * (seed % 4 == 0)
    return wb.Scenario([node(), node("n2"), node("n3", cpu=2)], sorted(events, key=lambda each: each["at"]), 900), least


@pytest.mark.parametrize("seed", range(25))
def test_gangs_go_whole_no_pod_is_lost_and_caching_changes_nothing(seed):
    scenario, least = mix(seed)
    run = wb.simulate(scenario, POLICY, seed=seed)
    assert same_tables(run, wb.Simulation(scenario, POLICY, seed=seed, _cache=False).run())
    pods = run.pods.assign(group=run.pods.pod.str.extract(r"/(\w)-"))
    cycles = run.attempts.merge(pods[["uid", "group"]].dropna()).dropna(subset="node")
    for (name, time), placed in cycles.groupby(["group", "time"]):
        fellows = pods[pods.group == name]
        # The scheduler hears of a pod's end a little late.
        earlier = fellows.uid.isin(cycles.uid[cycles.time < time]) & ~(fellows.ended < time - 0.01)
        assert len(placed) + earlier.sum() >= (least[name] or 1)
    for _, left in pods[pods.bound.isna() & pods.ended.isna()].dropna(subset="group").iterrows():
        assert left.state in ("gated", "backoff")
        assert "its gang has" in left.message or "same priority" in left.message
    waited = run.waits.groupby("uid").seconds.sum()
    served = pods.dropna(subset="bound").set_index("uid")
    assert (served.bound - served.created).tolist() == pytest.approx(waited[served.index].tolist())


@pytest.mark.parametrize("seed", range(5))
def test_the_gate_changes_nothing_without_groups(seed):
    scenario = random_scenario(seed)
    assert same_tables(wb.simulate(scenario, POLICY), wb.simulate(scenario, "1.37"))


@pytest.mark.parametrize("release", ["1.20", "1.30", "1.34"])
def test_the_switch_works_on_any_release(release):
    objects = [node(cpu=2), group(), *(member(name) for name in "abc")]
    policy = wb.Policy.kubernetes(release).replace(pod_groups=True)
    assert play(objects, [create(5, node("n2"))], policy=policy).pods.bound.between(5, 11).all()
