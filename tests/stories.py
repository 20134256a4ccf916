"""Short ways to play a story and to read what happened in it."""

import workbench as wb

RELEASES = ("1.20", "1.25", "1.30", "1.32", "1.34")


def play(objects, events=(), release="1.34", plugins=(), until=None, **switches):
    policy = wb.Policy.kubernetes(release).replace(**switches)
    for plugin in plugins:
        policy = policy.with_plugin(plugin)
    return wb.simulate(wb.Scenario(objects, events, until), policy, controllers="none")


def same_tables(one, other):
    return all(table.to_pydict() == other._arrow[name].to_pydict() for name, table in one._arrow.items())


def attempts_of(run, name):
    return run.attempts[run.attempts.pod == f"default/{name}"]


def tried(run, name):
    """When a pod was popped, to a tenth of a second."""
    return attempts_of(run, name).time.round(1).tolist()


def row(run, name):
    return run.pods.set_index("pod").loc[f"default/{name}"]


def moves_of(run, name):
    moves = run.moves[run.moves.pod == f"default/{name}"]
    return list(zip(moves.queue, moves.event, strict=True))


def judge(objects, policy=None, name="a"):
    return wb.explain(wb.Scenario(objects), policy)[name]


def ticking(seconds, start=0.5):
    """A small pod's deletion every second, which wakes whoever lacks resources."""
    from builders import create, delete, pod

    times = [start + second for second in range(seconds)]
    made = [create(at - 0.1, pod(f"tick-{at}", cpu=0, nodeName="n1")) for at in times]
    return made + [delete(at, "Pod", f"tick-{at}") for at in times]
