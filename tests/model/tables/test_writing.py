import csv
import unicodedata

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tectum.files.tables import Labels, read_table, write_table

COLUMNS = ("label", "n", "a", "b")
TEXT = st.text("ab'\"=+-@#%/,;|\t\n 1é猫", max_size=6)


@given(st.lists(st.tuples(TEXT, st.integers(-(2**63), 2**63 - 1), st.floats(-1e300, 1e300))))
@example([("#a", 0, 0), ("'=a", 1, 0), (" a ", 2, 0), ("a\nb\nc", 3, 0), ("-1", 4, 0)])
@example([("a\nb\nc", 3, 0), ("a\n# b", 3, 0)])
def test_what_is_written_reads_back_equal(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("table") / "table.csv"
    with write_table(path, COLUMNS) as write:
        for label, n, a in rows:
            write({"label": [label], "n": np.array([n]), "a": np.array([a]), "b": np.array([True])})
    table = read_table(path, COLUMNS)
    found = zip(table.texts("label"), table.integers("n"), table.numbers("a"), strict=True)
    assert list(found) == [(unicodedata.normalize("NFC", label), n, a) for label, n, a in rows]


def test_no_cell_is_a_formula(tmp_path):
    names = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "a;=1"]
    with write_table(tmp_path / "a.csv", ["=label"]) as write:
        write({"=label": Labels(np.arange(len(names)), names)})
    for separator in ",;":
        with (tmp_path / "a.csv").open(newline="") as file:
            cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
        assert len(cells) == 7 and not any(cell[0] in "=+-@\t" for cell in cells)


def test_plain_cells_have_no_quotes_and_missing_ones_are_empty(tmp_path):
    with write_table(tmp_path / "a.csv", ["x", "label"]) as write:
        write({"x": np.array([1.5, np.nan]), "label": Labels(np.array([-1, 0]), ["car"])})
    assert (tmp_path / "a.csv").read_text() == "x,label\n1.5,\n,car\n"


def test_rows_may_change_once_they_are_given(tmp_path):
    column = np.zeros(50_000, int)
    with write_table(tmp_path / "a.csv", ["x"], header=False) as write:
        for column[:] in range(9):
            write({"x": column})
    assert (tmp_path / "a.csv").read_text().split() == [n for n in "012345678" for _ in column]


def test_interrupted_table_leaves_the_old_one(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), write_table(tmp_path / "a.csv", ["x"]) as write:
        write({"x": np.arange(9)})
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
