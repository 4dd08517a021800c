from fractions import Fraction

import pytest

from lyapsym.language.problem import SpecError
from lyapsym.language.reader import parse_problem, read_problem, reparse
from lyapsym.language.table import read_table
from lyapsym.report.error_text import describe

ROWS = ((Fraction(3, 2), -2, 3), (Fraction(1, 10), 500, 6))
WIDTHS = {"a": 2, "y": 1}
SPEC = 'var w : vector(2)\nrandom a : vector(2), y ~ rows("{}")\nf(w) = (dot(a, w) - y)^2'


def read_rows(text, path, widths):
    return read_table(text, path, widths)[0]


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2,3\n0.1,5e2,6",
        "u,v,label\r\n\r\n3/2, −2, +3\r\n,,\r\n.1,500.,6,\r\n",
        'Survey 7\n"u","v, m","w"\n"1.5","-2","3"\n"0.1","500","6"',
        "sep=;\nu;v;w\n1,5;-2;3\n0,1;500;6",
        "1.5\t-2\t3\n0.1\t500\t6",
        "```csv\nu,v,w\n1.5,-2,3\n0.1,500,6\n```\n",
        " 1.5  -2  3\n 0.1 500  6",
        '"1,5",-2,3\n"0,1",500,6',
        "y,u,v\n3,1.5,-2\n6,0.1,500",
        ",u,v,w\n0,1.5,-2,3\n1,0.1,500,6",
        # Headings in any case, padding and order, with units, and for the entries of a vector.
        " Y , U , V \n3,1.5,-2\n6,0.1,500",
        "y (kg),u [m],v\n3,1.5,-2\n6,0.1,500",
        'id,A_2,"Y\n(kg)",A_1\n7,-2,3,1.5\n8,500,6,0.1',
        "label,a[1],a[2]\n3,1.5,-2\n6,0.1,500",
        # numpy
        "# y u v\n3.000000000000000000e+00 1.5 -2\n6 0.1 500\n# 2 rows",
        "# Run 2 of 3\n# y u v\n3,1.5,-2\n6,0.1,500",
        "# y,u,v\n3 1.5 -2\n6 0.1 500",
        "#y\tu\tv\n# kg\tm\tm\n3\t1.5\t-2\n6\t0.1\t500",
        "% columns: y u v\n3,1.5,-2\n# 9,9,9\n6,0.1,500",
        "# 2 3 0\n1.5 -2 3\n0.1 500 6",
        # pandas
        ",0,1,2\n0,1.5,-2,3\n1,0.1,500,6",
        "y,0,1\n3,1.5,-2\n6,0.1,500",
        ",0,1,target\n7,1.5,-2,3\n4,0.1,500,6",
        ",Unnamed: 0,u,v,w\n0,0,1.5,-2,3\n1,1,0.1,500,6",
        ",u,v,y\n2024-01-01,1.5,-2,3\n2024-01-02,0.1,500,6",
        # R
        '"","V1","V2","V3"\n"1",1.5,-2,3\n"2",0.1,500,6',
        '"";"y";"u";"v"\n"1";3;1,5;-2\n"2";6;0,1;500',
        '"y" "u" "v"\n"4" 3 1.5 -2\n"9" 6 0.1 500',
        '"u" "v" "w"\n"Smith, J" 1.5 -2 3\n"Lee, K" 0.1 500 6',
        "y\tu\tv\n1\t3\t1.5\t-2\n2\t6\t0.1\t500",
        # Spreadsheets
        "y,u,v\nkg,-,1/s\n3,1.5,-2\n6,0.1,500",
        "Trial 4,,\nYear,2024,\n,,\ny,u,v\n,cm,cm\n3,1.5,-2\n6,0.1,500",
        "Data for y\nBy Ann\nIn May\nDraft\ny;u;v\n3;1,5;-2\n6;0,1;500",
        '\ufeff"sep=,"\r\n,y,u,v\r\n,3,1.5,-2\r\n,6,0.1,500',
        ",u,v,y\n#12,1.5,-2,3\n#ff0000,0.1,500,6",
        "#,u,v,w\n1,1.5,-2,3\n2,0.1,500,6",
        "| y | u | v |\n|---|---|---|\n| 3 | 1.5 | -2 |\n| 6 | 0.1 | 500 |",
    ],
)
def test_forms_of_one_table(text):
    assert read_rows(text, "data.csv", WIDTHS) == ROWS


@pytest.mark.parametrize("text", ["x,y\nTrue,3\nFalse,0", '"x" "y"\n"1" TRUE 3\n"2" FALSE 0', "true,3\nfalse,false"])
def test_true_is_1_and_false_is_0(text):
    assert read_rows(text, "data.csv", {"x": 1, "y": 1}) == ((1, 3), (0, 0))


def test_a_heading_is_matched_exactly_first_and_in_any_script():
    assert read_rows("X,μ,x\n1,2,3", "data.csv", {"x": 1, "mu": 1, "X": 1}) == ((3, 2, 1),)


def test_a_single_column():
    assert read_rows("0\n1\n1", "data.csv", {"x": 1}) == ((0,), (1,), (1,))
    assert read_rows('"x"\n"1" 0.5\n"2" 2', "data.csv", {"e": 1}) == ((Fraction(1, 2),), (2,))
    with pytest.raises(SpecError, match="numbers of the columns"):
        read_rows("0\n0.5\n1.0", "data.csv", {"x": 1})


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
        ("0,1,2\n5,6,7", "numbers of the columns"),
        ('"1","2","3"\n5,6,7', "numbers of the columns"),
        ("Y,u,Y (kg)\n1,2,3", "two columns are called `y`"),
        ("y,u,v\nu,y,v\n1,2,3", "could be the headings"),
        ("y,u,v\n#DIV/0!,#DIV/0!,#DIV/0!\n1,2,3", "row 2, column 1: `#DIV/0!` is not a number"),
        ("#VALUE!,#REF!,#WERT!\n1,2,3", "row 1, column 1"),
        ("1,2,3\n#N/A,2,3", "row 2, column 1"),
        ("1,2,3\n#4,5,6", "row 2, column 1"),
        ("u,v,y\nyes,no,no\n1,0,1", "row 2, column 1"),
        ("1,2,3\n#####,2,3", "row 2, column 1"),
        ("a1,a2,y,kind\nNA,,-,setosa\n1,2,3,iris", "row 2, column 1"),
        ("a1,a2,y,z\n1,2,3,4\n1,3,4", "row 3, column 4"),
        ("y,u\n1,2,3\n1,5,6", "this row has 2 headings, but row 2 has 3 cells"),
        ("y u in cm v\n1 2 3", "this row has 5 headings"),
        (",u,v\n0,1.5,2\n1,2.5,3", "seems to number the rows"),
        (",1,2\n4.5,1.5,2\n1.5,2.5,3", "the cell is empty"),
        ('"y" "u"\n"1" 3 1.5\n"2" 6 0.1', "seems to number the rows"),
        ("a1,a2,a3,y\n1,2,3,4", "4 columns"),
        (",u,v,y\nA,1,2,3\nTotal,1,2,3", "row 3, column 1: `Total`"),
        ('a1,a2,y,note\n1,2,3,"tall\n4,5,6,fine', "row 2 cannot be read"),
        ("u,v,w", "no rows of numbers"),
        pytest.param("1,2,3\n" * 100_002, "100,000 rows", id="rows"),
        pytest.param("1," * 1_000_001, "1,000,000 cells", id="cells"),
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
    assert problem.data_files[0].path == str(tmp_path / "données μ.csv")
    (tmp_path / "données μ.csv").unlink()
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
