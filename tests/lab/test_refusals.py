"""What the lab says before it starts anything."""

import pytest
from builders import delete, node

import workbench as wb

SCENARIO = wb.Scenario([node()], until="1s")


def test_a_switch_that_no_binary_has_is_named():
    with pytest.raises(wb.InputError, match="cannot be given flush_period"):
        wb.lab.run(SCENARIO, wb.Policy.kubernetes("1.34").replace(flush_period="5s"))


def test_missing_programs_come_with_the_way_to_get_them(tmp_path):
    with pytest.raises(wb.InputError, match=r"there is no kube-scheduler in .* kubernetes-server=1\.25 etcd"):
        wb.lab.run(SCENARIO, "1.25", binaries=tmp_path)


def test_programs_of_another_release_are_refused(tmp_path):
    program = tmp_path / "kube-scheduler"
    program.write_text("#!/bin/sh\necho Kubernetes v1.33.4\n")
    program.chmod(0o755)
    with pytest.raises(wb.InputError, match=r"is release 1\.33\.4, and the policy is for 1\.34"):
        wb.lab.run(SCENARIO, binaries=tmp_path)


def test_a_program_that_dies_is_quoted(tmp_path):
    for name in ("etcd", "kube-apiserver", "kube-scheduler"):
        (tmp_path / name).write_text(
            '#!/bin/sh\n[ "$1" = --version ] && echo v1.34.3 && exit\necho Error: no room\nexit 3\n'
        )
        (tmp_path / name).chmod(0o755)
    with pytest.raises(wb.lab.LabError, match="stopped with status 3: Error: no room"):
        wb.lab.run(SCENARIO, binaries=tmp_path)


def test_a_bad_event_is_found_without_waiting_for_its_time():
    with pytest.raises(wb.InputError, match="no such object"):
        wb.lab.run(wb.Scenario([node()], [delete("1h", "Node", "n2")]))


def test_days_of_real_time_are_refused():
    with pytest.raises(wb.InputError, match="at most 24 h"):
        wb.lab.run(SCENARIO, until="48h")


def test_a_node_pool_is_refused():
    pool = {"kind": "NodePool", "apiVersion": "workbench/v1", "metadata": {"name": "spare"}}
    with pytest.raises(wb.InputError, match=r"NodePool spare: the lab has no autoscaler"):
        wb.lab.run(wb.Scenario([pool | {"spec": {"max": 1, "template": node()}}], until=2))


def test_a_changed_cost_gets_a_warning(tmp_path):
    with pytest.warns(wb.ModelWarning, match="leaves out cycle"), pytest.raises(wb.InputError):
        wb.lab.run(SCENARIO, wb.Policy.kubernetes().replace(cycle="2ms"), binaries=tmp_path)
