"""One run in the lab, from a scenario and a policy to the tables."""

import os
import platform
from contextlib import closing

from workbench.api.policy.policy import Policy, choose_policy
from workbench.api.progress import Progress
from workbench.api.run import Run
from workbench.api.run_folder import summarise
from workbench.api.simulation import Controllers, simulate
from workbench.lab.plane import MANAGER, SCHEDULER, ControlPlane
from workbench.lab.player import Player
from workbench.lab.processes import Binaries
from workbench.lab.record import Recorder
from workbench.lab.script import Script
from workbench.model import __version__
from workbench.model.errors import InputError, warn
from workbench.model.jobs import JOB_RUNTIME
from workbench.model.kinds import key_of, located, part, source_of
from workbench.model.kueue import is_kueues
from workbench.model.scenario import Scenario
from workbench.model.units import SECOND, Duration, nanoseconds

_LONGEST = 24 * 3600
_LATE = 0.2


def run(
    scenario: Scenario,
    policy: Policy | str | None = None,
    *,
    binaries: str | os.PathLike[str] | None = None,
    until: Duration | None = None,
    controllers: Controllers = "all",
    seed: int = 0,
    moves: bool = True,
    progress: bool | None = None,
) -> Run:
    """Play a scenario in real time on a throwaway control plane, and give the same tables as `workbench.simulate`.

    Parameters
    ----------
    policy
        As for `workbench.simulate`. It must be one that the real binary can be given.
    binaries
        The folder that has this release's programs. The default is PATH.
    until
        When to stop, in place of the scenario's own end.
    controllers
        With ``"all"``, kube-controller-manager runs too, if the scenario has anything for it to do.
    seed
        Decides which pods fail. The real scheduler's ties cannot be seeded.
    moves
        Whether to record each entry into a queue. The logging that this takes slows the scheduler a little.
    progress
        By default, progress is shown in a terminal or a live notebook.

    Raises
    ------
    InputError
        For bad input, a policy that no real scheduler has, or programs that are missing or of another release.
    LabError
        If a real program fails.
    """
    policy = choose_policy(policy, scenario if isinstance(scenario, Scenario) else None)
    if unreal := policy.unreal():
        raise InputError(
            f"a real {policy.release} scheduler cannot be given {', '.join(unreal)}, so the lab cannot play this policy"
        )
    if policy.switches["pod_groups"]:
        raise InputError("the lab cannot play pod groups")
    if assumed := policy.unreal(costs=True):
        warn(f"the lab leaves out {', '.join(assumed)}: real programs have their own costs")
    # A rehearsal finds bad input now, and not minutes into the play.
    rehearsal = simulate(scenario, policy, seed, until=until, controllers=controllers, record="pods", progress=False)
    if rehearsal.end > _LONGEST:
        raise InputError(
            f"the lab plays in real time for at most 24 h, and this takes {rehearsal.end / 3600:,.1f} h; set until"
        )
    if controllers == "all":
        _refuse_what_only_the_model_plays(scenario)
    script = Script.of(scenario, controllers=controllers == "all", end=rehearsal.end)
    Binaries(policy.release, binaries).check(SCHEDULER, *[MANAGER] * script.controllers)

    gates = [flag for flag in policy.flags() if flag.startswith("--feature-gates=")]
    with closing(Progress(progress)) as display, ControlPlane(policy.release, binaries=binaries, flags=gates) as plane:
        plane.start_scheduler(policy.to_config(), policy.flags(), moves=moves)
        with closing(Player(plane, script, seed, display.update)) as player:
            player.set_up()
            end = player.play(*_ending(rehearsal, script), _patience(policy))
        player.log.catch_up(end)
    tables = Recorder(player.log.zero, end).tables(player.ledger, player.log)

    remarks = _remarks(plane, player)
    for remark in remarks:
        warn(remark)
    info = {
        "source": "lab",
        **{name: rehearsal.info[name] for name in ("policy", "seed", "controllers", "ended_by", "scenario")},
        "recorded": "all",
        "end": end,
        "summary": summarise(tables),
        "warnings": [*rehearsal.info["warnings"], *remarks],
        "versions": {"workbench": __version__, "python": platform.python_version(), **plane.versions},
        "lab": {"lateness": round(player.lateness, 3), "cores": os.cpu_count(), "load": round(os.getloadavg()[0], 2)},
    }
    return Run(tables, info)


def _refuse_what_only_the_model_plays(scenario: Scenario) -> None:
    written = [(source_of(each), key_of(each), each) for each in scenario.objects]
    for source, key, body in written + [(change.source, change.key, change.body) for change in scenario.events]:
        if "kind" in body and is_kueues(body):
            raise located("the lab has no Kueue", source, key)
        if JOB_RUNTIME in part(body, "metadata", "annotations"):
            raise located(f"the lab cannot play {JOB_RUNTIME}; give each pod a runtime of its own", source, key)
        if key[0] == "NodePool":
            raise located("the lab has no autoscaler, so it cannot play a node pool", source, key)


def _ending(rehearsal: Run, script: Script) -> tuple[float | None, float]:
    """The fixed end if there is one, and the time before which the run cannot have settled."""
    if rehearsal.info["ended_by"] == "until":
        return rehearsal.end, 0.0
    if not script.controllers:
        return None, 0.0
    # A real controller's timers cannot be seen, so we wait for as long as the model's made or ended pods.
    times = (*rehearsal.pods.created, *rehearsal.pods.ended.dropna(), *rehearsal.residents.ended.dropna())
    return None, max(times, default=0.0)


def _patience(policy: Policy) -> float:
    """The longest that the queue should keep a pod from its next attempt."""
    return sum(nanoseconds(policy.switches[name]) for name in ("max_stay", "flush_period", "max_backoff")) / SECOND


def _remarks(plane: ControlPlane, player: Player) -> list[str]:
    remarks = [f"this release's API server dropped an {field}" for field in sorted(plane.client.dropped)]
    if player.overdue:
        first, count = "/".join(player.overdue[0].key[1:]), len(player.overdue)
        remarks.append(f"the real scheduler stopped trying {count:,} of the pending pods, such as {first}")
    if player.lateness > _LATE:
        remarks.append(
            f"events were sent up to {player.lateness:.2f} s late: they come too fast, or the machine is busy"
        )
    if (began := player.log.began) is not None and abs(began) > _LATE:
        remarks.append(f"the scheduler began at {began:.2f} s, so its timers are out of phase: the machine is busy")
    return remarks
