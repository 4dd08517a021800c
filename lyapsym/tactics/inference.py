"""Finds bounds: a numerical search guesses them, and only a guess that is proved is kept."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import sympy
from sympy import Expr, S

from lyapsym.calculus import words
from lyapsym.calculus.arrays import Eigenvalue
from lyapsym.calculus.conditions import (
    FALSE,
    Comparison,
    Condition,
    Definite,
    Statement,
    all_of,
    at_most,
    is_evident,
    mapped,
    parts_of,
)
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
from lyapsym.logic.context import Context
from lyapsym.logic.deciding import Question
from lyapsym.logic.established import Fact
from lyapsym.logic.facts import from_goals
from lyapsym.logic.majorants import Ratio
from lyapsym.tactics.chains import tried
from lyapsym.tactics.estimate.envelope import Envelope
from lyapsym.tactics.searched_evidence import SearchedEvidence

_MOST_UNDECIDED = 2
_LEAST_GAIN = 1.1
_FEW_TRACES = 3
_EXPONENTS = range(-6, 9)


@dataclass(frozen=True)
class Wanted:
    """A request for a small h with `quantity <= h(level) * weight` for each quantity, wherever the hypotheses hold."""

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

    @property
    def ratio(self) -> Ratio:
        return Ratio(self.quantities, self.weight, self.level)

    def claim(self, h: Expr) -> Condition:
        return self.ratio.claim(h)


@dataclass(frozen=True)
class Bound:
    value: Expr
    fact: Fact


class Inference:
    def __init__(self, context: Context, evidence: SearchedEvidence) -> None:
        self._context, self._evidence, self._decider, self._model = context, evidence, context.decider, context.model
        self._found: dict[tuple[Wanted, Effort | None], Bound | None] = {}

    def bound(self, wanted: Wanted, effort: Effort | None = Effort.NORMAL) -> Bound | None:
        if (wanted, effort) not in self._found:
            found = self._search(wanted, effort)
            if not found and self._decider.facts_for((), wanted.parts) and (wider := self._decider.classes.roomy):
                found = self._search(wanted, effort, wider)
            self._found[wanted, effort] = found
        return self._found[wanted, effort]

    def first_proved(self, wanted: Wanted, candidates: Iterable[Expr], effort: Effort | None) -> Bound | None:
        return next(filter(None, (self._proved(wanted, candidate, effort) for candidate in candidates)), None)

    def majorant(self, wanted: Wanted, above: Expr | None = None) -> Bound | None:
        """A bound found term by term from the matrix inequalities, with no numerical search, or None."""
        from lyapsym.logic.matrix_bounds import term_by_term  # Most specs need none of its many modules.

        found = tried(term_by_term, self._context, wanted.hypotheses, wanted.ratio, above, label=wanted.label)
        is_valid = found and (above is not None or self._is_increasing(found.statement.function))
        return Bound(found.statement.function, found) if found and is_valid else None

    def _proved(self, wanted: Wanted, h: Expr, effort: Effort | None) -> Bound | None:
        fact = tried(from_goals, self._context, wanted.hypotheses, wanted.claim(h), label=wanted.label, effort=effort)
        return Bound(h, fact) if fact and self._is_increasing(h) else None

    def _all_hypotheses(self, wanted: Wanted) -> tuple[Condition, ...]:
        return self._decider.completed(Statement(wanted.hypotheses, FALSE)).hypotheses

    def _is_increasing(self, h: Expr) -> bool:
        if LEVEL in symbols_in(h):
            return bool(self._context.setting.regularity.increasing(Formula(h), "bound"))
        return is_evident(at_most(0, h)) or bool(self._decider.prove([], at_most(0, h), "the sign of a constant"))

    def _search(self, wanted: Wanted, effort: Effort | None, sampled: Classes | None = None) -> Bound | None:
        if needs_matrices(wanted.parts, []) and self._model.has_formula:
            is_flat = flattening(wanted.parts | parts_of(*self._decider.assumptions), self._all_hypotheses(wanted))
            if not is_flat and (found := self.first_proved(wanted, self._at_sight(wanted), Effort.QUICK)):
                return found
            # At a fixed size the entries may give a check its bound. A constant has cheaper routes.
            if not is_flat and (
                (found := self.majorant(wanted) or self._by_halving(wanted))
                or self._model.problem.sizes
                or effort is not None
            ):
                if found or not self._is_short(wanted):
                    return found
                effort = Effort.QUICK
        posed = self.envelope(wanted, sampled)
        if posed is None:
            return None
        envelope, meanings = posed
        evidence, undecided = self._evidence, 0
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
            if answer.finding and (bound := self._proved(wanted, h, level)):
                evidence.guessed[envelope] = guess
                return bound
            if answer.point:
                counterexamples.append(answer.point)
            elif last:
                break
            else:
                undecided += 1
        return None

    def _at_sight(self, wanted: Wanted) -> list[Expr]:
        """The candidate bounds that can be read off the question. The matrix inequalities would give looser ones."""
        if len(wanted.quantities) > 1:
            return []
        (quantity,) = wanted.quantities
        stated = [h for h in wanted.hypotheses if isinstance(h, Comparison) and h.relation in ("<", "<=")]
        caps = [h.right**k for h in stated for k in (1, 2) if h.left**k == quantity]
        found = (*(caps if wanted.weight == 1 and wanted.level is None else ()), quantity / wanted.weight)
        return [h for h in found if symbols_in(h) <= self._symbols and h.is_finite is not False]

    def _by_halving(self, wanted: Wanted) -> Bound | None:
        """Finds by bisection the least power of 2 that is proved, for a factorisation, where termwise bounds fail."""
        is_steepness = wanted.level is None and wanted.weight == self._context.objective.steepness
        if not (is_steepness and self._decider.matrices.has_factorisation):
            return None
        best, exponents = None, list(_EXPONENTS)
        while exponents:
            k = exponents[len(exponents) // 2] if best else exponents[-1]
            found = self._proved(wanted, sympy.Integer(2) ** k, Effort.QUICK)
            best, exponents = found or best, [other for other in exponents if (other < k if found else other > k)]
        return best

    def _is_short(self, wanted: Wanted) -> bool:
        """Whether the question is so small that a guess from samples at one size may be proved for all sizes."""
        exprs = [*wanted.quantities, wanted.weight]
        traces = {symbol for expr in exprs for symbol in symbols_in(expr) if isinstance(symbol, words.Atom)}
        return wanted.level is None and len(traces) <= _FEW_TRACES and all(expr.is_polynomial() for expr in exprs)

    def envelope(self, wanted: Wanted, classes: Classes | None = None) -> tuple[Envelope, dict[str, Expr]] | None:
        """The question as an `Envelope` in coordinates, with the meaning of each name that h may use; or None."""
        model, exprs = self._model, wanted.exprs
        hypotheses = self._all_hypotheses(wanted)
        if not needs_matrices(wanted.parts, []):
            hypotheses = tuple(h for h in hypotheses if not needs_matrices(parts_of(h), [h]))
        parts = parts_of(*hypotheses).union(*map(visible_parts, exprs))
        hypotheses += tuple(fact.condition for fact in self._decider.facts_for(hypotheses, parts, classes))
        parts |= parts_of(*hypotheses)
        # To a class, a constant such as lambda_max(A) is one more param.
        spectral = [] if model.has_formula else [x for x in sorted(parts, key=repr) if self._is_eigenvalue(x)]
        named = {atom: sympy.Symbol(f"#eigenvalue{k}") for k, atom in enumerate(spectral)}
        if named:
            signs = [at_most(0, atom) for atom in named if self._decider.quickly([], at_most(0, atom))]
            hypotheses = (*(h for h in hypotheses if not isinstance(h, Definite)), *signs)
            hypotheses = tuple(mapped(h, partial(sympy.Basic.xreplace, rule=named)) for h in hypotheses)
            exprs = [expr.xreplace(named) for expr in exprs]
            parts = parts_of(*hypotheses).union(*map(visible_parts, exprs))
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
        meanings |= {symbol.name: atom for atom, symbol in named.items()}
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

    def _is_eigenvalue(self, part: Part) -> bool:
        return isinstance(getattr(part, "meaning", None), Eigenvalue) and not self._model.moves(part)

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
