"""The workloads of a dump that lack pods, and what would become of those."""

import warnings

from workbench.api.policy.policy import Policy
from workbench.api.settling import at_rest, place_all
from workbench.api.simulation import Simulation
from workbench.api.verdicts.foreign import SURE_SIGNS, mentions
from workbench.api.verdicts.judge import row_key, top_owner
from workbench.model.errors import ModelWarning
from workbench.model.kinds import key_of, part, parts
from workbench.model.scenario import Scenario
from workbench.model.values import without_collection
from workbench.model.verdicts import WORST_FIRST, headline
from workbench.sim.controllers.directory import owner_key

_MOST_SHOWN = 50


def lacking(scenario: Scenario, policy: Policy) -> list[str]:
    """Paragraphs for `explain`. Unlike pending pods, these are placed one after another, as in a run."""
    owners = [each for each in scenario.objects if each["kind"] not in ("Node", "Pod")]
    told = [
        f"{kind} {namespace}/{name} cannot make its pods, its own status says: {condition.get('message')}"
        for each in owners
        if each["kind"] in ("ReplicaSet", "ReplicationController")
        for condition in parts(part(each, "status"), "conditions")
        if (condition.get("type"), condition.get("status")) == ("ReplicaFailure", "True")
        for kind, namespace, name in [key_of(each)]
    ]
    if not any(mentions(each.get("spec"), SURE_SIGNS) for each in owners):
        return told
    with warnings.catch_warnings(action="ignore", category=ModelWarning), without_collection():
        return told + _played(Simulation(at_rest(scenario, events=False), policy, record="pods"))


def _played(simulation: Simulation) -> list[str]:
    world = simulation._world
    dumped, turned_away = set(world.api.pods), set(world.api.refusals)
    world.let_controllers_act()
    world.context.instant = False
    made = (owner_key(pod) for uid, pod in world.api.pods.items() if uid not in dumped)
    short = {top_owner(world.api, name) for name in {*made, *world.api.refusals} - turned_away}
    if short:
        place_all(simulation)
    rows = simulation.result()._arrow["workloads"].to_pylist()
    rows = [row for row in rows if row_key(row) in short or row["cause"] == "unknown controller"]
    lines = [headline(row) for row in sorted(rows, key=lambda row: WORST_FIRST.index(row["verdict"]))]
    more = [f"and {len(lines) - _MOST_SHOWN:,} more"] * (len(lines) > _MOST_SHOWN)
    lead = "These workloads lack pods. Once their controllers have made those, and the scheduler has tried them:"
    return ["\n  ".join([lead, *lines[:_MOST_SHOWN], *more])] if lines else []
