"""Coordinates on the set where a goal's equations hold, so that a point can be moved without breaking them."""

from flint import fmpq

from lyapsym.kernel.algebra import violation
from lyapsym.kernel.definedness import conjuncts
from lyapsym.kernel.evaluate import Point, is_witness
from lyapsym.kernel.goal import Goal, Rejected
from lyapsym.kernel.polynomials import Polynomial, Ring, coefficients
from lyapsym.kernel.terms import Term, add, compare, num, substitute, var, variables
from lyapsym.prove.equalities import solvable_variables
from lyapsym.prove.simple_numbers import approximation, folded, simplest
from lyapsym.prove.system import support

_MAX_DENOMINATOR = 41


class Chart:
    def __init__(self, goal: Goal) -> None:
        self._goal = goal
        self._solutions = {name: var(name) for name in variables(violation(goal))}
        conditions, solved = conjuncts(violation(goal)), set[Term]()
        for position in range(len(conditions)):
            condition = conditions[position]
            is_pinched = condition.op == ">=" and compare(-condition.args[0], ">=") in conditions
            is_equation = condition.op == "==" or is_pinched
            solution = _solution(condition.args[0], solved, goal.integers) if is_equation else None
            if solution:
                # All that is left of the equation is that its solution must exist.
                spent = (condition, compare(-condition.args[0], ">="))
                exists = compare(0 * add(solution.values()), ">=")
                conditions = [exists if other in spent else _put(solution, other) for other in conditions]
                self._solutions = {name: _put(solution, term) for name, term in self._solutions.items()}
                solved |= set(solution)
        self.conditions = conditions
        """The conditions that a counterexample must meet in these coordinates. The last comes from the conclusion."""
        self.names = variables(*self._solutions.values())

    def point(self, coordinates: Point) -> dict[str, Term]:
        values = {var(name): term for name, term in coordinates.items()}
        return {name: folded(substitute(term, values)) for name, term in self._solutions.items()}

    def refutes(self, coordinates: Point) -> bool:
        return is_witness(self._goal, self.point(coordinates))

    def simplest_witness(self, coordinates: Point) -> dict[str, Term]:
        best = simplest(coordinates, self.refutes)
        witness = self.point(best)
        for name in self.names if _radicals(witness) else ():
            near = approximation(best[name]) or fmpq(0)
            for denominator in range(1, _MAX_DENOMINATOR + 1):
                trial = best | {name: num(fmpq((near * denominator).round(), denominator))}
                if _radicals(self.point(trial)) < _radicals(witness) and self.refutes(trial):
                    best, witness = trial, self.point(trial)
        return witness


def _put(solution: dict[Term, Term], term: Term) -> Term:
    """Substitutes the solution into a term. It skips terms that lack the solved variables, as most do."""
    return substitute(term, solution) if any(variable.value in term.names for variable in solution) else term


def _radicals(point: Point) -> int:
    return sum(term.op != "num" for term in point.values())


def _solution(term: Term, solved: set[Term], integers: frozenset[str]) -> dict[Term, Term] | None:
    """Solves `term == 0` for a variable. Where there are two roots, the variable's own sign picks one."""
    try:
        ring = Ring(term)
        options = [
            (variable.value in integers, len(parts), len(parts[-1]), -order, variable, list(map(ring.term, parts)))
            for order, (variable, parts) in enumerate(solvable_variables(ring, ring.ratio(term)[0]))
            if (len(parts) <= 3 or all(part.is_zero() for part in parts[1:-1])) and variable not in solved
        ]
        if not options:
            return _solution_under_root(ring, ring.ratio(term)[0], solved, integers)
    except Rejected:
        return None
    *_, variable, (c, b, *higher) = min(options)
    if not higher:
        return {variable: -c / b}
    centre, exponent = -b / (2 * higher[-1]), fmpq(1, len(higher) + 1)
    power = centre**2 - c / higher[-1]
    if len(higher) % 2 == 0:
        return {variable: Term("if", (compare(power, ">="), power**exponent, -((-power) ** exponent)))}
    return {variable: Term("if", (compare(variable, ">="), centre + power**exponent, centre - power**exponent))}


def _solution_under_root(
    ring: Ring, polynomial: Polynomial, solved: set[Term], integers: frozenset[str]
) -> dict[Term, Term] | None:
    """Solves c + b*sqrt(q) == 0 as q == (c/b)^2, if no other atom is in the way."""
    roots = [ring.atoms[index] for index in support(polynomial) if ring.atoms[index].op != "var"]
    if len(roots) != 1 or roots[0].op != "pow" or roots[0].args[1] is not num(fmpq(1, 2)):
        return None
    c, b, *higher = map(ring.term, coefficients(polynomial, ring.atoms.index(roots[0])))
    return None if higher else _solution(roots[0].args[0] - (c / b) ** 2, solved, integers)
