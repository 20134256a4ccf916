from math import inf

from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.model.units import SECOND
from workbench.sim.clock import Clock

DELAYS = st.lists(st.integers(0, 6).map(lambda halves: halves * SECOND // 2), max_size=5)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(DELAYS, DELAYS, DELAYS, st.sampled_from([-1, inf]))
def test_timers_near_and_far_fire_by_time_and_then_in_the_order_they_were_set(first, then, waits, leap_until):
    clock, fired, wanted = Clock(), [], []
    clock.leap_until = leap_until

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
