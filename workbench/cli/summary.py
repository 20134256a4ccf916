"""The few lines that a command prints about a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any


def plain(text: object) -> str:
    """Users' names and messages must not steer the terminal."""
    return "".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in str(text))


def print_summary(info: Mapping[str, Any], out: Path) -> None:
    summary = info["summary"]
    lines = [
        f"Kubernetes {info['policy']['release']}, {info['end']:,.6g} s: {summary['scheduled']:,} of "
        f"{summary['pods']:,} pods bound in {summary['attempts']:,} attempts"
    ]
    if summary["scheduled"]:
        waits = (f"{name} {summary[f'bound_wait_{name}']:,.3f} s" for name in ("mean", "median", "p95"))
        lines.append(f"wait of the bound pods: {', '.join(waits)}")
    lines += _facts(info.get("scenario") or {})
    if summary["pending"]:
        lines.append(f"{summary['pending']:,} still pending:")
    for group in summary["stuck"]:
        more = group["pods"] - len(group["examples"])
        lines.append(f"  {', '.join(group['examples'])}{f' and {more:,} more' if more else ''}: {group['why']}")
    if others := summary["pending"] - sum(group["pods"] for group in summary["stuck"]):
        lines.append(f"  and {others:,} for other reasons: see the message column of pods.parquet")
    print(plain("\n".join([*lines, f"wrote {out}"])))


def _facts(about: Mapping[str, Any]) -> list[str]:
    """What the scenario says of itself, without its checksums."""
    lines = []
    for name, value in about.items():
        if isinstance(value, Mapping):
            value = ", ".join(f"{key.replace('_', ' ')} {each}" for key, each in value.items())
        if name not in ("inputs", "files", "checksums") and value not in (None, ""):
            lines.append(f"{name.replace('_', ' ')}: {value}")
    return lines
