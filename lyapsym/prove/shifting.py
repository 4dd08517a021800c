"""Proves a sign from the coefficients, once variables are measured from their bounds.

With 0 < mu <= L, a polynomial is written in mu and L - mu. Between two bounds this is Bernstein's basis.
"""

from flint import fmpq_mpoly_ctx

from lyapsym.kernel.algebra import identity
from lyapsym.kernel.goal import Proof
from lyapsym.kernel.polynomials import Polynomial, coefficients, power, product
from lyapsym.kernel.signs import NONNEGATIVE, Signs
from lyapsym.kernel.terms import ZERO, Term, num
from lyapsym.prove.search import Search
from lyapsym.prove.system import System, support

_MAX_DEGREE = 24


def as_written(op: str, parts: list[Term]) -> Term:
    """A sum or product that is not flattened, so that the kernel recognises hypotheses among its parts."""
    return parts[0] if len(parts) == 1 else Term(op, tuple(parts))


def by_shifting(system: System, search: Search) -> Proof | None:
    meanings = list(system.ring.atoms)
    signs = Signs(system.goal.hypotheses)
    nonnegative = {index for index, atom in enumerate(meanings) if signs.of(atom) <= NONNEGATIVE}

    def attempt(target: Polynomial) -> Proof | None:
        if not _is_evident(target, nonnegative) and not (system.op == "!=" and _is_evident(-target, nonnegative)):
            return None
        summands = [
            as_written("mul", [num(c), *(term ** int(k) for term, k in zip(meanings, powers, strict=False) if k)])
            for powers, c in target.terms()
        ]
        return search.apply(system.goal, identity, as_written("add", summands or [ZERO]), ())

    target = system.target
    if (proof := attempt(target)) or target.total_degree() > _MAX_DEGREE:
        return proof
    facts = sorted((fact for fact in system.facts if fact.op in (">=", ">")), key=lambda fact: len(fact.support))
    bounds = [fact.polynomial for fact in facts]
    shifted: set[int] = set()
    for position, fact in enumerate(facts):
        index = _shiftable(bounds[position], shifted, support(target))
        if index is None:
            continue
        rest, slope = coefficients(bounds[position], index)
        images = list(system.ring.context.gens())
        images[index] = (images[index] - rest) / slope
        search.charge(1e-6 * len(target) * len(images[index]) ** min(6, max(0, int(target.degrees()[index]))))
        target, *bounds = (polynomial.compose(*images) for polynomial in (target, *bounds))
        meanings[index] = fact.term
        shifted.add(index)
        nonnegative.add(index)
        if proof := attempt(target):
            return proof
    for fact, bound in zip(facts, bounds, strict=True):
        if len(bound) == 2 and bound.total_degree() == 1 and bound.coeffs()[0] < 0 < bound.coeffs()[1]:
            index, *others = support(bound)
            if not others and index in shifted & support(target):
                search.charge(1e-5 * len(target))
                nonnegative.add(len(meanings))
                meanings.append(fact.term)
                target = _bernstein(target, index, bound)
                if proof := attempt(target):
                    return proof
    return None


def _is_evident(polynomial: Polynomial, nonnegative: set[int]) -> bool:
    return all(c > 0 for c in polynomial.coeffs()) and all(
        index in nonnegative for powers in polynomial.monoms() for index, k in enumerate(powers) if k % 2
    )


def _shiftable(bound: Polynomial, shifted: set[int], wanted: frozenset[int]) -> int | None:
    """The index of a variable that `bound` can replace, since it has no bound yet or a weaker one; or None."""
    options = []
    for index, degree in enumerate(bound.degrees()):
        if degree == 1:
            rest, slope = coefficients(bound, index)
            if slope.is_constant():
                is_lower = slope.leading_coefficient() > 0
                if index not in shifted or (is_lower and not rest.is_zero() and _is_evident(-rest, shifted)):
                    options.append((not is_lower, index not in wanted, index))
    return min(options)[-1] if options else None


def _bernstein(target: Polynomial, index: int, bound: Polynomial) -> Polynomial:
    """Makes `target` homogeneous in generator `index` and a new generator that stands for its upper `bound`."""
    wider = fmpq_mpoly_ctx.get(("x", target.context().nvars() + 1), "degrevlex")
    slope, width = bound.coeffs()
    x, unit = wider.gen(index), (wider.gens()[-1] - slope * wider.gen(index)) / width
    parts = coefficients(target.project_to_context(wider), index)
    return sum(product(part * x**k, power(unit, len(parts) - 1 - k)) for k, part in enumerate(parts))
