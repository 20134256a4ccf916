import pandas as pd
import pytest
from builders import node

import workbench as wb
from workbench.inputs import read_table
from workbench.model.decoder import Decoder

GI = 2**30
CLEAN = [(0, "a", 90, {"cpu": 500, "memory": GI}), (1.5, "b", None, {"cpu": 2000, "memory": 3 * GI // 2})]


def pods(scenario):
    return [Decoder().decode(each.body, now=each.at_ns) for each in scenario.events]


def facts(scenario):
    return [(each.created, each.name, each.runtime, each.requests) for each in pods(scenario)]


@pytest.fixture
def table(write):
    return lambda text, **options: read_table(write(text, name="t.csv"), **options)


@pytest.mark.parametrize(
    "text",
    [
        "name,arrival,runtime,cpu,memory\na,0,90,500m,1Gi\nb,1.5,,2,1.5Gi",
        "Jobs of March\n\nName;Arrival;Runtime;CPU;Memory\nb;1,5;;2;1,5 Gi\n;;;;\na;0;0:01:30;0,5;1 Gi",
        "name\tarrival\truntime\tcpu\tmemory\na\t0s\t1m 30s\t.5\t1024Mi\nb\t1500ms\t\t2\t1536Mi",
        "name,arrival,runtime,cpu,memory\na,1740823200,90,500m,1Gi\nb,1740823201.5,,2,1.5Gi",
    ],
)
def test_a_table_gives_the_same_pods_however_it_was_typed(table, text):
    assert facts(table(text)) == CLEAN


@pytest.mark.parametrize(
    "dates",
    [
        ["2025-03-12T23:00:00Z", "2025-03-13T03:00:00+02:00"],
        ["12/03/2025 23:00", "13/03/2025 01:00"],
        ["3/12/2025 11:00 PM", "3/13/2025 1:00 AM"],
        ["01.03.2025 23:00:00", "02.03.2025 01:00:00"],
        ["01/03/2025 10:00", "01/03/2025 12:00"],
        ["2025/03/01 23:00", "Mar 2 2025 01:00"],
        ["0:00:00", "0 days 02:00:00"],
    ],
)
def test_dates_count_from_the_first(table, dates):
    assert [each.created for each in pods(table("\n".join(["arrival", *dates])))] == [0, 7200]


@pytest.mark.filterwarnings("ignore:.*runs for ever")
def test_a_frame_and_its_parquet_file_read_alike(tmp_path, write):
    frame = pd.DataFrame(
        {
            "job": ["a", "b"],
            "submitted": pd.to_datetime(["2025-03-01 10:00:00.0", "2025-03-01 10:00:01.5"], utc=True),
            "runtime": pd.to_timedelta(["90s", None]),
            "cpu_milli": [500, 2000],
            "memory": [1, 1.5],
        }
    ).set_index("submitted")
    options = {
        "columns": {"name": "job", "arrival": "submitted", "cpu": "cpu_milli"},
        "units": {"cpu": "m", "memory": "Gi"},
    }
    assert facts(read_table(frame, **options)) == CLEAN
    frame.to_parquet(tmp_path / "t.parquet")
    beside_nodes = wb.read(write(node()), tmp_path / "t.parquet", **options)
    assert (facts(beside_nodes), beside_nodes.objects) == (CLEAN, (node(),))


def test_a_row_can_say_where_its_pod_may_go(table):
    text = "arrival,gpu,x.io/fpga,priority,labels,group,node selector,tolerations\n0,2,1,7,a=b;c=d,ml,disk=ssd,gpu"
    (pod,) = pods(table(text, columns={"labels.team": "group"}))
    assert (pod.name, pod.priority, pod.requests) == ("pod-1", 7, {"nvidia.com/gpu": 2, "x.io/fpga": 1})
    assert (pod.labels, pod.spec.node_selector) == ({"a": "b", "c": "d", "team": "ml"}, {"disk": "ssd"})
    assert (pod.spec.tolerations[0].key, pod.spec.tolerations[0].operator) == ("gpu", "Exists")


def test_a_spreadsheets_own_dates_and_capitals_are_read(table):
    first, second = pods(table("ARRIVAL,LABELS.TEAM,NVIDIA.COM/GPU\n45728.5,ml,1\n45729,,", units={"arrival": "d"}))
    assert (first.labels, first.requests, second.created) == ({"team": "ml"}, {"nvidia.com/gpu": 1}, 12 * 3600)


def test_a_column_that_is_not_used_is_named(table):
    with pytest.warns(wb.ModelWarning, match="no use is made of the columns 'mem_gb'"):
        assert table("arrival,mem_gb\n0,4").about == {"unused_columns": ["mem_gb"]}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("time,cpu\n0,1", {}, "no column 'arrival'"),
        ("arrival,cpu", {}, "there are no rows"),
        ("arrival,memory\n0,500m", {}, "500m would be thousandths of a byte; write 500M or 500Mi"),
        ("arrival,ephemeral_storage\n0,10", {}, "ephemeral_storage: 10 would be bytes"),
        ("arrival,cpus\n0,1", {}, "cpus: unknown column; did you mean 'cpu'"),
        ("arrival,cpu\n0,1\n,1", {}, "t.csv: line 3: arrival: this row has no time"),
        ("arrival\n45728.5\n45729", {}, "seconds or a spreadsheet's dates"),
        ("arrival\n-5", {}, "line 2: arrival: '-5' is a negative time"),
        ("arrival\n1740823200000", {}, "if it does not count in s, give its unit"),
        ("arrival\n01/02/2025\n02/02/2025", {}, "the day or the month first"),
        ("arrival\n2025-01-01 10:00Z\n2025-01-01 11:00", {}, "some dates have a time zone"),
        ("arrival\n2025-01-01 10:00 CST", {}, "is not a time"),
        ("arrival,runtime\n0,1:30", {}, "runtime: '1:30' is not a duration"),
        ("arrival,memory\n0,2GB", {}, "line 2: memory: .* did you mean 2G or 2Gi"),
        ("arrival,memory\n0,512", {}, "512 would be bytes"),
        ("arrival,gpu\n0,1.5", {}, "neither a whole number of GPUs nor a share"),
        ("arrival,priority\n0,high", {}, "priority: 'high' is not a number"),
        ("arrival,labels\n0,web", {}, "is not like team=ml"),
        ("arrival\n0", {"columns": {"runtim": "x"}}, "columns: 'runtim' .* did you mean 'runtime'"),
        ("arrival,memory\n0,1", {"units": {"memory": "GB"}}, "units: memory: 'GB' is not one of"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(table, text, options, message):
    with pytest.raises(wb.InputError, match=message):
        table(text, **options)


@pytest.mark.parametrize("column", ["duration", "Elapsed", "ReqMem", "memory (MiB)", "NCPUS", "num_gpus", "end_time"])
def test_mapping_one_column_does_not_hide_another_that_holds_a_missing_field(table, column):
    with pytest.warns(wb.ModelWarning) as caught:
        table(f"submitted,user,{column}\n0,ann,4", columns={"arrival": "submitted"})
    assert f"the columns {column!r};" in str(caught[0].message)


@pytest.mark.parametrize("kind", ["float32", "Float32", "float32[pyarrow]", "float64"])
def test_a_floats_last_digits_do_not_round_a_request_up(kind):
    frame = pd.DataFrame({"arrival": [0, 1, 2], "cpu": pd.Series([0.1, 0.1 + 0.2, None], dtype=kind)})
    assert [each.requests for each in pods(read_table(frame))] == [{"cpu": 100}, {"cpu": 300}, {}]


def test_nor_do_they_in_a_file(table):
    (only,) = pods(table("arrival,cpu,memory\n0,0.30000000000000004,3.0000000000000004", units={"memory": "Gi"}))
    assert only.requests == {"cpu": 300, "memory": 3 * GI}


@pytest.mark.parametrize("word", ["n/a", "NA", "NaN", "-", "null", "#N/A"])
@pytest.mark.parametrize("column", ["runtime", "cpu", "memory"])
def test_an_unknown_amount_is_not_taken_for_none(table, column, word):
    with pytest.raises(wb.InputError, match=f"line 2: {column}: '{word}' is not a value; .* leave the cell empty"):
        table(f"arrival,{column}\n0,{word}")


def test_a_frames_missing_runtime_is_named():
    with pytest.warns(wb.ModelWarning, match=r"row 1: runtime is missing, so the pod runs for ever \(1 of 2 rows"):
        read_table(pd.DataFrame({"arrival": [0, 1], "runtime": [5, None]}))
