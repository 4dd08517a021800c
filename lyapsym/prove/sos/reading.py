"""Reads a polynomial goal into systems of facts: as it stands, and with its residuals as variables of their own."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice

from flint import fmpq_mpoly_ctx

from lyapsym.kernel.goal import Goal, Rejected
from lyapsym.kernel.polynomials import Polynomial, Ring, is_atom
from lyapsym.kernel.positivstellensatz import fact_polynomial, facts, ring_of_facts
from lyapsym.kernel.terms import RELATIONS, Term, num, substitute, subterms, var
from lyapsym.prove.sos.facts import CONCLUSION, Equality, Fact, System, is_sign, ray, triangular, variables_of

_MAX_RESIDUALS = 80
_MAX_PIVOTS = 4


def read_systems(goal: Goal) -> list[System]:
    """One system for each fact that may serve as the pivot, likeliest first."""
    ring = ring_of_facts(goal)
    whole = _read(goal, ring, ring.context.gens())
    conclusion = [fact for fact in whole.inequalities if fact.indices == (CONCLUSION,)]
    if conclusion and not whole.normal_form(conclusion[0].polynomial).is_zero():
        return [_pivoted(whole, conclusion[0])]
    strict = [fact for fact in reversed(whole.inequalities) if fact.strict]
    pivots = sorted(strict, key=lambda fact: is_sign(fact.polynomial))[: _MAX_PIVOTS - 1]
    return [_pivoted(whole, pivot) for pivot in (*pivots, whole.pivot)]


def lifted_systems(goal: Goal) -> list[System]:
    """Systems with a variable for each innermost residual of the conclusion: first free, then tied to the residual.

    Many bounds on a gradient hold for any residuals, and are sparse and symmetric in them. Where they do not, the
    products of residuals are still a small basis, which vanishes wherever the loss does.
    """
    ring = ring_of_facts(goal)
    residuals = {ray(residual) for residual in _residuals(goal, ring) if residual.total_degree() > 1}
    names: dict[str, Term] = {}
    meanings = dict(ring.generators)
    replacements: dict[Term, Term] = {}
    holding: set[Term] = set()
    for term in subterms(goal.conclusion):
        if is_atom(term):
            continue
        if holding.intersection(term.args):
            holding.add(term)
        elif term.op == "add" and (monic := _monic(ring, term)) and (key := ray(monic)) in residuals:
            holding.add(term)
            name = names.setdefault(key, var(f"residual {len(names)}"))
            meanings[name] = monic
            replacements[term] = num(ring.polynomial(term).leading_coefficient()) * name
    if not names or goal.conclusion.op not in (">=", ">"):
        return []
    replacements |= {atom: atom for atom in ring.atoms}
    lifted = Goal(
        tuple(substitute(h, replacements) for h in goal.hypotheses), substitute(goal.conclusion, replacements)
    )
    wide = Ring(*facts(lifted), *ring.atoms)
    definitions = [wide.generators[name] - wide.polynomial(ring.term(meanings[name])) for name in names.values()]
    backward = tuple(meanings[atom] for atom in wide.atoms)
    wholes = [_read(lifted, wide, backward), _read(lifted, wide, backward, *definitions)]
    return [_pivoted(whole, whole.inequalities[-1]) for whole in wholes]


def _monic(ring: Ring, term: Term) -> Polynomial | None:
    with suppress(Rejected):
        if len(polynomial := ring.polynomial(term)) > 1:
            return polynomial / polynomial.leading_coefficient()
    return None


def _read(goal: Goal, ring: Ring, backward: tuple[Polynomial, ...], *definitions: Polynomial) -> System:
    inequalities, equalities = [], [Equality(definition, {}) for definition in definitions]
    for index, fact in zip([*range(len(goal.hypotheses)), CONCLUSION], facts(goal), strict=True):
        if fact.op == "==":
            equalities.append(Equality(fact_polynomial(ring, fact), {index: ring.one}))
        elif fact.op in RELATIONS:
            inequalities.append(Fact(fact_polynomial(ring, fact), (index,), fact.op != ">="))
    system = System(Fact(ring.one), tuple(inequalities), tuple(equalities), backward, _residuals(goal, ring))
    lexicographic = fmpq_mpoly_ctx.get(("y", len(backward)), "lex")
    return triangular(system.changed(lexicographic.gens(), ring.context.gens()))


def _residuals(goal: Goal, ring: Ring) -> tuple[Polynomial, ...]:
    """The polynomials that the user named, that the goal raises to a power, or that shift a variable."""
    powers = [term.args[0] for term in subterms(*facts(goal)) if term.op == "pow" and term.args[0].op != "var"]
    factors = [part for term in subterms(goal.conclusion) if term.op == "mul" for part in term.args]
    shifts = [part for part in factors if part.op == "add" and [term.op for term in part.args] == ["num", "var"]]
    terms = islice(dict.fromkeys((*goal.residuals, *powers, *shifts)), _MAX_RESIDUALS)
    return tuple({ray(monic): monic for term in terms if (monic := _monic(ring, term))}.values())


def _pivoted(whole: System, pivot: Fact) -> System:
    """The system with the given pivot, and without repeated facts and those that are true everywhere."""
    kept: dict[str, Fact] = {}
    for fact in sorted(whole.inequalities, key=lambda fact: not fact.strict):
        if fact is not pivot and (variables_of(fact.polynomial) or fact.polynomial.leading_coefficient() < 0):
            kept.setdefault(ray(fact.polynomial), fact)
    return replace(whole, pivot=pivot, inequalities=tuple(kept.values()))
