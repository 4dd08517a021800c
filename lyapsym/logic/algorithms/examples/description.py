"""A counterexample in words and in the spec's own names."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, product

from flint import arb, fmpq, fmpq_poly

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.terms import ZERO, Term, num, var
from lyapsym.language.problem import Declaration, Expr
from lyapsym.logic.algorithms.examples.exact import Program, Value, is_number
from lyapsym.logic.algorithms.examples.following import Failure, Follower, State
from lyapsym.logic.algorithms.examples.interpreter import LEAST
from lyapsym.logic.algorithms.examples.laws import SAMPLE
from lyapsym.logic.algorithms.examples.lines import separated, stretches
from lyapsym.logic.algorithms.examples.scalars import call, replaced
from lyapsym.logic.algorithms.examples.trials import PERIOD, PICK, START
from lyapsym.report.model import Formula, Witness

_LONGEST_FRACTION, _MOST_BITS = 24, 300


def decimal(value: Value, digits: int = 6) -> str:
    mantissa, mark, exponent = arb(value).mid().str(digits, radius=False).partition("e")
    return (mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa) + mark + exponent.lstrip("+")


def apart(first: Value, second: Value) -> tuple[str, str]:
    """Two numbers as text, with as many digits as it takes to tell them apart."""
    texts = [(decimal(first, digits), decimal(second, digits)) for digits in (6, 12, 24, 48)]
    return next((pair for pair in texts if pair[0] != pair[1]), texts[0])


def _brief(value: Value) -> str:
    return str(value) if isinstance(value, fmpq) and len(str(value)) <= _LONGEST_FRACTION else decimal(value)


class Description:
    def __init__(self, follower: Follower, check: str) -> None:
        self._follower, self._check, self._example = follower, check, follower.example
        self._interpreter, self._problem, self._method = (
            self._example.interpreter,
            self._example.problem,
            self._example.method,
        )

    def witness(self, failure: Failure) -> Witness:
        example, members = self._example, self._example.members
        values = self._values()
        functions = [name for name in members.functions if name not in ("F", "f")]
        values |= {name: self._function(name) for name in functions}
        values |= {name: self._operator(name) for name in members.operators}
        member = (
            Formula(self._function("F")) if example.has_unknown_objective and not self._problem.is_written else None
        )
        sentences = [self._failure(failure), *self._sample(), *self._set(), *self._draws(), *self._choices()]
        return Witness({name: Formula(text) for name, text in values.items()}, " ".join(sentences), member)

    def interpolated(self, failure: Failure, points: int) -> Witness:
        rest = (
            f"What is unknown in the spec is given at {points} points, "
            "through which members of the classes pass by an interpolation theorem."
        )
        values = {name: Formula(text) for name, text in self._values().items()}
        return Witness(values, f"{self._failure(failure)} {rest}")

    def _values(self) -> dict[str, str]:
        example, follower = self._example, self._follower
        is_claim = follower.trial.kind == "claim"
        start = {name.removeprefix(START): follower.number(term) for name, term in follower.values.items()}
        named = [*(self._interpreter.states if is_claim else self._problem.variables), *self._problem.params]
        values = {item.name: text for item in named if (text := self._array(item, start))}
        values |= {name: str(size) for name, size in example.layout.sizes.items()}
        clocks = [self._method.clock] * is_claim + ["T"] * (follower.trial.kind == "show" or self._method.uses_horizon)
        values |= {name: _brief(start[name]) for name in clocks}
        return values

    def _array(self, declared: Declaration, state: State) -> str | None:
        entries = [state.get(name) for name in self._interpreter.entries(declared)]
        if not all(map(is_number, entries)):
            return None
        return self._shaped(
            [str(x) if isinstance(x, fmpq) and x.height_bits() < _MOST_BITS else decimal(x) for x in entries], declared
        )

    def _shaped(self, texts: list[str], declared: Declaration) -> str:
        for length in reversed(self._interpreter.lengths(declared.shape)):
            texts = [f"[{', '.join(texts[start : start + length])}]" for start in range(0, len(texts), length)]
        return texts[0]

    def _coordinates(self) -> dict[str, str]:
        found = {}
        for declared in self._problem.variables:
            places = product(*(range(1, length + 1) for length in self._interpreter.lengths(declared.shape)))
            for name, place in zip(self._interpreter.entries(declared), places, strict=True):
                found[name] = declared.name + f"[{', '.join(map(str, place))}]" * bool(place)
        return found

    def _written(self, term: Term) -> str:
        """The text of a function of the counterexample, which is piecewise polynomial in each coordinate."""
        parts = separated(self._follower.closed(self._example.finished([term]))[0]) or {}
        if len(names := [name for name in parts if name]) >= 1:
            parts[names[0]] += parts.pop("", ZERO)
        texts = [_piecewise(part, self._coordinates().get(name, "")) for name, part in parts.items()]
        return " + ".join(text for text in texts if text != "0").replace("+ -", "- ") or "0"

    def _function(self, name: str, sample: int = 0) -> str:
        return self._written(call(name, "value", (), (num(sample), ZERO, *self._example.here)))

    def _operator(self, name: str) -> str:
        here = self._example.here
        texts = [self._written(call(name, "map", (i,), (ZERO, ZERO, *here))) for i in range(len(here))]
        return self._shaped(texts, self._problem.variables[0])

    def _sample(self) -> Iterator[str]:
        base = "F + " * self._interpreter.sample_is_added
        chances: dict[str, Value] = {}
        for place, chance in enumerate(self._example.members.chances):
            text = (base + self._function("f", place)).replace("+ -", "- ")
            chances[text] = chances.get(text, 0) + self._follower.number(chance)
        if len(chances) == 1:
            yield f"Every sample `f` is `{next(iter(chances))}`."
        elif chances:
            yield f"The sample `f` is {', and '.join(f'`{x}` with probability `{p}`' for x, p in chances.items())}."

    def _set(self) -> Iterator[str]:
        if self._method.constraint and not self._method.constraint.conditions:
            ends = [[_brief(self._follower.number(end)) for end in pair] for pair in self._example.members.box]
            sides = [f"`{a} <= {x} <= {b}`" for (a, b), x in zip(ends, self._coordinates().values(), strict=True)]
            yield f"The constraint set is {' and '.join(sides)}."

    def _drawn(self, prefix: str) -> dict[str, Term]:
        laws = [law for law in self._interpreter.laws if prefix + law.names[0] in self._follower.values]
        return {name: x for law in laws for name, x in law.picked(var(prefix + law.names[0]))[0].items()}

    def _at_start(self, terms: dict[str, Term]) -> State:
        program = Program(self._follower.closed(self._example.finished([*terms.values()])))
        start = {name.removeprefix(START): self._follower.number(x) for name, x in self._follower.values.items()}
        return dict(zip(terms, program(start | self._follower.first_state()), strict=True))

    def _draws(self) -> Iterator[str]:
        turns = []
        for prefix in (PICK, *(f"{START}{PICK}{place}:" for place in range(PERIOD))):
            state = self._at_start(self._drawn(prefix))
            drawn = [(item.name, self._array(item, state)) for random in self._problem.randoms for item in random.names]
            texts = [f"`{name} = {text}`" for name, text in drawn if text]
            turns.append(" and ".join(texts + [f"sample {state[SAMPLE] + 1}"] if SAMPLE in state else texts))
        if turns := list(dict.fromkeys(filter(None, turns))):
            yield f"The draws are {', then '.join(turns)}{', in turn' * (len(turns) > 1)}."

    def _choices(self) -> Iterator[str]:
        laws = [law for law in self._interpreter.laws if law.outcomes]
        first = {name: x for law in laws for name, x in zip(law.names, law.outcomes[0][1], strict=True)}
        drawn = first | self._drawn(PICK) | self._drawn(f"{START}{PICK}0:")
        choices = self._example.choices
        state = self._at_start(dict(zip(choices, replaced([*choices.values()], drawn), strict=True)))
        named = [(item.name, self._array(item, state)) for choice in self._method.choices for item in choice.names]
        if texts := [f"`{name} = {text}`" for name, text in named if text]:
            yield f"The first choice is {' and '.join(texts)}."

    def _failure(self, failure: Failure) -> str:
        kind, _, place = self._check.partition(".")
        time = _brief(failure.time)
        when = f"At time {time}" if self._method.is_flow else f"After {time} step{'s' * (time != '1')}"
        if failure.sides:
            measure, bound = apart(*failure.sides)
            aim = self._method.aims[self._check]
            beside = f", and the bound is {bound}" if aim.bound and aim.bound.text else ""
            example = self._example
            is_bound = example.least_is_bound or (
                example.has_two_readings and self._follower.number(example.least) != 0
            )
            is_bound = is_bound and LEAST in self._interpreter.term(aim.quantity).names
            return f"{when} from there, `{aim.text}` is {'at least ' * is_bound}{measure}{beside}."
        if kind == "claim":
            return f"The claim fails there{self._sides(self._problem.claims[int(place) - 1].expr, failure.state)}."
        states = [(item.name, self._rounded(item, failure.state)) for item in self._interpreter.states]
        reached = f"{when} from there, the run is at {', '.join(f'`{name} = {text}`' for name, text in states)}"
        reached = "The run starts there" if failure.time == 0 else reached
        if failure.undefined:
            return f"{reached}, where `next {failure.undefined.partition('.')[0]}` has no value."
        if kind == "method":
            return f"{reached}, which is outside the domain."
        invariant = self._method.invariants[int(place) - 1]
        return f"{reached}, where `{invariant.text}` fails{self._sides(invariant.expr, failure.state)}."

    def _rounded(self, declared: Declaration, state: State) -> str:
        return self._shaped([_brief(state[name]) for name in self._interpreter.entries(declared)], declared)

    def _sides(self, condition: Expr, state: State) -> str:
        """Words for the two sides of the first comparison of reals in the condition that fails."""
        for part in condition.args if condition.op == "and" else [condition]:
            with suppress(Unsupported):
                terms = [self._interpreter.term(each) for each in (part, *part.args)]
                terms = [*self._example.finished(replaced(self._interpreter.choose((*terms,)), self._drawn(PICK)))]
                holds, left, right = Program(self._follower.closed(terms))(state)
                if holds is False and not part.args[0].shape:
                    return ": it would need `{} {relation} {}`".format(*apart(left, right), relation=part.value)
        return ""


def _piecewise(term: Term, x: str) -> str:
    pieces = [(text, [*group][-1].high) for text, group in groupby(stretches(term), lambda s: _polynomial(s.value, x))]
    text = pieces[-1][0]
    for earlier, end in reversed(pieces[:-1]):
        text = f"if({x} < {end}, {earlier}, {text})"
    return text


def _polynomial(poly: fmpq_poly | None, x: str) -> str:
    if poly is None:
        return "a function with irrational numbers"
    parts: Sequence[tuple[int, fmpq]] = [(power, c) for power, c in enumerate(poly.coeffs()) if c][::-1]
    texts = []
    for power, c in parts:
        name = x + f"^{power}" * (power > 1)
        top = str(c.p) if not power else name if c.p == 1 else f"-{name}" if c.p == -1 else f"{c.p}*{name}"
        texts.append(top + f"/{c.q}" * (c.q != 1))
    return " + ".join(texts).replace("+ -", "- ") or "0"
