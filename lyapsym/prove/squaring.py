"""Removes a variable that an equation defines as a square root, by squaring."""

from flint import fmpq

from lyapsym.kernel.algebra import polynomials
from lyapsym.kernel.coordinates import square_out
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.logic import cases
from lyapsym.kernel.polynomials import coefficients, ring_of
from lyapsym.kernel.signs import NONNEGATIVE, NONPOSITIVE, Signs
from lyapsym.kernel.terms import ZERO, compare, substitute
from lyapsym.prove.decomposition import by_cells, by_halving, even_variables
from lyapsym.prove.search import Search
from lyapsym.prove.shifting import as_written
from lyapsym.prove.steps import attempt, by_signs, equal_to
from lyapsym.prove.system import AUXILIARY, support

_FEW_VARIABLES = 3


def by_squaring(goal: Goal, search: Search) -> Proof | None:
    ring, signs = ring_of(goal), Signs(goal.hypotheses)
    equations = {h.args[0]: ring.polynomial(h.args[0]) for h in goal.hypotheses if h.op == "=="}
    if not equations:
        return None
    search.charge(1e-3 + 1e-4 * sum(map(len, polynomials(goal))))
    even, options = even_variables(goal), []
    for term, polynomial in equations.items():
        for index in sorted(support(polynomial)):
            parts, variable = coefficients(polynomial, index), ring.atoms[index]
            if len(parts) == 3 and parts[2].is_constant():
                uses = sum(index in support(other) for other in equations.values())
                is_named_root = variable.value.startswith(AUXILIARY)
                rank = (not is_named_root, variable not in even, uses, len(parts[1]), len(signs.of(variable)), -index)
                options.append((rank, variable, term, parts))
    if not options:
        # The square of a variable may be all that an equation needs to be solved.
        wanted = {ring.atoms[index] for polynomial in equations.values() for index in support(polynomial)}
        return next((by_halving(goal, variable, search) for variable in even if variable in wanted), None)
    _, variable, equation, (_, middle, top) = min(options, key=lambda option: option[0])
    if variable in even:
        return by_halving(goal, variable, search)
    lead, shift = ring.term(top), ring.term(middle / (2 * top))
    root, square = variable + shift, -substitute(equation, {variable: ZERO}) / lead
    square = square if shift is ZERO else square + shift**2

    def need(subgoal: Goal, search: Search) -> Proof | None:
        return by_signs(subgoal, search) or equal_to(as_written("mul", [equation, 1 / lead]))(subgoal, search)

    def squared_out(subgoal: Goal, search: Search) -> Proof | None:
        side = 1 if Signs(subgoal.hypotheses).of(root) <= NONNEGATIVE else -1
        restoring = search.restoring({variable.value: side * square ** fmpq(1, 2) - shift})
        return restoring.branch(subgoal, square_out, (variable.value, side * root, square), _at_once_or_by_cases, need)

    if signs.of(root) <= NONNEGATIVE or signs.of(root) <= NONPOSITIVE:
        return squared_out(goal, search)
    return search.apply(goal, cases, compare(root, ">="), then=squared_out)


def _at_once_or_by_cases(goal: Goal, search: Search) -> Proof | None:
    """Proves the goal that squaring leaves: by one cell decomposition in few variables, and else case by case."""
    equations = sum(hypothesis.op == "==" for hypothesis in goal.hypotheses)
    if len(ring_of(goal).atoms) - equations > _FEW_VARIABLES:
        return search.prove(goal)
    if equations:
        return by_squaring(goal, search)
    return by_signs(goal, search) or attempt(by_cells, goal, search.exact(2 * search.patience)) or search.prove(goal)
