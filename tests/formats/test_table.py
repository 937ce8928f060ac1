import numpy as np
import pytest

from sasstream.errors import BadInput
from sasstream.formats.headings import parse_unit
from sasstream.formats.table import parse_table, read_numbers

ROWS = [[0.5, 1200.25], [0.75, -3.0], [1.5, 0.04]]


@pytest.mark.parametrize(
    "text",
    [
        "0.5 1200.25\n0.75 -3\n1.5 4e-2",
        "a,b\r\n0.5,1200.25\r\n0.75,-3\r\n1.5,4E-2\r\n",
        "a\tb\r0.5\t1200.25\r0.75\t-3\r1.5\t4D-2\r",
        "\ufeffa;b\n0,5;1200,25\n0,75;-3\n1,5;0,04\n",
        "a;b\n0,5;1.200,25\n0,75;−3\n1,5;0,04\n",
        '"a","b"\n"0.5","1,200.25"\n"0.75","-3"\n"1.5","0.04"\n',
        'a,b\n"0,5","1200,25"\n"0,75",-3\n"1,5","0,04"\n',
        "Gold, 2 mm cell\n\na,b,\n-,-,\n0.5,1200.25,\n,,\n0.75,-3,\n1.5,0.04,\nSaved by hand\n",
        "# a b\n0.5 1200.25 # first\n# 0.6 7\n\n0.75 -3\n1.5 .04\nTotal 1197.29\n",
        "a b\n0.5 1200.25\na b\n0.75 -3\n1.5 0.04\n",
        "name,a,b\nx,0.5,1200.25\ny,0.75,-3\nz,1.5,0.04\nTotal,2.75,1197.29\n",
        "3 1\nsample of gold\n0.5 1200.25\n0.75 -3\n1.5 0.04\n",
        "a,b\n０．５,1200.25\n0.75,-3\n1.5,0.04\n",
        "0.5 1200.25,\n0.75 -3,\n1.5 0.04,\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    table = parse_table(text.encode())
    assert table.values.tolist() == ROWS
    assert not table.damaged


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows of numbers"),
        ("a,b\n", "no rows of numbers"),
        ("1,5\n2,5\n", "may be one number or two"),
        ("relative acceptance\n1,5\n2,5\n", "may be one number or two"),
        ("a;b\n1;1,200\n2;3,400\n", "decimals or thousands"),
        ("1 2\n3 4\n5 x\n7 8\n", "line 3 is not a row"),
        ("1 2\n3 4\n5 6 7\n7 8\n", "line 3 is not a row"),
        ("1 2\n3 4\n5 6\n7", "cut or damaged row: '7'"),
        ("a,b\nabout 1,2\n3,4\n5,6\n", "cut or damaged row: 'about 1,2'"),
        ("1\x002\n", "save it as UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "t.txt").write_text(text)
    with pytest.raises(BadInput, match=f"t.txt: .*{cause}"):
        read_numbers(tmp_path / "t.txt")


@pytest.mark.parametrize("cell", ["#N/A", "#DIV/0!", "", "nan", "n/a"])
@pytest.mark.parametrize("rows", [3, 300])
def test_a_missing_cell_keeps_its_row(cell, rows):
    values = parse_table(("1.5,2\n" * rows + f"{cell},7\n" + "1.5,2\n" * rows).encode()).values
    assert len(values) == 2 * rows + 1
    np.testing.assert_equal(values[rows], [np.nan, 7])


def test_one_row_or_column_and_npy_give_the_same_numbers(tmp_path):
    (tmp_path / "row.txt").write_text("1.5 2 3\n")
    (tmp_path / "column.csv").write_text("acceptance\n1,5\n2,0\n3,0\n")
    np.save(tmp_path / "array.npy", [1.5, 2, 3])
    assert [read_numbers(path).tolist() for path in tmp_path.iterdir()] == [[1.5, 2, 3]] * 3


def test_an_array_of_objects_is_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}, 1]))
    with pytest.raises(BadInput, match="save a plain array"):
        read_numbers(tmp_path / "a.npy")


@pytest.mark.parametrize(
    ("unit", "spellings"),
    [
        ("1/nm", ["1/nm", "nm^-1", "nm⁻¹", "(NM-1)", "n_m^-1", "inv nm", "[1/nanometre]"]),
        ("1/A", ["1/A", "Å⁻¹", "1/Å", "1/angstrom", "A^{-1}", r"$\AA^{-1}$", "1/Ang"]),
    ],
)
def test_units_are_known_in_their_usual_spellings(unit, spellings):
    assert {parse_unit(text) for text in spellings} == {unit}
