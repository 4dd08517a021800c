"""A loss in one numeric size as a sum of quadratics, norms and ridge functions phi(<a, w> + b), in exact numbers.

What is known of each phi then turns into sums over the rows, so no goal grows with the data.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache, cached_property
from itertools import chain, pairwise, product
from math import prod
from typing import Any

from flint import fmpq, fmpq_mat

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.derivative import derivative
from lyapsym.kernel.evaluate import value
from lyapsym.kernel.terms import ZERO, Term, num, substitute, subterms, var
from lyapsym.language.method_resolver import names_in
from lyapsym.language.problem import Expr, Problem, descendants
from lyapsym.language.typed_text import name
from lyapsym.logic.algorithms.examples.interpreter import Interpreter
from lyapsym.logic.algorithms.examples.laws import mean

MARGIN = var("#margin")
_MOST_PROFILES, _MOST_DRAWS, _MOST_ENTRIES, _MOST_PIECES = 40, 200_000, 200, 16
_NO_FORM = "The loss is not a sum of quadratics, norms and functions of one linear form, with numbers in them."


@dataclass(frozen=True)
class Profile:
    """A continuous function of `MARGIN`, with one formula between each two of its rising breaks."""

    pieces: tuple[Term, ...]
    breaks: tuple[fmpq, ...]

    def sides(self, margin: fmpq) -> tuple[Term, Term]:
        """The pieces that hold just left and just right of this margin."""
        return self.pieces[sum(x < margin for x in self.breaks)], self.pieces[sum(x <= margin for x in self.breaks)]


@dataclass(frozen=True, eq=False)
class Ridge:
    """The sum over its rows of `weight` times the profile at `rows` w + `offsets`."""

    profile: Profile
    rows: fmpq_mat
    offsets: fmpq_mat
    weight: fmpq
    draws: tuple[int, ...] | None
    """The outcome of the noise for each row, or None for the one row of a term without noise."""

    @cached_property
    def gram(self) -> fmpq_mat:
        return self.rows.transpose() * self.rows * self.weight

    @cached_property
    def squares(self) -> list[fmpq]:
        return [sum(x * x for x in row) for row in self.rows.tolist()]


@dataclass(frozen=True, eq=False)
class Quadratic:
    """The function w'Hw/2 + b'w + c. With `is_mean` it is a mean over noise, and one sample of it is not known."""

    hessian: fmpq_mat
    slope: fmpq_mat
    constant: fmpq
    is_mean: bool = False

    def value(self, point: fmpq_mat) -> fmpq:
        return (point.transpose() * (self.hessian * point / 2 + self.slope))[0, 0] + self.constant


@dataclass(frozen=True, eq=False)
class Length:
    """The norm of `rows` w + `offsets`, with no noise in it. A factor that is not negative has been taken inside."""

    rows: fmpq_mat
    offsets: fmpq_mat


@dataclass
class Sum:
    ridges: list[Ridge] = field(default_factory=list)
    quadratics: list[Quadratic] = field(default_factory=list)
    lengths: list[Length] = field(default_factory=list)


def column(entries: Sequence[fmpq]) -> fmpq_mat:
    return fmpq_mat(len(entries), 1, list(entries))


def exact(term: Term, point: dict[str, Term] | None = None) -> fmpq:
    if not term.names <= (point or {}).keys() or not isinstance(found := value(term, point), fmpq):
        raise Unsupported(_NO_FORM)
    return found


class Reader:
    def __init__(self, problem: Problem) -> None:
        if problem.sizes or any(len(declared.shape) > 1 for declared in problem.variables):
            raise Unsupported(_NO_FORM)
        self.terms = Interpreter(problem, {})
        self.point, self._variables = self.terms.point, {declared.name for declared in problem.variables}
        is_symmetric = any(declared.symmetric for random in problem.randoms for declared in random.names)
        if len(self.point) > _MOST_ENTRIES or is_symmetric:
            raise Unsupported(_NO_FORM)
        self._randoms = problem.randoms
        self._origin = dict.fromkeys(self.point, ZERO)
        self.profile = cache(_profile)

    @cached_property
    def draws(self) -> dict[str, list[fmpq]]:
        """The value of each listed random in each of the equally likely outcomes."""
        names, tables = list[str](), list[Any]()
        for random in self._randoms:
            entries = self.terms.names(*random.names)
            names += entries if random.distribution in ("rows", "choice") else []
            tables += [random.rows] if random.rows else []
            tables += [[(x,) for x in random.arguments]] * len(entries) * (random.distribution == "choice")
        if prod(map(len, tables)) > _MOST_DRAWS:
            raise Unsupported(_NO_FORM)
        columns = zip(*(chain(*rows) for rows in product(*tables)), strict=True)
        return {each: [*map(self._cell, cells)] for each, cells in zip(names, columns, strict=True)}

    def _cell(self, cell: Fraction | Expr) -> fmpq:
        return exact(self.terms.term(cell)) if isinstance(cell, Expr) else fmpq(cell.numerator, cell.denominator)

    def sum(self, summand: Expr) -> Sum:
        nodes, found = [*descendants([summand])], Sum()
        if any(node.op in ("expect", "apply", "grad", "hess") for node in nodes):
            raise Unsupported(_NO_FORM)
        if length := self._length(summand):
            return Sum(lengths=[length])
        for term in self._separated(summand):
            noise = self.terms.term(term).names - {*self.point}
            margin = self._margin(term) if noise <= self.draws.keys() else None
            if margin:
                found.ridges += self._ridges(self.terms.term(margin), self.terms.term(_swapped(term, margin)), noise)
            else:
                (whole,) = mean([self.terms.term(term)], self.terms.laws if noise else [])
                found.quadratics.append(replace(self.quadratic(whole), is_mean=bool(noise)))
        return found

    def _core(self, term: Expr) -> Expr:
        """What the term is a multiple of, by a factor without the vars."""
        core = term
        while core.op in ("neg", "mul", "div") and not core.shape:
            moving = [part for part in core.args if self._moves(part)]
            if len(moving) != 1 or (core.op == "div" and moving[0] is not core.args[0]):
                break
            (core,) = moving
        return core

    def _length(self, term: Expr) -> Length | None:
        core = self._core(term)
        if core.op != "norm" or len(core.args[0].shape) != 1 or not self._moves(core):
            return None
        weight = exact(self.terms.term(_swapped(term, core)), {MARGIN.value: num(1)})
        entries = [self.quadratic(entry) for entry in self.terms.array(core.args[0])]
        if weight < 0 or any(any(each.hessian.entries()) for each in entries):
            raise Unsupported(_NO_FORM)
        rows = fmpq_mat([each.slope.entries() for each in entries])
        return Length(rows * weight, column([each.constant for each in entries]) * weight)

    def _separated(self, term: Expr) -> Iterator[Expr]:
        """Splits a multiple of `norm1` into one term for each entry. Any other term stays whole."""
        core = self._core(term)
        if core.op != "norm1" or len(core.args[0].shape) != 1:
            yield term
            return
        for k in range(int(core.args[0].shape[0])):
            yield _swapped(term, core, Expr("abs", (Expr("index", core.args, (k,)),)))

    def _moves(self, node: Expr) -> bool:
        return not names_in(node).isdisjoint(self._variables)

    def _margin(self, term: Expr) -> Expr | None:
        """The largest affine part of the term such that the vars stand nowhere else in it."""
        for node in descendants([term]):
            is_real = not node.shape and node.op not in ("compare", "and") and self._moves(node)
            if is_real and not self._moves(_swapped(term, node)) and self._degree(self.terms.term(node)) == 1:
                return node
        return None

    def _degree(self, root: Term) -> float:
        found: dict[Term, float] = {}
        for term in subterms(root):
            parts = [found[part] for part in term.args]
            if term.names.isdisjoint(self.point) or term.op == "var":
                found[term] = term.value in self._origin if term.op == "var" else 0
            elif term.op == "pow" and term.args[1].op == "num" and term.args[1].value.q == 1 and term.args[1].value > 0:
                found[term] = parts[0] * int(term.args[1].value)
            else:
                found[term] = max(parts) if term.op == "add" else sum(parts) if term.op == "mul" else float("inf")
        return found[root]

    def quadratic(self, term: Term) -> Quadratic:
        if self._degree(term) > 2:
            raise Unsupported(_NO_FORM)
        slopes = [derivative(term, var(each)) for each in self.point]
        hessian = [[exact(derivative(slope, var(each)), self._origin) for each in self.point] for slope in slopes]
        return Quadratic(fmpq_mat(hessian), column([exact(x, self._origin) for x in slopes]), exact(term, self._origin))

    def _ridges(self, margin: Term, profile: Term, noise: frozenset[str]) -> Iterator[Ridge]:
        count = len(self.draws[min(noise)]) if noise else 1
        table = [self._at_draws(derivative(margin, var(each)), count) for each in self.point]
        offsets, labels = self._at_draws(margin, count), sorted(profile.names & noise)
        groups: dict[tuple[fmpq, ...], list[int]] = {}
        for k in range(count):
            groups.setdefault(tuple(self.draws[label][k] for label in labels), []).append(k)
        if len(groups) > _MOST_PROFILES:
            raise Unsupported(_NO_FORM)
        for drawn, members in groups.items():
            shape = self.profile(substitute(profile, {var(x): num(y) for x, y in zip(labels, drawn, strict=True)}))
            rows = fmpq_mat(len(members), len(table), [entries[k] for k in members for entries in table])
            yield Ridge(
                shape, rows, column([offsets[k] for k in members]), fmpq(1, count), tuple(members) if noise else None
            )

    def _at_draws(self, root: Term, count: int) -> list[fmpq]:
        """The term's value in each outcome of the noise, with the vars at 0."""
        found: dict[Term, list[fmpq]] = {}
        for term in subterms(root):
            if term.names <= self._origin.keys():
                found[term] = [exact(term, self._origin)] * count
            elif term.op == "var":
                found[term] = self.draws[term.value]
            elif term.op in ("add", "mul"):
                rows = zip(*(found[part] for part in term.args), strict=True)
                found[term] = [*map(sum if term.op == "add" else prod, rows)]
            else:
                rows = zip(*(found[part] for part in term.args), strict=True)
                found[term] = [exact(Term(term.op, tuple(map(num, row)))) for row in rows]
        return found[root]


def _swapped(root: Expr, old: Expr, new: Expr = name(MARGIN.value)) -> Expr:  # noqa: B008
    @cache
    def visit(node: Expr) -> Expr:
        args = tuple(map(visit, node.args))
        return new if node is old else node if args == node.args else replace(node, args=args)

    return visit(root)


def _profile(whole: Term) -> Profile:
    if not whole.names <= MARGIN.names:
        raise Unsupported(_NO_FORM)
    breaks: list[fmpq] = []
    while len(breaks) < _MOST_PIECES:
        inside = [breaks[0] - 1, *((a + b) / 2 for a, b in pairwise(breaks)), breaks[-1] + 1] if breaks else [fmpq(0)]
        pieces, roots = [], set[fmpq]()
        for ends, point in zip(pairwise([None, *breaks, None]), inside, strict=True):
            piece, met = _resolved(whole, point)
            pieces.append(piece)
            roots |= {x for x in met if (ends[0] is None or ends[0] < x) and (ends[1] is None or x < ends[1])}
        if not roots:
            for point, pair in zip(breaks, pairwise(pieces), strict=True):
                if len({exact(each, {MARGIN.value: num(point)}) for each in (whole, *pair)}) > 1:
                    raise Unsupported("The loss jumps.")
            return Profile(tuple(pieces), tuple(breaks))
        breaks = sorted({*breaks, *roots})
    raise Unsupported(_NO_FORM)


def _resolved(whole: Term, point: fmpq) -> tuple[Term, set[fmpq]]:
    """The branches that are taken at the point, and where their tests, which must be affine, change sign."""
    done: dict[Term, Term] = {}
    roots = set[fmpq]()

    def is_positive(test: Term) -> bool:
        slope = derivative(test, MARGIN)
        if not test.is_polynomial or slope.names:
            raise Unsupported(_NO_FORM)
        here = exact(test, {MARGIN.value: num(point)})
        if exact(slope):
            roots.add(point - here / exact(slope))
        return here > 0

    for term in subterms(whole):
        args = tuple(done[part] for part in term.args)
        done[term] = Term(term.op, args) if args else term
        if not term.names:
            continue
        if term.op == "abs":
            done[term] = args[0] if is_positive(args[0]) else -args[0]
        elif term.op in ("max", "min"):
            done[term] = args[is_positive(args[0] - args[1]) != (term.op == "max")]
        elif term.op == "if":
            if args[0].op not in (">", ">="):
                raise Unsupported(_NO_FORM)
            is_tied = args[0].op == ">=" and not is_positive(-args[0].args[0])
            done[term] = args[1 if is_positive(args[0].args[0]) or is_tied else 2]
    return done[whole], roots
