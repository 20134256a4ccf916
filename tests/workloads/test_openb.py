import hashlib
import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pooch
import pytest

from workbench import InputError
from workbench.model.decoder import Decoder
from workbench.workloads import openb, openb_files

GPU = "nvidia.com/gpu"


def pods_of(scenario):
    decoder = Decoder(note=pytest.fail)
    return {each.key[2]: decoder.pod(each.body, now=each.at_ns) for each in scenario.events}


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_without_a_load_the_trace_is_replayed_as_published(trace):
    scenario = openb(*trace)
    assert {name: (pod.created, pod.runtime) for name, pod in pods_of(scenario).items()} == {
        "train": (0, 89_900),
        "infer": (600, 600),
        "never": (50_000, 300),
        "blink": (50_600, 0),
    }
    assert (len(scenario.objects), scenario.until) == (3, None)


def test_a_pod_takes_whole_gpus_of_the_models_that_it_names(trace):
    scenario = openb(*trace)
    pods, nodes = pods_of(scenario), [Decoder().node(each) for each in scenario.objects]
    assert pods["infer"].requests == {"cpu": 1500, "memory": 1000 * 2**20, GPU: 1}
    assert pods["train"].labels == {"size": "8-gpu", "qos": "Burstable"}
    assert [node.name for node in nodes if pods["train"].spec.selects_node(node.name, node.labels)] == ["large"]
    assert scenario.about["gpu_requests_rounded_up"] == 1


def test_a_load_clips_runtimes_folds_lulls_and_scales_arrivals(trace):
    scenario = openb(*trace, load=0.5)
    pods = pods_of(scenario).values()
    span = (8 * 3600 + 600 + 300) / (8 * 0.5)
    assert [node["metadata"]["name"] for node in scenario.objects] == ["large"]
    assert [pod.runtime for pod in pods] == [3600, 600, 300, 1]
    assert [pod.created for pod in pods] == pytest.approx([span * each / 4800 for each in (0, 600, 4200, 4800)])
    facts = {"nodes": 3, "nodes_kept": 1, "gpus_kept": 8, "runtimes_clipped": 2, "gaps_capped": 1, "arrival_span": span}
    assert {name: scenario.about[name] for name in facts} == pytest.approx(facts)
    for change in ("load 0.5", "1 of 3 nodes", "rounded up", "clipped", "capped", "7,425 s"):
        assert change in scenario.about["description"]


def test_nodes_are_thinned_until_the_pods_fill_them_nineteen_times(trace):
    pods, nodes = trace
    header = pods.read_text().splitlines()[0]
    pods.write_text("\n".join([header, *(f"p{n},1000,1024,1,1000,,LS,Running,{n},{n + 9},{n}" for n in range(380))]))
    rows = (f"n{n:02},{64_000 + 1000 * n},262144,2,T4" for n in range(40))
    nodes.write_text("\n".join(["sn,cpu_milli,memory_mib,gpu,model", *rows]))
    assert [node["metadata"]["name"] for node in openb(pods, nodes, 1).objects] == [f"n{n:02}" for n in range(3, 40, 4)]


def test_the_scenario_names_its_files_but_not_their_folder(trace):
    about = openb(*trace).about
    assert about["files"] == {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in trace}
    assert str(trace[0].parent) not in json.dumps(about)
    assert "USENIX ATC 2023" in about["credit"]


def test_a_pod_that_no_node_can_take_is_counted(trace):
    edit(trace[0], "V100|A10|V100", "T4")
    assert openb(*trace).about["pods_that_fit_no_node"] == 1


@pytest.mark.parametrize(
    ("part", "names"),
    [
        ({"first": 1}, ["train"]),
        ({"span": (0, 0.5)}, ["train", "infer"]),
        ({"span": [0.5, 1]}, ["never", "blink"]),
        ({"span": (0.25, 1), "first": 2}, ["infer", "never"]),
    ],
)
def test_a_part_of_the_trace_can_be_taken(trace, part, names):
    assert list(pods_of(openb(*trace, **part))) == names


def test_a_spreadsheets_export_gives_the_same_scenario(trace):
    clean = openb(*trace, load=0.9).events
    edit(trace[0], "V100,Burstable", "v100,BURSTABLE")
    header, *rows = trace[0].read_text().replace(",600,", ",600.0,").replace(",", ";").replace(".", ",").splitlines()
    trace[0].write_text("\r\n".join(["My export", "", header.upper(), *reversed(rows), ";;;"]), encoding="utf-8-sig")
    assert openb(*trace, load=0.9).events == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1500", "lots", "line 3: cpu_milli: 'lots' is not a number"),
        ("1500", "-1", "line 3: cpu_milli: -1 is negative"),
        (",1,250", ",0.5,250", "line 3: num_gpu: 0.5 is not a whole number"),
        ("1200", "1e30", "line 3: deletion_time: 1e30 is past the limit"),
        ("1200", "500", "line 3: deletion_time: 500 is before the scheduled_time, 600"),
        ("never", "infer", "line 4: name: 'infer' is used twice; the first is on line 3"),
        ("never", "Never ran", "line 4: name: 'Never ran' is not a name"),
        ("blink", "Total", "line 5: .* row of totals"),
        ("V100|A10", "V100 or A10", "line 2: gpu_spec: 'V100 OR A10' is not a label's value"),
        ("scheduled_time", "schedule_time", "no column 'scheduled_time'; did you mean 'schedule_time'"),
    ],
)
def test_a_bad_cell_is_named_with_its_file_and_line(trace, old, new, message):
    edit(trace[0], old, new)
    with pytest.raises(InputError, match=f"openb_pod_list_default.csv: .*{message}"):
        openb(*trace)


def test_a_list_without_times_is_refused_as_such(trace):
    trace[0].write_text("name,cpu_milli,memory_mib,num_gpu,gpu_milli\na,1000,1024,2,1000\n")
    for arguments in ({"pods": trace[0]}, {"variant": "multigpu20"}):
        with pytest.raises(InputError, match="multigpu lists have no times"):
            openb(nodes=trace[1], **arguments)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"load": -1}, "load: "),
        ({"load": 1, "first": 1}, "load: these pods are all created at one time"),
        ({"span": (0.5, 0.5)}, "holds none of the 4 pods"),
        ({"variant": "cpu0"}, "give it or pods, not both"),
    ],
)
def test_a_bad_argument_is_named(trace, options, message):
    with pytest.raises(InputError, match=message):
        openb(*trace, **options)


@pytest.fixture
def publisher(trace, tmp_path, monkeypatch):
    """A server on loopback that publishes the made-up trace, and an empty cache."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=trace[0].parent))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache" / name)
    monkeypatch.setattr(openb_files, "URL", f"http://127.0.0.1:{server.server_port}/")
    for path in trace:
        monkeypatch.setitem(openb_files.CHECKSUMS, path.name, hashlib.sha256(path.read_bytes()).hexdigest())
    yield server
    server.shutdown()
    server.server_close()


def test_the_trace_is_downloaded_once(trace, publisher):
    local = openb(*trace)
    assert openb().events == local.events
    trace[0].unlink()
    assert openb().about == local.about


def test_a_download_with_another_checksum_is_not_used(trace, publisher):
    edit(trace[0], "1500", "1501")
    with pytest.raises(InputError, match="does not have the published checksum"):
        openb()


def test_a_failed_download_says_how_else_to_give_the_file(publisher):
    with pytest.raises(InputError, match=r"gpuspec33.csv: the download failed \(404.* give its path"):
        openb(variant="gpuspec33")
    with pytest.raises(InputError, match="did you mean 'gpuspec33'"):
        openb(variant="gpu-spec33")
