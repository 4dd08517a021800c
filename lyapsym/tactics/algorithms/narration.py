"""A theorem about a method, told for a reader: its order, its count for a target, and its derivation."""

import re
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from math import log

import numpy as np
from flint import fmpq

from lyapsym.calculus.scalars import Unsupported
from lyapsym.kernel import terms
from lyapsym.kernel.evaluate import truth
from lyapsym.language.problem import Expr
from lyapsym.language.typed_text import number
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.logic.algorithms.forms import ONE, Combination, Real, Vector
from lyapsym.logic.algorithms.obligations import Obligation, Task
from lyapsym.logic.algorithms.ratios import Field, Scalar
from lyapsym.logic.algorithms.rules import Bounded, quantity_of
from lyapsym.logic.algorithms.scene import Fact
from lyapsym.logic.algorithms.weighing import Identity
from lyapsym.logic.theorem import Theorem
from lyapsym.prove.term_text import spell
from lyapsym.report.model import Equation, Formula, Guarantee, Order, Passage, Section, Target
from lyapsym.tactics.algorithms.arguments import whole_names
from lyapsym.tactics.algorithms.samples import Region, Samples

_MOST_LISTED, _MOST_STEPS = 14, 10**15
_POWERS: dict[Order, float] = {"1/T^2": 2, "1/T": 1, "1/sqrt(T)": 0.5}
_PLACES = {"start": "At the start", "end": "At step `T`", "run": "At the end of the run"}


def reason(theorem: Theorem[Bounded]) -> str:
    if theorem.rule == "unrolled_bound":
        return "By unrolling the steps, as a weighted sum of known inequalities and squares."
    return "By the potential `Phi`." if theorem.data[3] == "Phi" else "By a potential that was found."


def described(
    context: MethodContext, theorem: Theorem[Bounded], shown: Guarantee, target: Fraction | None, explain: bool
) -> Guarantee:
    order, count = None, None
    if theorem.rule == "potential_bound" and not context.poser.has_one_horizon:
        order, count = _order_and_count(context, theorem.statement.bound, target)
    is_potential = theorem.rule == "potential_bound"
    return replace(
        shown,
        order=order,
        theorem="a potential" if is_potential else "the unrolled run",
        rests_on=("method", *theorem.data[0].statement.checks),
        proof=tuple(
            part if isinstance(part, str) else f"`{part.formula}`." for part in _outline(context, theorem, False)
        ),
        best=True,
        target=Target(Formula(target), count, None) if target and count else None,
        derivation=_derivation(context, theorem) if explain else (),
    )


def _order_and_count(context: MethodContext, bound: Expr, target: Fraction | None) -> tuple[Order | None, int | None]:
    try:
        posed = context.poser.opening(Task(Obligation("end", number(0), "")), scalars := Field())
        value = posed.stage.scalar(bound, posed.frame)
    except Unsupported:
        return None, None
    names = scalars.names(value)
    typical = Region(scalars, posed.scene.hypotheses, names | {"T"}, whole_names(context)).draw(3, edges=False)
    if not typical.count:
        return None, None
    points = {name: np.full(2, values[0]) for name, values in typical.points.items()} | {"T": np.array([1e9, 1e12])}
    with np.errstate(all="ignore"):
        early, late = Samples(scalars, points, 2)(value)
    power = log(early / late) / log(1e3) if late > 0 and np.isfinite(early) else np.inf
    order = next((name for name, exponent in _POWERS.items() if abs(power - exponent) < 5e-3), None)
    order = order or ("linear" if power > 20 else "floor" if abs(power) < 5e-3 else "power" if power > 0 else None)
    if not (target and names == {"T"}) or order in (None, "floor"):
        return order, None
    reached = terms.compare(terms.num(fmpq(*target.as_integer_ratio())) - scalars.term(value), ">=")
    low, high = 0, 1
    while high < _MOST_STEPS and not truth(reached, {"T": terms.num(high)}):
        low, high = high, 2 * high
    while high - low > 1 and high < _MOST_STEPS:
        middle = (low + high) // 2
        low, high = (low, middle) if truth(reached, {"T": terms.num(middle)}) else (middle, high)
    return order, high if high < _MOST_STEPS else None


def _derivation(context: MethodContext, theorem: Theorem[Bounded]) -> tuple[Section, ...]:
    kept = theorem.data[0].data[0]
    sections: dict[Section, None] = {}
    for each in (kept, theorem):
        for asked in each.statement.asked:
            if section := _lemma(context, asked, each is kept):
                sections[section] = None
    return (*sections, Section("Proof", _outline(context, theorem, True, {section.title for section in sections})))


def _title(asked: Obligation, is_kept: bool) -> str:
    if is_kept:
        return "an invariant at the start" if asked.place == "start" else "a step keeps an invariant"
    return {
        "start": "the start",
        "step": "one step",
        "later": "the envelope",
        "end": "the end",
        "run": "the unrolled run",
    }[asked.place]


def _lemma(context: MethodContext, asked: Obligation, is_kept: bool) -> Section | None:
    identities = [x for x in context.identities.get(asked, ()) if x.facts or x.squares or x.given]
    if (
        asked.condition.op != "compare"
        or not (identities or is_kept)
        or asked.condition.args[0].value == 0
        and asked.place == "step"
    ):
        return None
    clock = "For `0 < t <= T`" if context.method.is_flow else "For every `k >= 0`"
    opening = _PLACES.get(asked.place, clock) + (
        ", at a state that meets the invariants" if asked.known.conditions else ""
    )
    proof = [part for identity in identities for part in _identity(identity)] or [
        "This is an inequality between scalars."
    ]
    return Section(
        _title(asked, is_kept), (f"{opening},", Equation(context.poser.write(asked.condition))), tuple(proof)
    )


def _identity(identity: Identity) -> Iterator[str | Equation]:
    scalars, case = identity.scene.field, identity.task.case
    where = [f"`{name} = {spell(term)}`" for name, term in case.pins]
    where += [f"`{spell(terms.compare(term, relation))}`" for term, relation in case.signs]
    if where:
        yield f"Let {' and '.join(where)}."
    if len(identity.facts) > _MOST_LISTED:
        counts = f"{len(identity.facts)} of the inequalities that the classes give between the points of the run"
        yield f"The slack is a sum of {counts}, and of squares. The certificate lists the weights."
        return
    if identity.given:
        yield f"The scalar prover derives it, with coordinates for the vectors, from {'; '.join(identity.given)}."
        return
    scene, is_mean = identity.scene, any(identity.scene.facts[name].in_mean for _, name, _ in identity.facts)
    listed = [(weight, name) for weight, name, _ in identity.facts if not scene.facts[name].is_centred]
    for weight, name in listed:
        fact = scene.facts[name]
        yield f"With the weight `{_scalar(scalars, weight)}`, take {name}:"
        yield Equation(f"{_sum(scalars, _products(scalars, fact))} {'=' if fact.is_equation else '>='} 0")
    if scene.noise:
        yield "Take means over this step's noise, which is orthogonal to all that is fixed before it is drawn."
    rest = [(weight, f"norm({_vector(scalars, root)})^2") for weight, root in identity.squares]
    rest += _terms(identity.rest)
    lead = (
        "The right side less the left, less these weighted inequalities," if listed else "The right side less the left"
    )
    if not rest:
        yield f"{lead} is 0."
        return
    yield f"{lead} is{' the mean of' * (is_mean or bool(scene.noise))}"
    yield Equation(_sum(scalars, rest))
    yield "which is not negative."


def _products(scalars: Field, fact: Fact) -> list[tuple[Scalar, str]]:
    """A fact as its class writes it, with vectors kept whole."""
    found = []
    for weight, first, second in fact.terms or [(ONE, fact.gap, None)]:
        if second is None:
            found += [(weight * value, text) for value, text in _terms(first)]
        elif first and second and weight:
            a, b = _vector(scalars, first), _vector(scalars, second)
            found.append((weight, f"norm({a})^2" if first == second else f"dot({a}, {b})"))
    return found


def _terms(real: Real) -> list[tuple[Scalar, str]]:
    def text(key: str | tuple[str, str]) -> str:
        if isinstance(key, str):
            return key
        return f"norm({_bare(key[0])})^2" if key[0] == key[1] else f"dot({_bare(key[0])}, {_bare(key[1])})"

    return [(value, text(key)) for key, value in real.items()]


def _bare(name: str) -> str:
    return name[1:-1] if re.fullmatch(r"\(.*\)", name) else name


def _vector(scalars: Field, vector: Vector | Combination) -> str:
    text = _sum(scalars, [(value, name) for name, value in vector.items()])
    return _bare(text) if len(vector) == 1 else text


def _scalar(scalars: Field, value: Scalar) -> str:
    return spell(scalars.term(value))


def _sum(scalars: Field, parts: list[tuple[Scalar, str]]) -> str:
    signed = []
    for value, name in ((value, name) for value, name in parts if value):
        is_negative = _scalar(scalars, value).startswith("-")
        size = scalars.term(-value if is_negative else value)
        factor = f"({spell(size)})" if size.op == "add" else spell(size)
        signed.append((is_negative, factor if not name else name if factor == "1" else f"{factor}*{name}"))
    signed.sort(key=lambda pair: pair[0]) if signed and signed[0][0] else None
    text = "".join(f" {'-' if is_negative else '+'} {product}" for is_negative, product in signed)
    return text.removeprefix(" + ").strip() or "0"


def _outline(context: MethodContext, theorem: Theorem[Bounded], cites: bool, titles: set[str] = set()) -> Passage:  # noqa: B006
    def by(title: str) -> str:
        return f" by [[{title}]]" if cites and title in titles else ""

    if theorem.rule == "unrolled_bound":
        return (f"The bound holds at the end of the unrolled run{by('the unrolled run')}.",)
    _, check, _, potential, factor, first, envelope, weight, offset = theorem.data
    aim, method = context.method.aims[check], context.method
    quantity, is_square = quantity_of(aim)
    measure, is_mean = context.poser.write(quantity), bool(aim.mean and method.draws)
    mean = "the mean of " * is_mean
    parts: list[str | Equation] = ["Take the potential", Equation(f"U = {potential}")]
    parts.append(f"At the start it is at most `{first}`{by('the start')}.")
    shift = "U" if offset == "0" else f"U + {offset}".replace("+ -", "- ")
    if aim.over == "last":
        does = "does not rise" if factor == "1" else f"shrinks by the factor `{factor}` in each step"
        level = re.sub(rf"\b{method.clock}\b", "T", envelope)
        scale = re.sub(rf"\b{method.clock}\b", "T", weight)
        scaled = measure if weight == "1" else f"({scale})*{measure}"
        parts.append(
            f"{'Its mean' if is_mean else 'It'} {does}{by('one step')}, so at `T` {mean}`U` is at most `{level}`."
        )
        parts.append(f"There `{scaled} <= {shift}`{by('the end')}, and the bound follows.")
    else:
        share = "" if weight == method.clock else f", times the rise in `{weight}`"
        parts.append(f"Each step lowers {mean}`U` by at least `{measure}`{share}{by('one step')}.")
        parts.append(f"At `T`, `{shift} >= 0`{by('the end')}. Summing over the steps gives the bound.")
    if is_square:
        parts.append("The mean of a norm is at most the root of the mean of its square.")
    return tuple(parts)
