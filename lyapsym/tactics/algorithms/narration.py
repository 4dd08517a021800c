"""A theorem about a method, told for a reader: its order, its count for a target, and its derivation."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import ROUND_CEILING, Context
from fractions import Fraction
from functools import partial
from itertools import permutations
from math import log

import numpy as np
from flint import fmpq

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel import terms
from lyapsym.kernel.evaluate import truth
from lyapsym.language.method_assembly import STATE
from lyapsym.language.method_resolver import names_in
from lyapsym.language.notation import parse_formula
from lyapsym.language.problem import Expr, Problem, SpecError, descendants
from lyapsym.language.rewriting import filled
from lyapsym.language.tree import Node, quotient, unparse, walk
from lyapsym.language.typed_text import number
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.logic.algorithms.forms import ONE, Combination, Real, Vector
from lyapsym.logic.algorithms.obligations import Obligation, Poser, Task
from lyapsym.logic.algorithms.ratios import Field, Scalar
from lyapsym.logic.algorithms.rules import Bounded, quantity_of
from lyapsym.logic.algorithms.scene import Fact, Scene
from lyapsym.logic.algorithms.weighing import Identity
from lyapsym.logic.theorem import Theorem
from lyapsym.prove.term_text import spell
from lyapsym.report.model import Equation, Formula, Guarantee, Order, Passage, Section, Target, sentence
from lyapsym.tactics.algorithms.arguments import whole_names
from lyapsym.tactics.algorithms.samples import Region, Samples
from lyapsym.tactics.pointers import by_machine

_MOST_LISTED, _MOST_STEPS, _LONG_NUMBER = 14, 10**15, 9
_LONGEST_SUM, _LONGEST_POTENTIAL = 400, 120
_USUAL_TARGET = Fraction(1, 10**6)
_POWERS: dict[Order, float] = {"1/T^2": 2, "1/T": 1, "1/sqrt(T)": 0.5}
_PLACES = {
    "later": "For every `k >= 1`",
    "start": "At the start",
    "end": "At the end, where `k = T`",
    "run": "At the end of the run",
}


def reason(theorem: Theorem[Bounded]) -> str:
    if theorem.rule == "unrolled_bound":
        return "By unrolling the steps, as a weighted sum of known inequalities and squares."
    return "By the potential `Phi`." if theorem.data[3] == "Phi" else "By a potential that was found."


def described(
    context: MethodContext, theorem: Theorem[Bounded], shown: Guarantee, target: Fraction | None, explain: bool
) -> Guarantee:
    is_potential = theorem.rule == "potential_bound"
    return replace(
        counted(context, shown, theorem.statement.bound, target) if is_potential else shown,
        theorem="a potential" if is_potential else "the unrolled run",
        rests_on=("method", *theorem.data[0].statement.checks),
        proof=tuple(_in_one_line(_outline(context, theorem, False))),
        best=True,
        derivation=derivation(context, theorem) if explain else (),
    )


def counted(context: MethodContext, shown: Guarantee, bound: Expr, target: Fraction | None) -> Guarantee:
    """With the order of its bound, and the steps to the target."""
    if _of_scalars(context).has_one_horizon:
        return replace(shown, order=None, target=None, usual=None)
    order, count = _order_and_count(context, bound, target or _USUAL_TARGET)
    goal = Target(Formula(target or _USUAL_TARGET), count, None) if count else None
    return replace(shown, order=order, target=goal if target else None, usual=None if target else goal)


def at_the_horizon(context: MethodContext, bound: str) -> str:
    """With the value of T put in, where the spec fixes it. A long number is rounded up."""
    poser = _of_scalars(context)
    with suppress(Unsupported):
        if poser.has_one_horizon:
            posed = poser.opening(Task(Obligation("end", number(0), "")), scalars := Field())
            value = posed.stage.scalar(context.formula(bound, ("T",)), posed.frame)
            if not scalars.names(value) and len(_scalar(scalars, value)) > _LONG_NUMBER:
                size = Samples(scalars, {}, 1)(value)[0]
                return digits_above(size * (1 + 1e-12)) if 0 < size < np.inf else bound
            return _scalar(scalars, value)
    return bound


def digits_above(size: float) -> str:
    """Four of them."""
    return f"{Context(4, ROUND_CEILING).create_decimal_from_float(size).normalize():{'f' if size > 1e-6 else 'e'}}"


def _of_scalars(context: MethodContext) -> Poser:
    """One that can read a bound. A formula has no place in its scenes."""
    problem, method = context.problem, context.method
    if not method.has_formula:
        return context.poser
    bare = replace(method, states=(), updates={}, formulas={}, constraint=None, unknowns={})
    space = (replace(problem.variables[0], shape=(1,)),)
    kept = {name: getattr(problem, name) for name in ("params", "sizes", "assumptions", "settings")}
    return Poser(Problem(problem.source, "", variables=space, method=bare, **kept), context.poser.tuned)


def _order_and_count(context: MethodContext, bound: Expr, target: Fraction | None) -> tuple[Order | None, int | None]:
    try:
        posed = _of_scalars(context).opening(Task(Obligation("end", number(0), "")), scalars := Field())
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


def _in_one_line(passage: Passage) -> Iterator[str]:
    text = " ".join(part if isinstance(part, str) else f"`{part.formula}`." for part in passage)
    yield re.sub(r"`\. (?=[a-z])", "`, ", text)


def derivation(context: MethodContext, theorem: Theorem[Bounded]) -> tuple[Section, ...]:
    kept = theorem.data[0].data[0]
    sections: dict[Section, None] = {}
    names: dict[Node, str] = {}
    if theorem.rule == "potential_bound":
        name, energy = _potential(context, theorem)
        sections[Section("The potential", ("Take the potential", Equation(f"{name} = {energy}")))] = None
        names[parse_formula(context.poser.write(context.formula(theorem.data[3], STATE)))] = name
    write = partial(_abbreviated, context, names)
    is_last = context.method.aims[theorem.statement.check].over == "last"
    for each in (kept, theorem):
        for asked in each.statement.asked:
            if section := _lemma(context, asked, each is kept, is_last, write):
                sections[section] = None
    return (*sections, Section("Proof", _outline(context, theorem, True, {section.title for section in sections})))


def _potential(context: MethodContext, theorem: Theorem[Bounded]) -> tuple[str, str]:
    """The name of the potential, and its formula."""
    if theorem.data[3] == "Phi" and context.method.hint:
        return "Phi", context.method.hint.text
    return context.problem.result_name("U"), theorem.data[3]


def _abbreviated(context: MethodContext, names: dict[Node, str], formula: Expr) -> str:
    def named(node: Node) -> Node:
        if node in names and node.args:
            return Node("name", value=names[node])
        if node.value == "next" and not any(part.op == "name" for part in walk(node)):
            return node.args[0]
        kept = [x for x in node.args if (node.op, x.op) != ("add", "mul") or x.args[0].value != "0"] or node.args
        return named(kept[0]) if node.op == "add" and len(kept) == 1 else replace(node, args=tuple(map(named, kept)))

    return unparse(named(parse_formula(context.poser.write(formula))))


def _title(asked: Obligation, is_kept: bool, is_last: bool) -> str:
    if is_last and asked.place == "end" and asked.condition.args[0].value == 0 and not is_kept:
        return "a sign"
    if is_kept:
        return "an invariant at the start" if asked.place == "start" else "a step keeps an invariant"
    return {
        "start": "the start",
        "step": "one step",
        "later": "one step",
        "end": "the end",
        "run": "the unrolled run",
    }[asked.place]


def _lemma(
    context: MethodContext, asked: Obligation, is_kept: bool, is_last: bool, write: Callable[[Expr], str]
) -> Section | None:
    identities = [x for x in context.identities.get(asked, ()) if x.facts or x.squares or x.given]
    moving = {x.name for x in (*context.problem.variables, *(state.declared for state in context.method.states))}
    is_about_the_run = context.method.has_formula and not moving.isdisjoint(names_in(asked.condition))
    is_about_the_run = is_about_the_run and len(set(map(write, asked.condition.args))) > 1
    if (
        asked.condition.op != "compare"
        or not (identities or is_kept or is_about_the_run)
        or asked.condition.args[0].value == 0
        and asked.place == "step"
    ):
        return None
    clock = "For `0 < t <= T`" if context.method.is_flow else "For every `k >= 0`"
    opening = _PLACES.get(asked.place, clock).replace("`k", f"`{context.method.clock}") + (
        ", at a state that meets the invariants" if asked.known.conditions else ""
    )
    if asked.place == "start":
        firsts = (f"`{state.declared.name} = {state.first.text}`" for state in context.method.states)
        opening += f", where {' and '.join([f'`{context.method.clock} = 0`', *firsts])}"
    proof = [part for identity in identities for part in _identity(identity, context.problem.result_name)] or [
        by_machine(context.evidence, context.establish(asked))
    ]
    return Section(_title(asked, is_kept, is_last), (f"{opening},", Equation(write(asked.condition))), tuple(proof))


def _identity(identity: Identity, taken: Callable[[str], str]) -> Iterator[str | Equation]:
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
    scene, total = identity.scene, []
    listed = [(weight, scene.facts[name]) for weight, name, _ in identity.facts if not scene.facts[name].is_centred]
    is_mean = any(node.op == "expect" for node in descendants([identity.task.obligation.condition]))
    if is_mean and scene.noise:
        yield (
            "This step's noise has mean 0. So in the mean it is orthogonal to all that is fixed before it is drawn, "
            "and adds its own mean square to the square of such a vector."
        )
    if any("E[f]" in fact.name for _, fact in listed):
        yield "Write `f_bar = E[f]`."
    for place, (weight, fact) in enumerate(listed, 1):
        slack = _sum(scalars, _products(scene, fact))
        total.append((weight, taken(f"s{place}")))
        yield sentence(fact.name)[:-1] + ":"
        yield Equation(
            f"{total[-1][1]} = {f'E[{slack}]' if fact.in_mean else slack} {'=' if fact.is_equation else '>='} 0"
        )
    total += [(weight, f"norm({_vector(scalars, root)})^2") for weight, root in identity.squares]
    if not (total := total + _terms(identity.rest)):
        yield "The two sides are equal."
        return
    if len(total) == len(listed) == 1 and total[0][0] == 1 and not is_mean:
        yield "That is the right side less the left."
        return
    is_step = any(node.op in ("next", "rate") for node in descendants([identity.task.obligation.condition]))
    work = "Putting in the step and multiplying" if is_step else "Multiplying"
    opening, whole = f"{work} out confirms that the right side less the left is", _sum(scalars, total)
    if len(whole) > _LONGEST_SUM:
        yield f"{opening} the {'mean of the ' * is_mean}sum of"
        yield from (Equation(_sum(scalars, [term])) for term in total if term[0])
    else:
        yield from (opening, Equation(f"E[{whole}]" if is_mean else whole))
    is_plain = all(not scalars.names(weight) for weight, _ in total)
    yield "which is not negative" + (
        "." if is_plain else ". The machine has checked the signs, for all allowed params."
    )


def _products(scene: Scene, fact: Fact) -> list[tuple[Scalar, str]]:
    """A fact as its class writes it, with vectors kept whole, and the move between its points by their names."""
    scalars, found = scene.field, []
    ends = [label for label in fact.name.split("`")[1::2] if label in scene.points]
    moves = {(scene.points[a] - scene.points[b]).frozen: f"{a} - ({b})" for a, b in permutations(ends, 2)}
    for weight, first, second in fact.terms or [(ONE, fact.gap, None)]:
        if second is None:
            found += [(weight * value, text) for value, text in _terms(first)]
        elif first and second and weight:
            a, b = (moves.get(x.frozen) or _vector(scalars, scene.solved(Vector(x))) for x in (first, second))
            found.append((weight, f"norm({a})^2" if first == second else f"dot({a}, {b})"))
    return found


def _terms(real: Real) -> list[tuple[Scalar, str]]:
    def text(key: str | tuple[str, str]) -> str:
        if isinstance(key, str):
            return key
        return f"norm({_bare(key[0])})^2" if key[0] == key[1] else f"dot({_bare(key[0])}, {_bare(key[1])})"

    return [(value, text(key)) for key, value in real.items()]


def _bare(name: str) -> str:
    return name[1:-1].removesuffix(" - 0") if re.fullmatch(r"\(.*\)", name) else name


def _vector(scalars: Field, vector: Vector | Combination) -> str:
    text = _sum(scalars, [(value, name) for name, value in vector.items()])
    return _bare(text) if len(vector) == 1 else text


def _scalar(scalars: Field, value: Scalar) -> str:
    return spell(scalars.term(value))


def _gathered(parts: list[tuple[Scalar, str]]) -> list[tuple[Scalar, str]]:
    """Noise is named as a sample less its mean, and that mean may cancel against another term."""
    totals: dict[str, Scalar] = {}
    for value, name in parts:
        pieces = [(value, name)]
        with suppress(SpecError):
            if name.startswith("(") and (node := parse_formula(name)).op == "add" and len(node.args) == 2:
                sample, mean = node.args
                is_noise = sample.op == "call" and mean.op == "neg"
                pieces = [(value, unparse(sample)), (-value, unparse(mean.args[0]))] if is_noise else pieces
        for weight, piece in pieces:
            totals[piece] = totals.get(piece, fmpq(0)) + weight
    opened = [(value, name) for name, value in totals.items() if value and name != "0"]
    return opened if len(opened) <= len(parts) else parts


def _primed(text: str) -> str:
    """`subgrad(h(w))'` as `subgrad_(h(w))`, which is a formula."""
    while (end := text.find(")'")) >= 0:
        start = next(k for k in range(end, -1, -1) if text.count("(", k, end + 1) == text.count(")", k, end + 1))
        text = f"{text[:start]}_{text[start : end + 1]}{text[end + 2 :]}"
    return text


def _sum(scalars: Field, parts: list[tuple[Scalar, str]]) -> str:
    signed, parts = [], _gathered(parts)
    for value, name in ((value, name) for value, name in parts if value):
        is_negative = _scalar(scalars, value).startswith("-")
        size = scalars.term(-value if is_negative else value)
        factor = f"({spell(size)})" if size.op == "add" else spell(size)
        signed.append((is_negative, factor if not name else name if factor == "1" else f"{factor}*{name}"))
    signed.sort(key=lambda pair: pair[0]) if signed and signed[0][0] else None
    text = "".join(f" {'-' if is_negative else '+'} {product}" for is_negative, product in signed)
    text = re.sub(r"<([^|<>]+)\|\1>", r"norm(\1)^2", text.replace("E[f](", "f_bar(").replace(" - 0)", ")"))
    text = re.sub(r"<([^|<>]+)\|([^|<>]+)>", r"dot(\1, \2)", text)
    return _primed(text).removeprefix(" + ").strip() or "0"


def _divided(top: str, bottom: str) -> str:
    """Without a fraction below a fraction."""
    above, below = [parse_formula(top)], [parse_formula(bottom)]
    if below[0].op == "div":
        above, below = [*above, below[0].args[1]], [below[0].args[0]]
    return unparse(quotient(*([node for node in side if unparse(node) != "1"] for side in (above, below))))


def _outline(context: MethodContext, theorem: Theorem[Bounded], cites: bool, titles: set[str] = set()) -> Passage:  # noqa: B006
    def by(title: str) -> str:
        return f" by [[{title}]]" if cites and title in titles else ""

    if theorem.rule == "unrolled_bound":
        return (f"The bound holds at the end of the unrolled run{by('the unrolled run')}.",)
    _, check, _, potential, factor, first, envelope, weight, offset, base = theorem.data
    aim, method = context.method.aims[check], context.method
    quantity, is_square = quantity_of(aim)
    measure, is_mean = context.poser.write(quantity), bool(aim.mean and method.draws)
    mean = "the mean of " * is_mean
    u, energy = _potential(context, theorem)
    is_spelled = u != "Phi" and len(energy) <= _LONGEST_POTENTIAL
    parts: list[str | Equation] = [] if cites else [f"Take the potential `{u}{f' = {energy}' * is_spelled}`."]
    opening = "At the start" if base == "0" else "After the first step"
    parts.append(f"{opening} `{u} <= {first}`{by('the start')}.")
    level, scale = (filled(text, {method.clock: "T"}) for text in (envelope, weight))
    shift, top = (x if offset == "0" else f"{x} + {offset}".replace("+ -", "- ") for x in (u, level))
    end = _divided(top, scale)

    def in_mean(text: str) -> str:
        return f"E[{text}]" if is_mean else text

    if aim.over == "last":
        if factor == "1":
            parts.append(f"{'Its mean' if is_mean else 'It'} does not rise{by('one step')}.")
        else:
            step = f"{in_mean(f'next({u})')} <= ({factor})*{u}"
            parts.append(f"In each step `{step}`{by('one step')}, and that factor is not negative.")
            if filled(factor, {method.clock: "T"}) != filled(factor, {}) or envelope.count("^") != 1:
                parts.append(f"Times `{envelope}`, it is at most the same formula at `{method.clock} + 1`.")
        if sign := by("a sign"):
            parts.append(f"The measure is not negative{sign}, so `{u}` is bounded below and these means exist.")
        scaled = measure if weight == "1" else f"({scale})*{measure}"
        parts.append(f"So {'by induction, ' * (factor != '1')}`{in_mean(u)} <= {level}` at the end.")
        parts.append(f"There `{scaled} <= {shift}`{by('the end')}. Hence")
        parts.append(Equation(f"{in_mean(measure)} <= {end}"))
    else:
        share = "" if weight == method.clock else f", times the rise in `{weight}`"
        amounts = "Over the whole time" if method.is_flow else "Over the steps"
        falls = f"`{u}` falls at least at the rate" if method.is_flow else f"Each step lowers {mean}`{u}` by at least"
        parts.append(f"{falls} `{measure}`{share}{by('one step')}. At the end `{shift} >= 0`{by('the end')}.")
        parts.append(f"{amounts} these add up to at most `{top}`, and their weights to `{scale}`.")
        parts.append("The least term is at most the weighted mean, so" if aim.over == "best" else "So")
        parts.append(Equation(f"{in_mean(f'{aim.over}({measure})')} <= {end}"))
    parts.append("and the right side is at most the stated bound.")
    if is_square:
        parts.append("The mean of a norm is at most the root of the mean of its square.")
    return tuple(parts)
