from math import inf

from hypothesis import given, settings, strategies as st

from workbench.model.units import SECOND
from workbench.sim.clock import Clock

DELAYS = st.lists(st.integers(0, 6).map(lambda halves: halves * SECOND // 2), max_size=5)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(DELAYS, DELAYS, DELAYS)
def test_timers_fire_by_time_and_then_in_the_order_they_were_set(first, then, waits):
    clock, fired, wanted = Clock(), [], []

    def expect(delay):
        wanted.append((clock.now + delay, len(wanted)))
        return len(wanted) - 1

    def set_timer(delay, followers):
        number = expect(delay)
        clock.after(delay, lambda: [fired.append((clock.now, number)), *(set_timer(each, ()) for each in followers)])

    def process():
        for wait in waits:
            number = expect(wait)
            yield wait
            fired.append((clock.now, number))

    clock.spawn(process())
    for delay in first:
        set_timer(delay, then)
        clock.cancel(clock.after(delay, lambda: fired.append("cancelled")))
    while clock.step(inf):
        assert clock.moment_is_over() == all(each[0] > clock.now for each in set(wanted) - set(fired))
    assert fired == sorted(wanted)


def test_an_owners_timers_and_processes_end_together():
    clock, fired = Clock(), []

    def process(name):
        for _ in range(3):
            yield SECOND
            fired.append(name)

    clock.spawn(process("old"), owner="old")
    clock.spawn(process("other"))
    clock.after(5 * SECOND, lambda: fired.append("timer"), owner="old")
    clock.step(inf, 2)
    clock.cancel_all("old")
    clock.step(inf, 100)
    assert (fired, clock.foreground) == (["old", "other", "other", "other"], 0)
