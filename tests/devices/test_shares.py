import json
import random

import pandas as pd
import pyarrow.parquet as parquet
import pytest
from builders import create, node
from device_builders import CLASS, DRIVER, GPU, cards, gpu_node, sharer, template, user, whole
from notebook_builders import workbench

import workbench as wb
from workbench.inputs import read_table


def play(objects, events=(), policy=None, **options):
    return wb.simulate(wb.Scenario(objects, events), policy, **options)


class Emptiest(wb.Plugin):
    def choose_device(self, pod, state, nodes):
        return nodes.devices().free[0].argmax()


def test_a_share_goes_to_the_fullest_gpu_with_room_and_never_spans_two():
    run = play([gpu_node(), sharer("a", 600), sharer("b", 700), sharer("c", 300), sharer("d", 500)])
    assert run.pods.devices.fillna("").tolist() == ["0", "1", "1", ""]
    assert "1 Insufficient workbench/gpu-milli" in run.pods.message[3]


def test_whole_gpus_and_shared_ones_keep_apart_until_the_last_share_ends():
    pods = [whole("first"), sharer("a", 100, runtime=5), sharer("b", 100, runtime=8), whole("second"), sharer("c", 900)]
    run = play([gpu_node(), *pods[:4]], [create(9, pods[4])])
    assert run.pods.bound.tolist() == pytest.approx([0, 0, 0, 8, float("nan")], abs=0.1, nan_ok=True)


def test_a_plugin_chooses_the_gpu_and_the_choice_outlasts_the_scheduler():
    policy = wb.Policy.kubernetes().with_plugin(Emptiest())
    simulation = wb.Simulation(
        wb.Scenario([gpu_node(), sharer("a", 300), sharer("b", 300)], [create(5, whole("c"))]), policy
    )
    simulation.run(until=1)
    simulation = simulation.fork(wb.Policy.kubernetes())
    assert simulation.run().pods.devices.fillna("").tolist() == ["0", "1", ""]
    assert simulation.run().pods.bound.isna().tolist() == [False, False, True]


def test_a_gpu_without_room_is_the_plugins_fault():
    class First(wb.Plugin):
        def choose_device(self, pod, state, nodes):
            return 0

    with pytest.raises(wb.PluginError, match=r"First failed in ChooseDevice for pod default/b: .* one of \[1\]"):
        play([gpu_node(), sharer("a", 600), sharer("b", 600)], policy=wb.Policy.kubernetes().with_plugin(First()))


def test_a_plugin_sees_counted_and_published_gpus_as_arrays():
    class Look(wb.Plugin):
        def filter(self, pod, state, nodes):
            self.seen = nodes.devices(), nodes.get("n2").devices()

    pinned = sharer("a", 250, nodeName="n1")
    pinned["metadata"]["annotations"] = {"workbench/gpu-device": "1"}
    objects = [CLASS, gpu_node(gpus=3), node("n2"), cards("n2"), template(), pinned, whole("b", nodeName="n1"), user()]
    objects[-1]["metadata"]["name"] = "claimer"
    scenario = wb.Scenario(objects, [create(1, sharer("c", 1))])
    simulation = wb.Simulation(scenario, wb.Policy.kubernetes().with_plugin(Look()))
    simulation.run()
    (free, exists), named = simulation.plugins["Look"].seen
    assert free.tolist() == [[0, 750, 1000], [0, 1000, 0]]
    assert exists.tolist() == [[True, True, True], [True, True, False]]
    assert named == {f"{DRIVER}/n2/d0": 0, f"{DRIVER}/n2/d1": 1000}


def test_claims_and_shares_never_get_the_same_device():
    objects = [CLASS, node(), cards(), template(), sharer("a", 600), user("b", runtime=10)]
    run = play(objects, [create(1, sharer("c", 600, runtime=5)), create(12, user("d"))])
    assert run.pods.devices.str[-2:].tolist() == ["d0", "d1", "d1", "d1"]
    assert run.pods.bound.tolist() == pytest.approx([0, 0, 10, 15], abs=0.2)


def test_preemption_clears_one_gpu_and_no_more():
    low = [sharer(name, milli, priority=rank) for name, milli, rank in [("a", 600, 3), ("b", 500, 1), ("c", 450, 2)]]
    run = play([gpu_node(), *low], [create(1, sharer("urgent", 550, priority=9))])
    assert run.pods.end_reason.fillna("").tolist() == ["", "preempted", "", ""]
    assert run.pods.devices.iloc[-1] == "1"


def test_no_gpu_is_ever_overfull_and_caching_changes_nothing():
    draws = random.Random(0)
    events = []
    for at in range(150):
        fields = {"runtime": draws.randint(5, 40), "priority": draws.choice([0, 0, 0, 5])}
        make, amount = draws.choice([(sharer, 250), (sharer, 400), (sharer, 700), (whole, 1), (whole, 2)])
        events.append(create(at, make(f"p{at}", amount, terminationGracePeriodSeconds=1, **fields)))
    scenario = wb.Scenario([gpu_node(name, 4) for name in "abc"], events)
    run = wb.simulate(scenario)
    assert run.attempts.equals(wb.Simulation(scenario, _cache=False).run().attempts)
    pods = run.pods.assign(gpus=run.pods.requests.str.get(GPU))
    for moment in pods.bound.dropna():
        held = pods[(pods.bound <= moment) & (pods.ended > moment)]
        shared = held.groupby(["node", "devices"]).gpus.sum()
        assert (shared <= 1 + 1e-9).all()
        whole_ones = held[held.devices.isna()].groupby("node").gpus.sum()
        assert (whole_ones.add(shared.groupby("node").size(), fill_value=0) <= 4).all()


def test_the_measures_count_shares_gpu_by_gpu():
    # 0.8 of a GPU is free, as two slivers that neither pod could use.
    measures = play([gpu_node(), sharer("a", 600), sharer("b", 600)], until=1000).measures()
    assert measures.utilisation_gpu == pytest.approx(0.6, abs=0.001)
    assert measures.stranded_gpus == pytest.approx(0.8, abs=0.001)


def test_a_table_keeps_its_fractions():
    table = read_table(pd.DataFrame({"arrival": [0, 1, 2], "gpu": [0.25, 0.1 + 0.2, 1]}))
    run = wb.simulate(table.extend([gpu_node()]))
    assert run.pods.requests.str.get(GPU).tolist() == [0.25, 0.3, 1]
    assert run.pods.bound.notna().all()


def test_a_generated_size_may_be_a_share_and_the_load_counts_it():
    scenario = wb.workloads.batch_cluster({"g": {"count": 4, "gpu": 2}}, sizes={"s": {"gpu": 0.25}}, load=0.5, hours=2)
    run = wb.simulate(scenario)
    assert set(run.pods.requests.str.get(GPU)) == {0.25}
    assert run.measures().utilisation_gpu == pytest.approx(0.5, abs=0.1)
    with pytest.raises(wb.InputError, match="whole GPUs or a part of one"):
        wb.workloads.batch_cluster(sizes={"s": {"gpu": 1.5}})


def test_the_trace_keeps_its_shares_on_request(tmp_path):
    header = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,creation_time,deletion_time,scheduled_time\n"
    (tmp_path / "pods.csv").write_text(header + "a,1000,1,1,460,,LS,0,100,0\nb,1000,1,1,540,,LS,1,100,1\n")
    (tmp_path / "nodes.csv").write_text("sn,cpu_milli,memory_mib,gpu,model\nn1,8000,100,1,T4\n")
    for shares, bound in (False, 100), (True, 1):
        scenario = wb.workloads.openb(tmp_path / "pods.csv", tmp_path / "nodes.csv", shares=shares)
        assert wb.simulate(scenario).pods.bound[1] == pytest.approx(bound, abs=0.1)
    files = "--pods", tmp_path / "pods.csv", "--nodes", tmp_path / "nodes.csv"
    done = workbench("run", "--trace", "openb", *files, "--shares", "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert wb.load(tmp_path / "out").pods.requests.str.get(GPU).tolist() == [0.46, 0.54]


def test_a_folder_from_before_the_devices_column_opens(tmp_path):

    run = play([gpu_node(), whole("a")], until=10)
    run.save(tmp_path)
    for name in ("pods.parquet", "residents.parquet"):
        parquet.write_table(parquet.read_table(tmp_path / name).drop_columns("devices"), tmp_path / name)
    info = json.loads((tmp_path / "run.json").read_text())
    del info["files"]
    (tmp_path / "run.json").write_text(json.dumps(info))
    assert wb.load(tmp_path).measures().utilisation_gpu == run.measures().utilisation_gpu


@pytest.mark.parametrize(
    ("requests", "message"),
    [({"workbench/gpu-milli": 1500}, "more than one GPU"), ({"workbench/gpu-milli": 5, GPU: 1}, "not for both")],
)
def test_a_share_is_of_one_gpu(requests, message):
    manifest = whole("a")
    manifest["spec"]["containers"][0]["resources"]["requests"] = requests
    with pytest.raises(wb.InputError, match=message):
        play([manifest])


def test_a_fraction_of_a_counted_gpu_is_refused_as_by_the_api_server():
    with pytest.raises(wb.InputError, match=r"whole number.*workbench/gpu-milli"):
        play([gpu_node(), whole("a", 0.5)])


def test_churn_counts_shares_and_makes_no_copy_that_lacks_its_claim():
    dump = wb.Scenario([gpu_node(gpus=4), sharer("a", 250, nodeName="n1"), user("b", nodeName="n1")])
    scenario = wb.workloads.churn(dump, load=0.5)
    assert scenario.about["offered_load"][GPU] == 0.5
    assert {event.body["metadata"]["labels"]["size"] for event in scenario.events} == {"0.25-gpu"}


def test_the_lab_refuses_shares():
    with pytest.raises(wb.InputError, match="cannot share a GPU"):
        wb.lab.run(wb.Scenario([gpu_node(), sharer("a", 500)]))


@pytest.mark.parametrize("admission", ["fifo", "easy", "drf"])
def test_a_job_queue_counts_shares(admission):
    jobs = read_table(pd.DataFrame({"arrival": [0, 1, 2], "runtime": 100, "pods": [10, 3, 1], "gpu": [0.1, 0.6, 1]}))
    run = wb.simulate(jobs.extend([gpu_node(gpus=3)]), wb.Policy.kubernetes().replace(admission=admission))
    assert run.jobs.requests.str.get(GPU).tolist() == [1, 1.8, 1]
    assert run.jobs.admitted.tolist() == pytest.approx([0, 1, 100], abs=2)
