"""``workbench run``"""

import gc
from typing import Annotated, Literal

from typer import Option

from workbench.cli import options
from workbench.cli.summary import print_summary


def command(
    source: options.Source,
    out: options.Out,
    settings: options.Settings,
    seed: options.Seed = 0,
    until: options.Until = None,
    controllers: options.Controllers = "all",
    record: Annotated[Literal["all", "pods"], Option(help="With pods, attempts and moves are not kept.")] = "all",
) -> None:
    """Simulate a scenario or a trace, and write the run's tables."""
    from workbench.api.simulation import simulate

    gc.disable()  # the process ends with the run, so looking for cycles among its millions of objects is wasted
    scenario = source.scenario()
    run = simulate(scenario, settings.policy(scenario), seed, until=until, controllers=controllers, record=record)
    run.save(out)
    print_summary(run.info, out)
    gc.freeze()
