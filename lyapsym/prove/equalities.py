"""Uses hypotheses that are equations to remove variables."""

from collections.abc import Iterator

from lyapsym.kernel.algebra import factorise, substitution
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.logic import both, showing
from lyapsym.kernel.polynomials import Polynomial, Ring, coefficients, ring_of
from lyapsym.kernel.terms import Term, compare, substitute, subterms
from lyapsym.prove.search import Method, Search
from lyapsym.prove.shifting import as_written
from lyapsym.prove.steps import applying, by_signs, dropping, equal_to, given, keeping, with_lemmas
from lyapsym.prove.system import AUXILIARY, support


def solvable_variables(ring: Ring, polynomial: Polynomial) -> Iterator[tuple[Term, list[Polynomial]]]:
    """The variables that occur in `polynomial` outside its other atoms, each with its coefficients."""
    present = [ring.atoms[index] for index in sorted(support(polynomial))]
    hidden = set(subterms(*(atom for atom in present if atom.op != "var")))
    for atom in present:
        if atom.op == "var" and atom not in hidden:
            yield atom, coefficients(polynomial, ring.atoms.index(atom))


def equality_step(goal: Goal, search: Search) -> Method | None:
    """A step to an equivalent goal in which an equation is simpler or gone, or None."""
    for hypothesis in goal.hypotheses:
        if hypothesis.op == ">=" and (opposite := compare(-hypothesis.args[0], ">=")) in goal.hypotheses:
            return with_lemmas([(compare(hypothesis.args[0], "=="), by_signs)], dropping(hypothesis, opposite))
    ring, options = ring_of(goal), []
    for index, hypothesis in enumerate(goal.hypotheses):
        if hypothesis.op != "==":
            continue
        polynomial, denominator = ring.ratio(hypothesis.args[0])
        if not denominator.is_one() or polynomial.is_constant():
            continue
        search.charge(2e-4 + 2e-5 * len(polynomial))
        factors = polynomial.factor()[1]
        if len(factors) > 1 or factors[0][1] > 1:
            return applying(factorise, index)
        for variable, parts in solvable_variables(ring, polynomial):
            if len(parts) == 2:
                size = (not parts[1].is_constant(), len(polynomial), not variable.value.startswith(AUXILIARY))
                options.append((size, hypothesis, variable, parts))
    for _, hypothesis, variable, (rest_part, slope) in sorted(options, key=lambda option: option[0]):
        lemmas = []
        if not slope.is_constant():
            nonzero = compare(ring.term(slope), "!=")
            # Without the equations, which would lead back here.
            proof = keeping(lambda other: other.op != "==")(showing(goal, nonzero), search.aside())
            if proof is None:
                continue
            lemmas.append((nonzero, given(proof)))
        return with_lemmas(lemmas, _substituting(hypothesis, variable, ring.term(-rest_part), ring.term(slope)))
    return None


def _substituting(equation: Term, variable: Term, top: Term, bottom: Term) -> Method:
    solution = top / bottom

    def is_solution(goal: Goal, search: Search) -> Proof | None:
        check = equal_to(as_written("mul", [equation.args[0], bottom**-1]))
        return check(goal, search) if goal.conclusion.op == "==" else search.apply(goal, both, then=part)

    def part(goal: Goal, search: Search) -> Proof | None:
        return by_signs(goal, search) or is_solution(goal, search)

    def method(goal: Goal, search: Search) -> Proof | None:
        spent = substitute(equation, {variable: solution})
        restoring = search.restoring({variable.value: solution})
        return restoring.branch(goal, substitution, (variable, solution), dropping(spent), is_solution)

    return method
