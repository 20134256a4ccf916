import gzip
import json
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import pytest
from builders import node, pod
from stories import play

import workbench as wb

REAL_RUNS = sorted(Path(__file__).parents[2].glob("data/lab/**/run.json"))


def exported(run, path, **window):
    """Each track's slices, after a check that those of a thread follow one another."""
    run.save_trace(path, **window)
    events = json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())[
        "traceEvents"
    ]
    titles = {event["pid"]: event["args"]["name"] for event in events if event["name"] == "process_name"}
    tracks, threads = {title: [] for title in titles.values()}, defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            assert type(event["ts"]) is type(event["dur"]) is int and event["dur"] >= 0
            json.dumps(event, allow_nan=False)
            tracks[titles[event["pid"]]].append(event)
            threads[event["tid"]].append(event)
    for slices in threads.values():
        assert all(a["pid"] == b["pid"] and a["ts"] + max(a["dur"], 1) <= b["ts"] for a, b in pairwise(slices))
    return tracks


@pytest.fixture(scope="module")
def crowded():
    return wb.simulate(wb.workloads.batch_cluster(nodes=2, load=1.3, runtime="20s", hours=0.03, seed=2), "1.32")


def test_each_attempt_is_a_slice_and_each_queue_a_track(crowded, tmp_path):
    tracks = exported(crowded, tmp_path / "trace.json")
    assert [each["name"] for each in tracks["attempts"]] == crowded.attempts.pod.tolist()
    assert len({each["tid"] for each in tracks["attempts"]}) == 1
    assert len(tracks["binding"]) == crowded.summary["scheduled"]
    depth = crowded.queue_depth()
    for queue in ("active", "backoff", "unschedulable", "gated"):
        pod_seconds = (depth[queue].to_numpy()[:-1] * depth.index.diff()[1:].to_numpy()).sum()
        assert sum(each["dur"] for each in tracks[queue]) / 1e6 == pytest.approx(pod_seconds, abs=1e-3)
    assert len({each["tid"] for each in tracks["unschedulable"]}) == depth.unschedulable.max() > 1


def test_a_loaded_run_gives_the_same_trace_and_a_window_cuts_it(crowded, tmp_path):
    crowded.save(tmp_path)
    part = exported(wb.load(tmp_path), tmp_path / "part.json.gz", start="60s", end="70s")
    assert part == exported(crowded, tmp_path / "part.json", start=60, end=70)
    slices = [each for track in part.values() for each in track]
    assert (min(each["ts"] for each in slices), max(each["ts"] + each["dur"] for each in slices)) == (60e6, 70e6)


def test_a_wait_on_permit_shows_even_if_the_end_cuts_it_short(tmp_path):
    class Hold(wb.Plugin):
        def permit(self, pod, state, node):
            return wb.Status.wait("2s" if pod.name == "a" else "1m")

    tracks = exported(play([node(), pod("a"), pod("b")], plugins=[Hold()], until=2.5), tmp_path / "trace.json")
    assert [(each["name"], each["dur"]) for each in tracks["waiting on Permit"]] == [("default/a", 2e6)]
    assert "default/b" in [each["name"] for each in tracks["in flight at the end"]]
    assert not tracks["binding"]


def test_a_run_of_the_real_scheduler_has_a_trace_but_no_attribution(tmp_path):
    real = wb.load(REAL_RUNS[0].parent)
    assert len(exported(real, tmp_path / "trace.json")["attempts"]) == len(real.attempts) > 0
    with pytest.raises(wb.InputError, match="--attribute"):
        real.why()


def test_an_empty_run_has_empty_tracks_and_one_without_attempts_is_refused(tmp_path):
    assert not any(exported(wb.simulate(wb.Scenario()), tmp_path / "trace.json").values())
    with pytest.raises(wb.InputError, match="with its pods only"):
        wb.simulate(wb.Scenario(), record="pods").save_trace(tmp_path / "trace.json")
