import gzip
import json

import builders
import pandas as pd
import pytest
from notebook_builders import workbench

import workbench as wb
from workbench.inputs import read_table

GPU = "nvidia.com/gpu"
HEADER = "; Version: 2.2\n; Acknowledge: J\u00f6rg\n;\n; MaxNodes: 3\n; MaxProcs: 8 (4, 4)\n"


def row(number, submit=0, run=100, used=2, asked=-1, estimate=-1, status=1, user=1):
    return f"{number:5} {submit} -1 {run}\t{used} 12.50 -1 {asked} {estimate} -1 {status} {user} 4 -1 -1 -1 -1 -1\n"


@pytest.fixture
def log(tmp_path):
    def write(*rows, header=HEADER, name="log.swf", encode=str.encode):
        (tmp_path / name).write_bytes(encode(header + "".join(rows)))
        return tmp_path / name

    return write


def play(scenario):
    return wb.simulate(scenario, wb.Policy.kubernetes().replace(admission="easy"))


def test_each_row_is_a_job_with_a_pod_for_each_processor(log):
    run = play(wb.read(log(row(1, used=8, estimate=300), row(2, 5, 0, used=-1, asked=3, user=-1), row(2, 9, 7.5))))
    assert run.nodes.cpu.tolist() == [3, 3, 2]
    assert run.jobs[["job", "pods", "created", "runtime", "estimate", "state"]].to_numpy().tolist() == [
        ["user-1/job-1", 8, 0, 100, 300, "completed"],
        ["default/job-2", 3, 5, 0, 0, "completed"],
        ["user-1/job-2-2", 2, 9, 7.5, 7.5, "completed"],
    ]
    assert set(run.pods.cpu) == {1}
    assert run.measures(of="jobs", by="group").jobs.to_dict() == {"4": 3}


def test_rows_that_cannot_be_played_are_counted(log):
    cancelled = [row(1, run=-1, used=-1, asked=4, status=5), row(2, run=0, status=5), row(3, run=50, status=5)]
    scenario = wb.read(log(*cancelled, row(4, run=-1), row(5, used=0), row(6, submit=-1), row(7, status=0)))
    assert [each.key[2] for each in scenario.events] == ["job-3", "job-7"]
    assert scenario.about["left_out"] == {
        "cancelled before they started": 2,
        "with no run time": 1,
        "with no processors": 1,
        "with no submit time": 1,
    }


def test_a_job_that_ran_in_parts_is_played_once(log):
    summed = [row(1, run=30), row(1, run=10, status=2), row(1, -1, run=20, status=3)]
    run = play(wb.read(log(*summed, row(2, 5, run=40, status=2), row(2, -1, run=2, status=4))))
    assert run.jobs[["created", "runtime"]].to_numpy().tolist() == [[0, 30], [5, 42]]


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("log.swf.gz", lambda text: gzip.compress(text.encode("latin-1"))),
        ("log.swf.gz", str.encode),
        ("LOG.SWF", lambda text: text.replace("\n", "\r\n\r\n").encode("utf-8-sig")),
        ("log.swf", lambda text: text.lower().encode("utf-16")),
    ],
)
def test_a_log_reads_alike_however_it_was_saved(log, name, encode):
    plain, other = wb.read(log(row(1), name="plain.swf")), wb.read(log(row(1), name=name, encode=encode))
    assert (other.objects, other.events[0].body) == (plain.objects, plain.events[0].body)


@pytest.mark.parametrize(
    ("header", "cpus"), [("; MaxProcs: 300\n", [300]), ("; MaxNodes: 2\n; MaxProcs: -1\n", [1, 1])]
)
def test_one_size_in_the_header_is_enough(log, header, cpus):
    run = play(wb.read(log(row(1, used=sum(cpus)), header=header)))
    assert (run.nodes.cpu.tolist(), run.jobs.state.tolist()) == (cpus, ["completed"])


def test_other_nodes_replace_those_of_the_header(log, tmp_path):
    wb.Scenario([builders.node("mine")]).save(tmp_path / "nodes.yaml")
    assert play(wb.read(log(row(1)), tmp_path / "nodes.yaml")).nodes.node.tolist() == ["mine"]


def test_larger_pods_round_a_job_up(log):
    scenario = wb.read(log(row(1, used=3), row(2, used=10), header="; MaxProcs: 16\n"), processors_per_pod=4)
    assert play(scenario).pods.cpu.tolist() == [3, 4, 4, 4]
    assert "Rounded up to whole pods: 1." in scenario.about["description"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (HEADER + row(1)[:20], {}, "line 6: 6 fields in place of 18"),
        (HEADER + row(1, run="1h"), {}, "line 6: run time: '1h' is not a number"),
        (HEADER + row(1, run="1e30"), {}, "line 6: runtime: .*limit"),
        (HEADER + row(1, used=2.5), {}, "allocated processors: '2.5' is not a whole number"),
        (HEADER + row(1, used=10**9), {}, "1,000,000,000 pods"),
        (HEADER + row(1), {"processors_per_pod": 4}, "a pod of 4 does not fit"),
        (HEADER + row(1, run=-1), {}, "no job to play: 1 with no run time"),
        ("", {}, "no job to play"),
        (row(1), {}, "MaxProcs: no input has nodes"),
        ("; MaxProcs: 1,024\n" + row(1), {}, "MaxProcs: '1,024' is not a whole number"),
    ],
)
def test_a_bad_log_is_refused_with_its_cause(log, text, options, message):
    with pytest.raises(wb.InputError, match=f"log.swf: .*{message}"):
        wb.read(log(text, header=""), **options)


def test_a_download_that_broke_off_is_refused(log):
    with pytest.raises(wb.InputError, match="gzip file is damaged"):
        wb.read(log(row(1), name="log.swf.gz", encode=lambda text: gzip.compress(text.encode())[:-20]))


def test_the_command_says_what_it_left_out(log, tmp_path):
    path, out = log(row(1, used=4), row(2, run=-1)), tmp_path / "out"
    result = workbench("run", path, "--processors-per-pod", "2", "--out", out)
    assert "1 job of log.swf, as 2 pods. Left out: 1 with no run time." in result.stdout + result.stderr
    assert json.loads((out / "run.json").read_text())["scenario"]["left_out"] == {"with no run time": 1}


def gpu_nodes():
    size = {"cpu": 64, "memory": "64Gi", GPU: 8, "pods": 110}
    return [{"kind": "Node", "metadata": {"name": name}, "status": {"capacity": size}} for name in ("a", "b")]


def test_a_row_for_two_nodes_is_a_job_of_two_pods():
    table = {"arrival": [0, 1], "runtime": 60, "pods": [2, None], "total_gpu": [16, 1], "total_cpu": [9, 1]}
    table |= {"memory": "1Gi", "tenant": ["Team A", "\u56e2\u961f"], "estimate": ["5m", None]}
    run = play(read_table(pd.DataFrame(table)).extend(gpu_nodes()))
    assert run.jobs[["job", "pods", "estimate", "state"]].to_numpy().tolist() == [
        ["team-a/job-1", 2, 300, "completed"],
        ["tenant/job-2", 1, 60, "completed"],
    ]
    assert run.pods.requests[0] == {"cpu": 4.5, "memory": 2**30, GPU: 8}


def test_tenants_that_are_spelt_nearly_alike_are_kept_apart_aloud():
    with pytest.warns(wb.ModelWarning, match="the tenants 'vision' and 'Vision' are kept apart"):
        scenario = read_table(pd.DataFrame({"arrival": [0, 1], "tenant": ["Vision", "vision"]}))
    assert [each.key[1] for each in scenario.events] == ["vision-2", "vision"]
    assert scenario.about["tenants"] == {"vision-2": "Vision"}


def test_single_pods_take_a_tenant_and_an_estimate():
    table = pd.DataFrame({"arrival": [0], "runtime": 60, "cpu": 1, "tenant": "ml", "estimate": 2})
    jobs = play(read_table(table, units={"estimate": "m"}).extend(gpu_nodes())).jobs
    assert jobs[["kind", "tenant", "estimate"]].to_numpy().tolist() == [["Pod", "ml", 120]]


def test_gpus_that_do_not_divide_are_rounded_up_aloud():
    with pytest.warns(wb.ModelWarning, match=r"row 0: the GPUs do not divide .* \(2 of 2 rows\)"):
        scenario = read_table(pd.DataFrame({"arrival": [0, 1], "runtime": 1, "pods": 2, "total_gpu": 3}))
    assert play(scenario.extend(gpu_nodes())).jobs.requests[0][GPU] == 4


def test_a_row_that_fits_no_node_is_named(tmp_path):
    wb.Scenario(gpu_nodes()).save(tmp_path / "nodes.yaml")
    (tmp_path / "jobs.csv").write_text("arrival,gpu\n0,8\n1,16\n2,0.5\n")
    with pytest.warns(wb.ModelWarning, match=r"jobs.csv: line 3: no node is large enough .*1 of 3 rows.* total_gpu"):
        wb.read(tmp_path / "jobs.csv", tmp_path / "nodes.yaml")


def test_a_count_of_nodes_that_is_not_mapped_is_named():
    with pytest.warns(wb.ModelWarning, match="no use is made of the columns 'node_num';"):
        read_table(pd.DataFrame({"at": [0], "node_num": 2, "node": "n1", "pod": "a"}), columns={"arrival": "at"})


@pytest.mark.parametrize("pods", [0, 1.5, "many", 10**6])
def test_a_bad_number_of_pods_is_refused(pods):
    with pytest.raises(wb.InputError, match="row 0: pods: "):
        read_table(pd.DataFrame({"arrival": [0], "pods": [pods]}))


def test_a_tenant_is_the_same_however_its_accents_are_encoded():
    scenario = read_table(pd.DataFrame({"arrival": [0, 1], "pods": 1, "tenant": ["Caf\u00e9", "Cafe\u0301"]}))
    assert [each.key[1] for each in scenario.events] == ["cafe", "cafe"]
