"""Small random clusters in which every built-in plugin has something to say."""

from builders import node, pod
from hypothesis import strategies as st

ZONE, HOST = "topology.kubernetes.io/zone", "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
TAINT = {"key": "special", "effect": "NoSchedule"}


def term(app, key=HOST):
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}


def spread(app, key=ZONE, when="DoNotSchedule", **more):
    return {"topologySpreadConstraints": [{**term(app, key), "maxSkew": 1, "whenUnsatisfiable": when, **more}]}


SPECS = [
    {},
    {},
    {"nodeSelector": {ZONE: "a"}},
    {"tolerations": [{"key": "special", "operator": "Exists"}]},
    {"affinity": {"podAntiAffinity": {REQUIRED: [term("web")]}}},
    {"affinity": {"podAffinity": {REQUIRED: [term("db", ZONE)]}}},
    {"affinity": {"podAffinity": {PREFERRED: [{"weight": 9, "podAffinityTerm": term("web", ZONE)}]}}},
    spread("web"),
    spread("db", HOST, "ScheduleAnyway"),
]
NODE_PATCHES = [
    {"spec": {"unschedulable": True}},
    {"spec": {"unschedulable": False}},
    {"spec": {"taints": [TAINT]}},
    {"spec": {"taints": None}},
    {"metadata": {"labels": {ZONE: "a"}}},
    {"metadata": {"labels": {ZONE: None}}},
    {"status": {"allocatable": {"cpu": "6"}}},
]
POD_PATCHES = [{"metadata": {"labels": {"app": "db"}}}, {"metadata": {"annotations": {"note": "x"}}}]


def nodes(name):
    return st.builds(
        lambda cpu, zone: node(name, cpu, labels={ZONE: zone}), st.sampled_from([2, 4]), st.sampled_from("ab")
    )


def pods(name):
    return st.builds(
        lambda cpu, runtime, app, priority, spec: pod(
            name, cpu, runtime, {"app": app}, priority=priority, terminationGracePeriodSeconds=2, **spec
        ),
        st.sampled_from([1, 2, 4]),
        st.sampled_from([None, 0.5, 3]),
        st.sampled_from(["web", "db"]),
        st.sampled_from([0, 0, 5, 9]),
        st.sampled_from(SPECS),
    )
