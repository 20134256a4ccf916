import json

import pytest

import workbench as wb


@pytest.fixture
def write(tmp_path):
    def write(*documents, name="in.json"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_text("\n".join(each if isinstance(each, str) else json.dumps(each) for each in documents))
        return path

    return write


@pytest.fixture
def read(write):
    return lambda *documents, **options: wb.read(write(*documents), **options)
