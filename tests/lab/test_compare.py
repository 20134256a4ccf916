import subprocess
import sys
from pathlib import Path

import pytest
from builders import create, delete, node, pod
from matplotlib import pyplot

import workbench as wb

ROOT = Path(__file__).parents[2]


def waiter(room_at, *more, name="waiter", cpu=2):
    events = [create(1.3, pod(name, cpu, labels={"app": "w"})), delete(room_at, "Pod", "hog"), *more]
    return wb.simulate(wb.Scenario([node(), pod("hog", 4, nodeName="n1")], events, until=20))


def test_times_within_the_tolerance_agree():
    assert wb.compare(waiter(5), waiter(5.1)).differences.empty
    assert len(wb.compare(waiter(5), waiter(5.1), tolerance="50ms").differences) == 1


def test_the_first_differing_attempt_is_shown():
    comparison = wb.compare(waiter(5), waiter(9))
    (row,) = comparison.differences.itertuples()
    assert (row.pod, row.differs, row.attempt, round(row.model_time), round(row.real_time)) == (
        "default/waiter",
        "time",
        2,
        5,
        9,
    )
    assert comparison.totals.loc["wait_mean"].tolist() == pytest.approx([3.7, 7.7, 3.7 / 7.7], abs=0.02)
    assert "first part at 5.0" in repr(comparison)


def test_a_retry_a_result_or_a_pod_that_one_run_lacks():
    assert wb.compare(waiter(5), waiter(30)).differences.differs.tolist() == ["attempts"]
    assert wb.compare(waiter(5), waiter(5, cpu=8)).differences.differs.tolist() == ["message"]
    assert wb.compare(waiter(5), waiter(5, create(7, pod("extra")))).differences.differs.tolist() == ["existence"]


def test_a_controllers_pods_pair_off_whatever_their_names():
    assert wb.compare(waiter(5, name="w-abcde"), waiter(5, name="w-vwxyz")).differences.empty


def test_runs_with_no_pods_can_be_shown():
    empty = wb.simulate(wb.Scenario([node()], until=1))
    comparison = wb.compare(empty, empty)
    assert "0 of 0 pods" in comparison._repr_html_()
    pyplot.close(comparison.plot()[0].figure)


def test_the_picture_has_both_runs_and_names_the_pod():
    above, below = wb.compare(waiter(5), waiter(9)).plot()
    assert [line.get_label() for line in above.lines] == ["model", "real"]
    assert [label.get_text() for label in below.get_yticklabels()] == ["waiter"]
    pyplot.close(above.figure)


@pytest.mark.slow
def test_the_command_compares_two_folders(tmp_path):
    waiter(5).save(tmp_path / "a")
    waiter(9).save(tmp_path / "b")
    command = [sys.executable, "-m", "workbench", "compare", tmp_path / "a"]
    assert "0 of 1 pods agree" in subprocess.check_output([*command, tmp_path / "b"], text=True)
    assert subprocess.run([*command, tmp_path], capture_output=True).returncode == 2


@pytest.fixture(scope="module")
def rush():
    check = [sys.executable, Path(__file__).with_name("check_contended.py"), ROOT / "data/lab/rush"]
    return subprocess.run(check, capture_output=True, text=True).stdout.splitlines()


MISSED = pytest.mark.xfail(reason="the model's median is too high: see docs/fidelity.md", strict=True)


@pytest.mark.parametrize(
    "figure",
    [
        *(f"1.34 {measure}" for measure in ("attempts", "wait_median", "wait_p95")),
        *("1.30 attempts", pytest.param("1.30 wait_median", marks=MISSED), "1.30 wait_p95"),
    ],
)
@pytest.mark.slow
def test_the_model_is_within_bounds_of_the_recorded_rush(rush, figure):
    (line,) = (line for line in rush if line.startswith(figure))
    assert line.endswith(": ok")
