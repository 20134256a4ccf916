"""The check itself: draw scenarios, judge each, and shrink one for each distinct miss."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from math import inf
from numbers import Integral
from os import PathLike
from random import Random

from workbench.api.policy.policy import Policy, choose_policy, configure
from workbench.hintcheck.draw import History
from workbench.hintcheck.evidence import Evidence
from workbench.hintcheck.judging import Finding, Kind, Trial
from workbench.hintcheck.playing import Play
from workbench.hintcheck.reading import Vocabulary
from workbench.hintcheck.report import HintCheck, Miss
from workbench.hintcheck.sketch import Step, cut, pin, scenario_of, shrink, size
from workbench.inputs import read
from workbench.inputs.privacy import public_config
from workbench.model.errors import InputError
from workbench.model.scenario import Scenario
from workbench.model.schema import Manifest
from workbench.scheduler.framework.blame import PluginError
from workbench.scheduler.framework.guard import is_users
from workbench.scheduler.framework.plugin import Plugin, extends

Examples = Scenario | str | PathLike[str] | Iterable[Manifest]

_LESSONS, _CASES, _MOST_REASONS, _MOST_OBJECTS, _MOST_SCENARIOS = 40, 3, 3, 50, 1000
_REFUSING = ("preEnqueue", "preFilter", "filter")


def check_hints(
    subject: Plugin | type[Plugin] | Policy | str | None = None,
    *,
    policy: Policy | str | None = None,
    examples: Examples = (),
    scenarios: int | None = None,
    seed: int = 0,
) -> HintCheck:
    """Search for a pod that could run, but that no event woke.

    Parameters
    ----------
    subject
        A plugin, whose misses alone then count. Or a `Policy` or a release, to check all of its plugins.
        By default, the release that the nodes of ``examples`` report, or else 1.34.
    policy
        The policy that a plugin is added to, with that same default.
    examples
        A scenario, a path or manifests, whose pods, nodes and other objects the search draws from.
    scenarios
        How many to play. By default 200 for a plugin, or up to 1,000 while evidence is short; 1,000 for a policy.
    seed
        The same seed gives the same result.

    Examples
    --------
    >>> from workbench import On, per_node
    >>> alone = per_node("Alone", filter=lambda pod, node: not node.pods, events=[On("Node", "add")])
    >>> check_hints(alone, scenarios=30)
    HintCheck(Alone does not register AssignedPodDelete)
    """
    if isinstance(subject, type) and issubclass(subject, Plugin):
        subject = subject()
    if not isinstance(examples, Scenario):
        examples = read(examples) if isinstance(examples, str | PathLike) else Scenario(examples)
    if isinstance(subject, Plugin):
        base, suspects = choose_policy(policy, examples), [subject.name]
        # Only the first filter to refuse a node counts, so behind the built-in ones a plugin may hardly be heard.
        chosen, usual = base.with_plugin(subject, first=True), base.with_plugin(subject)
    elif policy is None and isinstance(subject, Policy | str | None):
        chosen = usual = choose_policy(subject, examples)
        suspects = None
    else:
        raise InputError("check_hints takes a Plugin and perhaps policy=, or else a Policy or a release alone")
    fewest = (200 if suspects else 1000) if scenarios is None else scenarios
    for name, value, least in (("scenarios", fewest, 1), ("seed", seed, 0)):
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"{name}: expected a whole number from {least}, not {value!r}")
    return _Search(chosen, usual, suspects, _manifests(examples), int(seed)).run(fewest, scenarios or _MOST_SCENARIOS)


def _manifests(examples: Scenario) -> list[Manifest]:
    """A workload counts as one of its pods."""
    found = []
    for each in (*examples.objects, *(change.body for change in examples.events if change.verb == "create")):
        template = (each.get("spec") or {}).get("template") or {}
        if "containers" in (template.get("spec") or {}):
            metadata = (template.get("metadata") or {}) | {"namespace": each["metadata"].get("namespace")}
            each = {"kind": "Pod", "metadata": metadata, "spec": template["spec"]}
        found.append(each)
    return found


class _Search:
    """It searches under ``policy``, and tells a miss under ``usual`` if it shows there too."""

    def __init__(
        self, policy: Policy, usual: Policy, suspects: list[str] | None, examples: list[Manifest], seed: int
    ) -> None:
        self._policy, self._suspects, self._seed, setup = policy, suspects, seed, configure(policy)
        self._usual, self._remarks = usual, [f"{each[0].upper()}{each[1:]}." for each in setup.remarks]
        self._samples = [each for each in examples if each["kind"] in ("Pod", "Node")]
        others = [each for each in examples if each["kind"] not in ("Pod", "Node")]
        if len(others) > _MOST_OBJECTS:
            raise InputError(f"examples: at most {_MOST_OBJECTS} objects beside pods and nodes, not {len(others)}")
        self._own = [plugin for name, plugin in policy.own_plugins.items() if name in (suspects or [name])]
        self._words = Vocabulary(self._own, others)
        self._profiles = [profile.name for profile in setup.profiles]
        config = policy.config and public_config(policy.config)
        self._scenario = partial(scenario_of, race=setup.costs.cycle_time(0, 0, 0, ()) * 2 // 3, config=config)

    def _draw(self, number: int) -> list[Step]:
        rng = Random(f"{self._seed}/{number}")
        wanted = (self._own or self._words.objects) and (self._suspects or rng.random() < 0.5)
        return History(rng, self._words.theme(rng) if wanted else None, self._samples, self._profiles).steps()

    def _learn(self) -> None:
        def watch(plugin: Plugin) -> Plugin:
            suspect = is_users(plugin) and plugin.name in (self._suspects or [plugin.name])
            return self._words.watched(plugin) if suspect else plugin

        for number in range(_LESSONS if self._own else 0):
            with suppress(PluginError, InputError):
                Play(self._scenario(self._draw(-1 - number)), self._policy, watch).run()

    def run(self, fewest: int, most: int) -> HintCheck:
        self._learn()
        cases: dict[Kind, list[tuple[Finding, list[Step]]]] = {}
        refusing = [each.name for each in self._own if any(extends(each, point) for point in _REFUSING)]
        evidence, errors, scenarios = Evidence(self._suspects, refusing), list[Exception](), 0
        while scenarios < fewest or (scenarios < most and not cases and evidence.shortfalls() and refusing):
            steps = self._draw(scenarios)
            scenarios += 1
            try:
                trial = Trial(self._scenario(steps), self._policy, self._suspects)
                findings = list(trial.findings())
            except (PluginError, InputError) as error:
                errors.append(error)
                continue
            for kind, finding in {each.kind: each for each in findings}.items():
                cases.setdefault(kind, []).append((finding, steps))
            evidence.add(trial)
        if len(errors) > scenarios / 2:
            raise errors[0]
        # A made-up value may trip a hint now and then. More often than that, the hint is broken.
        if len(in_hints := [each for each in errors if " failed in its hint " in str(each)]) > scenarios / 30:
            raise in_hints[0]
        kinds = _distinct({kind: each[0][0] for kind, each in cases.items()})
        misses = [self._miss(kind, cases[kind]) for kind in kinds]
        names = self._suspects or sorted({*evidence.refusals, *(plugin.name for plugin in self._own)})
        counts = {name: evidence.refusals[name] for name in names}
        shortfalls = [] if misses else evidence.shortfalls()
        notes = [*shortfalls, *_notes(names, evidence.unjudged, errors), *self._remarks]
        ours = Counter({key: count for key, count in evidence.tally.items() if set(key[1].split(",")) & set(names)})
        reads = self._words.describe() if self._own else []
        return HintCheck(misses, scenarios - len(errors), counts, bool(shortfalls), reads, notes, ours)

    def _again(
        self, policy: Policy, kind: Kind, steps: Sequence[Step], most_ties: float = inf
    ) -> tuple[Finding, Trial] | None:
        with suppress(PluginError, InputError):
            trial = Trial(self._scenario(steps), policy, self._suspects)
            if trial.ties <= most_ties:
                return next(((each, trial) for each in trial.findings() if each.kind == kind), None)
        return None

    def _miss(self, kind: Kind, cases: list[tuple[Finding, list[Step]]]) -> Miss:
        shown = (each for each in cases if self._again(self._usual, kind, each[1]))
        if self._usual is not self._policy and (as_usual := list(islice(shown, _CASES))):
            return self._shrink(self._usual, kind, as_usual)
        return self._shrink(self._policy, kind, cases[:_CASES])

    def _shrink(self, policy: Policy, kind: Kind, cases: list[tuple[Finding, list[Step]]]) -> Miss:
        again = partial(self._again, policy, kind)
        steps = min((cut(each, again) for _, each in cases), key=size)
        # The real scheduler breaks ties its own way, so pods start on their nodes if that keeps the miss.
        if (found := again(steps)) and found[1].ties:
            for name, node in found[1].placements().items():
                if still := again(pinned := pin(steps, name, node)):
                    steps, found = pinned, still
        steps = shrink(steps, partial(again, most_ties=found[1].ties if found else inf))
        finding, scenario = (again(steps) or cases[0])[0], self._scenario(steps)
        first = policy is not self._usual and not self._again(self._usual, kind, steps)
        scenario.about = {"release": policy.release, "miss": finding._asdict(), **({"first": True} if first else {})}
        return Miss(*finding, scenario, first)


def _distinct(found: dict[Kind, Finding]) -> list[Kind]:
    """An unclear miss is most likely a clear one of the same plugin, with something else in the way."""
    clear = {each.plugin for each in found.values() if each.fault != "unclear"}
    kinds, alike = [], Counter[Kind]()
    for kind, finding in found.items():
        alike[kind[:3]] += 1
        if alike[kind[:3]] <= _MOST_REASONS and not (finding.fault == "unclear" and finding.plugin in clear):
            kinds.append(kind)
    return sorted(kinds, key=lambda kind: (kind[1:], kind))


def _notes(names: Sequence[str], unjudged: Counter[str], errors: Sequence[Exception]) -> list[str]:
    notes = []
    for name in names:
        if unjudged[name]:
            notes.append(f"{name} refused {unjudged[name]} pods at Reserve or Permit, which cannot be judged.")
    if errors:
        notes.append(f"{len(errors)} scenarios ended in an error and were left out. The first: {errors[0]}")
    return notes
