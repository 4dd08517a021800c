"""Square roots of transcendental terms, which have no derivative where those vanish."""

from flint import fmpq

from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.polynomials import Ring, atoms, coefficients
from lyapsym.kernel.terms import Term, add, compare, substitute
from lyapsym.prove.analytic.attempt import Attempt
from lyapsym.prove.analytic.shapes import fresh_variables, functions_in
from lyapsym.prove.analytic.substitutions import by_pattern


def square_roots(term: Term) -> list[Term]:
    powers = [atom for atom in atoms(term) if atom.op == "pow" and atom.args[1].op == "num"]
    return [power for power in powers if power.args[1].value.q == 2 and functions_in(power)]


def by_squaring(goal: Goal, attempt: Attempt) -> Proof | None:
    """Writes the term as a + b, where b has the root as a factor. Both are non-negative, or the larger one is."""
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
