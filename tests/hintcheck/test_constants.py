import workbench as wb
from workbench.hintcheck.constants import constants_of


def test_the_words_of_a_function_are_found_and_those_of_its_adapter_are_not():
    plugin = wb.per_node("Gold", filter=lambda pod, node: node.labels.get("tier") == "gold")
    assert list(constants_of(plugin)) == ["tier", "gold"]
