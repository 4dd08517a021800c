"""The order in which proof methods are tried on a goal with transcendental functions or many roots."""

from functools import partial

from lyapsym.kernel.algebra import substitution
from lyapsym.kernel.definedness import conjunction, conjuncts
from lyapsym.kernel.derivative import free_variables
from lyapsym.kernel.functions import PIECEWISE, pieces
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.logic import cases, cut, either, showing
from lyapsym.kernel.polynomials import atoms
from lyapsym.kernel.signs import POSITIVE, Signs
from lyapsym.kernel.terms import Term, compare, num
from lyapsym.prove.analytic.anchors import zeros
from lyapsym.prove.analytic.attempt import Attempt, Tactic, sparing
from lyapsym.prove.analytic.boxes import by_boxes, by_few_boxes, on_open_region
from lyapsym.prove.analytic.convexity import around_minimiser, by_convexity, by_partial_convexity
from lyapsym.prove.analytic.envelopes import by_envelopes
from lyapsym.prove.analytic.estimates import by_extreme_values, by_sectors, by_standard_bounds
from lyapsym.prove.analytic.factors import by_factors, by_visible_factors, expanded, normal_in, simplified_first
from lyapsym.prove.analytic.hypotheses import box_polytope, by_contraposition, confine, connected, project
from lyapsym.prove.analytic.line import along_line
from lyapsym.prove.analytic.quadratic_model import by_quadratic_model
from lyapsym.prove.analytic.roots import by_named_root, by_squaring
from lyapsym.prove.analytic.shapes import (
    enclosed_variables,
    functions_in,
    is_algebraic,
    is_symbolic_power,
    simplest_between,
    unknowns,
)
from lyapsym.prove.analytic.sigmoids import by_sigmoids, quotient_for_tanh, through_tanh
from lyapsym.prove.analytic.slopes import by_slope
from lyapsym.prove.analytic.substitutions import (
    by_exponential_variables,
    by_free_functions,
    by_inner_argument,
    by_logarithms,
    by_reciprocal,
)
from lyapsym.prove.analytic.sums import by_coefficients, by_discriminant, by_separation, by_summands
from lyapsym.prove.analytic.symmetries import about_midpoint, by_period
from lyapsym.prove.analytic.tangents import by_tangents
from lyapsym.prove.search import Effort, Search

_FEW_VARIABLES = 3


def prove_analytically(goal: Goal, search: Search) -> Proof | None:
    return Attempt(search, _among_roots if _is_algebraic(goal) else _any_goal).solve(goal)


def _is_algebraic(goal: Goal) -> bool:
    return all(map(is_algebraic, (goal.conclusion, *goal.hypotheses)))


def _among_roots(goal: Goal, attempt: Attempt) -> Proof | None:
    """Proves a goal with many roots by slopes and intervals, since squaring them out gives huge polynomials."""
    if not attempt.is_plausible(goal):
        return None
    if proof := _trivially(goal, attempt):
        return proof
    has_roots = goal.conclusion.op in (">=", ">") and enclosed_variables(goal.conclusion)
    if not (has_roots and len(attempt.samples(goal))):
        return attempt.search.prove(goal)
    if len(unknowns(goal)) > _FEW_VARIABLES:
        return by_tangents(goal, attempt)
    return attempt.first(goal, _at_only_value, *(_WITH_ROOTS if len(unknowns(goal)) > 1 else [along_line]))


def _any_goal(goal: Goal, attempt: Attempt) -> Proof | None:
    if not attempt.is_plausible(goal):
        return None
    if _is_algebraic(goal):
        return attempt.search.prove(goal, Effort.NORMAL)
    if proof := attempt.first(goal, by_named_root) if any(h.op == "==" for h in goal.hypotheses) else None:
        return proof
    relevant = connected(goal)
    if len(relevant) < len(unknowns(goal)) and len(attempt.samples(goal)):
        return attempt.keeping(goal, lambda hypothesis: free_variables(hypothesis) <= relevant)
    if goal.conclusion.op == "==" or not unknowns(goal):
        return attempt.first(goal, _by_normal_form_alone, _trivially, _from_both_sides)
    if goal.conclusion.op == "or" or not len(attempt.samples(goal)):
        return attempt.first(goal, _trivially, _by_one_part, by_few_boxes, by_contraposition, by_boxes)
    if goal.conclusion.op == "!=":
        return attempt.first(goal, _by_sign, _trivially, _by_half_lines)
    if any(low == high for low, high in attempt.samples(goal).sides.values()):
        return _at_only_value(goal, attempt)
    for atom in atoms(goal.conclusion):
        if atom.op in PIECEWISE:
            return attempt.apply(goal, pieces, atom)
    return _inequality(goal, attempt)


def _at_only_value(goal: Goal, attempt: Attempt) -> Proof | None:
    for x, (low, high) in attempt.samples(goal).sides.items():
        if low == high:
            return attempt.apply_each(goal, substitution, (x, num(simplest_between(low, high))), simplified_first)
    return None


def _inequality(goal: Goal, attempt: Attempt) -> Proof | None:
    if not functions_in(goal.conclusion):
        proof = attempt.first(goal, _trivially, _without_functions, by_few_boxes, by_contraposition)
        if proof:
            return proof
    if quotient_for_tanh(goal.conclusion):
        return through_tanh(goal, attempt)
    if len(unknowns(goal)) == 1:
        return attempt.first(goal, *_IN_ONE_VARIABLE)
    return attempt.first(goal, *_IN_SEVERAL_VARIABLES)


def _by_only_function(goal: Goal, attempt: Attempt) -> Proof | None:
    return by_free_functions(goal, attempt) if len(atoms(goal.conclusion)) == 1 else None


def _by_logarithms_of_powers(goal: Goal, attempt: Attempt) -> Proof | None:
    return by_logarithms(goal, attempt) if any(map(is_symbolic_power, atoms(goal.conclusion))) else None


def _by_normal_form(goal: Goal, attempt: Attempt) -> Proof | None:
    """Rewrites the conclusion in terms of exp(x), or of exp(-x) where that leaves fewer atoms, and proves that."""
    forms = {orientation: normal_in(goal, attempt, goal.conclusion.args[0], orientation)[0] for orientation in (1, -1)}
    return expanded(goal, attempt, _in_normal_form, min(forms, key=lambda side: len(atoms(forms[side]))))


def _in_normal_form(goal: Goal, attempt: Attempt) -> Proof | None:
    if not functions_in(goal.conclusion):
        return attempt.solve(goal)
    return attempt.first(
        goal, by_factors, by_separation, by_coefficients, by_logarithms, by_slope, by_exponential_variables, _on_circles
    )


def _convex_or_in_normal_form(goal: Goal, attempt: Attempt) -> Proof | None:
    return attempt.first(goal, sparing(by_partial_convexity), _by_normal_form)


def _on_bounded_region(goal: Goal, attempt: Attempt) -> Proof | None:
    return (
        around_minimiser(goal, attempt)
        or by_period(goal, attempt, _on_bounded_region)
        or box_polytope(goal, attempt, around_minimiser)
    )


def _by_normal_slope(goal: Goal, attempt: Attempt) -> Proof | None:
    return expanded(goal, attempt, by_slope)


def _sparing_in_space(tactic: Tactic) -> Tactic:
    """Applies `sparing` to a tactic except in two variables, where boxes soon succeed or soon fail."""
    return lambda goal, attempt: (tactic if len(unknowns(goal)) == 2 else sparing(tactic))(goal, attempt)


def _on_circles(goal: Goal, attempt: Attempt) -> Proof | None:
    """Hands the goal to the algebraic methods, if its angles occur only inside sines and cosines."""
    angles = {x.value for x in enclosed_variables(goal.conclusion)}
    is_periodic = all(atom.op in ("sin", "cos") or not atom.names & angles for atom in atoms(goal.conclusion))
    return attempt.search.prove(goal, Effort.NORMAL) if is_periodic else None


def _trivially(goal: Goal, attempt: Attempt) -> Proof | None:
    return attempt.search.prove(goal, Effort.TRIVIAL)


def _by_normal_form_alone(goal: Goal, attempt: Attempt) -> Proof | None:
    return expanded(goal, attempt, _trivially) if goal.conclusion.op != "or" else None


def _from_both_sides(goal: Goal, attempt: Attempt) -> Proof | None:
    if goal.conclusion.op != "==" or not unknowns(goal):
        return None
    (term,) = goal.conclusion.args
    return attempt.apply(goal, cut, Term("and", (compare(term, ">="), compare(-term, ">="))))


def _without_functions(goal: Goal, attempt: Attempt) -> Proof | None:
    return attempt.keeping(goal, is_algebraic) if not all(map(is_algebraic, goal.hypotheses)) else None


def _by_one_part(goal: Goal, attempt: Attempt) -> Proof | None:
    """Proves a disjunction: first the conditions that all its parts share, if any, and else one of the parts."""
    parts = [conjuncts(part) for part in goal.conclusion.args] if goal.conclusion.op == "or" else []
    shared = [need for part in parts[:1] for need in part if all(need in other for other in parts)]
    if shared:
        return attempt.apply_each(goal, cut, (conjunction(shared),), _trivially)
    return next(filter(None, (attempt.apply(goal, either, index) for index in range(len(parts)))), None)


def _by_sign(goal: Goal, attempt: Attempt) -> Proof | None:
    (term,) = goal.conclusion.args
    sign = attempt.samples(goal).sign(term)
    return attempt.apply(goal, cut, compare(sign * term, ">")) if sign else None


def _by_half_lines(goal: Goal, attempt: Attempt) -> Proof | None:
    """Splits into cases on the sign of a, for a hypothesis `a != 0`, or on the side of a zero of the conclusion."""
    samples = attempt.samples(goal)
    term = next((h.args[0] for h in goal.hypotheses if h.op == "!=" and samples.sign(h.args[0]) == 0), None)
    if term is None and len(samples.variables) == 1:
        (x,) = samples.variables
        term = next((x - zero for zero in zeros(goal, attempt, x) if samples.sign(x - zero) == 0), None)
    return attempt.apply(goal, cases, compare(term, ">")) if term else None


def _by_sign_of_base(goal: Goal, attempt: Attempt) -> Proof | None:
    """Splits on whether the base of a symbolic power is positive, since only then is the power an exponential."""
    for power in filter(is_symbolic_power, functions_in(goal.conclusion)):
        test = compare(power.args[0], ">")
        if not Signs(goal.hypotheses).of(power.args[0]) <= POSITIVE and not _trivially(showing(goal, test), attempt):
            return attempt.apply(goal, cases, test)
    return None


def _by_size_of_base(goal: Goal, attempt: Attempt) -> Proof | None:
    """Splits on whether the base of several symbolic powers is at least 1, which decides which is the largest."""
    bases = [power.args[0] for power in functions_in(goal.conclusion) if is_symbolic_power(power)]
    for base in bases:
        if bases.count(base) > 2 and attempt.samples(goal).sign(base - 1) == 0:
            return attempt.apply(goal, cases, compare(base - 1, ">="))
    return None


_IN_ONE_VARIABLE = (
    confine,
    _by_sign_of_base,
    _by_only_function,
    by_visible_factors,
    sparing(by_quadratic_model),
    by_period,
    sparing(_by_logarithms_of_powers),
    sparing(along_line),
    sparing(_by_normal_form),
    sparing(by_reciprocal),
    by_standard_bounds,
    by_free_functions,
)
_WITH_ROOTS = (
    sparing(by_tangents),
    project,
    confine,
    sparing(by_partial_convexity),
    sparing(by_convexity),
    sparing(_by_normal_slope),
    _on_bounded_region,
)
_IN_SEVERAL_VARIABLES = (
    project,
    sparing(by_summands),
    sparing(by_extreme_values),
    by_inner_argument,
    confine,
    _by_sign_of_base,
    by_separation,
    by_visible_factors,
    sparing(by_tangents),
    sparing(by_coefficients),
    sparing(by_free_functions),
    sparing(by_partial_convexity),
    sparing(by_quadratic_model),
    sparing(by_logarithms),
    sparing(by_sigmoids),
    _sparing_in_space(_on_bounded_region),
    sparing(_by_size_of_base),
    sparing(by_squaring),
    sparing(by_standard_bounds),
    sparing(by_sectors),
    sparing(by_discriminant),
    sparing(by_convexity),
    _sparing_in_space(by_envelopes),
    sparing(by_factors),
    _by_normal_form,
    sparing(partial(about_midpoint, _convex_or_in_normal_form)),
    on_open_region,
)
