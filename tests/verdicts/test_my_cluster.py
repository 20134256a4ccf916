"""`my_cluster.ipynb` on other dumps than its sample. Its cells run in this process."""

import ast
from pathlib import Path

import matplotlib
import nbformat
import pytest
from builders import node, pod
from controllers.owners import owned, workload
from matplotlib import pyplot

import workbench as wb

NOTEBOOK = Path(__file__).parents[2] / "notebooks/my_cluster.ipynb"
ZONED = [node(f"{zone}{number}", labels={"topology.kubernetes.io/zone": zone}) for zone in "abc" for number in (1, 2)]
TERM = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}
APART = {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [TERM]}}}


def dumped(name, nodes, **pods):
    """A Deployment, with a pod on each of these nodes."""
    labels, names = {"app": name, "pod-template-hash": "1"}, [each["metadata"]["name"] for each in nodes]
    running = [pod(f"{name}-1-{place}", labels=labels, nodeName=each, **pods) for place, each in enumerate(names)]
    return [
        workload("Deployment", name, pods, replicas=len(nodes)),
        *(owned(each, "ReplicaSet", f"{name}-1") for each in running),
    ]


@pytest.fixture
def ask(tmp_path):
    def run(objects, **parameters):
        wb.Scenario(objects).save(tmp_path / "dump.yaml")
        cells = [cell.source for cell in nbformat.read(NOTEBOOK, 4).cells if cell.cell_type == "code"]
        names, said = {}, []
        exec(cells[0], names)
        names |= {"dump": tmp_path / "dump.yaml", "seeds": 2, **parameters}
        for cell in cells[1:-1]:
            *statements, last = ast.parse(cell).body
            exec(ast.unparse(statements), names)
            shown = (eval if isinstance(last, ast.Expr) else exec)(ast.unparse(last), names)
            said += [shown.data] if isinstance(shown, names.get("Markdown", ())) else []
        return "\n".join(said), names

    matplotlib.use("agg")
    yield run
    pyplot.close("all")


def test_losing_a_zone_names_the_deployment_and_its_anti_affinity(ask):
    words, _ = ask([*ZONED, *dumped("web", ZONED, **APART)])
    assert "Losing `zone=a` leaves Deployment `default/web` (anti-affinity) short." in words


def test_with_priorities_it_is_the_victims_that_are_short(ask):
    objects = [*ZONED, *dumped("high", ZONED[:2], cpu=4, priority=9), *dumped("low", ZONED[2:], cpu=4)]
    words, names = ask(objects)
    assert "Losing `zone=a` leaves Deployment `default/low` (too little cpu) short. Pods preempted: 2." in words
    assert (names["tolls"] >= 0).all(axis=None)


@pytest.mark.parametrize("minutes", [0.5, 5])
def test_a_loss_is_not_safe_just_because_nothing_is_evicted_yet(ask, minutes):
    words, _ = ask([*ZONED, *dumped("web", ZONED)], minutes=minutes)
    assert ("safe" in words, words.count("(node down)"), "raise `minutes`" in words) == (False, 3, True)


def test_a_large_zone_needs_more_minutes_than_a_small_one(ask):
    large = [node(f"a{number}", labels={"topology.kubernetes.io/zone": "a"}) for number in range(3, 20)]
    assert "raise `minutes`" in ask([*ZONED, *large, *dumped("web", large)], minutes=7)[0]


def test_api_is_not_taken_for_api_worker(ask):
    objects = [*ZONED, *dumped("api", ZONED[:2]), workload("Deployment", "api-worker", {"cpu": 9}, replicas=3)]
    words, _ = ask(objects, deployment="default/api")
    assert "Doubling `default/api` to 4 pods fits." in words
    assert "Losing `zone=a` is safe" in words


def test_a_dump_needs_neither_zones_nor_deployments(ask):
    words, _ = ask([node("n1"), node("n2"), pod(nodeName="n1")])
    assert "Losing `node n1` takes ownerless pods with it (1)." in words
    assert "Losing `node n2` is safe" in words


def test_a_daemon_set_that_tolerates_everything_does_not_make_a_loss_unsafe(ask):
    words, _ = ask([*ZONED, workload("DaemonSet", "proxy", {"tolerations": [{"operator": "Exists"}]})])
    assert words.count("is safe") == 3


def test_autoscalers_are_told_of(ask):
    pool = {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "general"}, "spec": {}}
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "minReplicas": 6, "maxReplicas": 6}
    scaler = {"kind": "HorizontalPodAutoscaler", "metadata": {"name": "web"}, "spec": spec}
    words, _ = ask([*ZONED, *dumped("web", ZONED, **APART), pool, scaler])
    assert "`default/web` (anti-affinity, unless something that we do not model helps) short" in words
    assert "to 12 pods, which its autoscaler sets to 6, fits." in words
