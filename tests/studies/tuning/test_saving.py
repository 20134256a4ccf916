import json
import stat

import pytest
import yaml
from builders import node

import workbench as wb

pytestmark = pytest.mark.filterwarnings("ignore::workbench.ModelWarning")


def tuned(**config):
    config = config and {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration", **config}
    return wb.tune(wb.Scenario([node()]), wb.Policy.kubernetes(config=config or None), parallel=False)


@pytest.mark.parametrize(
    ("today", "given", "written"),
    [
        ({}, None, "/etc/kubernetes/scheduler.conf"),
        ({}, "/mine", "/mine"),
        ({}, "", ""),
        ({"clientConnection": {"kubeconfig": "/todays"}}, None, "/todays"),
        ({"profiles": [{"schedulerName": "second"}]}, None, None),
    ],
)
def test_the_scheduler_keeps_its_connection(today, given, written):
    assert tuned(**today).config(given)["clientConnection"].get("kubeconfig") == written


def test_only_the_owner_can_read_the_keys_of_extenders(tmp_path):
    extenders = [{"urlPrefix": "https://extender", "tlsConfig": {"keyData": "made-up"}}]
    tuned(extenders=extenders).save(tmp_path)
    assert yaml.safe_load((tmp_path / "config.yaml").read_text())["extenders"] == extenders
    assert stat.S_IMODE((tmp_path / "config.yaml").stat().st_mode) == 0o600
    assert [each.name for each in tmp_path.iterdir() if b"made-up" in each.read_bytes()] == ["config.yaml"]


def test_it_replaces_its_own_answer_but_not_a_configuration_that_the_user_wrote_or_edited(tmp_path):
    result = tuned()
    result.save(tmp_path)
    result.save(tmp_path, "/other")
    assert "/other" in (tmp_path / "config.yaml").read_text()
    for _ in ("edited", "without a record"):
        (tmp_path / "config.yaml").write_text("mine")
        with pytest.raises(wb.InputError, match=r"config\.yaml would be overwritten"):
            result.save(tmp_path)
        assert (tmp_path / "config.yaml").read_text() == "mine"
        (tmp_path / "tuning.json").unlink(missing_ok=True)


def test_without_checksums_a_configuration_may_have_been_edited(tmp_path):
    tuned().save(tmp_path)
    (tmp_path / "tuning.json").write_text(json.dumps({"format": "workbench-tuning/1"}))
    with pytest.raises(wb.InputError, match=r"config\.yaml would be overwritten"):
        tuned().save(tmp_path)
