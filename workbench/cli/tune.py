"""``workbench tune``"""

from typing import Annotated, Any

from typer import Option

from workbench.cli import options
from workbench.cli.summary import plain
from workbench.model.errors import InputError

_LIMIT = "Keep a measure within a multiple of today's; may be repeated. The default is attempts=1, and none lifts it."
_KUBECONFIG = "The file by which your scheduler connects, to name in config.yaml. By default today's, or kubeadm's."


def command(
    source: options.Source,
    out: options.Out,
    settings: options.Settings,
    goal: Annotated[str, Option(metavar="MEASURE", help="The measure to improve.")] = "wait_p95",
    limit: Annotated[list[str] | None, Option(metavar="MEASURE=TIMES", help=_LIMIT)] = None,
    protect: Annotated[
        str, Option(metavar="MEASURE", help="The wait that no class may see grow, or none.")
    ] = "wait_mean",
    by: Annotated[str | None, Option(metavar="NAME", help="The label, column or resource that makes classes.")] = None,
    tolerance: Annotated[float, Option(metavar="SHARE", help="How much worse a class may be.")] = 0.05,
    min_gain: Annotated[float, Option(metavar="SHARE", help="The least gain that is worth a change.")] = 0.05,
    knob: Annotated[list[str] | None, Option(metavar="NAME[=A,B]", help="Search only these; may be repeated.")] = None,
    budget: Annotated[int | None, Option(metavar="N", help="The most simulations. By default, 80 to 320.")] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same answer.")] = 0,
    warmup: Annotated[str, Option(metavar="DURATION", help="Pods and attempts before this do not count.")] = "0s",
    until: options.Until = None,
    controllers: options.Controllers = "all",
    kubeconfig: Annotated[str | None, Option(metavar="PATH", help=_KUBECONFIG)] = None,
) -> None:
    """Search the scheduler's settings for a better one, and write its configuration."""
    from workbench.studies.tuning import tune
    from workbench.studies.tuning.folder import TuningFolder

    limits, knobs = _limits(limit) if limit else None, _knobs(knob) if knob else None
    scenario = source.scenario()
    policy = settings.policy(scenario)
    TuningFolder(out).check_ahead(TuningFolder.names, [*source.files, *filter(None, [settings.config])])
    result = tune(
        scenario,
        policy,
        goal=goal,
        limits=limits,
        protect=None if protect.lower() == "none" else protect,
        by=by,
        tolerance=tolerance,
        min_gain=min_gain,
        knobs=knobs,
        budget=budget,
        seed=seed,
        warmup=warmup,
        until=until,
        controllers=controllers,
    )
    result.save(out, kubeconfig)
    usage = " ".join(["kube-scheduler", f"--config={out / 'config.yaml'}", *result.flags()])
    connection = result.config(kubeconfig)["clientConnection"].get("kubeconfig") or "its pod's service account"
    print(plain(f"{result}\nwrote {out}, for: {usage}\nIt connects by {connection}; --kubeconfig names another file."))


def _limits(words: list[str]) -> dict[str, float]:
    pairs = [each.partition("=") for word in words for each in word.split(",") if each.lower() != "none"]
    try:
        return {name.strip(): float(multiple) for name, _, multiple in pairs}
    except ValueError:
        raise InputError("--limit: expected a measure and a multiple of today's value, such as attempts=1.2") from None


def _knobs(words: list[str]) -> dict[str, list[Any] | None]:
    knobs: dict[str, list[Any] | None] = {}
    for word in words:
        names, _, values = word.partition("=")
        for name in names.split(","):
            knobs[name.strip()] = [_value(each.strip()) for each in values.split(",")] if values else None
    return knobs


def _value(word: str) -> object:
    if word.replace(".", "", 1).isdecimal():
        return float(word) if "." in word else int(word)
    return {"true": True, "false": False}.get(word.lower(), word)
