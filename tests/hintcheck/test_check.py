from pathlib import Path
from types import SimpleNamespace

import pytest
from builders import create, delete, node, pod

import workbench as wb
from workbench.hintcheck import wakeups
from workbench.hintcheck.judging import Trial


def alone(*events):
    return wb.per_node("Alone", filter=lambda pod, node: not node.pods, events=[wb.On("Node", "add"), *events])


def kinds(result):
    return {(miss.plugin, miss.event, miss.fault) for miss in result.misses}


def sleeps_through(miss, policy):
    """The pod is asleep at the scenario's end, and the flush then places it."""
    early, late = (wb.simulate(miss.scenario, policy, until=end).pods.set_index("pod") for end in (None, "400s"))
    return early.state[miss.pod] == "unschedulable" and late.bound[miss.pod] > 300


class Licensed(wb.Plugin):
    """A pod that names a licence needs a node that holds it."""

    def __init__(self, hint):
        self.hint = hint

    def filter(self, pod, state, nodes):
        wanted = pod.annotations.get("example.com/licence")
        lacking = [bool(wanted) and each.labels.get("example.com/holds") != wanted for each in nodes]
        return {wb.Status.unresolvable("node(s) lacked the licence"): lacking}

    def events(self):
        return [wb.On("Node", "add", "label", hint=self.hint), wb.On("Pod", "update")]


def holds(pod, old, new):
    return new.labels.get("example.com/holds") == pod.annotations.get("example.com/licence")


@pytest.mark.slow
def test_an_event_that_is_not_registered_gives_a_minimal_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = wb.check_hints(alone(), scenarios=40)
    assert kinds(result) == {("Alone", "AssignedPodDelete", "not registered")}
    assert not list(tmp_path.iterdir())
    scenario = wb.read(*result.save("found"))
    assert (len(scenario.objects), len(scenario.events)) == (3, 1)
    assert sleeps_through(result.misses[0], wb.Policy.kubernetes().with_plugin(alone()))
    with pytest.raises(AssertionError, match=r"(?s)does not register AssignedPodDelete.*delete Pod"):
        result.require()
    assert str(result) == str(wb.check_hints(alone(), scenarios=40))


@pytest.mark.slow
def test_an_inverted_hint_is_found_on_fields_that_only_the_plugin_reads():
    result = wb.check_hints(Licensed(lambda *change: not holds(*change)))
    assert ("Licensed", "NodeUpdateNodeLabel", "hint said no") in kinds(result)


def test_a_correct_plugin_passes():
    result = wb.check_hints(Licensed(holds), scenarios=60)
    assert result and result.refusals["Licensed"] > 20


@pytest.mark.parametrize(("rule", "faults"), [("none", ["lost in flight"]), ("log", [])])
@pytest.mark.slow
def test_the_in_flight_race_is_found_only_without_its_fix(rule, faults):
    policy = wb.Policy.kubernetes().replace(in_flight=rule)
    result = wb.check_hints(alone(wb.On("Pod", "delete")), policy=policy)
    assert [miss.fault for miss in result.misses] == faults


def test_an_object_that_the_plugin_looks_up_is_made_up():
    class NeedsQuota(wb.Plugin):
        def pre_filter(self, pod, state, nodes):
            quota = self.handle.get("Quota", "main", pod.namespace)
            return None if quota and quota.spec.get("open") else wb.Status.unresolvable("the quota is closed")

        def events(self):
            return [wb.On("Quota", "add")]

    assert kinds(wb.check_hints(NeedsQuota, scenarios=80)) == {("NeedsQuota", "QuotaUpdate", "not registered")}


def test_asking_a_plugin_does_not_change_what_it_says():
    class RelentsWhenPestered(wb.Plugin):
        def start(self):
            self.asked = {}

        def pre_filter(self, pod, state, nodes):
            self.asked[pod.uid] = self.asked.get(pod.uid, 0) + 1
            return wb.Status.unresolvable("not yet") if self.asked[pod.uid] < 3 else None

        def events(self):
            return []

    result = wb.check_hints(RelentsWhenPestered, scenarios=20)
    assert result.refusals["RelentsWhenPestered"] > 20 and not result.misses


def test_a_plugin_that_never_refuses_does_not_pass_until_it_gets_an_example():
    picky = wb.per_node("Picky", filter=lambda pod, node: pod.namespace != "lab" or not node.pods, events=[])
    result = wb.check_hints(picky, scenarios=20)
    assert not result and result.vacuous and "Picky never refused a pod" in str(result)
    helped = wb.check_hints(picky, examples=[pod(namespace="lab")], scenarios=20)
    assert ("Picky", "AssignedPodDelete", "not registered") in kinds(helped)


@pytest.mark.slow
def test_the_three_known_misses_of_inter_pod_affinity_are_rediscovered():
    misses = [each for each in wb.check_hints("1.34").misses if each.event == "AssignedPodDelete"]
    assert {(each.plugin, each.reason) for each in misses} == {
        ("InterPodAffinity", "node(s) didn't satisfy existing pods anti-affinity rules"),
        ("InterPodAffinity", "node(s) didn't match pod anti-affinity rules"),
        ("InterPodAffinity", "node(s) didn't match pod affinity rules"),
    }
    assert all(sleeps_through(each, "1.34") for each in misses)


def test_the_real_scheduler_shares_each_stored_miss_and_so_does_the_model():
    folders = list(Path(__file__).parents[2].glob("data/lab/hints/*/"))
    assert len(folders) > 3
    for folder in folders:
        scenario, real = wb.read(folder.with_suffix(".yaml")), wb.load(folder)
        miss = SimpleNamespace(**scenario.about["miss"], scenario=scenario)
        assert set(real.attempts.result[real.attempts.pod == miss.pod]) == {"unschedulable"}
        assert real.pods.set_index("pod").bound["default/twin"] > miss.time
        assert wb.simulate(scenario).pods.set_index("pod").state[miss.pod] == "unschedulable"


@pytest.mark.filterwarnings("ignore:the preset for 1.37")
def test_each_stored_miss_that_1_37_has_comes_with_a_paragraph_to_file():
    scenarios = [wb.read(file) for file in Path(__file__).parents[2].glob("data/lab/hints/*.yaml")]
    asleep = [
        each
        for each in scenarios
        if wb.simulate(each, "1.37").pods.set_index("pod").state[each.about["miss"]["pod"]] == "unschedulable"
    ]
    assert len(asleep) == 11
    assert all("should" in each.about["draft"] for each in asleep)


def test_a_change_during_the_attempt_is_blamed_on_the_plugin_that_refused_that_node():
    deaf = wb.per_node("Deaf", filter=lambda pod, node: not node.pods, events=[])
    nodes = [node(), node("other")]
    events = [
        create("1s", pod("late", 2, nodeSelector={"kubernetes.io/hostname": "n1"})),
        delete("1.0001s", "Pod", "resident"),
    ]
    scenario = wb.Scenario([*nodes, pod("resident", 1, nodeName="n1")], events, until="5s")
    found = Trial(scenario, wb.Policy.kubernetes().with_plugin(deaf), None).findings()
    assert [(each.plugin, each.event, each.fault) for each in found] == [
        ("Deaf", "AssignedPodDelete", "not registered")
    ]


def test_only_the_second_of_two_deletions_makes_room():
    residents = [pod(name, 2, nodeName="n1") for name in "ab"]
    events = [create("1s", pod("big", 4)), delete("5s", "Pod", "a"), delete("9s", "Pod", "b")]
    table = wakeups(wb.simulate(wb.Scenario([node(), *residents], events)))
    assert table.to_numpy().tolist() == [["AssignedPodDelete", "NodeResourcesFit", 2, 1, 0.5]]


@pytest.mark.slow
def test_a_hint_that_raises_does_not_pass():
    with pytest.raises(wb.PluginError, match="its hint"):
        wb.check_hints(Licensed(lambda pod, old, new: old.labels != new.labels))


class MostlyMasked(wb.Plugin):
    """It refuses what NodeResourcesFit refuses, and does not hear of deletions."""

    def filter(self, pod, state, nodes):
        return {wb.Status.unschedulable("node(s) were full"): nodes.free("cpu") < pod.requests.get("cpu", 0)}

    def events(self):
        return [wb.On("Node", "add", "allocatable")]


def test_a_plugin_that_a_built_in_filter_would_hide_is_exercised():
    result = wb.check_hints(MostlyMasked, scenarios=40)
    [miss] = [each for each in result.misses if each.event == "AssignedPodDelete"]
    assert miss.first and "first=True" in str(miss)
    assert sleeps_through(miss, wb.Policy.kubernetes().with_plugin(MostlyMasked(), first=True))


def test_a_policy_whose_own_plugin_is_hardly_heard_does_not_pass():
    policy = wb.Policy.kubernetes().without_plugin("InterPodAffinity").without_plugin("PodTopologySpread")
    result = wb.check_hints(policy.with_plugin(MostlyMasked()), scenarios=30)
    assert not result and result.inconclusive and "Check it alone" in str(result)


def test_a_few_refusals_are_no_pass():
    result = wb.check_hints(alone(wb.On("Pod", "delete")), scenarios=2)
    assert not result and not result.vacuous and "inconclusive" in str(result)


def test_refusals_that_are_never_lifted_are_no_pass():
    result = wb.check_hints(wb.per_node("Never", filter=lambda pod, node: False, events=[]), scenarios=20)
    assert not result and result.refusals["Never"] > 20 and "0 of those pods got a node later" in str(result)


def test_a_miss_is_saved_beside_a_file_of_its_name(tmp_path):
    result = wb.check_hints(alone(), scenarios=10)
    [first] = result.save(tmp_path)
    assert result.save(tmp_path) == [first]
    first.write_text("mine")
    [second] = result.save(tmp_path)
    assert (first.read_text(), second.name) == ("mine", "2-Alone-AssignedPodDelete.yaml")
