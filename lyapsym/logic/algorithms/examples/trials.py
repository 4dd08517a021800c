"""What to follow in order to break one check: a start, a step and something to watch, all as terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.terms import ONE, TRUE, ZERO, Term, add, compare, mul, var
from lyapsym.language.method_resolver import reached
from lyapsym.language.problem import descendants
from lyapsym.language.procedure import Aim
from lyapsym.logic.algorithms.examples.example import Example
from lyapsym.logic.algorithms.examples.laws import joint, mean, present
from lyapsym.logic.algorithms.examples.scalars import (
    Monomial,
    Polynomial,
    both,
    conjuncts,
    is_defined,
    polynomial,
    replaced,
)

START, PICK = "#start:", "#pick:"
PERIOD = 2
"""A run that may have any noise repeats its draws after this many steps."""
_BEST = "#best"
_MOST_BRANCHES, _MOST_MOMENTS, _MOST_DEGREE = 64, 45, 4


@dataclass(frozen=True)
class Branch:
    """One way in which a step can go. All is in terms of the state before it."""

    chance: Term
    is_allowed: Term
    after: dict[str, Term]
    """Each entry of the state after the step; for a flow, its derivative in time."""


@dataclass(frozen=True)
class Trial:
    """The clock is one of the states. Every other variable, T among them, is a number that a counterexample gives."""

    kind: Literal["show", "invariant", "method", "claim"]
    hypotheses: list[Term]
    first: dict[str, Term]
    branches: list[Branch]
    domain: Term
    watched: Term
    """The measure of a `show`, whose mean over the branches is taken. Otherwise the condition that is to fail."""
    over: str = "last"
    bound: Term = ZERO

    @property
    def terms(self) -> list[Term]:
        steps = [term for b in self.branches for term in (b.chance, b.is_allowed, *b.after.values())]
        return [*self.first.values(), *steps, self.domain, self.watched, self.bound]


def trial_of(example: Example, check: str) -> Trial:
    method, kind, _, place = example.method, *check.partition(".")
    if kind == "claim":
        return _claim(example, int(place) - 1)
    run = whole_run(example)
    if kind == "method":
        # A mean would count an outcome that has no chance as a reason to be undefined.
        laws = both(condition for law in example.interpreter.laws for condition in law.conditions(">"))
        return one_path(example, _allowing(run, *example.finished([laws])))
    if kind == "invariant":
        (watched,) = example.finished([example.interpreter.term(method.invariants[int(place) - 1])], are_broken=True)
        return one_path(example, replace(run, kind="invariant", watched=watched))
    return measured(example, run, method.aims[check])


def whole_run(example: Example) -> Trial:
    """The trial of the check `method`. It has one branch, in which the noise is left as variables."""
    interpreter, method = example.interpreter, example.method
    first = {name: var(START + name) for name in example.point} | {method.clock: ZERO}
    first |= zip(interpreter.firsts, replaced(example.finished([*interpreter.firsts.values()]), first), strict=True)
    starts = example.finished([*map(interpreter.term, example.problem.start), example.domain, example.constraint])
    hypotheses = [*example.hypotheses, *conjuncts(*replaced(starts, first)), *map(is_defined, first.values())]
    resting = {name: ZERO if method.is_flow else var(name) for name in first}
    updates = resting | interpreter.updates() | {method.clock: ONE if method.is_flow else var("k") + 1}
    domain, is_allowed, *after = example.finished([example.domain, _is_allowed(example), *updates.values()])
    branch = Branch(ONE, is_allowed, dict(zip(updates, after, strict=True)))
    return Trial("method", hypotheses, first, [branch], domain, TRUE)


def _is_allowed(example: Example) -> Term:
    interpreter = example.interpreter
    conditions = [interpreter.term(c, in_step=True) for choice in example.method.choices for c in choice.conditions]
    laws = [c for law in interpreter.laws for c in law.conditions() if example.method.clock in c.names]
    return both([*conditions, *map(is_defined, example.choices.values()), *laws])


def _allowing(run: Trial, condition: Term) -> Trial:
    return replace(run, branches=[replace(b, is_allowed=both([b.is_allowed, condition])) for b in run.branches])


def measured(example: Example, run: Trial, aim: Aim) -> Trial:
    term = example.interpreter.term
    # As part of a condition that is to fail, it may have a bound in the place of the infimum.
    (broken,) = example.finished([compare(-term(aim.quantity), ">=")], are_broken=True)
    (bound,) = example.finished([term(aim.bound) if aim.bound else ZERO])
    run = replace(run, kind="show", watched=-broken.args[0], over=aim.over, bound=bound)
    (step,) = run.branches
    laws = present(example.interpreter.laws, [step.is_allowed, *step.after.values()])
    if not (aim.mean and laws):
        return one_path(example, run)
    if (aim.over, aim.mean) == ("best", "outside"):
        first = run.first | {_BEST: replaced([run.watched], run.first)[0]}
        step = replace(step, after=step.after | {_BEST: Term("min", (var(_BEST), run.watched))})
        run = replace(run, first=first, branches=[step], watched=var(_BEST), over="last")
    elif found := _moments(example, run):
        return found
    branches = []
    for chance, values in joint(laws, _MOST_BRANCHES):
        *after, is_allowed = replaced([*step.after.values(), step.is_allowed], values)
        branches.append(Branch(example.finished([chance])[0], is_allowed, dict(zip(step.after, after, strict=True))))
    return replace(run, branches=branches)


def _picked(example: Example, terms: Sequence[Term], prefix: str) -> tuple[list[Term], Term, list[str]]:
    """The terms at one draw, the condition that it can happen, and the variables that say which it is."""
    values: dict[str, Term] = {}
    conditions, picks = [], []
    for law in present(example.interpreter.laws, terms):
        picks.append(prefix + law.names[0])
        drawn, condition = law.picked(var(picks[-1]))
        values |= zip(drawn, example.finished([*drawn.values()]), strict=True)
        conditions.append(condition)
    return [*replaced(terms, values)], example.finished([both(conditions)])[0], picks


def one_path(example: Example, run: Trial) -> Trial:
    (step,) = run.branches
    (is_allowed, *after), can_happen, picks = _picked(example, [step.is_allowed, *step.after.values()], f"{PICK}0:")
    updates, first = dict(zip(step.after, after, strict=True)), dict(run.first)
    for pick in picks:
        queue = [pick.replace(f"{PICK}0", f"{PICK}{place}") for place in range(PERIOD)]
        first |= {name: var(START + name) for name in queue}
        updates |= zip(queue, map(var, [*queue[1:], pick]), strict=True)
    return replace(run, first=first, branches=[Branch(ONE, both([is_allowed, can_happen]), updates)])


def _moments(example: Example, run: Trial) -> Trial | None:
    """Where the step is affine in what is random, the means of monomials follow a recursion without noise."""
    (step,), laws = run.branches, example.interpreter.laws
    noise = {name for law in laws for name in law.names}
    random: set[str] = set()
    while fresh := {name for name, term in step.after.items() if not term.names.isdisjoint(noise | random)} - random:
        random |= fresh
    is_allowed = example.for_all_draws(step.is_allowed)
    measure = polynomial(run.watched, random, _MOST_DEGREE)
    if measure is None or not (is_allowed.names | run.domain.names).isdisjoint(noise | random):
        return None
    if not all(polynomial(step.after[name], random, 1) for name in random):
        return None
    first, after = ({name: x for name, x in table.items() if name not in random} for table in (run.first, step.after))
    waiting: list[Monomial] = [*measure, *((name,) for name in sorted(random))]
    while waiting:
        monomial = waiting.pop()
        if monomial and _moment(monomial).value not in after:
            (product,) = example.finished(mean([mul(step.after[name] for name in monomial)], laws))
            expansion = polynomial(product, random, _MOST_DEGREE)
            if expansion is None or len(after) > _MOST_MOMENTS:
                return None
            first[_moment(monomial).value] = mul(run.first[name] for name in monomial)
            after[_moment(monomial).value] = _mean_of(expansion)
            waiting += expansion
    return replace(run, first=first, branches=[Branch(ONE, is_allowed, after)], watched=_mean_of(measure))


def _moment(monomial: Monomial) -> Term:
    return var("#mean:" + "*".join(monomial)) if monomial else ONE


def _mean_of(expansion: Polynomial) -> Term:
    return add(coefficient * _moment(monomial) for monomial, coefficient in expansion.items())


def _claim(example: Example, place: int) -> Trial:
    """No step is run. The first state is any one that the domain and the invariants allow."""
    interpreter, method, claim = example.interpreter, example.method, example.problem.claims[place]
    clock, variables = var(method.clock), example.problem.variables
    first = {name: var(START + name) for name in (*interpreter.names(*interpreter.states), method.clock)}
    allowed = [example.domain, example.constraint, *map(interpreter.term, method.invariants)]
    allowed += [compare(clock, ">" if method.is_flow else ">="), compare(var("T") - clock, ">")]
    allowed += [condition for law in interpreter.laws for condition in law.conditions()]
    # A proof may use that a state stays in the constraint set, so none is taken from outside it.
    for state in interpreter.states[1:] if len(variables) == 1 else ():
        if state.shape == variables[0].shape:
            point = tuple(map(var, interpreter.entries(state)))
            allowed += replaced([example.constraint], interpreter.assigned(variables, [point]))
    chosen = {declared.name for choice in method.choices for declared in choice.names}
    if any(node.op == "next" or (node.op == "name" and node.value in chosen) for node in descendants([claim.expr])):
        allowed.append(example.for_all_draws(*interpreter.choose((_is_allowed(example),))))
    if example.layout.batch > 1 and any(node.value == "f" for node in reached([claim.expr], method.formulas)):
        raise Unsupported("A run cannot tell whether this `f` is one sample or the batch.")
    (watched,), can_happen, _ = _picked(example, example.finished([interpreter.term(claim)], are_broken=True), PICK)
    conditions = replaced([*example.finished(allowed), can_happen], first)
    if present(interpreter.laws, conditions):
        raise Unsupported("A run cannot check a choice for all normal or uniform noise.")
    return Trial("claim", [*example.hypotheses, *conjuncts(*conditions)], first, [], TRUE, watched)
