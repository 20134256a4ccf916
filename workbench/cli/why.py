"""``workbench why``"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from workbench.cli.figures import save_figure
from workbench.cli.summary import plain
from workbench.model.errors import within


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="From `workbench run --attribute`.")],
    pod: Annotated[str | None, Argument(metavar="[POD]", help="A name or a uid. By default, all pods.")] = None,
    by: Annotated[str | None, Option(metavar="NAME", help="A pod column, label or resource to split by.")] = None,
    warmup: Annotated[str, Option(metavar="DURATION", help="Leave out the pods created before this.")] = "0s",
    figure: Annotated[Path | None, Option(metavar="FILE", help="Also draw it: .png, .svg or .pdf.")] = None,
) -> None:
    """Say where one pod's wait went, or that of all pods."""
    from workbench.api.run import load

    run = load(folder)
    is_uid = pod and pod.isdecimal() and not run.pods.pod.str.endswith(f"/{pod}").any()
    with within(folder):
        answer = run.why(int(pod) if pod and is_uid else pod, by=by, warmup=warmup)
    if figure:
        save_figure(answer.plot, figure)
    print(plain(answer))
