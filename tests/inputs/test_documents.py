import json

import pytest
from hypothesis import given, settings, strategies as st

from workbench import InputError
from workbench.inputs.parsers import documents
from workbench.inputs.parsers.documents import parse_documents, read_documents
from workbench.model.values import to_yaml


def parse(text):
    return parse_documents(text.encode(), "f.yaml")


# As kubectl 1.34 reads them.
SCALARS = {
    **dict.fromkeys(["y", "Y", "yes", "on", "ON", "True"], True),
    **dict.fromkeys(["n", "No", "off"], False),
    **dict.fromkeys(["~", "null", "NULL"]),
    "1e3": 1000,
    "129e6": 129_000_000,
    "0o10": 8,
    "010": 8,
    "08": 8,
    "0x10": 16,
    "1_000": 1000,
    "3.0": 3,
    ".5": 0.5,
    **{text: text for text in ["12:30", "2024-01-02", "2024-13-45", "=", "<<", "yEs", "123e4567", "1.2.3", "100m"]},
}


@pytest.mark.parametrize(("text", "value"), [*SCALARS.items(), ("'y'", "y"), ("!!str 1", "1"), ("!!int '3'", 3)])
def test_a_scalar_means_what_it_means_to_kubectl(text, value):
    (document,) = parse(f"a: {text}")
    assert (document["a"], type(document["a"])) == (value, type(value))


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("{a: 1, <<: {a: 2}}", {"a": 2}),
        ("{<<: {a: 2}, a: 1}", {"a": 1}),
        ("{<<: [{a: 1}, {a: 2, b: 3}]}", {"a": 1, "b": 3}),
        ("{'<<': {a: 1}}", {"<<": {"a": 1}}),
        ("{a: 1, a: 2}", {"a": 2}),
        ("{1: a, on: b}", {"1": "a", "true": "b"}),
        ('{"a": 1, b: 2}', {"a": 1, "b": 2}),
    ],
)
def test_keys_and_merges_are_kubectls(text, fields):
    assert parse(text) == [fields]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "---\r\n# nothing\r\n---\r\na: caf\u00e9\r\n---\r\nb: 3\r\n",
        '{"a": "caf\u00e9"}\r\n{"b": 3.0}',
        '{"a": "caf\\u00e9"}\n---\n{"b": 3}',
        '# YAML after all\n{"a": "caf\u00e9"}\n---\nb: 3',
        '{"a": "caf\u00e9"}\n==== START logs for container c of pod a/b ====\n{oops\n'
        '==== END logs for container c of pod a/b ====\n{"b": 3}',
    ],
)
def test_documents_read_alike_however_they_were_saved(text, encoding):
    assert parse_documents(text.encode(encoding), "f") == [{"a": "caf\u00e9"}, {"b": 3}]


def test_a_long_list_is_handed_over_one_item_at_a_time(tmp_path):
    items = [{"n": n, "text": "\U0001f600" * (n * 997 % 9000)} for n in range(40)]
    for text in json.dumps({"kind": "PodList", "items": items}, indent=4), to_yaml({"kind": "PodList", "items": items}):
        (tmp_path / "f").write_text(text, encoding="utf-8")
        assert read_documents(tmp_path / "f")[0]["items"] == items
        (shrunk,) = read_documents(tmp_path / "f", lambda item, owner: [owner["kind"], item["n"]])
        assert shrunk["items"] == [["PodList", n] for n in range(40)]


@pytest.mark.parametrize("manager", ["kubelet", "a ] b", "a [ b"])
def test_managed_fields_cost_no_field_and_no_line_number(manager):
    items = [{"managedFields": [{"manager": manager, "fieldsV1": {"f:a": {}}}], "n": n} for n in range(2000)]
    text = json.dumps({"items": items}, indent=4)
    assert [each["n"] for each in parse(text)[0]["items"]] == list(range(2000))
    line = text[: text.index('"n": 1900')].count("\n") + 1
    with pytest.raises(InputError, match=f"line {line}: this is not valid JSON"):
        parse(text.replace('"n": 1900', '"n": ]'))


TEXT = st.sampled_from([*SCALARS, "", ".inf"]) | st.text(st.characters(codec="utf-8"), max_size=8)
VALUES = st.recursive(
    TEXT | st.none() | st.booleans() | st.integers(-(2**62), 2**62) | st.floats(-1e9, 1e9),
    lambda parts: st.lists(parts, max_size=3) | st.dictionaries(TEXT, parts, max_size=3),
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(VALUES)
def test_what_we_write_reads_back_the_same(value):
    assert parse(to_yaml({"a": value})) == [{"a": value}]


LAUGHS = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 8}]\n" for n in range(12))
CHAIN = "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))
BROKEN = {
    "flow nesting": ("[" * 500_000, "nested past the limit|nesting depth"),
    "block nesting": ("- " * 500_000, "nested past the limit"),
    "JSON nesting": ('{"a":' * 500_000, "nested past the limit"),
    "mild JSON nesting": ('{"a":' * 200 + "1" + "}" * 200, "nested past the limit"),
    "nesting by alias": (CHAIN, "nested past the limit"),
    "alias expansion": (LAUGHS, "aliases expand the file past the limit"),
    "alias in its anchor": ("a: &a [*a]", "names no anchor"),
    "alias across documents": ("a: &a 1\n---\nb: *a", "line 3, column 4: this alias names no anchor"),
    "template": ("name: {{ .Release.Name }}", "render it first"),
    "tab": ("a:\n\tb: 1", "line 2, column 1: .* look for a tab"),
    "infinity": ("a: .inf", "no number .inf"),
    "binary": ("a\0b\0c\1\2", "not"),
    "JSON cut short": ('{"items": [\n{"a": 1},\n{"a": ', "line 3: this is not valid JSON: the file ends too soon"),
}


@pytest.mark.parametrize(("text", "message"), BROKEN.values(), ids=BROKEN)
def test_a_broken_or_outsized_document_is_refused(text, message):
    with pytest.raises(InputError, match=f"^f.yaml: .*{message}"):
        parse(text)


def test_a_syntax_error_does_not_quote_the_line():
    with pytest.raises(InputError) as caught:
        parse("password: hunter2: x")
    assert "hunter2" not in str(caught.value)


def test_a_file_that_is_too_large_missing_or_not_unicode_is_refused(tmp_path, monkeypatch):
    (tmp_path / "f").write_bytes("a: caf\u00e9".encode("latin-1"))
    with pytest.raises(InputError, match="save it as UTF-8"):
        read_documents(tmp_path / "f")
    with pytest.raises(InputError, match="g: No such file"):
        read_documents(tmp_path / "g")
    monkeypatch.setattr(documents, "MAX_BYTES", 3)
    with pytest.raises(InputError, match="past the limit"):
        read_documents(tmp_path / "f")
