from datetime import timedelta

import pytest

from workbench import InputError
from workbench.model.units import go_duration, nanoseconds, scheduler_units, thousandths


@pytest.mark.parametrize(
    ("quantity", "millicores"),
    [("249600u", 250), ("+100m", 100), ("25e-2", 250), (0.5, 500), (1, 1000), (0.0001, 1), (1e-7, 1), (".1", 100)],
)
def test_cpu_is_rounded_up_to_millicores(quantity, millicores):
    assert scheduler_units("cpu", thousandths(quantity)) == millicores


@pytest.mark.parametrize(
    ("quantity", "size"),
    [("1.5Gi", 3 * 2**29), ("129E6", 129 * 10**6), ("1E", 10**18), ("100m", 1), ("1288490188800m", 1288490189)],
)
def test_memory_is_rounded_up_to_bytes(quantity, size):
    assert scheduler_units("memory", thousandths(quantity)) == size


@pytest.mark.parametrize(
    ("quantity", "message"),
    [
        ("2Gb", "2G or 2Gi"),
        ("2GiB", "2G or 2Gi"),
        ("1K", "1k or 1Ki"),
        ("-1", "negative"),
        (True, "not a"),
        ("", "not a"),
    ],
)
def test_a_bad_quantity_is_refused(quantity, message):
    with pytest.raises(InputError, match=message):
        thousandths(quantity)


@pytest.mark.parametrize(
    ("duration", "time"),
    [
        ("300ms", 3 * 10**8),
        ("2m30s", 150 * 10**9),
        ("1.5h", 5400 * 10**9),
        ("1\u00b5s", 1000),
        (0.1, 10**8),
        (timedelta(minutes=1), 60 * 10**9),
        ("0", 0),
    ],
)
def test_a_duration_is_exact_and_can_be_written_back(duration, time):
    assert nanoseconds(duration) == nanoseconds(go_duration(time)) == time


@pytest.mark.parametrize("duration", ["-1s", -1, "1d", "soon", "", True, float("nan"), float("inf"), "9999999h"])
def test_a_bad_duration_is_refused(duration):
    with pytest.raises(InputError):
        nanoseconds(duration)
