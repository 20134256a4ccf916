"""``workbench run``"""

from typing import Annotated, Literal

from typer import Option

from workbench.cli import options
from workbench.cli.summary import print_summary


def command(
    out: options.Out,
    inputs: options.Inputs = None,
    kubernetes: options.Kubernetes = "1.34",
    config: options.Config = None,
    seed: options.Seed = 0,
    until: options.Until = None,
    feature_gates: options.FeatureGates = None,
    max_stay: options.MaxStay = None,
    controllers: options.Controllers = "all",
    trace: options.Trace = None,
    pods: options.TracePods = None,
    nodes: options.TraceNodes = None,
    load: options.Load = None,
    record: Annotated[Literal["all", "pods"], Option(help="With pods, attempts and moves are not kept.")] = "all",
) -> None:
    """Simulate a scenario or a trace, and write the run's tables."""
    from workbench.api.simulation import simulate

    options.check_out(out)
    until = until and options.checked_duration("--until", until)
    scenario = options.scenario_from(inputs, trace, pods, nodes, load)
    policy = options.policy_from(scenario, kubernetes, config, feature_gates, max_stay)
    run = simulate(scenario, policy, seed, until=until, controllers=controllers, record=record)
    run.save(out)
    print_summary(run.info, out)
