"""A problem's symbols, and the calculus in them."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import count, product
from typing import TYPE_CHECKING

from sympy import Expr, S, Symbol

from lyapsym.calculus import derivatives, words
from lyapsym.calculus.arrays import Array
from lyapsym.calculus.conditions import (
    Condition,
    Definite,
    Statement,
    all_of,
    any_of,
    at_most,
    below,
    conjuncts,
    entries_of,
)
from lyapsym.calculus.formulas import Formula, Formulas, has_formula
from lyapsym.calculus.frames import Frame, fixed_frame, rotated_frame
from lyapsym.calculus.layout import Layout
from lyapsym.calculus.points import Oracle, Point
from lyapsym.calculus.printing import Printer
from lyapsym.calculus.scalars import nodes
from lyapsym.calculus.substitution import Part, all_parts, visible_parts
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.calculus.words import Entry, Letter
from lyapsym.language.problem import Problem, Size

if TYPE_CHECKING:
    from lyapsym.calculus.expectation import Noise

_LARGEST_INSTANCE = 6


class Model:
    def __init__(
        self, problem: Problem, potential: Callable[[], Formula] | None = None, in_coordinates: bool = False
    ) -> None:
        self.problem = problem
        self.has_formula, self.is_written = has_formula(problem), problem.is_written
        self.layout = Layout(problem, _centres(problem), in_coordinates)
        self.formulas = Formulas(self.layout, potential)
        self.here = self.formulas.here
        self.slots = self.layout.slots
        self.variable_keys = {slot.key for slot in self.slots}
        self.param_keys = self.layout.keys([declared.name for declared in problem.params])
        self.show = Printer(self.layout, self.here)
        self.direction_name = problem.result_name("u")
        self._gradients: dict[Expr, Point] = {}

    def show_value(self, array: Array, rank: int) -> str:
        return self.show.array(array, rank)

    @cached_property
    def has_coordinates(self) -> bool:
        """Whether statements reduce exactly to scalar goals, as all do that have no whole matrix."""
        return not any(isinstance(key, Letter) and key.columns != 1 for key in (*self.variable_keys, *self.param_keys))

    def moves(self, entry: Entry) -> bool:
        """Whether it depends on the vars."""
        return bool(self.variable_keys & all_parts(entry))

    def gradient(self, expr: Expr) -> Point:
        if expr not in self._gradients:
            self._gradients[expr] = derivatives.gradient(expr, self.slots)
        return self._gradients[expr]

    def at(self, expr: Expr, point: Point) -> Expr:
        return self.formulas.moving_to(point)(expr)

    def noises_in(self, parts: set[Part]) -> list["Noise"]:
        return self.formulas.noises_in(parts)

    def support(self, parts: set[Part]) -> list[Condition]:
        """The range of the noise among these parts."""
        return [condition for noise in self.noises_in(parts) for condition in noise.support]

    def mean(self, expr: Expr) -> Expr:
        """The mean over the noise of f, if it exists without conditions. `Formulas.mean` allows conditions."""
        mean = self.formulas.mean(Formula(Array.single(expr)))
        if mean.demands:
            raise Unsupported("An expectation could not be shown to exist.")
        return mean.value.only

    def mean_steepness(self, loss: Expr, point: Point) -> Expr:
        """The squared norm of the mean gradient there."""
        return self.gradient(loss).map(self.formulas.moving_to(point)).map(self.mean).squared_norm

    @cached_property
    def direction_arrays(self) -> dict[str, Array]:
        """A free direction, by the name under which a witness shows its part for each var."""
        variables = self.problem.variables
        names = [self.direction_name if len(variables) == 1 else f"{self.direction_name}_{d.name}" for d in variables]
        arrays: dict[str, Array] = {}
        for name, declared in zip(names, variables, strict=True):
            while (name := self.problem.result_name(name)) in arrays:
                name += "_"
            arrays[name] = self.layout.unknown(declared, name)
        return arrays

    @cached_property
    def direction(self) -> Point:
        """A free direction. On a line it is 1, as each statement about it is homogeneous and even in it."""
        if len(self.slots) == 1 and not isinstance(self.slots[0].key, Letter):
            return Point((S.One,), self.slots)
        return self.layout.point(list(self.direction_arrays.values()))

    def curvature(self, expr: Expr) -> Expr:
        """The Hessian's quadratic form along `direction`."""
        return derivatives.along(derivatives.along(expr, self.direction), self.direction)

    @cached_property
    def residuals(self) -> list[Expr]:
        """The scalars that the user named with `let`, and the sums that F squares."""
        try:
            named = [
                self.formulas.scalar(let.expr).value for let in self.problem.lets if let.expr and not let.expr.shape
            ]
            objective = self.formulas.function("F").value if self.problem.has_objective else S.Zero
        except Unsupported:
            return []
        squared = [node.base for node in nodes(objective) if node.is_Pow and node.base.is_Add and node.exp.is_even]
        return [expr for expr in dict.fromkeys([*named, *squared]) if isinstance(expr, Expr) and expr.args]

    def free_letters(self, parts: set[Part]) -> list[Letter]:
        """The letters that need coordinates: params, vars, the unknown objective's gradients, then directions."""
        declared = [key.name for key in (*self.param_keys, *(slot.key for slot in self.slots))]
        free = [p for p in parts if isinstance(p, Letter) and (p.meaning is None or isinstance(p.meaning, Oracle))]
        return sorted(
            free,
            key=lambda x: (
                declared.index(x.name) if x.name in declared else len(declared) + (x.meaning is None),
                repr(x),
            ),
        )

    def rotated_frame(self, parts: set[Part], hypotheses: Sequence[Condition]) -> Frame:
        return rotated_frame(self.free_letters(parts), parts, hypotheses, self.show, {})

    def real_frames(self, general: Frame, parts: set[Part], hypotheses: Sequence[Condition]) -> list[Frame]:
        """Where a size is in a formula, a real point has no more coordinates than that.

        These frames cover every size exactly: each of the small ones, and then all the rest. There are none if
        `general` is exact already.
        """
        counted = {s: k for s, k in general.lengths.items() if isinstance(s, str) and Symbol(s) in parts and k > 1}
        frames = []
        for choice in product(*(range(1, k + 1) for k in counted.values())) if counted else ():
            small = {size: n for size, n in zip(counted, choice, strict=True) if n < counted[size]}
            frames.append(rotated_frame(self.free_letters(parts), parts, hypotheses, self.show, small))
            frames[-1].facts += [at_most(k, Symbol(size)) for size, k in counted.items() if size not in small]
        return frames

    def fixed_frames(self, parts: set[Part]) -> Iterator[tuple[Frame, bool]]:
        """Frames at small sizes, smallest first, each with whether it is the only size that the spec allows."""
        shapes = [declared.shape for declared in self.layout.declarations.values()]
        letters = [part for part in parts if isinstance(part, Letter)]
        used = {size for x in letters for size in (x.rows, x.columns)}
        numeric = {size for size in used.union(*shapes) if isinstance(size, int)}
        if any(size > _LARGEST_INSTANCE for size in numeric if size in used):
            return
        names = self.problem.sizes
        choices = sorted(product((1, 2), repeat=len(names)), key=sum)[:8] + [(3,) * len(names)] * bool(names)
        for choice in choices:
            sizes: dict[Size, int] = {size: size for size in numeric} | dict(zip(names, choice, strict=True))
            yield fixed_frame(self.free_letters(parts), sizes, self.show), not names

    def residuals_for(self, parts: set[Part]) -> list[Expr]:
        return [residual for residual in self.residuals if visible_parts(residual) <= parts]


def with_probe(statement: Statement) -> Statement:
    """A conclusion that a whole matrix is semidefinite, as a statement about its quadratic form."""
    parts = []
    for part in conjuncts(statement.conclusion):
        if isinstance(part, Definite):
            # A derivation can spell the probe, and the vector must be one of which the statement says nothing.
            taken = {x.name for entry in entries_of(*statement.conditions) for x in all_parts(entry)}
            form, size = quadratic_form(part.block, next(x for k in count() if (x := "#p" + "p" * k) not in taken))
            part = any_of([at_most(size, 0), below(0, form)]) if part.strict else at_most(0, form)
        parts.append(part)
    return Statement(statement.hypotheses, all_of(parts))


def quadratic_form(block: words.Block, name: str = "#p") -> tuple[Expr, Expr]:
    """<p, block p> and <p, p>, for a free vector p."""
    probe = words.block_of(Letter(name, block.rows, 1))
    return words.inner(probe, words.times(block, probe)), words.inner(probe, probe)


def _centres(problem: Problem) -> dict[str, str]:
    """Pairs a var that is kept whole with a param, where the objective depends on their difference alone."""
    centres: dict[str, str] = {}
    if not problem.has_objective:
        return centres
    plain = Layout(problem)
    for variable, param in product(problem.variables, problem.params):
        alike = (variable.shape, variable.symmetric) == (param.shape, param.symmetric)
        unpaired = variable.name not in centres and param.name not in centres.values()
        if alike and unpaired and plain.unknowns[variable.name].is_whole:
            trial = centres | {variable.name: param.name}
            if _cancels(Formulas(Layout(problem, trial)), param.name):
                centres = trial
    return centres


def _cancels(formulas: Formulas, param: str) -> bool:
    try:
        if has_formula(formulas.problem):
            entries: Sequence[Entry] = [formulas.function("F").value]
        else:
            entries = (formulas.here - formulas.minimizer).entries if formulas.minimizer else formulas.here.entries
    except Unsupported:
        return False
    return not any(key in visible_parts(entry) for key in formulas.layout.keys([param]) for entry in entries)
