from fractions import Fraction

import pytest

from lyapsym.language.errors import describe
from lyapsym.language.problem import SpecError
from lyapsym.language.reader import parse_problem, read_problem, reparse
from lyapsym.language.table import read_rows

ROWS = ((Fraction(3, 2), -2, 3), (Fraction(1, 10), 500, 6))
WIDTHS = {"a": 2, "y": 1}
SPEC = 'var w : vector(2)\nrandom a : vector(2), y ~ rows("{}")\nf(w) = (dot(a, w) - y)^2'


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2,3\n0.1,5e2,6",
        "u,v,label\r\n\r\n3/2, −2, +3\r\n,,\r\n.1,500.,6,\r\n",
        'Survey 7\n"u","v, m","w"\n"1.5","-2","3"\n"0.1","500","6"',
        "sep=;\nu;v;w\n1,5;-2;3\n0,1;500;6",
        "1.5\t-2\t3\n0.1\t500\t6",
        " 1.5  -2  3\n 0.1 500  6",
        '"1,5",-2,3\n"0,1",500,6',
        "y,u,v\n3,1.5,-2\n6,0.1,500",
        ",u,v,w\n0,1.5,-2,3\n1,0.1,500,6",
    ],
)
def test_forms_of_one_table(text):
    assert read_rows(text, "data.csv", WIDTHS) == ROWS


def test_named_columns_are_picked_from_a_wider_table():
    assert read_rows("b,note,a\n1,fine,2", "data.csv", {"a": 1, "b": 1}) == ((2, 1),)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("u,v,w\n1,2,3\n\n4,oops,6", "data.csv:4:3: error: row 4, column 2: `oops` is not a number"),
        ("1,oops,3\n4,5,6", "row 1, column 2"),
        ("NA,nan,#N/A\n4,5,6", "row 1, column 1"),
        ("1 kg,2 kg,3 kg\n4,5,6", "row 1, column 1"),
        ("1,2,3\n4,,6", "row 2, column 2: the cell is empty"),
        ("1,2,3\n4,5", "row 2, column 3: the cell is empty"),
        ("1,2,3\n4,5,5,6", "row 2, column 4"),
        ("1,2,1e999999", "not a number"),
        ("1,2,1/0", "not a number"),
        ("1,2\n3,4", "2 columns, but the spec needs 2 for a, 1 for y"),
        ("1,5,2,5,3,5", "decimal comma"),
        ("1.234;2;3", "could mean 1.234 or 1234"),
        ("1,234\t2\t3", "could mean 1.234 or 1234"),
        ("1,5;2.5;3", "has a comma, but"),
        ("0,1,2\n0.5,0.25,1.5", "numbers of the columns"),
        ("y,y,u\n1,2,3", "two columns are called `y`"),
        ("u,v,w", "no rows of numbers"),
        pytest.param("1,2,3\n" * 100_002, "100,000 rows", id="rows"),
        pytest.param("1," * 500_001, "500,000 cells", id="cells"),
    ],
)
def test_faulty_table(text, cause):
    with pytest.raises(SpecError) as caught:
        read_rows(text, "data.csv", WIDTHS)
    assert cause in describe(caught.value)


def test_file_is_read_beside_the_spec(tmp_path):
    (tmp_path / "données μ.csv").write_text("1.5,-2,3\n0.1,500,6", encoding="utf-8-sig")
    (tmp_path / "spec.lyp").write_text(SPEC.format("données μ.csv"), encoding="utf-8")
    problem = read_problem(tmp_path / "spec.lyp")
    assert problem.data_files == (str(tmp_path / "données μ.csv"),)
    assert problem.randoms[0].rows == reparse(problem, problem.text).randoms[0].rows == ROWS


@pytest.mark.parametrize(
    ("name", "cause"), [("../outside.csv", "spec's folder"), ("dta.csv", "did you mean `data.csv`")]
)
def test_file_that_is_not_beside_the_spec(name, cause, tmp_path):
    (tmp_path / "specs").mkdir()
    for path in ("outside.csv", "specs/data.csv"):
        (tmp_path / path).write_text("1,2,3")
    with pytest.raises(SpecError) as caught:
        parse_problem(SPEC.format(name), folder=tmp_path / "specs")
    assert cause in describe(caught.value)
