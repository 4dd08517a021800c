"""Handles square roots of transcendental terms, which are not smooth at 0, and roots that equations define."""

from flint import fmpq

from lyapsym.kernel.algebra import substitution
from lyapsym.kernel.evaluate import value
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.logic import cases, cut
from lyapsym.kernel.polynomials import Ring, atoms, coefficients
from lyapsym.kernel.terms import ONE, ZERO, Term, add, compare, mul, num, substitute
from lyapsym.prove.analytic.attempt import Attempt
from lyapsym.prove.analytic.shapes import enclosed_variables, fresh_variables, functions_in, is_algebraic
from lyapsym.prove.analytic.substitutions import by_pattern
from lyapsym.prove.equalities import solvable_variables
from lyapsym.prove.search import Effort
from lyapsym.prove.steps import is_easy, keeping

_MOST_FACTORED_BITS = 48


def square_roots(term: Term) -> list[Term]:
    powers = [atom for atom in atoms(term) if atom.op == "pow" and atom.args[1].op == "num"]
    return [power for power in powers if power.args[1].value.q == 2 and functions_in(power)]


def by_squaring(goal: Goal, attempt: Attempt) -> Proof | None:
    """Writes the term as a + b, with a square root in b alone, and compares a^2 with b^2 unless both are >= 0."""
    term, samples = goal.conclusion.args[0], attempt.samples(goal)
    if not square_roots(term):
        return None
    base = square_roots(term)[0].args[0]
    a, b = fresh_variables(goal, 2)
    marked = substitute(
        term, {root: a ** int(root.args[1].value.p) for root in square_roots(term) if root.args[0] is base}
    )
    ring = Ring(marked, a)
    if any(a.value in atom.names for atom in ring.atoms if atom is not a):
        return None
    powers = [ring.term(part) for part in coefficients(ring.polynomial(marked), ring.atoms.index(a))]
    even, odd = (add(c * base**k if k else c for k, c in enumerate(powers[start::2])) for start in (0, 1))
    excess = even**2 - odd**2 * base
    values = {a: even, b: odd * base ** fmpq(1, 2)}
    for facts in ({even: a, odd: b}, {odd: b, -excess: b**2 - a**2}, {even: a, excess: a**2 - b**2}):
        if all(samples.sign(fact) == 1 for fact in facts):
            break
    else:
        return None
    meanings = {compare(values[b] if new is b else old, ">="): compare(new, ">=") for old, new in facts.items()}
    return by_pattern(goal, attempt, values, meanings, compare(a + b, goal.conclusion.op))


def by_named_root(goal: Goal, attempt: Attempt) -> Proof | None:
    """Solves an equation such as y^2 == 1 + x for y, and puts the root in the place of y."""
    inside = enclosed_variables(goal.conclusion)
    for equation in (h for h in goal.hypotheses if h.op == "==" and h.is_polynomial):
        ring = Ring(equation)
        options = solvable_variables(ring, ring.polynomial(equation.args[0]))
        for y, (rest, *middle, lead) in sorted(options, key=lambda option: option[0] in inside):
            if middle and lead.is_constant() and all(part.is_zero() for part in middle):
                return _with_root(goal, attempt, equation, y, ring.term(-rest / lead), len(middle) + 1)
    return None


def _with_root(goal: Goal, attempt: Attempt, equation: Term, y: Term, power: Term, order: int) -> Proof | None:
    side = next((side for side in (1, -1) if is_easy(goal, compare(side * y, ">="), attempt.search)), None)
    if side is None:
        return attempt.apply(goal, cases, compare(y, ">="))
    radicand = side**order * power
    root = side * _root_of(radicand, order)
    spent = substitute(equation, {y: root})

    def without_equation(goal: Goal, attempt: Attempt) -> Proof | None:
        return attempt.keeping(goal, lambda hypothesis: hypothesis is not spent and bool(hypothesis.names))

    def solved(goal: Goal, attempt: Attempt) -> Proof | None:
        return attempt.apply_each(goal, substitution, (y, root), _algebraically, without_equation)

    # The root's own domain is all that is left of the equation.
    return attempt.apply_each(goal, cut, (compare(radicand, ">="),), _algebraically, solved)


def _algebraically(goal: Goal, attempt: Attempt) -> Proof | None:
    return keeping(is_algebraic)(goal, attempt.search.within(Effort.QUICK))


def _root_of(polynomial: Term, order: int) -> Term:
    """The root of a polynomial, with its constant term factored out so that sqrt(75) and sqrt(3) can cancel."""
    constant = value(polynomial, dict.fromkeys(polynomial.names, ZERO))
    if not isinstance(constant, fmpq) or constant <= 0 or constant.height_bits() > _MOST_FACTORED_BITS:
        return polynomial ** fmpq(1, order)
    primes = [(p, sign * int(k)) for part, sign in ((constant.p, 1), (constant.q, -1)) for p, k in part.factor()]
    outside = mul(
        num(fmpq(p) ** (k // order)) * (num(p) ** fmpq(k % order, order) if k % order else ONE) for p, k in primes
    )
    return outside * (polynomial / constant) ** fmpq(1, order) if polynomial.names else outside
