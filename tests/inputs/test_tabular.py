import pytest

from workbench import InputError
from workbench.inputs.parsers.tabular import read_rows


@pytest.fixture
def rows(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return read_rows(tmp_path / "t.csv", ["name", "cpu_milli"])

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "name,cpu_milli\na,1.5\nb,2000\n",
        "name;cpu_milli\r\na;1,5\r\nb;2.000\r\n",
        "name\tcpu_milli\ra\t1.5\rb\t2 000",
        'Pods, by day\n\nName , CPU Milli,\n,,\na, 1.5,\n\nb,"2,000",\n',
        "sep=;\nname;cpu_milli\na;1.5\nname;cpu_milli\nb;2e3\n",
    ],
)
def test_a_table_reads_alike_however_it_was_saved(rows, text, encoding):
    assert [(row["name"], row.number("cpu_milli")) for row in rows(text, encoding)] == [("a", 1.5), ("b", 2000)]


def test_a_row_knows_its_line_and_lacks_no_column(rows):
    (row,) = rows("Title\n\nname,cpu_milli,end\n\na,1,NA\n")
    assert (row.line, row["gpu"], "gpu" in row, "END" in row, row.blank("end")) == (5, "", False, True, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,cpu_milli\na,many\n", "t.csv: line 2: cpu_milli: 'many' is not a number"),
        ("name,cpu_milli\na,inf\n", "'inf' is not a number"),
        ("name,cpu_milli\na,\n", "line 2: cpu_milli: this cell is empty"),
        ("name;cpu_milli\na;1,500\n", "'1,500' may be 1500 or a decimal"),
        ("name,cpu_milli\na,1,5\n", "line 2: 3 cells under 2 columns"),
        ('name,cpu_milli\n"a,1\nb,2\n', "line 2: .* quote that is not closed"),
        ("name,cpu_mili\na,1\n", "no column 'cpu_milli'; did you mean 'cpu_mili'"),
        ("name,cpu_milli,Name\na,1,b\n", "two columns are named 'name'"),
        ("name,cpu_milli\na,1\nTotal,1\n", "line 3: this looks like a row of totals"),
        ("\n", "the file is empty"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(rows, text, message):
    with pytest.raises(InputError, match=message):
        rows(text)[0].number("cpu_milli")
