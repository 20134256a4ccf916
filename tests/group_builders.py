"""Short ways to write pod groups, and to play them under 1.37."""

from builders import pod

import workbench as wb

POLICY = wb.Policy.kubernetes("1.37", feature_gates="GenericWorkload=true")


def group(name="g", min_count=3, whole=False, **spec):
    """With no ``min_count`` its policy is basic. A ``whole`` one is evicted all at once."""
    spec["schedulingPolicy"] = {"gang": {"minCount": min_count}} if min_count else {"basic": {}}
    if whole:
        spec["disruptionMode"] = {"all": {}}
    return {"apiVersion": "scheduling.k8s.io/v1beta1", "kind": "PodGroup", "metadata": {"name": name}, "spec": spec}


def member(name, of="g", **fields):
    return pod(name, schedulingGroup={"podGroupName": of}, **fields)


def members(count=3, of="g", **fields):
    return [member(f"{of}-{number}", of, **fields) for number in range(count)]


def gang(name="g", size=3, priority=0, whole=False, **fields):
    return [group(name, size, whole, priority=priority), *members(size, name, priority=priority, **fields)]


def play(objects, events=(), until=None, policy=POLICY, **options):
    return wb.simulate(wb.Scenario(objects, events, until), policy, **options)


def bound(run):
    """By name: when each pod that got a node did, to a tenth of a second."""
    pods = run.pods.dropna(subset="bound")
    return dict(zip(pods.pod.str.removeprefix("default/"), pods.bound.round(1), strict=True))


def preempted(run):
    tables = run.pods, run.residents
    return sorted(name[len("default/") :] for each in tables for name in each.pod[each.end_reason == "preempted"])
