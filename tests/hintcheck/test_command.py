import pytest
from notebook_builders import workbench

PLUGINS = """
import workbench as wb

def alone(*events):
    return wb.per_node("Alone", filter=lambda pod, node: not node.pods, events=[wb.On("Node", "add"), *events])

deaf, sound = alone(), alone(wb.On("Pod", "delete"))
"""


@pytest.mark.slow
def test_the_exit_status_tells_a_miss_from_a_pass_and_from_bad_input(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGINS)

    def check(name):
        return workbench("check", "--plugin", f"mine.py:{name}", "--scenarios", 30, "--out", "found", cwd=tmp_path)

    assert check("sound").returncode == 0
    missed = check("deaf")
    assert missed.returncode == 1 and "Alone does not register AssignedPodDelete" in missed.stdout
    assert [path.name for path in (tmp_path / "found").iterdir()] == ["1-Alone-AssignedPodDelete.yaml"]
    mistyped = check("deef")
    assert mistyped.returncode == 2 and "deaf" in mistyped.stderr
