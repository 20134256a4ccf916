"""The search's window and draws, against a walk from node to node and plain integers."""

import numpy as np
from builders import node
from hypothesis import given, settings, strategies as st
from strategies import ZONE

from workbench.model.decoder import Decoder
from workbench.scheduler.cache.cache import Cache
from workbench.scheduler.framework.search import Search

ZONES = "aaaaaabbbcccccccaabb"
TURNS = [0, 6, 9, 1, 7, 10, 2, 8, 11, 3, 18, 12, 4, 19, 13, 5, 14, 16, 15, 17]
CACHE = Cache()
for number, zone in enumerate(ZONES):
    CACHE.set_node(Decoder().node(node(f"n{number}", labels={ZONE: zone})))
ROWS = st.sets(st.integers(0, len(ZONES) - 1), min_size=1)


def mask(rows):
    return np.isin(np.arange(len(ZONES)), list(rows))


@settings(max_examples=300, derandomize=True, deadline=None)
@given(ROWS, st.none() | ROWS, st.integers(1, 8), st.integers(0, len(ZONES) - 1))
def test_the_search_takes_zones_in_turn_and_stops_at_one_feasible_node_too_many(fitting, others, wanted, start):
    order = [row for row in TURNS if others is None or row in fitting | others]
    walk = order[start % len(order) :] + order[: start % len(order)]
    found = [row for row in walk if row in fitting]
    search = Search(CACHE, 0, lambda: 0)
    search.next_start_node_index = start
    rows, examined = search.find_feasible(~mask(fitting), others and mask(order), wanted)
    if len(found) > wanted:
        assert (rows.tolist(), examined) == (found[:wanted], walk.index(found[wanted]))
    else:
        assert (set(rows.tolist()), examined) == (fitting, len(order))


def test_a_draw_depends_on_the_seed_and_the_cycle_alone():
    def draws(cycles):
        search = Search(CACHE, 7, iter(cycles).__next__)
        return [search.draw(1000) for _ in cycles]

    cycles = [1, 2, 1023, 1024, 5_000_000_000]
    assert draws(cycles) == draws(cycles[::-1])[::-1] == [212, 372, 254, 468, 544]
