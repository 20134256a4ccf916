import random
from itertools import permutations

import pytest
from builders import create, delete, node, patch
from device_builders import CLASS, DRIVER, allocated, cards, claim, template, thing, user, want

import workbench as wb


def judged(*objects, policy=None):
    return wb.explain(wb.Scenario([node(), CLASS, *objects, user(claim="c")]), policy)["a"]


def picks(*objects):
    return [each.replace(f"{DRIVER}/n1/", "") for each in judged(*objects).devices["n1"]["c"]]


def play(objects, events=(), policy=None, **options):
    run = wb.simulate(wb.Scenario([CLASS, *objects], events), policy, **options)
    return run.pods.set_index(run.pods.pod.str.removeprefix("default/"))


def test_an_earlier_request_gives_way_to_a_later_one():
    assert picks(cards(devices=[{"x": 1}, {"x": 0}]), claim("c", want(), want(where="A.x == 1"))) == ["r0=d1", "r1=d0"]


def test_the_first_alternative_that_can_be_met_is_taken():
    assert picks(cards(), claim("c", [want(3), want(2), want(1)])) == ["r0/s1=d0", "r0/s1=d1"]


def test_the_search_finds_the_first_answer_of_a_search_through_every_order():
    draws = random.Random(0)
    for _ in range(40):
        devices = [{"x": draws.randrange(3), "root": draws.randrange(2)} for _ in range(5)]
        least = [draws.randrange(3) for _ in range(3)]
        first = next(
            (
                [f"r{place}=d{device}" for place, device in enumerate(order)]
                for order in permutations(range(5), 3)
                if all(devices[device]["x"] >= x for device, x in zip(order, least, strict=True))
                and len({devices[device]["root"] for device in order}) == 1
            ),
            None,
        )
        objects = cards(devices=devices), claim("c", *(want(where=f"A.x >= {x}") for x in least), same="root")
        assert picks(*objects) == first if first else not judged(*objects).feasible


def test_an_alternative_that_asks_for_all_gets_just_one_as_in_1_34_3():
    assert picks(cards(devices=[{"x": 1}] * 3), claim("c", [want(where="A.x == 0"), want("all")])) == ["r0/s1=d0"]


@pytest.mark.parametrize(
    ("devices", "reason"),
    [(9, "cannot allocate all claims"), (10, "timed out trying to allocate devices"), (31, "timed out trying")],
)
def test_a_hopeless_search_ends_where_the_real_one_times_out(devices, reason):
    assert reason in judged(cards(devices=devices), claim("c", want(devices + 1))).refused["n1"]["reason"]


def test_the_limit_follows_the_filter_timeout():
    patient = wb.Policy.kubernetes().with_plugin("DynamicResources", args={"filterTimeout": "0s"})
    assert "cannot allocate" in judged(cards(devices=12), claim("c", want(13)), policy=patient).message


def test_only_a_pools_latest_generation_counts_and_all_needs_the_whole_pool():
    newer = cards(devices=1, name="newer", generation=2, slices=2)
    assert not judged(cards(), newer, claim("c", want(2))).feasible
    assert judged(cards(), newer, claim("c", want("all"))).message.endswith("n1 is currently being updated")


def test_a_device_that_several_nodes_reach_is_given_out_once():
    pods = play([node(), node("n2"), cards("rack", 1, allNodes=True), template(), user("a"), user("b")])
    assert pods.bound.notna().tolist() == [True, False]


def test_pods_take_turns_on_a_device_and_the_tables_count_it():
    scenario = wb.Scenario([CLASS, node(), cards(devices=1), template(), user("a", runtime=10), user("b", runtime=10)])
    run = wb.simulate(scenario)
    assert run.pods.bound.tolist() == pytest.approx([0, 10], abs=0.2)
    assert run.pods.devices.tolist() == [f"{DRIVER}/n1/d0"] * 2
    assert run.measures().utilisation_gpu == pytest.approx(1, abs=0.02)
    assert "UnschedulablePodUpdatePodGeneratedResourceClaim" in set(run.moves.event)


def test_a_shared_claim_is_freed_when_its_last_pod_ends():
    sharing = [user("a", "c", runtime=5), user("b", "c", runtime=9)]
    pods = play([node(), cards(devices=1), claim(), claim("other"), *sharing], [create(1, user("late", "other"))])
    assert pods.bound.tolist() == pytest.approx([0, 0, 9], abs=0.2)


def test_a_dumps_claim_holds_its_device_until_its_pod_ends():
    old = user("old", nodeName="n1", runtime=20)
    old["status"] = {"resourceClaimStatuses": [{"name": "gpu", "resourceClaimName": "old-gpu"}]}
    objects = [node(), cards(devices=1), template(), allocated("old-gpu", consumers=["old"], owner="old"), old, user()]
    assert play(objects).bound["a"] == pytest.approx(20, abs=0.2)
    assert play(objects, controllers="none").message["a"].endswith("ResourceClaim not created yet")


def test_a_claim_that_nobody_has_is_moved_to_a_node_that_its_pod_can_use():
    objects = [node(unschedulable=True), node("n2"), cards(), cards("n2"), allocated("c"), user(claim="c")]
    assert play(objects, controllers="none").node["a"] == "n2"


def test_a_pod_that_comes_back_under_its_name_gets_a_new_claim():
    pods = play([node(), cards(devices=1), template(), user()], [delete(5, "Pod", "a"), create(5, user())])
    assert pods.bound.tolist() == pytest.approx([0, 5], abs=0.2)


def test_a_late_template_is_found_at_the_controllers_next_retry():
    assert play([node(), cards(), user()], [create(3, template())]).bound["a"] == pytest.approx(5.15, abs=0.1)


def test_devices_that_were_reserved_come_back_if_a_later_plugin_refuses():
    class NotA(wb.Plugin):
        def permit(self, pod, state, node):
            return wb.Status.unschedulable("no") if pod.name == "a" else None

        def events(self):
            return []

    objects = [node(), cards(devices=1), claim(), claim("d"), user("a", "c"), user("b", "d")]
    assert play(objects, policy=wb.Policy.kubernetes().with_plugin(NotA())).bound.notna().tolist() == [False, True]


def test_a_quota_on_a_class_holds_a_claim_back_at_its_largest_alternative():
    hard = {"gpu.deviceclass.resource.k8s.io/devices": 3}
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": hard}}
    pods = play([node(), cards(devices=4), quota, template([want(1), want(2)]), user(runtime=10), user("b")])
    assert pods.bound["a"] < 1
    assert 10 < pods.bound["b"] < 11


def test_the_older_form_of_the_api_reads_the_same():
    older = cards(devices=[{"x": 0}, {"x": 1}])
    older["spec"]["devices"] = [{"name": each.pop("name"), "basic": each} for each in older["spec"]["devices"]]
    request = thing("ResourceClaim", "c", spec={"devices": {"requests": [{"name": "r0", **want(where="A.x == 1")}]}})
    assert picks(older, request) == ["r0=d1"]


def test_a_field_behind_a_gate_gets_a_warning():
    tainted = cards(devices=1)
    tainted["spec"]["devices"][0]["taints"] = [{"key": "hot", "effect": "NoSchedule"}]
    with pytest.warns(wb.ModelWarning, match="taints in Device is ignored"):
        assert picks(tainted, claim()) == ["r0=d0"]


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (claim("c", want(where="A.x ==")), r"ResourceClaim default/c: .*expression: this does not compile"),
        (claim("c", want(allocationMode="All")), "All takes no count"),
        (cards(driver=DRIVER), "needs one of nodeName"),
        (user() | {"spec": {"containers": [{}], "resourceClaims": [{"name": "gpu"}]}}, "exactly one of"),
    ],
)
def test_bad_objects_are_named(manifest, message):
    with pytest.raises(wb.InputError, match=message):
        wb.simulate(wb.Scenario([manifest]))


def test_a_release_before_1_34_places_a_pod_without_its_claims():
    with pytest.warns(wb.ModelWarning, match="resourceClaims"):
        pods = play([node(), cards(devices=1), template(), user("a"), user("b")], policy="1.32")
    assert pods.bound.notna().all()


def test_caching_and_forks_change_nothing():
    draws = random.Random(1)
    objects = [CLASS, template(want(2)), *map(node, "abc"), *(cards(name, 5) for name in "abc")]
    events = [create(at, user(f"p{at}", runtime=draws.randint(3, 15))) for at in range(20)]
    scenario = wb.Scenario(objects, [*events, patch(20, "Node", "a", metadata={"labels": {"x": "y"}})])
    plain = wb.Simulation(scenario, _cache=False).run()
    forked = wb.Simulation(scenario)
    forked.run(until=9.5)
    assert plain.pods.bound.notna().all()
    assert forked.fork().run().attempts.equals(plain.attempts)


def test_pods_that_wait_for_their_claims_are_not_asked_about_those_of_others(monkeypatch):
    from workbench.scheduler.plugins import DynamicResources

    asked, hint = [], DynamicResources._claim_could_help
    monkeypatch.setattr(DynamicResources, "_claim_could_help", lambda *given: asked.append(1) or hint(*given))
    pods = play([node(), cards(devices=100), template(), *(user(f"p{number}", runtime=0.1) for number in range(100))])
    assert pods.bound.notna().all()
    assert len(asked) < 600


def test_slices_in_a_dump_of_1_33_show_that_its_gate_is_on():
    old = node()
    old["status"]["nodeInfo"] = {"kubeletVersion": "v1.33.2"}
    with pytest.warns(UserWarning, match="1.33"):
        pods = play([old, cards(devices=1), template(), user("a"), user("b")])
    assert pods.bound.notna().sum() == 1


def test_explain_with_controllers_makes_the_claim_of_a_template():
    scenario = wb.Scenario([node(), CLASS, cards(), template(), user()])
    assert list(wb.explain(scenario, controllers="all")["a"].devices["n1"].values()) == [[f"r0={DRIVER}/n1/d0"]]
