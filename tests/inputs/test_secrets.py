import json

import pytest
from builders import node, patch, pod
from volume_builders import storage_class, volume

import workbench as wb

SECRET = "made0up0secret00"
TEXTS = [
    '{"postgres": {"instances": [{"username": "dd", "password": "$"}]}}',
    '{"escaped": "{\\"api_key\\":\\"$\\"}"}',
    '[{"name": "DB_PASSWORD", "value": "$"}]',
    "instances:\n- host: db\n  password: $",
    "postgres://app:$@db/app",
    "redis://:$@cache:6379",
    "amqp://app:a/b$@queue",
    "https://$@github.com/org/repo",
    "app:$@tcp(db:3306)/app",
    "jdbc:oracle:thin:app/$@//db:1521/app",
    "jdbc:mysql://db/app?user=app&password=$",
    "https://api.example.com/v1?access_token=$",
    "https://store.example.com/blob?sv=1&sig=$",
    "https://hooks.example.com/services/T0/B0/$",
    "Server=db;Uid=app;Pwd=$;",
    "AccountName=a;AccountKey=$",
    "host=db password = $",
    "run --db-password $",
    'proxy_set_header X-Auth "Bearer $";',
    "postgres://app:$#1@%%host%%/app",
    "app:$@%(host)s",
    '["mysqldump", "--password", "$"]',
    "mysqldump -uroot -p$ shop",
    "curl -u admin:$ db",
    'proxy_set_header X-Api-Key "$";',
    "password           $",
    "SECRET_KEY_BASE=$",
    "{'name': 'DB_PASSWORD', 'value': '$'}",
    '{"auths": {"registry": {"auth": "$"}}}',
    "SharedAccessSignature=$",
    "requirepass $",
    "user=app;pw=$",
    "https://x/?u=postgres%3A%2F%2Fapp%3A$%40db",
    "<password>$</password>",
    "-----BEGIN RSA PRIVATE KEY-----\n$",
]


def saved(scenario, tmp_path):
    scenario.save(tmp_path / "saved.yaml")
    assert wb.read(tmp_path / "saved.yaml").objects == scenario.objects
    return (tmp_path / "saved.yaml").read_text()


@pytest.mark.parametrize("text", TEXTS)
def test_a_secret_inside_a_text_is_withheld_wherever_it_stands(text, read, tmp_path):
    text = text.replace("$", SECRET)
    metadata = {"name": "a", "annotations": {"example.com/note": text}}
    scenario = read(
        pod() | {"metadata": metadata},
        node() | {"metadata": metadata},
        {"kind": "Job", "metadata": {"name": "a"}, "spec": {"template": {"metadata": metadata}}},
        {"apiVersion": "x.io/v1", "kind": "Database", "metadata": {"name": "a"}, "spec": {"url": text, "all": [text]}},
        storage_class(parameters={"source": text}),
        {"kind": "Scenario", "about": {"description": text}, "events": [patch(1, "Pod", "a", metadata=metadata)]},
    )
    assert SECRET not in saved(scenario, tmp_path)


def test_a_secret_under_a_telling_name_is_withheld(read, tmp_path):
    names = ("example.com/db-password-prod", "DB_PASS", "x.io/license-key")
    scenario = read(
        pod() | {"metadata": {"name": "a", "annotations": dict.fromkeys(names, SECRET)}},
        volume("v", mountOptions=[f"user=app%{SECRET}"]),
        storage_class(mountOptions=[SECRET], parameters={"restuserkey": SECRET, "x.io/password": SECRET}),
        {"apiVersion": "x.io/v1", "kind": "Flow", "metadata": {"name": "a"}, "spec": {"apiToken": 20_270_101}},
        {
            "apiVersion": "x.io/v1",
            "kind": "Flow",
            "metadata": {"name": "b"},
            "spec": [{"name": "token", "value": SECRET}],
        },
    )
    text = saved(scenario, tmp_path)
    assert SECRET not in text and "20270101" not in text


@pytest.mark.parametrize(
    "text",
    [
        "s3://bucket/data?version=3",
        "https://example.com:8443/docs/@team",
        "ann@example.com",
        "git@github.com:org/repo.git",
        "registry.example.com/app:1.2@sha256:0123",
        '{"max_tokens": 4096, "secretName": "tls"}',
        "2027-01-01T12:00:00Z",
        "bypass: true",
    ],
)
def test_ordinary_annotations_stay_for_plugins_to_read(text, read):
    scenario = read(pod() | {"metadata": {"name": "a", "annotations": {"example.com/note": text}}})
    assert scenario.objects[0]["metadata"]["annotations"] == {"example.com/note": text}


def test_images_labels_and_resources_that_sound_secret_stay(read):
    labels = {"name": "token", "value": "1", "password": "reset"}
    container = {"name": "c", "image": "shop/reset-password:1.0", "resources": {"limits": {"example.com/token": 1}}}
    written = pod(labels=labels, containers=[container])
    assert read(written).objects == (written,)


@pytest.mark.parametrize(("name", "form"), [("checksum/secret", "{}"), ("example.com/url", "postgres://app:{}@db")])
def test_templates_that_differ_only_in_a_secret_still_differ(name, form, read):
    def job(number, secret):
        template = {"metadata": {"annotations": {name: form.format(secret)}}}
        return {"kind": "Job", "metadata": {"name": f"job-{number}"}, "spec": {"template": template}}

    a, b, again = (each["spec"] for each in read(*map(job, range(3), "aba")).objects)
    assert a == again != b


@pytest.mark.parametrize(
    "template",
    [
        lambda secret: {"metadata": {"annotations": {"checksum/secret": secret}}},
        lambda secret: {"metadata": {"annotations": {"url": f"postgres://app:{secret}@db"}}},
        lambda secret: {"spec": {"containers": [{"name": "c", "env": [{"name": "A", "value": secret}]}]}},
    ],
)
def test_a_new_secret_differs_from_one_that_a_saved_scenario_withholds(template, read, write, tmp_path):
    old, new = ({"kind": "Job", "metadata": {"name": each}, "spec": {"template": template(each)}} for each in "ab")
    read(old).save(tmp_path / "saved.yaml")
    old, new = wb.read(tmp_path / "saved.yaml", write(new)).objects
    assert old["spec"] != new["spec"]


CONFIG = {
    "apiVersion": "kubescheduler.config.k8s.io/v1",
    "kind": "KubeSchedulerConfiguration",
    "extenders": [{"urlPrefix": f"https://app:{SECRET}@extender/?key={SECRET}", "tlsConfig": {"keyData": SECRET}}],
    "profiles": [{"pluginConfig": [{"name": "LoadWatcher", "args": {"provider": {"token": SECRET}}}]}],
}


@pytest.mark.filterwarnings("ignore::workbench.ModelWarning")
def test_a_configurations_keys_reach_no_scenario_run_folder_or_miss(read, tmp_path):
    assert SECRET not in saved(read(CONFIG, node()), tmp_path)
    policy = wb.Policy.kubernetes(config=CONFIG)
    assert SECRET not in json.dumps(wb.simulate(wb.Scenario(), policy).info)
    deaf = wb.per_node("Deaf", filter=lambda pod, node: not node.pods, events=[])
    misses = wb.check_hints(deaf, policy=policy, scenarios=3).save(tmp_path)
    assert misses and all(SECRET not in each.read_text() for each in misses)
