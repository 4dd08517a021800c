"""Finding a bound: the numerical search guesses, and only a proved guess is kept."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import sympy
from sympy import Expr, S

from lyapsym.calculus import words
from lyapsym.calculus.conditions import FALSE, Condition, Statement, all_of, at_most, mapped, parts_of
from lyapsym.calculus.formulas import Formula
from lyapsym.calculus.frames import Frame, needs_matrices
from lyapsym.calculus.matrices.flat import flattening
from lyapsym.calculus.scalars import LEVEL, root, symbols_in
from lyapsym.calculus.substitution import Part, visible_parts
from lyapsym.calculus.terms import approximately, from_term, to_term
from lyapsym.calculus.words import Letter
from lyapsym.kernel.goal import Effort
from lyapsym.kernel.terms import Term, variables
from lyapsym.logic.classes import Classes
from lyapsym.logic.deciding import Decider, Question
from lyapsym.logic.findings import Finding, every
from lyapsym.logic.regularity import Regularity
from lyapsym.tactics.estimate.envelope import Envelope

_MOST_UNDECIDED = 2
_LEAST_GAIN = 1.1
_FEW_TRACES = 3


@dataclass(frozen=True)
class Wanted:
    """A small h with `quantity <= h(level) * weight` for each quantity, wherever the hypotheses hold."""

    label: str
    hypotheses: tuple[Condition, ...]
    quantities: tuple[Expr, ...]
    weight: Expr = S.One
    level: Expr | None = None
    focus: Expr | None = None
    """The level that matters most."""
    known: Expr | None = None
    """A constant that is proved to serve. A guess that is hardly better is not worth a proof."""

    @property
    def exprs(self) -> list[Expr]:
        return [*self.quantities, self.weight, *([] if self.level is None else [self.level])]

    @property
    def parts(self) -> set[Part]:
        return parts_of(*self.hypotheses).union(*map(visible_parts, self.exprs))

    def claim(self, h: Expr) -> Condition:
        value = h if self.level is None else apply(h, self.level)
        return all_of(at_most(quantity, value * self.weight) for quantity in self.quantities)


@dataclass(frozen=True)
class Bound:
    value: Expr
    finding: Finding


def apply(function: Expr, argument: Expr) -> Expr:
    return function.xreplace({LEVEL: argument})


class Inference:
    def __init__(self, decider: Decider, regularity: Regularity) -> None:
        self._decider, self._regularity, self._model = decider, regularity, decider.model
        self._found: dict[tuple[Wanted, Effort | None], Bound | None] = {}

    def bound(self, wanted: Wanted, effort: Effort | None = Effort.NORMAL) -> Bound | None:
        if (wanted, effort) not in self._found:
            found = self._search(wanted, effort)
            if not found and self._decider.facts_for((), wanted.parts) and (wider := self._decider.classes.roomy):
                found = self._search(wanted, effort, wider)
            self._found[wanted, effort] = found
        return self._found[wanted, effort]

    def first_proved(self, wanted: Wanted, candidates: Iterable[Expr], effort: Effort | None) -> Bound | None:
        for candidate in candidates:
            if finding := self._decider.prove(wanted.hypotheses, wanted.claim(candidate), wanted.label, effort):
                return self._if_increasing(candidate, finding)
        return None

    def majorant(self, wanted: Wanted) -> Bound | None:
        """For matrices, from inequalities alone."""
        from lyapsym.tactics.matrix_bounds import matrix_bound  # Most specs need none of its many modules.

        found = matrix_bound(self._decider, wanted, self._symbols)
        return found and self._if_increasing(*found)

    def _all_hypotheses(self, wanted: Wanted) -> tuple[Condition, ...]:
        return self._decider.completed(Statement(wanted.hypotheses, FALSE)).hypotheses

    def _if_increasing(self, h: Expr, finding: Finding) -> Bound | None:
        valid = self._regularity.increasing(Formula(h), "bound") if LEVEL in symbols_in(h) else self._non_negative(h)
        steps = tuple(("the sign and growth of the bound", goal) for _, goal in valid.steps)
        return Bound(h, every([finding, replace(valid, steps=steps)])) if valid else None

    def _non_negative(self, h: Expr) -> Finding:
        return self._decider.prove([], at_most(0, h), "the sign of a constant")

    def _search(self, wanted: Wanted, effort: Effort | None, sampled: Classes | None = None) -> Bound | None:
        if needs_matrices(wanted.parts, []) and self._model.has_formula:
            is_flat = flattening(wanted.parts | parts_of(*self._decider.assumptions), self._all_hypotheses(wanted))
            # At a fixed size the entries may give a check its bound. A constant has cheaper routes.
            if not is_flat and ((found := self.majorant(wanted)) or self._model.problem.sizes or effort is not None):
                if found or not self._is_short(wanted):
                    return found
                effort = Effort.QUICK
        posed = self.envelope(wanted, sampled)
        if posed is None:
            return None
        envelope, meanings = posed
        evidence, undecided = self._decider.evidence, 0
        counterexamples: list[dict[str, Term]] = []
        for guess in evidence.guesses(envelope, counterexamples):
            h = from_term(guess)
            h = h.xreplace({s: meanings[s.name] for s in symbols_in(h) if s.name in meanings})
            if not symbols_in(h) <= {LEVEL}.union(*map(symbols_in, meanings.values())):
                continue
            share = None if wanted.known is None else h / wanted.known
            if share is not None and share.is_number and approximately(share) * _LEAST_GAIN > 1:
                break
            # A guess that the prover cannot settle quickly gives way to a safer one, with more room in it.
            last = undecided == _MOST_UNDECIDED - 1
            level = effort if last or effort is Effort.QUICK else Effort.NORMAL
            answer = self._decider.ask(
                Question(Statement(wanted.hypotheses, wanted.claim(h)), wanted.label, level, False)
            )
            if answer.finding and (bound := self._if_increasing(h, answer.finding)):
                evidence.guessed[envelope] = guess
                return bound
            if answer.point:
                counterexamples.append(answer.point)
            elif last:
                break
            else:
                undecided += 1
        return None

    def _is_short(self, wanted: Wanted) -> bool:
        """Whether a guess from samples at one size is worth an attempt at a proof for all."""
        exprs = [*wanted.quantities, wanted.weight]
        traces = {symbol for expr in exprs for symbol in symbols_in(expr) if isinstance(symbol, words.Atom)}
        return wanted.level is None and len(traces) <= _FEW_TRACES and all(expr.is_polynomial() for expr in exprs)

    def envelope(self, wanted: Wanted, classes: Classes | None = None) -> tuple[Envelope, dict[str, Expr]] | None:
        """The question in coordinates, and what each name that h may use stands for."""
        model, exprs = self._model, wanted.exprs
        hypotheses = self._all_hypotheses(wanted)
        if not needs_matrices(wanted.parts, []):
            hypotheses = tuple(h for h in hypotheses if not needs_matrices(parts_of(h), [h]))
        parts = parts_of(*hypotheses).union(*map(visible_parts, exprs))
        hypotheses += tuple(fact.condition for fact in self._decider.facts_for(hypotheses, parts, classes))
        parts |= parts_of(*hypotheses)
        if flat := flattening(parts, hypotheses):
            exprs, hypotheses = list(map(flat, exprs)), tuple(mapped(h, flat) for h in hypotheses)
            parts = parts_of(*hypotheses).union(*map(visible_parts, exprs))
        if not needs_matrices(parts, hypotheses):
            frame = model.rotated_frame(parts, hypotheses)
        elif frames := [frame for frame, _ in model.fixed_frames(parts)]:
            frame = frames[max(0, len(frames) - 2)]
        else:
            return None
        terms = [to_term(frame.scalar(expr)) for expr in exprs]
        goal = frame.goal(Statement(hypotheses, all_of(at_most(0, expr) for expr in exprs)), model.problem.sizes)
        present = set(variables(*terms, *goal.hypotheses))
        meanings = {name: value for name, value in self._constants(frame, parts).items() if name in present}
        count = len(wanted.quantities)
        envelope = Envelope(
            goal.hypotheses,
            tuple(terms[:count]),
            terms[count],
            None if wanted.level is None else terms[-1],
            tuple(meanings),
            goal.integers,
            approximately(wanted.focus) if wanted.focus is not None and wanted.focus.is_number else None,
            self._direction(wanted, terms[count]),
        )
        return envelope, meanings

    @property
    def _symbols(self) -> frozenset[Expr]:
        """The scalars that a bound may use."""
        problem = self._model.problem
        keys = [*self._model.param_keys, *map(sympy.Symbol, (*problem.sizes, "Phi0", problem.result_name("delta")))]
        return frozenset(key for key in keys if isinstance(key, sympy.Symbol))

    def _constants(self, frame: Frame, parts: set[Part]) -> dict[str, Expr]:
        found: dict[str, Expr] = {symbol.name: symbol for symbol in sorted(self._symbols, key=str)}
        for key in self._model.param_keys:
            if isinstance(key, Letter) and key in parts and key in frame.letters:
                length, *others = frame.letters[key].scalars
                if length.is_Symbol and length.is_nonnegative and not any(other != 0 for other in others):
                    found[length.name] = root(words.inner(words.block_of(key), words.block_of(key)))
        return found

    def _direction(self, wanted: Wanted, weight: Term) -> tuple[str, ...]:
        is_form = bool(self._model.slots) and wanted.weight == self._model.direction.squared_norm
        symmetric = any(declared.symmetric for declared in self._model.problem.variables)
        return tuple(variables(weight)) if is_form and self._model.has_formula and not symmetric else ()
