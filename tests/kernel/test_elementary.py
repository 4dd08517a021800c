"""What the table says of each function holds at many points. Its slopes are tested with the derivatives."""

from itertools import pairwise

import pytest
from flint import fmpq

from lyapsym.kernel.elementary import FUNCTIONS
from lyapsym.kernel.evaluate import truth, value
from lyapsym.kernel.terms import Term, compare, num
from lyapsym.language.vocabulary import REAL_FUNCTIONS

ARGUMENTS = [num(fmpq(k**3, 200)) for k in range(-20, 21)]


def holds(term, relation):
    return truth(compare(term, relation)) is True


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_facts_of_a_function_are_true(name):
    function = FUNCTIONS[name]
    values = [f for x in ARGUMENTS if value(f := Term(name, (x,))) is not None]
    assert function.is_rising == all(holds(later - earlier, ">") for earlier, later in pairwise(values))
    assert function.is_positive == all(holds(f, ">") for f in values)
    assert all(holds(tangent, ">=") for f in values for tangent in function.tangents(f, *f.args))
    assert function.height is None or all(holds(function.height - Term("abs", (f,)), ">=") for f in values)
    near_zero = Term(name, (num(fmpq(1, 10**9)),))
    assert function.at_zero is None or holds(num(fmpq(1, 10**8)) - Term("abs", (near_zero - function.at_zero,)), ">")


def test_the_kernel_knows_each_function_of_the_language():
    assert {*FUNCTIONS, "sqrt"} == {*REAL_FUNCTIONS}
