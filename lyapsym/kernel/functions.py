"""What the kernel knows of functions, short of calculus: their pieces, their ranges and a bound on powers."""

from flint import arb, fmpq

from lyapsym.kernel.algebra import with_terms
from lyapsym.kernel.definedness import defined, surely_defined
from lyapsym.kernel.elementary import FUNCTIONS
from lyapsym.kernel.evaluate import value
from lyapsym.kernel.goal import Goal, Rejected
from lyapsym.kernel.logic import Goals, assuming, showing
from lyapsym.kernel.polynomials import Ring, is_atom, root_equation
from lyapsym.kernel.signs import POSITIVE, Signs
from lyapsym.kernel.terms import Term, add, compare, negate

PIECEWISE = ("abs", "min", "max", "if")
MAX_ROOT = 64
_DIGITS = 10**6


def pieces(goal: Goal, term: Term) -> Goals:
    """Splits the goal into a case for each of the two branches of an `abs`, `min`, `max` or `if`."""
    if term.op not in PIECEWISE or term not in surely_defined(goal):
        raise Rejected("the term is not a piecewise term of the goal")
    first, *others = term.args
    if term.op == "if":
        test, (yes, no) = first, others
    elif term.op == "abs":
        test, yes, no = compare(first, ">"), first, -first
    else:
        yes, no = first, others[0] if len(others) == 1 else Term(term.op, tuple(others))
        test = compare(yes - no if term.op == "max" else no - yes, ">")
    return tuple(
        assuming(with_terms(goal, {term: branch}), guard) for guard, branch in ((test, yes), (negate(test), no))
    )


def ranges(goal: Goal, with_tangents: bool) -> Goals:
    """Assumes standard facts about the goal's atoms. The tangent bounds tie an atom to its argument."""
    terms, signs = surely_defined(goal), Signs(goal.hypotheses)
    facts, present = [], set(terms)
    for term in filter(is_atom, terms):
        facts += _range(term, signs) + _partners(term, present) + _enclosure(term)
        facts += [compare(bound, ">=") for bound in _tangents(term)] if with_tangents else []
    return (assuming(goal, *facts),)


def _range(term: Term, signs: Signs) -> list[Term]:
    op, function = term.op, FUNCTIONS.get(term.op)
    if function and function.height:
        limit, order = function.height, ">" if function.is_rising else ">="
        return [compare(limit - term, order), compare(limit + term, order), *_sign_of(term, signs.of(term))]
    if op == "cosh":
        return [compare(term - 1, ">=")]
    if op == "exp":
        return [compare(term, ">"), *_sign_of(term - 1, signs.of(term.args[0]))]
    if op == "log":
        return _sign_of(term, signs.of(term.args[0] - 1))
    facts = [] if op == "var" else _sign_of(term, signs.of(term))
    if op == "pow":
        base, exponent = term.args
        if exponent.op == "num" and exponent.value.height_bits() < MAX_ROOT.bit_length():
            return [*facts, compare(root_equation(term), "==")]
        facts += _sign_of(term - 1, signs.of((base - 1) * exponent)) if signs.of(base) == POSITIVE else []
    return facts


def _sign_of(term: Term, possible: frozenset[int]) -> list[Term]:
    order = ">=" if 0 in possible else ">"
    return [compare(side, order) for side, wrong in ((term, -1), (-term, 1)) if wrong not in possible]


def _partners(term: Term, present: set[Term]) -> list[Term]:
    """The identities, such as sin^2 + cos^2 = 1, that tie this term to other functions that are present."""
    sin, cos, tan, sinh, cosh, tanh = (Term(op, term.args) for op in ("sin", "cos", "tan", "sinh", "cosh", "tanh"))
    laws = []
    if term is cos:
        laws = [((sin,), sin**2 + cos**2 - 1), ((tan,), (1 + tan**2) * cos**2 - 1), ((sin, tan), tan * cos - sin)]
    elif term is cosh:
        laws = [((sinh,), cosh**2 - sinh**2 - 1), ((tanh,), (1 - tanh**2) * cosh**2 - 1)]
        laws.append(((sinh, tanh), tanh * cosh - sinh))
    return [compare(law, "==") for needed, law in laws if present.issuperset(needed)]


def _enclosure(term: Term) -> list[Term]:
    found = value(term)
    if isinstance(found, fmpq):
        return [compare(term - found, "==")]
    floor = (found * _DIGITS).floor().unique_fmpz() if isinstance(found, arb) and abs(found) < 1e30 else None
    if floor is None:
        return []
    return [compare(term - fmpq(floor - 1, _DIGITS), ">"), compare(fmpq(floor + 1, _DIGITS) - term, ">")]


def _tangents(term: Term) -> list[Term]:
    """Terms that are non-negative wherever `term` is defined."""
    if term.op == "pow":
        base, exponent = term.args
        return [exponent * (exponent - 1) * (term - 1 - exponent * (base - 1))]
    return FUNCTIONS[term.op].tangents(term, *term.args) if term.op in FUNCTIONS else []


def superadditive(goal: Goal, power: Term, parts: tuple[Term, ...]) -> Goals:
    """Assumes (a + b + ...)^p >= a^p + b^p + ... for a number p >= 1, once the parts are proved non-negative."""
    base, exponent = power.args
    ring = Ring(base, *parts)
    if power.op != "pow" or exponent.op != "num" or exponent.value < 1 or ring.ratio(base) != ring.ratio(add(parts)):
        raise Rejected("the term is not a power, of degree at least 1, of the sum of the parts")
    known = surely_defined(goal)
    needs = [defined(base, known), *(defined(compare(part, ">="), known) for part in parts)]
    gap = power - add(part**exponent for part in parts)
    return *(showing(goal, need) for need in needs), assuming(goal, compare(gap, ">="))


def rising(goal: Goal, larger: Term, smaller: Term) -> Goals:
    """Assumes `larger >= smaller` for two values of one rising function, once their arguments are so ordered."""
    if larger.op != smaller.op or not FUNCTIONS[larger.op].is_rising or {larger, smaller} - {*surely_defined(goal)}:
        raise Rejected("the terms are not values in the goal of one rising function")
    order = compare(larger.args[0] - smaller.args[0], ">=")
    return showing(goal, order), assuming(goal, compare(larger - smaller, ">="))
