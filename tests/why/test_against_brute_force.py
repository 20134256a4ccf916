"""After every event, judge every pending pod on a cluster built from nothing, and compare the sums."""

from collections import Counter
from dataclasses import replace
from math import inf

import pytest
from builders import create, delete, patch
from hypothesis import HealthCheck, given, settings, strategies as st
from strategies import NODE_PATCHES, POD_PATCHES, nodes, pods

import workbench as wb
from workbench.scheduler.cache.cache import Cache

WITH_ROOM = {"unschedulable": "asleep", "backoff": "backoff", "active": "behind"}


def refusers(scheduler, pod, *, without=(), nominees=True):
    """For each node, the first plugin to refuse it, or None."""
    real, fresh = scheduler.cache, Cache(shortcuts=False)
    for node in real.nodes:
        fresh.set_node(node)
    for other in real.placed.values():
        if other.uid not in without:
            fresh.assume_or_add_pod(other)
    for other in real.nominations.values() if nominees else ():
        fresh.nominate(other, other.node_name)
    if not real.nodes:
        return []
    plain = replace(scheduler.new_algorithm(scheduler.algorithms[pod.spec.scheduler_name].profile), cache=fresh)
    refused = plain.find_nodes_that_fit_pod(plain.new_cycle(pod)).statuses()
    return [refused[row][0] if row in refused else None for row in range(len(real.nodes))]


def is_held(scheduler, pod):
    for row, node in enumerate(scheduler.cache.nodes):
        waiting = [uid for uid, each in scheduler.waiting_pods.items() if each.pod.node_name == node.name]
        if refusers(scheduler, pod, without=waiting, nominees=False)[row] is None:
            return True
    return False


def cause(scheduler, uid):
    """The cause, and the plugins if there is no room."""
    if uid not in scheduler.cache.known:
        return "unseen", ""
    if uid in scheduler.loop.assumed:
        return "permit" if uid in scheduler.waiting_pods else "binding", ""
    pod, place = scheduler.cache.known[uid], None if uid in scheduler.queue.in_flight else scheduler.queue.queued[uid]
    if place and place.queue_name == "gated":
        return "gated", ""
    verdicts = refusers(scheduler, pod)
    if None in verdicts:
        return WITH_ROOM[place.queue_name] if place else "cycle", ""
    plugins = {name for names in verdicts for name in names.split(",")}  # on 1.25 a node has all that refuse it
    return ("held", "") if is_held(scheduler, pod) else ("no_room", ",".join(sorted(plugins)))


def brute_force(scenario, policy):
    world, spent = wb.Simulation(scenario, policy)._world, Counter()
    end, going = scenario.until_ns, True
    while going:
        since = world.clock.now
        causes = [(uid, *cause(world.scheduler, uid)) for uid, pod in world.api.pods.items() if not pod.node_name]
        going = world.step(inf if end is None else end)
        spent.update(dict.fromkeys(causes, (world.clock.now if going or end is None else end) - since))
    return +spent


def attributed(waits, *, plugins):
    spent = Counter()
    for row in waits.fillna({"plugin": ""}).itertuples():
        spent[row.uid, row.cause, row.plugin if plugins else ""] += round(row.seconds * 1e9)
    return spent


@st.composite
def scenarios(draw):
    live = {"Node": ["n0", "n1"], "Pod": ["p0", "p1", "p2"]}
    # Without nominations, and with fewer rules, more of the observer's shortcuts apply.
    dropped = draw(st.sampled_from([(), ("priority",), ("priority", "affinity", "topologySpreadConstraints")]))

    def make(kind, name):
        manifest = draw((nodes if kind == "Node" else pods)(name))
        manifest["spec"] = {key: value for key, value in manifest["spec"].items() if key not in dropped}
        if kind == "Pod" and draw(st.integers(0, 7)) == 7:
            manifest["spec"]["schedulingGates"] = [{"name": "example.com/hold"}]
        return manifest

    objects, events, now = [make(kind, name) for kind in live for name in live[kind]], [], 0
    for number in range(draw(st.integers(6, 20))):
        now = round(now + draw(st.sampled_from([0.4, 0, 0.003, 0.05, 1.3])), 3)
        kind = draw(st.sampled_from(["Pod", "Pod", "Pod", "Node"]))
        verb = draw(st.sampled_from(["create", "create", "create", "delete", "patch"])) if live[kind] else "create"
        if verb == "create":
            live[kind].append(f"x{number}")
            events.append(create(now, make(kind, f"x{number}")))
        elif verb == "delete":
            events.append(delete(now, kind, live[kind].pop(draw(st.integers(0, len(live[kind]) - 1)))))
        else:
            merges = NODE_PATCHES if kind == "Node" else [{"spec": {"schedulingGates": None}}, *POD_PATCHES]
            events.append(patch(now, kind, draw(st.sampled_from(live[kind])), **draw(st.sampled_from(merges))))
    return wb.Scenario(objects, events, round(now + draw(st.sampled_from([6, 0.007, 0.1])), 3))


class Hesitant(wb.Plugin):
    """Holds every other pod on Permit: some until they time out, and some for a moment."""

    def permit(self, pod, state, node):
        if pod.uid % 4 == 1:
            self.handle.after("700ms", lambda: self.handle.allow(pod))
        return wb.Status.wait("1500ms") if pod.uid % 2 else None


def by_name(pod, node):
    return len(node.pods) <= int(pod.name[1:]) % 3


POLICIES = {
    **{release: wb.Policy.kubernetes(release) for release in ("1.20", "1.25", "1.30", "1.32", "1.34")},
    "slow cycles": wb.Policy.kubernetes("1.34").replace(cycle="90ms", qps=5, burst=1),
    "frequent flush": wb.Policy.kubernetes("1.32").replace(flush_period="1s", max_stay="1s"),
    "permit": wb.Policy.kubernetes("1.34").with_plugin(Hesitant()),
    "own filter": wb.Policy.kubernetes("1.34").with_plugin(wb.per_node("ByName", filter=by_name, events=[])),
}


@pytest.mark.filterwarnings("ignore::workbench.ModelWarning")
@pytest.mark.parametrize("name", POLICIES)
@settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(scenario=scenarios())
@pytest.mark.slow
def test_every_nanosecond_has_the_cause_that_brute_force_finds(name, scenario):
    policy, plugins = POLICIES[name], name != "own filter"
    run, plain = wb.simulate(scenario, policy, attribute=True), wb.simulate(scenario, policy)
    expected = Counter()
    for (uid, reason, plugin), time in brute_force(scenario, policy).items():
        expected[uid, reason, plugin if plugins else ""] += time
    assert attributed(run.waits, plugins=plugins) == expected
    assert plain.waits.equals(run.waits)
    assert run.info == plain.info
    for table in ("pods", "residents", "nodes", "attempts", "moves"):
        assert getattr(run, table).equals(getattr(plain, table))


@pytest.mark.parametrize("release", ["1.32", "1.34"])
def test_a_crowded_batch_cluster_agrees_with_brute_force(release):
    scenario = wb.workloads.batch_cluster(nodes=2, load=1.3, runtime="20s", hours=0.02, seed=2)
    run = wb.simulate(scenario, release, attribute=True)
    assert run.why().beside_free_room > 0
    assert attributed(run.waits, plugins=True) == brute_force(scenario, release)
