"""Reduces a polynomial goal to smaller ones: by its factors, by a hypothesis, or by removing a variable."""

from collections.abc import Iterator
from itertools import product as pairs
from math import prod

from lyapsym.kernel.algebra import identity, is_open, quadratic, relation
from lyapsym.kernel.goal import Proof
from lyapsym.kernel.logic import cases
from lyapsym.kernel.polynomials import Polynomial, coefficients, lowest_terms, product, pseudo_divide
from lyapsym.kernel.signs import NEGATIVE, POSITIVE, Signs
from lyapsym.kernel.terms import TRUE, Term, add, compare
from lyapsym.prove.search import Method, Search
from lyapsym.prove.shifting import as_written
from lyapsym.prove.steps import applying, dropping, equal_to, is_easy, with_lemmas
from lyapsym.prove.system import Fact, System, support


def by_factors(system: System, search: Search) -> Proof | None:
    """Sets aside the factors whose sign is easy, and proves that of the others."""
    ring, op, target = system.ring, system.op, system.target
    search.charge(2e-4 + 2e-5 * len(target) + 1e-6 * int(target.total_degree()) ** 2)
    content, factors = target.factor()
    if op == "==" or sum(multiplicity for _, multiplicity in factors) < 2:
        return None
    parts: list[Term] = []
    lemmas: list[Term] = []
    hard: list[Polynomial] = []
    for factor, multiplicity in sorted(factors, key=lambda pair: len(pair[0])):
        if -1 in system.signs(factor) and 1 not in system.signs(factor):
            factor, content = -factor, content * (-1) ** multiplicity
        term = ring.term(factor)
        is_odd = multiplicity % 2 and op != "!="
        if is_odd and not (system.seems(factor, op) and is_easy(system.goal, compare(term, op), search)):
            hard.append(factor)
            multiplicity -= 1
        elif is_odd or op != ">=":
            lemmas.append(compare(term, op if is_odd else "!="))
        parts += [term**multiplicity] if multiplicity else []
    is_apart = content > 0 and all(system.seems(factor, op) for factor in hard)
    groupings = [[content * prod(hard)]] if hard and parts else []
    if is_apart and len(hard) > 1 or not hard:
        groupings.insert(0, [ring.one * content, *hard])
    for grouping in groupings:
        terms = list(map(ring.term, grouping))
        needs = (*lemmas, *(compare(term, op) for term in terms if term.op != "num"))
        if proof := search.apply(system.goal, identity, as_written("mul", [*terms, *parts]), needs):
            return proof
    return None


def by_completing_squares(system: System, search: Search) -> Proof | None:
    """Writes a polynomial of degree 2 as a sum of squares, by completing the square in one variable at a time."""
    ring, rest, squares = system.ring, system.target, []
    if rest.total_degree() != 2:
        return None
    search.charge(1e-6 * len(ring.atoms) * len(rest))
    for index in sorted(support(rest)):
        if rest.degrees()[index] == 2:
            _, b, a = coefficients(rest, index)
            if a.leading_coefficient() < 0:
                return None
            root = ring.context.gen(index) + b / (2 * a)
            rest -= a * root**2
            squares.append(ring.term(a) * ring.term(root) ** 2)
    return search.apply(system.goal, identity, add([*squares, ring.term(rest)]), ())


def by_discriminant(system: System, search: Search) -> Proof | None:
    """Removes a variable of degree 2 by the discriminant. The new goal is equivalent if no hypothesis mentions it."""
    if system.op not in (">=", ">"):
        return None
    constrained = frozenset().union(*(fact.support for fact in system.facts))
    options = [
        (
            index in constrained,
            index not in system.directions,
            len(parts[2]),
            parts[2].total_degree(),
            len(parts[1]),
            index,
            parts,
        )
        for index, degree in enumerate(system.target.degrees())
        if degree == 2 and (parts := coefficients(system.target, index))
    ]
    for *_, index, (c, b, a) in sorted(options):
        search.charge(2e-4 + 1e-6 * (len(a) * len(c) + len(b) ** 2))
        if system.seems(a, ">=") and system.seems(4 * product(a, c) - product(b, b), system.op):
            is_positive = system.op == ">" or (
                not is_open(system.goal)
                and system.seems(a, ">")
                and is_easy(system.goal, relation(system.ring, a, ">"), search)
            )
            if index in constrained:
                search = search.guessing()
            return search.apply(system.goal, quadratic, system.ring.atoms[index], is_positive)
        if index not in constrained:
            break
    return None


def by_hypothesis(system: System, search: Search, then: Method | None = None) -> Proof | None:
    """Divides the conclusion by a hypothesis h, to write it as m*h + r, and proves the signs of m and r."""
    for _, fact, multiplier, rest, lemmas in sorted(_divisions(system, search), key=lambda option: option[0]):
        expression = as_written("add", [as_written("mul", [multiplier, fact.term]), rest])
        if proof := search.apply(system.goal, identity, expression, lemmas, then=then):
            return proof
    return None


def _divisions(system: System, search: Search) -> Iterator[tuple[tuple[int, ...], Fact, Term, Term, tuple[Term, ...]]]:
    ring, op, seen = system.ring, system.op, set()
    degrees = system.target.degrees()
    for fact in system.facts:
        if fact.op == "!=" or (op in ("==", "!=") and fact.op != "=="):
            continue
        for index in sorted(fact.support):
            degree = fact.polynomial.degrees()[index]
            if degrees[index] < degree:
                continue
            search.charge(1e-4 + 1e-6 * len(system.target) * len(fact.polynomial) * int(degrees[index] - degree + 1))
            scale, quotient, rest = pseudo_divide(system.target, fact.polynomial, index)
            search.charge(system.handling_cost(quotient, rest) / 2)
            ratios = lowest_terms(quotient, scale), lowest_terms(rest, scale)
            if str(ratios) in seen or not all(system.seems(bottom, "!=") for _, bottom in ratios):
                continue
            seen.add(str(ratios))
            for needs in [(">=", op), *([(">", ">=")] if op == fact.op == ">" else [])]:
                checks = list(zip(ratios, needs, strict=True))[fact.op == "==" :]
                if all(system.seems(top * bottom, need) for (top, bottom), need in checks):
                    multiplier, remainder = (ring.term(top) / ring.term(bottom) for top, bottom in ratios)
                    lemmas = [compare(multiplier, needs[0]), compare(remainder, needs[1])]
                    if fact.op == "==":
                        lemmas[0] = TRUE if ratios[0][1].is_one() else compare(ring.term(ratios[0][1]), "!=")
                    rank = (not rest.is_zero(), fact.op != "==", len(support(rest)), degree, len(rest))
                    yield rank, fact, multiplier, remainder, tuple(lemma for lemma in lemmas if lemma is not TRUE)


def bound_step(system: System) -> Method | None:
    """A step that replaces a linear variable by its worst bound, or by both ends of a fixed interval, or None."""
    ring, op = system.ring, system.op
    bounding = (">=", ">") if op == ">=" else (">=",)
    for index, degree in enumerate(system.target.degrees() if op in (">=", ">") else ()):
        facts = [fact for fact in system.facts if index in fact.support]
        if degree != 1 or not all(fact.op in bounding and _is_bound(fact, index) for fact in facts):
            continue
        constant, slope = coefficients(system.target, index)
        if system.samples and not {-1, 1} <= system.signs(slope):
            facts = [fact for fact in facts if system.seems(slope * fact.polynomial.derivative(index), ">=")]
        if len(facts) not in (1, 2):
            continue
        bounds = [coefficients(fact.polynomial, index) for fact in facts]
        ends = [-rest / lead for rest, lead in bounds]
        values = [ring.term(constant + slope * end) for end in ends]
        if len(facts) == 1:
            rise = ring.term(slope / bounds[0][1])
            parts, lemmas = [[rise, facts[0].term], [values[0]]], (compare(values[0], op), compare(rise, ">="))
        else:
            # Each bound, divided by its value at the other end, is the weight of that end.
            spans = [rest + lead * end for (rest, lead), end in zip(bounds, reversed(ends), strict=True)]
            if op == ">" or not all(span.is_constant() and span.leading_coefficient() > 0 for span in spans):
                continue
            parts = [[facts[k].term, 1 / ring.term(spans[k]), values[1 - k]] for k in (0, 1)]
            lemmas = (compare(values[0], op), compare(values[1], op))
        expression = as_written("add", [as_written("mul", part) for part in parts])
        return applying(identity, expression, lemmas)
    return None


def _is_bound(fact: Fact, index: int) -> bool:
    return fact.polynomial.derivative(index).is_constant()


def by_slope(system: System, search: Search) -> Proof | None:
    """Splits on whether the conclusion rises or falls with a variable that is linear and bounded on both sides."""
    for index, degree in enumerate(system.target.degrees() if system.op in (">=", ">") else ()):
        bounds = [fact for fact in system.facts if fact.polynomial.degrees()[index] == 1 and fact.op in (">=", ">")]
        if degree == 1 and len(bounds) > 1:
            slope = coefficients(system.target, index)[1]
            if {-1, 1} <= system.signs(slope):
                return search.apply(system.goal, cases, relation(system.ring, slope, ">"))
    return None


def projection_step(system: System) -> Method | None:
    """A step of Fourier-Motzkin elimination, for a variable that only hypotheses have, and linearly; or None."""
    ring, signs = system.ring, Signs(system.goal.hypotheses)
    for index in sorted(set(range(len(ring.atoms))) - support(system.target)):
        facts = [fact for fact in system.facts if index in fact.support]
        if not facts or any(fact.polynomial.degrees()[index] > 1 or fact.op not in (">=", ">") for fact in facts):
            continue
        slopes = [coefficients(fact.polynomial, index)[1] for fact in facts]
        sides = [signs.of(ring.term(slope)) for slope in slopes]
        lower, upper = ([k for k, side in enumerate(sides) if side == wanted] for wanted in (POSITIVE, NEGATIVE))
        if len(lower) + len(upper) < len(facts) or len(lower) * len(upper) > len(facts) + 1:
            continue
        lemmas: list[tuple[Term, Method | None]] = []
        for i, j in pairs(lower, upper):
            op = ">" if ">" in (facts[i].op, facts[j].op) else ">="
            combined = slopes[i] * facts[j].polynomial - slopes[j] * facts[i].polynomial
            weighted = [(ring.term(slopes[i]), facts[j].term), (ring.term(-slopes[j]), facts[i].term)]
            expression = as_written("add", [as_written("mul", list(pair)) for pair in weighted])
            if relation(ring, combined, op) is not TRUE:
                lemmas.append((compare(ring.term(combined), op), equal_to(expression)))
        return with_lemmas(lemmas, dropping(*(system.goal.hypotheses[fact.index] for fact in facts)))
    return None
