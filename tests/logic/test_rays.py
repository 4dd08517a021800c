import pytest
from sympy import Rational, S

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.logic.minimum import exact_forms
from lyapsym.logic.rays import along_a_ray
from lyapsym.tactics.rays import ray_result
from tests.logic.bench import Bench, twin

SOFTPLUS = "var x; F(x) = log(1 + exp(-x)); start x = -3"


@twin(along_a_ray, SOFTPLUS, true=22, false=1)
def test_descent_does_as_well_as_a_point_on_the_ray(bench, c):
    return exact_forms(bench.context, bench.context.objective.value), Rational(1, 2), (S.One,), (c,), ()


def test_a_margin_is_found_only_where_the_rows_can_be_separated(prover):
    spec = "var x, y; F(x, y) = log(1 + exp(1 - x - 2*y)) + log(1 + exp({}))/2; start x = 1, y = -1"
    apart, opposed = (Bench(spec.format(margin), prover) for margin in ("x - 3*y", "x + 2*y"))
    passed = apart.trials(ray_result(apart.context, apart.tactics.inference).rate)
    assert passed.size and passed.all()
    with pytest.raises(Unsupported):
        ray_result(opposed.context, opposed.tactics.inference)
