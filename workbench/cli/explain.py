"""``workbench explain``"""

import json
from typing import Annotated

from typer import Option

from workbench.cli import options
from workbench.cli.summary import plain


def command(
    source: options.Source,
    config: options.Config = None,
    pod: Annotated[str | None, Option(metavar="NAMESPACE/NAME", help="Only this pod.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print a JSON list in place of tables.")] = False,
    controllers: options.Controllers = "none",
) -> None:
    """Say where each pending pod would go, or why it fits nowhere."""
    from workbench.api.explanation import explain

    scenario = source.scenario()
    explanation = explain(scenario, options.Settings(config=config).policy(scenario), pod=pod, controllers=controllers)
    print(json.dumps(explanation.to_list(), indent=1) if as_json else plain(explanation))
