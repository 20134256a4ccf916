"""``workbench run``"""

import gc
from typing import Annotated, Literal

from typer import Option

from workbench.cli import options
from workbench.cli.summary import print_summary
from workbench.model.errors import InputError


def command(
    source: options.Source,
    out: options.Out,
    settings: options.Settings,
    seed: options.Seed = 0,
    until: options.Until = None,
    controllers: options.Controllers = "all",
    record: Annotated[Literal["all", "pods"], Option(help="With pods, attempts and moves are not kept.")] = "all",
    attribute: Annotated[bool, Option("--attribute", help="Also split each wait by cause, for workbench why.")] = False,
) -> None:
    """Simulate a scenario or a trace, and write the run's tables."""
    from workbench.api.run_folder import RunFolder, file_names
    from workbench.api.simulation import Simulation, simulate

    gc.disable()  # the process ends with the run, so looking for cycles among its millions of objects is wasted
    scenario = source.scenario()
    policy = settings.policy(scenario)
    try:
        RunFolder(out).check_ahead(file_names(attributed=attribute), source.files)
    except InputError:
        Simulation(scenario, policy, controllers=controllers)  # if the input is bad too, that is named first
        raise
    run = simulate(scenario, policy, seed, until=until, controllers=controllers, record=record, attribute=attribute)
    run.save(out)
    print_summary(run.info, out)
    gc.freeze()
