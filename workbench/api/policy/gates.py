"""``--feature-gates``, read as kube-scheduler reads it."""

from collections.abc import Mapping

from workbench.api.policy.releases import GATES, RELEASES, UNMODELLED_GATES
from workbench.model.errors import InputError, closest
from workbench.model.schema import Note

_WORDS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


def read_gates(gates: str | Mapping[str, bool], release: str, note: Note) -> tuple[dict[str, bool], dict[str, bool]]:
    """The switches that the gates set, and the gates that we do not model."""
    switches, others = {}, {}
    for gate, on in _pairs(gates).items():
        if gate in GATES:
            _check_settable(gate, on, release, note)
            switches[GATES[gate]] = on
        elif gate not in UNMODELLED_GATES and (meant := closest(gate, [*GATES, *UNMODELLED_GATES], cutoff=0.8)):
            raise InputError(f"feature gates: there is no gate {gate!r}; did you mean {meant!r}?")
        else:
            others[gate] = on
            if on or gate not in UNMODELLED_GATES:
                note(f"feature gate {gate} is not modelled, so the run is as with its default")
    return switches, others


def _pairs(gates: str | Mapping[str, bool]) -> dict[str, bool]:
    words = (
        [each.partition("=")[::2] for each in gates.split(",") if each.strip()]
        if isinstance(gates, str)
        else gates.items()
    )
    pairs = {}
    for gate, word in words:
        if (on := _WORDS.get(str(word).strip().lower())) is None:
            raise InputError(f"feature gates: {gate.strip()} needs =true or =false, not {word!r}")
        pairs[gate.strip()] = on
    return pairs


def _check_settable(gate: str, on: bool, release: str, note: Note) -> None:
    facts, switch = RELEASES[release], GATES[gate]
    default = facts.switches.get(switch, True)
    if gate not in facts.gates and on != default:
        state = "is locked on in" if default else "does not exist in"
        raise InputError(f"feature gates: {gate} {state} {release}; in Python, try policy.replace({switch}={on})")
    if switch == "queueing_hints" and on and facts.without_hints:
        note(f"{release} had only a few queueing hints; the run uses all those of 1.34")
