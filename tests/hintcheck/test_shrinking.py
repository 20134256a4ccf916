from workbench.hintcheck.sketch import Step, shrink


def test_two_steps_that_can_only_go_together_are_cut():
    cordon, needed, uncordon = (Step("later", "patch", ("Node", "", name), {}) for name in "abc")

    def still_misses(steps):
        return needed in steps and (cordon in steps) == (uncordon in steps)

    assert shrink([cordon, needed, uncordon], still_misses) == [needed]
