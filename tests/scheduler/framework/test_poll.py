"""`handle.poll` gives what a loop that sleeps would, and asks only after a change."""

import pytest
from builders import create, delete, node, patch, pod
from stories import play, row, same_tables

import workbench as wb


class Polls(wb.Plugin):
    """Holds each pod in PreBind until a ticket of its name is valid, for 10 s at most."""

    def start(self):
        self.asked = 0

    def awaited(self, pod):
        self.asked += 1
        ticket = self.handle.get("Ticket", pod.name)
        over = (ticket and ticket.spec["valid"]) or not self.handle.get("Pod", pod.name) or not self.handle.node("n1")
        return [] if over else [("Ticket", pod.name, None), ("Pod", pod.name, None), ("Node", "n1", None)]

    def wait(self, pod):
        return self.handle.poll(lambda: self.awaited(pod), 1, 10.5)

    def pre_bind(self, pod, state, node):
        return None if (yield from self.wait(pod)) else wb.Status.error("no ticket")


class Sleeps(Polls):
    name = "Polls"

    def wait(self, pod):
        for _ in range(10):
            yield from self.handle.sleep(1)
            if not self.awaited(pod):
                return True
        return False


def ticket(name, valid=True):
    return {"apiVersion": "example.com/v1", "kind": "Ticket", "metadata": {"name": name}, "spec": {"valid": valid}}


@pytest.mark.parametrize(
    "events",
    [
        [],
        [create(0.2, ticket("a")), create(9.5, ticket("b"))],
        [create(4.2, ticket("b")), create(4.4, ticket("a"))],
        [create(3, ticket("a", valid=False)), patch(6, "Ticket", "a", spec={"valid": True})],
        [delete(4.5, "Pod", "a"), delete(7.5, "Node", "n1")],
    ],
)
def test_the_tables_are_those_of_a_loop_that_sleeps(events):
    # With cycles of a whole second, the polls of both pods fall on the same instants.
    runs = [play([node(), pod("a"), pod("b")], events, plugins=[kind()], until=30, cycle=1) for kind in (Polls, Sleeps)]
    assert same_tables(*runs)


def waiting():
    scenario = wb.Scenario([node(), pod("a")], [create(7.5, ticket("a"))])
    return wb.Simulation(scenario, wb.Policy.kubernetes().with_plugin(Polls()))


def test_nothing_is_asked_while_nothing_changes():
    simulation = waiting()
    assert round(row(simulation.run(), "a").bound) == 8
    assert simulation.plugins["Polls"].asked == 2


def test_a_fork_takes_a_waiting_pod_along():
    simulation = waiting()
    simulation.run(until=3)
    assert same_tables(simulation.fork().run(), simulation.run())
