"""Finds the misses of one scenario, and says whose they are."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from workbench.api.policy.policy import Policy
from workbench.hintcheck.playing import PENDING_POD, Play, Rest, Sleep, Verdict
from workbench.hintcheck.wakeups import Tally, Try, count_wakeups
from workbench.model.events import Event
from workbench.model.scenario import Scenario
from workbench.model.units import SECOND
from workbench.scheduler.queue.stock_rules import in_flight_log

Kind = tuple[str, ...]
Fault = Literal["not registered", "hint said no", "rule said no", "lost in flight", "not delivered", "unclear"]


class Finding(NamedTuple):
    plugin: str
    event: str
    fault: Fault
    reason: str
    pod: str
    node: str
    time: float

    @property
    def kind(self) -> Kind:
        """What makes two findings the same bug. Numbers and names in a reason do not."""
        if self.fault == "lost in flight":
            return (self.fault,)
        if self.fault == "unclear":
            return self.fault, self.plugin
        return self.fault, self.plugin, self.event, "".join(each for each in self.reason if not each.isdigit())


class Trial:
    """``suspects`` are the plugins whose misses count, or None for all."""

    def __init__(self, scenario: Scenario, policy: Policy, suspects: Collection[str] | None) -> None:
        self._scenario, self._policy, self._suspects = scenario, policy, suspects
        # Asking a user's plugin may change what it says next. So each question then gets a replay of its own.
        self._replays = bool(policy.own_plugins)
        self._play = Play(scenario, policy)
        self._verdicts: dict[tuple[int, int], Verdict] = {}
        self._sleeps: defaultdict[Sleep, list[Rest]] = defaultdict(list)
        while rest := self._play.next_rest():
            for sleep in rest.sleeps:
                if suspects is None or any(name in suspects for name in sleep.rejectors.names):
                    self._sleeps[sleep].append(rest)
                    if not self._replays:
                        self._verdicts[rest.steps, sleep.uid] = self._play.verdict(sleep)
        self._attempts = self._play.journal("attempts", 8)
        # The filters cannot tell whether Reserve or Permit would refuse the pod again.
        late = {cycle for cycle, _, outcome, *_ in self._attempts if outcome.node}
        self.unjudged = Counter(name for each in self._sleeps if each.cycle in late for name in each.rejectors.names)
        for sleep in [each for each in self._sleeps if each.cycle in late and not each.gated]:
            del self._sleeps[sleep]

    @property
    def ties(self) -> int:
        """How many choices were left to chance."""
        return self._play.world.scheduler.search.ties

    def placements(self) -> dict[str, str]:
        return {pod.name: pod.node_name for pod in self._play.world.recorder.pods.values() if pod.node_name}

    def refusals(self) -> Counter[str]:
        """For each plugin, the sleeps that it caused and that were judged."""
        return Counter(name for sleep in self._sleeps for name in sleep.rejectors.names)

    def lifted(self) -> Counter[str]:
        """For each plugin, the pods that it refused and that found a node later. Only they needed a wake-up."""
        placed = {uid for _, uid, outcome, *_ in self._attempts if outcome.node}
        refused = {(name, sleep.uid) for sleep in self._sleeps for name in sleep.rejectors.names}
        return Counter(name for name, uid in refused if uid in placed)

    def wakeups(self) -> Tally:
        tries = (
            Try(row[1], row[4], ",".join(row[2].rejectors.names), bool(row[2].node or row[2].nominating.node))
            for row in self._attempts
        )
        return count_wakeups(self._play.journal("moves", 4), tries)

    def _verdict(self, sleep: Sleep, rest: Rest) -> Verdict:
        if (key := (rest.steps, sleep.uid)) not in self._verdicts:
            self._verdicts[key] = Play(self._scenario, self._policy).run(rest.steps).verdict(sleep)
        return self._verdicts[key]

    def _verdict_of_attempt(self, sleep: Sleep) -> Verdict:
        return {} if sleep.gated else Play(self._scenario, self._policy).run_to_attempt(sleep.cycle).verdict(sleep)

    def _fits(self, sleep: Sleep, rest: Rest) -> bool:
        return None in self._verdict(sleep, rest).values()

    def findings(self) -> Iterator[Finding]:
        for sleep, rests in self._sleeps.items():
            # Replays are dear, so they start from the end of the sleep.
            looked_at = range(len(rests))[-1 if self._replays else 0 :]
            index = next((each for each in looked_at if self._fits(sleep, rests[each])), None)
            if index is not None:
                while index and self._fits(sleep, rests[index - 1]):
                    index -= 1
                found = self._blame(sleep, rests[:index], rests[index])
                yield from (each for each in found if self._suspects is None or each.plugin in self._suspects)

    def _blame(self, sleep: Sleep, earlier: list[Rest], rest: Rest) -> Iterator[Finding]:
        """The pod did not fit ``earlier``, or at its last attempt, and it does at ``rest``."""
        before = earlier[-1] if earlier else None
        node = next(name for name, refusal in self._verdict(sleep, rest).items() if refusal is None)
        start = before.time + 1 if before else sleep.since + 1
        seen = [each for each in self._play.seen if start <= each.time <= rest.time and each.only in (None, sleep.uid)]
        seen = [each for each in seen if each.event is not PENDING_POD] or seen
        events = list(dict.fromkeys(each.event for each in seen))
        verdict = self._verdict(sleep, before) if before else self._verdict_of_attempt(sleep)
        refuser, reason = verdict.get(node) or ("", "")
        names = (sleep.rejectors.gate,) if sleep.gated else sleep.rejectors.names
        # The last plugin in the way may have come later. Then the one that refused this node at first answers for it.
        if (
            earlier
            and refuser not in names
            and (first := self._verdict(sleep, earlier[0]).get(node))
            and first[0] in names
        ):
            names = first[:1]
        in_flight = before is None and any(each.time <= sleep.failed for each in seen)
        # Nobody refused a node that came during the attempt, so those who listen for the event answer for it.
        heard = [name for name in names if any(sleep.rejectors.hint_map.registered(name, each) for each in events)]
        for name in [refuser] if refuser in names else heard if in_flight and heard else names:
            fault: Fault = "unclear"
            if in_flight and heard and self._play.config.rules.in_flight is not in_flight_log:
                fault = "lost in flight"
            elif len(events) == 1 and (refuser == name or (before and not refuser)):
                fault = self._fault(sleep, name, events[0])
            label = ", ".join(event.label for event in events) or "no event"
            yield Finding(name, label, fault, reason if refuser == name else "", sleep.pod, node, rest.time / SECOND)

    def _fault(self, sleep: Sleep, plugin: str, event: Event) -> Fault:
        if (sleep.uid, event) in self._play.passed_over:
            return "rule said no"
        if event is PENDING_POD or not self._play.config.cycle.filter_events:
            return "not delivered"
        registered = sleep.rejectors.hint_map.registered(plugin, event)
        if not registered:
            return "not registered"
        return "hint said no" if all(on.hint for on in registered) else "not delivered"
