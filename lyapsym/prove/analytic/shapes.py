"""Small questions about terms and hypotheses, and small rewritings of them."""

from functools import lru_cache

from flint import fmpq

from lyapsym.kernel.analytic import slope_of_line
from lyapsym.kernel.analytic_normal import ordered_ring
from lyapsym.kernel.derivative import free_variables
from lyapsym.kernel.elementary import FUNCTIONS
from lyapsym.kernel.goal import Goal, Rejected
from lyapsym.kernel.polynomials import Polynomial, Ring, is_integer
from lyapsym.kernel.terms import ZERO, Term, substitute, subterms, var
from lyapsym.prove.atoms import is_root

_MOST_MONOMIALS = 400
_MOST_DENOMINATORS = 6


def is_transcendental(term: Term) -> bool:
    """Whether the term's outermost operation is transcendental."""
    return term.op == "pi" or (term.op in FUNCTIONS and term.op != "abs") or is_symbolic_power(term)


def height_of(term: Term) -> Term | None:
    """The bound on the absolute value of a bounded function."""
    return FUNCTIONS[term.op].height if term.op in FUNCTIONS else None


def is_symbolic_power(term: Term) -> bool:
    return term.op == "pow" and term.args[1].op != "num"


@lru_cache(maxsize=1 << 16)
def is_algebraic(term: Term) -> bool:
    return not is_transcendental(term) and all(map(is_algebraic, term.args))


def functions_in(*terms: Term) -> list[Term]:
    """The transcendental subterms that are not constant, inner ones first."""
    return [term for term in subterms(*terms) if is_transcendental(term) and free_variables(term)]


def enclosed_variables(term: Term) -> list[Term]:
    """The variables inside the term's transcendental functions, or inside its roots if it has no such function."""
    return variables_in(*(functions_in(term) or filter(is_root, subterms(term))))


def variables_in(*terms: Term) -> list[Term]:
    return sorted(frozenset().union(*map(free_variables, terms)), key=repr)


def unknowns(goal: Goal) -> list[Term]:
    return variables_in(goal.conclusion, *goal.hypotheses)


def fresh_variables(goal: Goal, count: int) -> list[Term]:
    used = unknowns(goal)
    return [x for x in (var(f"inner{index}") for index in range(len(used) + count)) if x not in used][:count]


@lru_cache(maxsize=1 << 12)
def limit_on(hypothesis: Term, x: Term) -> tuple[int, Term] | None:
    """(1, a) if the hypothesis puts x above a term a, and (-1, a) if below."""
    slope = slope_of_line(hypothesis.args[0], x) if hypothesis.op in (">=", ">") else None
    if not slope:
        return None
    return (1 if slope > 0 else -1), folded(substitute(hypothesis.args[0], {x: ZERO}) / -slope)


def folded(term: Term) -> Term:
    """The term with the numbers in its sums and products combined."""
    if term.op not in ("add", "mul"):
        return term
    first, *others = map(folded, term.args)
    for other in others:
        first = first + other if term.op == "add" else first * other
    return first


def _denominators(term: Term) -> list[Term]:
    """The subterms that are negative integer powers of something other than a variable."""
    powers = (part for part in subterms(term) if part.op == "pow" and is_integer(part.args[1]))
    return [power for power in powers if power.args[1].value < 0 and power.args[0].op != "var"]


def fraction(term: Term) -> tuple[Ring, Polynomial, Polynomial]:
    """The ring of a term, its numerator and its denominator, unless they are too large to work with."""
    ring = ordered_ring(term)
    if (
        len(ring.atoms) > _MOST_DENOMINATORS
        and len({power.args[0] for power in _denominators(term)}) > _MOST_DENOMINATORS
    ):
        raise Rejected("the term has too many denominators")
    numerator, denominator = ring.ratio(term)
    if len(numerator) + len(denominator) > _MOST_MONOMIALS:
        raise Rejected("the term is too large to expand")
    return ring, numerator, denominator


def cancelled(term: Term) -> Term:
    ring, numerator, denominator = fraction(term)
    return ring.term(numerator) / ring.term(denominator)


def size(*terms: Term) -> int:
    return sum(1 for _ in subterms(*terms))


def collected(term: Term) -> Term:
    """The term with like terms collected. Denominators are left unexpanded, which gives tighter intervals."""
    names = {part: var(f"#whole{index}") for index, part in enumerate(_denominators(term))}
    return substitute(cancelled(substitute(term, names)), {x: part for part, x in names.items()})


def moving_atoms(ring: Ring, polynomial: Polynomial, x: Term) -> list[Term]:
    """The atoms that occur in the polynomial and depend on x."""
    return [
        a for a, degree in zip(ring.atoms, polynomial.degrees(), strict=False) if degree > 0 and x in free_variables(a)
    ]


def simplest_between(low: float, high: float) -> fmpq:
    """The number in the interval that is a multiple of the largest power of two."""
    if low <= 0 <= high:
        return fmpq(0)
    numerator, denominator = float(high if high > 0 else -low).as_integer_ratio()
    best, nearest = fmpq(numerator, denominator), fmpq(*float(low if high > 0 else -high).as_integer_ratio())
    step = fmpq(2) ** (numerator.bit_length() - denominator.bit_length())
    while (best / step).floor() * step < nearest:
        step /= 2
    return (best / step).floor() * step * (1 if high > 0 else -1)
