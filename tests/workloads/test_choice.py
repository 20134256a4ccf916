import shutil

import pytest
from builders import create, node, pod

from workbench import InputError, ModelWarning, Scenario
from workbench.api.workload import workload
from workbench.workloads import batch_cluster, openb, openb_trace


@pytest.mark.parametrize(
    ("name", "objects", "until"),
    [("calm", 20, 7200), ("fast", 20, 480), ("sparse", 2, 69 * 3600), ("backlog", 1020, 300), ("gpu", 18, 6 * 3600)],
)
def test_each_name_is_a_generated_workload(name, objects, until):
    scenario = workload(name)
    assert (len(scenario.objects), scenario.until) == (objects, until)


def test_options_override_a_named_workload_unless_they_are_none():
    chosen = workload("fast", seed=3, load=0.5, hours=0.1, runtime=None)
    assert chosen.events == batch_cluster(load=0.5, hours=0.1, seed=3, runtime="20s").events


def test_the_trace_is_found_in_a_folder_in_a_list_or_beside_its_pod_list(trace):
    expected = openb(*trace, load=0.95).events
    for source in (str(trace[0].parent), [trace[1], str(trace[0])], trace[0]):
        assert workload(source).events == expected


def test_the_trace_is_downloaded_by_name(trace, monkeypatch):
    monkeypatch.setattr(openb_trace, "fetch", lambda name: trace[0].parent / name)
    assert workload("openb", load=0.5, first=3).events == openb(*trace, load=0.5, first=3).events


def test_a_variant_picks_among_a_folders_pod_lists(trace):
    folder = trace[0].parent
    shutil.copy(trace[0], folder / "openb_pod_list_cpu0.csv")
    assert "openb_pod_list_default.csv" in workload(folder).about["files"]
    assert "openb_pod_list_cpu0.csv" in workload(folder, variant="cpu0").about["files"]
    with pytest.raises(InputError, match=r"there is no openb_pod_list_gpuspec33\.csv"):
        workload(folder, variant="gpuspec33")


def test_a_dump_is_played_as_it_is_until_a_load_is_given(tmp_path):
    Scenario([node(), pod(nodeName="n1")]).save(tmp_path / "dump.yaml")
    assert workload(tmp_path / "dump.yaml").events == ()
    assert workload([tmp_path / "dump.yaml"], load=0.5, runtime="10s").about["workload"] == "churn"


def test_an_option_that_the_source_cannot_take_is_named_in_a_warning(tmp_path, trace):
    Scenario([node()], [create("1s", pod())]).save(tmp_path / "own.yaml")
    with pytest.warns(ModelWarning, match="load, hours: not applied to files"):
        assert len(workload(tmp_path / "own.yaml", load=0.9, hours=1).events) == 1
    with pytest.warns(ModelWarning, match="tenants: not applied to the openb trace"):
        workload(trace[0], tenants=3)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("spares", {}, "no such workload, file or folder; did you mean 'sparse'"),
        ([], {}, "source: expected one of"),
        ("", {}, "source: expected one of"),
        ("calm", {"tenant": 2}, "tenant: no workload has this option; did you mean 'tenants'"),
    ],
)
def test_a_slip_is_named(source, options, message):
    with pytest.raises(InputError, match=message):
        workload(source, **options)
