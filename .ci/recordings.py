"""Checks that tests/conformance holds the recordings in SHARED/conformance, or with --write copies them there.

Usage: recordings.py SHARED [--write]. tests/conformance/README.md describes the copy's format.
"""

import json
import sys
from pathlib import Path

import yaml

COPY = Path(__file__).resolve().parent.parent / "tests/conformance"
TOLERANCE = 0.2


def as_json(value, depth, indent=""):
    """JSON with a line for each entry of the outer `depth` levels of maps."""
    if depth == 0 or not isinstance(value, dict) or not value:
        return json.dumps(value)
    inner = indent + " "
    entries = (f"{inner}{json.dumps(key)}: {as_json(each, depth - 1, inner)}" for key, each in value.items())
    return "{\n" + ",\n".join(entries) + f"\n{indent}}}"


def an_object_a_line(file):
    """Works on YAML's nodes and not on values, so that each scalar stays quoted or bare as it was."""
    lines = []
    for document in yaml.compose_all(file.read_text()):
        document.flow_style = True
        lines.append("--- " + yaml.serialize(document, width=sys.maxsize))
    return "".join(lines)


def probe(recorded):
    fields = "feasible", "message", "nominated", "victims", "refused", "devices"
    kept = {key: recorded[key] for key in fields if recorded.get(key)}
    unchecked = set(recorded.get("unchecked", ()))
    assert unchecked <= {"scores"}, unchecked
    if unchecked:
        return kept | {"scores": None}
    rows = recorded["scores"]
    assert rows.keys() <= set(recorded["feasible"])
    plugins = sorted({plugin for row in rows.values() for plugin, score in row.items() if score})
    scores = {plugin: [rows.get(node, {}).get(plugin, 0) for node in recorded["feasible"]] for plugin in plugins}
    return kept | ({"scores": scores} if scores else {})


def placement(case):
    yield "input.yaml", an_object_a_line(case / "input.yaml")
    for file in case.glob("expected*.json"):
        probes = json.loads(file.read_text())["probes"]
        yield file.name, as_json({each["pod"]: probe(each) for each in probes}, depth=1) + "\n"


def without_tolerance(moment):
    assert moment["tolerance"] == TOLERANCE, moment
    return {key: value for key, value in moment.items() if key != "tolerance"}


def pod(recorded):
    return {
        "bound": recorded["bound"] and without_tolerance(recorded["bound"])["time"],
        "node": recorded.get("node"),
        "count": recorded["count"],
        "attempts": [without_tolerance(each) for each in recorded["attempts"]],
    }


def timeline(case):
    lines = (case / "scenario.yaml").read_text().splitlines(keepends=True)
    yield "scenario.yaml", "".join(line for line in lines if not line.startswith("# record:"))
    releases = {}
    for file in sorted(case.glob("expected-*.json")):
        recorded = json.loads(file.read_text())
        kept = {key: recorded[key] for key in ("options", "totals", "order") if recorded.get(key)}
        if "pods" in recorded:
            kept["pods"] = {name: pod(each) for name, each in recorded["pods"].items()}
        releases[recorded["kubernetes"]] = kept
    yield "expected.json", as_json(releases, depth=3) + "\n"


def wanted_files(source):
    files = {}
    suites = [
        ("placement", placement, "placement/*"),
        ("timelines", timeline, "timelines/*"),
        ("devices", placement, "devices/*-*"),
        ("timelines", timeline, "devices/timelines/*"),
    ]
    for suite, convert, pattern in suites:
        for case in source.glob(pattern):
            folder = COPY / suite / case.name
            files |= {folder / name: text for name, text in convert(case)}
            if (case / "config.yaml").exists():
                files[folder / "config.yaml"] = (case / "config.yaml").read_text()
    return files


def main(shared, write=False):
    wanted = wanted_files(Path(shared, "conformance"))
    present = {file: file.read_text() for file in COPY.glob("*/*/*")}
    stale = sorted(file for file in wanted.keys() | present.keys() if wanted.get(file) != present.get(file))
    for file in stale:
        print("updating" if write else "differs:", file.relative_to(COPY))
        if write and file in wanted:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(wanted[file])
        elif write:
            file.unlink()
    return 1 if stale and not write else 0


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["--write"]):
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], write=len(sys.argv) == 3))
