"""What commands print and draw."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from workbench.model.errors import InputError
from workbench.model.verdicts import leading_lines
from workbench.model.writing import whole


def plain(text: object) -> str:
    """Users' names and messages must not steer the terminal."""
    return "".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in str(text))


def print_summary(info: Mapping[str, Any], out: Path) -> None:
    from workbench.model.real_waits import real_waits_lines

    summary = info["summary"]
    lines = leading_lines(summary)
    lines += [
        f"Kubernetes {info['policy']['release']}, {round(info['end'], 3):,.15g} s: {summary['scheduled']:,} of "
        f"{summary['pods']:,} pods bound in {summary['attempts']:,} attempts"
    ]
    if summary["scheduled"]:
        waits = (f"{name} {summary[f'bound_wait_{name}']:,.3f} s" for name in ("mean", "median", "p95"))
        lines.append(f"wait of the bound pods: {', '.join(waits)}")
    lines += real_waits_lines(summary)
    if jobs := summary.get("jobs"):
        lines.append(f"jobs: {', '.join(f'{count:,} {state}' for state, count in jobs.items())}")
        lines += [_named(group, group["jobs"]) for group in summary["jobs_waiting"]]
    about = info.get("scenario") or {}
    lines += [str(about[name]) for name in ("description", "credit") if name in about]
    if isinstance(skipped := about.get("skipped"), Mapping) and skipped:
        lines.append(f"skipped, as scheduling does not use them: {', '.join(f'{n} {k}' for k, n in skipped.items())}")
    if summary["pending"]:
        lines.append(f"{summary['pending']:,} still pending:")
    lines += [_named(group, group["pods"]) for group in summary["stuck"]]
    if others := summary["pending"] - sum(group["pods"] for group in summary["stuck"]):
        lines.append(f"  and {others:,} for other reasons: see the message column of pods.parquet")
    print(plain("\n".join([*lines, f"wrote {out}"])))


def _named(group: Mapping[str, Any], size: int) -> str:
    more = size - len(group["examples"])
    return f"  {', '.join(group['examples'])}{f' and {more:,} more' if more else ''}: {group['why']}"


def save_figure(plot: Callable[[], object], path: Path) -> None:
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    plot()
    with whole(path) as file:
        try:
            pyplot.savefig(file, format=path.suffix.removeprefix(".") or "png", dpi=150)
        except ValueError as error:
            raise InputError(f"--figure {path}: {error}") from None
