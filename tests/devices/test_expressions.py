"""Each answer is what kube-scheduler 1.34.3 or its API server gave."""

import subprocess
import sys

import pytest

import workbench as wb
from workbench.model import cel

ATTRIBUTES = {"i": ("int", 3), "s": ("string", "nv h100"), "v": ("version", "1.2.3-rc.1"), "b": ("bool", True)}
CARD = cel.Traits("g.io", tuple((f"g.io/{name}", each) for name, each in ATTRIBUTES.items()), (("g.io/m", "1.5Gi"),))


def answer(expression):
    expression = expression.replace("A.", "device.attributes['g.io'].").replace("M", "device.capacity['g.io'].m")
    return cel.evaluate(expression, CARD)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("A.i == 3.0 && A.b == true", True),
        ("size(A.s) > 1.5", True),
        ("A.z == 1 || true", True),
        ("A.z == 1", "no such key: z"),
        ("A.?z.orValue(7) == 7", True),
        ("!has(device.capacity['zz'].m)", True),
        ("device.attributes['zz'].i == 3", "no such key: i"),
        ("size(device.attributes['zz.io']) == 0 && size(device.attributes) == 1", True),
        ("device.attributes[?'zz.io'].hasValue() && !('zz.io' in device.attributes)", True),
        ("cel.bind(d, device.attributes, !has(d['zz.io'].i))", True),
        ("device.attributes['g.io'].exists(name, value, name == 'i' && value == 3)", True),
        (r"A.s.find('[[:digit:]]+') == '100' && A.s.findAll('(\\pL)(\\pL*)') == ['nv', 'h']", True),
        ("cel.bind(device, device.attributes['g.io'], device.i == 3)", True),
        ("cel.bind(d, device, d.driver == 'g.io')", True),
        ("M == quantity('1536' + 'Ki') || M.asInteger() > 5 && sign(M) == 1", True),
        ("quantity('1e3') == quantity('1k')", True),
        ("quantity('1.5').asInteger() == 1", "cannot convert value to integer"),
        ("A.v.isLessThan(semver('1.2.3-rc.10')) && A.v.isLessThan(semver('1.2.3'))", True),
        ("semver('v01.02', true).minor() == 2", True),
        ("semver('v1.2.3').major() == 1", 'Invalid character(s) found in major number "v1"'),
        ("A.v == '1'", "no such overload"),
        ("'1' == A.v", False),
        ("A.v != '1'", True),
        ("A.s == 'a == 1'", False),
        ("A.s.compareTo(semver('1.0.0')) == 1", "no such overload: compareTo(string, kubernetes.Semver)"),
        ("A.i / 0 == 1", "division by zero"),
        ("A.s.split(' ')[5] == 'a'", "index out of bounds: 5"),
        ("A.s.findAll('[0-9]').size() == 3 && sets.intersects([3], [A.i]) && [1, 2].sum() == 3", True),
        (
            "A.i",
            "CEL result of type int could not be converted to bool: unsupported type conversion from 'int' to bool",
        ),
    ],
)
def test_an_expression_gives_what_it_gave_on_the_real_scheduler(expression, expected):
    assert answer(expression) == expected


@pytest.mark.parametrize(
    "expression", ["M > quantity('1')", "M == '1'", "device.driver", "device.driver ==", "f(1)", "device.name == 'a'"]
)
def test_what_the_api_server_refuses_is_bad_input(expression):
    with pytest.raises(wb.InputError, match=r"does not compile|must give true or false"):
        answer(expression)


@pytest.mark.parametrize("expression", ["isIP(A.s)", "[1].indexOf(A.i) == 0"])
def test_a_function_that_only_the_real_scheduler_has_is_not_called_a_mistake(expression):
    with pytest.raises(wb.InputError, match="not modelled"):
        answer(expression)


def test_a_run_without_selectors_does_not_load_cel():
    script = "import sys, workbench as wb; wb.simulate(wb.workloads.batch_cluster(hours=0.01)); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "workbench.model.cel" in loaded and "cel_expr_python" not in loaded
