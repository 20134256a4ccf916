import pytest

from workbench import InputError
from workbench.model.schema import validate
from workbench.model.selectors import LabelSelector, NodeSelector, Requirement, Taint, Toleration


@pytest.mark.parametrize(
    ("operator", "values", "matched"),
    [
        ("In", ["8"], ["8"]),
        ("NotIn", ["8"], [None, "10", "many"]),
        ("Exists", [], ["8", "10", "many"]),
        ("DoesNotExist", [], [None]),
        ("Gt", ["8"], ["10"]),
        ("Lt", ["9"], ["8"]),
    ],
)
def test_each_operator_on_a_label_that_is_missing_a_number_or_a_word(operator, values, matched):
    rule = validate(Requirement, {"key": "cores", "operator": operator, "values": values})
    assert [each for each in [None, "8", "10", "many"] if rule.matches({"cores": each} if each else {})] == matched


def test_an_empty_label_selector_matches_all_but_an_empty_node_term_matches_none():
    assert validate(LabelSelector, {}).matches({})
    assert not validate(NodeSelector, {"nodeSelectorTerms": [{}]}).matches("n1", {})


def test_a_node_needs_all_of_any_one_term():
    named = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n1"]}]}
    both = {"matchExpressions": [{"key": key, "operator": "Exists"} for key in ("ssd", "gpu")]}
    selector = validate(NodeSelector, {"nodeSelectorTerms": [named, both]})
    assert selector.matches("n1", {})
    assert selector.matches("n2", {"ssd": "", "gpu": ""})
    assert not selector.matches("n2", {"ssd": ""})


@pytest.mark.parametrize(
    ("toleration", "covers"),
    [
        ({"operator": "Exists"}, True),
        ({"key": "pool", "operator": "Exists"}, True),
        ({"key": "pool", "value": "gpu"}, True),
        ({"key": "pool"}, False),
        ({"key": "other", "operator": "Exists"}, False),
        ({"key": "pool", "value": "gpu", "effect": "NoExecute"}, False),
    ],
)
def test_a_toleration_covers_a_taint(toleration, covers):
    taint = validate(Taint, {"key": "pool", "value": "gpu", "effect": "NoSchedule"})
    assert validate(Toleration, toleration).covers(taint) is covers


@pytest.mark.parametrize(
    ("model", "fields"),
    [
        (Requirement, {"key": "a", "operator": "In"}),
        (Requirement, {"key": "a", "operator": "Exists", "values": ["b"]}),
        (LabelSelector, {"matchExpressions": [{"key": "a", "operator": "Gt", "values": ["1"]}]}),
        (Toleration, {"key": "a", "operator": "Exists", "value": "b"}),
        (Toleration, {"value": "b"}),
    ],
)
def test_an_operator_must_suit_its_values(model, fields):
    with pytest.raises(InputError, match="operator"):
        validate(model, fields)
