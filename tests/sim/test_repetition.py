import pytest
from builders import create, node, pod
from controllers.owners import job, workload

import workbench as wb

STUCK = [node(), pod("big", cpu=99)]
IGNORE_FAILURES = {"backoffLimit": 2**31 - 1}


@pytest.mark.parametrize(
    ("objects", "events", "until", "cause"),
    [
        (STUCK, [], "1000000h", r"^until: up to 1,000,000 h .* for Pod default/big; .* limit of a year"),
        ([pod()], [], "1000000h", "^until: "),
        (STUCK, [create(1_798_761_600, node("n2"))], None, r"^events\[0\]: at: .* not from 1970"),
        ([*STUCK, pod(runtime=9 * 10**9)], [], None, "^Pod default/a: metadata.annotations.workbench/runtime: "),
        ([node(), job(pods={"runtime": 1, "fails": 1}, **IGNORE_FAILURES)], [], "1000000h", "for Job default/job"),
        ([node(), workload("Deployment", pods={"runtime": 60})], [], "1000000h", "^until: "),
        ([node(), *(pod(f"p{i}", cpu=99) for i in range(300))], [], "2000h", "limit of a year or 5,000,000 attempts"),
    ],
)
def test_a_run_that_would_only_repeat_itself_for_ages_is_refused_early(objects, events, until, cause):
    simulation = wb.Simulation(wb.Scenario(objects, events, until))
    with pytest.raises(wb.InputError, match=cause):
        simulation.run()
    assert simulation.result().summary["attempts"] < 15_000


def test_a_far_end_is_fine_where_nothing_repeats():
    assert wb.simulate(wb.Scenario([node(), pod()], until="1000000h")).end == 3.6e9


def test_a_repetition_that_something_will_end_goes_on_to_it():
    objects = [node(), pod("holder", cpu=4, runtime=60 * 86400), pod("waiter")]
    run = wb.simulate(wb.Scenario(objects, until="1000000h"))
    assert run.pods.bound.iloc[1] == pytest.approx(60 * 86400, abs=1) and len(run.attempts) > 15_000


def test_a_long_job_that_gets_on_is_no_repetition():
    run = wb.simulate(wb.Scenario([node(), job(pods={"runtime": 5}, completions=5000)], until="1000000h"))
    assert run.measures()["completed"] == 5000


def test_a_slow_scheduler_that_gets_on_is_no_repetition():
    pods = [pod(f"p{i}", cpu="1m") for i in range(5000)]
    policy = wb.Policy.kubernetes().replace(cycle="5s")
    assert wb.simulate(wb.Scenario([node(cpu=99, pods=5000), *pods], until="1000000h"), policy).pods.bound.notna().all()
