from math import inf

import pytest

from workbench.model.units import SECOND
from workbench.sim.clock import Clock
from workbench.sim.controllers.workqueue import Exponential, WorkQueue


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def queue(clock):
    return WorkQueue(clock)


def test_many_adds_during_a_sync_give_one_more_sync_and_no_second_worker(queue):
    queue.add("a")
    assert queue.get() == "a"
    for _ in range(3):
        queue.add("a")
    assert queue.get() is None
    queue.done("a")
    assert [queue.get(), queue.get()] == ["a", None]


@pytest.mark.parametrize("delays", [(5, 2), (2, 5)])
def test_a_key_has_one_timer_and_the_earlier_time_wins(queue, clock, delays):
    for delay in delays:
        queue.add_after("a", delay * SECOND)
    assert clock.step(inf)
    assert (clock.now, queue.get()) == (2 * SECOND, "a")
    assert not clock.step(inf)


def test_neither_an_add_nor_forget_cancels_the_timer(queue, clock):
    queue.add_after("a", SECOND)
    queue.add("a")
    queue.done(queue.get())
    queue.forget("a")
    clock.step(inf)
    assert queue.get() == "a"


def test_the_exponential_limiter_doubles_for_each_key_up_to_its_cap():
    limiter = Exponential(10, 50)
    assert [limiter.when(key, 0) for key in "aabaa"] == [10, 20, 10, 40, 50]
    limiter.forget("a")
    assert (limiter.when("a", 0), limiter.requeues("b")) == (10, 1)


def test_by_default_the_bucket_takes_over_when_many_keys_fail(queue):
    waits = [queue.limiter.when(key, 0) / SECOND for key in range(102)]
    assert waits[99:] == [0.005, 0.1, 0.2]


def test_a_rate_limited_key_comes_back_later_each_time(queue, clock):
    times = []
    for _ in range(3):
        queue.add_rate_limited("a")
        clock.step(inf)
        queue.done(queue.get())
        times.append(clock.now / SECOND)
    assert times == [0.005, 0.015, 0.035]


def test_a_shutdown_loses_new_keys_and_timers_but_not_queued_or_dirty_ones(queue, clock):
    for key in "ab":
        queue.add(key)
    queue.add(queue.get())
    queue.add_after("timer", SECOND)
    queue.shut_down()
    queue.add("late")
    queue.done("a")
    assert not clock.step(inf)
    assert [queue.get() for _ in range(3)] == ["b", "a", None]


def test_a_drain_waits_for_the_workers_but_not_for_the_fifo(queue):
    returned = []
    for key in "ab":
        queue.add(key)
    queue.get()
    queue.shut_down_with_drain(lambda: returned.append(len(queue)))
    assert not returned
    queue.done("a")
    assert returned == [1]


def test_a_plain_shutdown_ends_the_wait_of_a_drain(queue):
    returned = []
    queue.add("a")
    queue.get()
    queue.shut_down_with_drain(lambda: returned.append(True))
    queue.shut_down()
    assert returned == [True]
