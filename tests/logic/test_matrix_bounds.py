import re
from functools import reduce

import numpy as np
from sympy import sympify

from lyapsym.calculus.scalars import LEVEL
from lyapsym.logic.matrix_bounds import term_by_term
from tests.logic.bench import Bench, twin
from tests.logic.world import Beyond, all_true, truth

SPEC = "var W : matrix(n, n); param A : symmetric(n); assume I(n) <= A, A <= 2*I(n); F(W) = norm(A*W)^2"


def trace(meaning, point):
    return np.trace(reduce(np.matmul, (point[x.name].T if x.transposed else point[x.name] for x in meaning.word)))


class Matrices(Bench):
    def trials(self, statement):
        generator, passed = np.random.default_rng(0), []
        found = re.search(r"A <= (.*)\*I", self.spec)
        if (top := float(sympify(found[1])) if found else 9) < 1:
            raise Beyond("No matrix meets the assumptions.")
        for n in generator.integers(1, 6, 60):
            basis = np.linalg.qr(generator.standard_normal((n, n)))[0]
            point = {
                "A": basis * generator.choice([1, (1 + top) / 2, top], n) @ basis.T,
                "W": generator.standard_normal((n, n)),
            }
            point |= {"n": n, "meaning": trace}
            if all_true(statement.hypotheses, point):
                passed.append(truth(statement.conclusion, point, 1e-9))
        return np.array(passed, bool)


@twin(term_by_term, SPEC, true=16, false=15, bench=Matrices)
def test_a_declared_bound_lies_above_the_one_that_is_found(bench, c):
    return (), bench.context.majorants.ratio("psi")[0], c * LEVEL
