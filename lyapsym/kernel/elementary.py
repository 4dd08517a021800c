"""The functions of one argument, each with what the kernel knows of it. Arb evaluates one by its name."""

from collections.abc import Callable
from dataclasses import dataclass

from lyapsym.kernel.terms import ONE, PI, Term


@dataclass(frozen=True)
class Function:
    """What the kernel knows of one function. The formulas take its value `f` and its argument `x`."""

    slope: Callable[[Term, Term], Term]
    at_zero: int | None
    is_rising: bool = False
    """Whether it rises strictly on its whole domain, an interval. Any other function needs a rule in `enclosure`."""
    is_positive: bool = False
    height: Term | None = None
    """A bound on its absolute value, which a rising function never attains."""
    tangents: Callable[[Term, Term], list[Term]] = lambda f, x: []
    """Terms that are non-negative wherever it is defined."""

    @property
    def keeps_sign(self) -> bool:
        return self.is_rising and self.at_zero == 0


def _within_argument(f: Term, x: Term) -> list[Term]:
    return [x**2 - f**2]


FUNCTIONS = {
    "exp": Function(
        lambda f, x: f, 1, is_rising=True, is_positive=True, tangents=lambda f, x: [f - 1 - x, 1 - f * (1 - x)]
    ),
    "log": Function(lambda f, x: x**-1, None, is_rising=True, tangents=lambda f, x: [x - 1 - f, x * f - x + 1]),
    "sin": Function(lambda f, x: Term("cos", (x,)), 0, height=ONE, tangents=_within_argument),
    "cos": Function(lambda f, x: -Term("sin", (x,)), 1, height=ONE, tangents=lambda f, x: [f - 1 + x**2 / 2]),
    "tan": Function(lambda f, x: 1 + f**2, 0),
    "atan": Function(lambda f, x: (1 + x**2) ** -1, 0, is_rising=True, height=PI / 2, tangents=_within_argument),
    "sinh": Function(lambda f, x: Term("cosh", (x,)), 0, is_rising=True),
    "cosh": Function(lambda f, x: Term("sinh", (x,)), 1, is_positive=True),
    "tanh": Function(lambda f, x: 1 - f**2, 0, is_rising=True, height=ONE, tangents=_within_argument),
    "erf": Function(
        lambda f, x: 2 * Term("exp", (-(x**2),)) / PI ** (ONE / 2),
        0,
        is_rising=True,
        height=ONE,
        tangents=lambda f, x: [4 * x**2 - PI * f**2],
    ),
    "abs": Function(lambda f, x: x / f, 0),
}
